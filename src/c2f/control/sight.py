"""Between camera and controller: pairs frames with the arm's past, notices silence, and holds results back."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from c2f.control.signals import ArmState
from c2f.geometry.pose import step_between, stepped
from c2f.perception.belief import Sighting
from c2f.perception.frame import Frame

# The computing times that a simulated trial is charged.
LOCATE_TIME, LOCK_TIME, STEP_TIME = 0.15, 0.3, 0.02
MAX_FRAME_AGE = 0.3  # On arrival.
MAX_SILENCE = 0.18
MAX_FIRST_SILENCE = 1.0
SILENT = "The camera gives no fresh colour and depth images."

T = TypeVar("T")


class Sight(Generic[T]):
    """Runs ``work``, which returns a result and its charge in seconds, on frames. `see` may have its own thread."""

    def __init__(self, work: Callable[[Sighting], tuple[T, float]], charged: bool, longest: float = math.inf) -> None:
        self._work, self._charged, self._longest = work, charged, longest
        self._past: deque[tuple[ArmState, float]] = deque(maxlen=100)
        self._results: deque[tuple[float, T]] = deque()
        self._newest = self._busy_until = -math.inf
        self._deadline: float | None = None
        self._working_since: float | None = None
        self._refusal = ""

    @property
    def fed(self) -> bool:
        """Whether a good frame has come."""
        return self._newest > -math.inf

    def remember(self, state: ArmState, load: float = 0.0) -> None:
        """Note what the arm did on this tick."""
        self._past.append((state, load))
        if self._deadline is None:
            self._deadline = state.stamp + MAX_FIRST_SILENCE

    def see(self, frame: Frame, now: float) -> None:
        """Work on a frame, unless it is repeated, old, or came while the last one's charge ran."""
        age = now - frame.stamp
        if not -0.05 < age < MAX_FRAME_AGE:
            self._refusal = (
                f"Its images are stamped {abs(age):.2f} s {'ago' if age > 0 else 'ahead'}; check the clocks."
            )
        elif frame.stamp <= self._newest:
            self._refusal = "It repeats an old image."
        else:
            self._newest, self._refusal = frame.stamp, ""
            self._deadline = now + MAX_SILENCE
            if now >= self._busy_until and (sighting := self._pair(frame)):
                self._working_since = now
                try:
                    result, charge = self._work(sighting)
                    self._deadline = max(now, self._past[-1][0].stamp) + MAX_SILENCE
                finally:
                    self._working_since = None
                self._busy_until = now + charge * self._charged - 1e-6
                self._results.append((self._busy_until, result))

    def take(self, now: float) -> list[T]:
        """The results that are ready, oldest first, once."""
        ready = []
        while self._results and self._results[0][0] <= now:
            ready.append(self._results.popleft()[1])
        return ready

    def fault(self, now: float) -> str:
        """What is wrong with the camera, if anything."""
        if (since := self._working_since) is not None:
            return f"One image takes over {self._longest:g} s. Free the computer." * (now - since > self._longest)
        if self._deadline is None or now < self._deadline:
            return ""
        return f"{SILENT} {self._refusal or 'Check that it is running.'}"

    def _pair(self, frame: Frame) -> Sighting | None:
        past = list(self._past)
        if len(past) < 2 or frame.stamp < past[0][0].stamp:
            return None
        i = min(max(1, bisect_left(past, frame.stamp, key=lambda item: item[0].stamp)), len(past) - 1)
        before, after = past[i - 1][0], past[i][0]
        share = (frame.stamp - before.stamp) / max(after.stamp - before.stamp, 1e-6)
        hand = stepped(before.base_from_hand, share * step_between(before.base_from_hand, after.base_from_hand))
        # The force reading lags by a few ticks.
        return Sighting(frame, hand, after.twist, max(load for _, load in past[i : i + 5]))
