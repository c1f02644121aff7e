"""The fine stage: an estimator looks, and the descent steers from its belief between frames."""

from typing import NamedTuple

import numpy as np

from c2f.control.descent import Descent, Script, Search
from c2f.control.force import ForceGauge
from c2f.control.sight import STEP_TIME, Sight
from c2f.control.signals import ArmState
from c2f.control.stage import Outcome, Phase, Report, Stop
from c2f.geometry.pose import Array, invert, wrap_yaw, yaw_of
from c2f.parts.task import Task
from c2f.perception.belief import Belief, Estimator, Sighting
from c2f.perception.frame import Frame
from c2f.perception.gauge import measure_gap

HANDOVER = 0.04  # It can steer from this far above the bottleneck, and as far beside it.
HANDOVER_TURN = 0.2  # Larger turns are left to the planner, which knows the joints' limits.
ENGAGED_PERIOD = 0.15  # Between the frames that it looks at once the walls guide the part.
LONGEST_LOOK = 1.0  # At one frame.
PATIENCE = 1.2  # At rest with no lock.


class _Seen(NamedTuple):
    stamp: float
    belief: Belief | None
    gaps: list[tuple[float, float] | None]


class FineStage:
    """A `Stage`. It starts with the approach, so as to lock on early, and offers a twist once it is near.

    Its phase is LOCATE until the first frame has come. With ``anywhere`` it steers as soon as it has a belief.
    """

    def __init__(
        self,
        task: Task,
        estimator: Estimator,
        search: Search,
        hand_from_camera: Array,
        speed: float,
        lock_time: float,
        charged: bool,
        anywhere: bool = False,
    ) -> None:
        self._task, self.estimator, self._search, self._speed = task, estimator, search, speed
        self._hand_from_camera, self._lock_time, self._anywhere = hand_from_camera, lock_time, anywhere
        self._sight, self._force = Sight(self._look, charged, LONGEST_LOOK), ForceGauge()
        self._belief: Belief | None = None
        self._descent: tuple[Descent, Script] | None = None
        self._blind_since: float | None = None
        self._looked = -np.inf
        self.shown: Belief | None = None  # What the last frame gave, to draw.

    @property
    def pixels(self) -> Array:
        """See `Stage`."""
        return shown.pixels if (shown := self.shown) else np.empty((0, 2))

    def wants_frame(self, now: float) -> bool:
        """See `Stage`."""
        return True

    def see(self, frame: Frame, now: float) -> None:
        """See `Stage`."""
        self._sight.see(frame, now)

    def tick(self, state: ArmState) -> Report:
        """See `Stage`."""
        now, free = state.stamp, self._phase == Phase.ALIGN
        self._force.update(state.force, free)
        self._sight.remember(state, 0.0 if free else self._force.total)
        if not free or self._blind_since is None or abs(state.twist).max() > 0.02:
            self._blind_since = now
        for seen in self._sight.take(now):
            if seen.belief:
                self._belief, self._blind_since = seen.belief, now
            if self._measuring(seen.stamp) and self._descent:
                self._descent[0].gaps += seen.gaps
        try:
            if fault := self._sight.fault(now):
                raise Stop(Outcome.FAULT, fault)
            if now - self._blind_since > PATIENCE:
                raise Stop(
                    Outcome.LOST, "The camera cannot make out both parts. Check the light, grasp and calibration."
                )
            return self._report(state, self._steer(state))
        except StopIteration:
            return self._report(state, np.zeros(6), Outcome.DONE)
        except Stop as stop:
            return self._report(state, np.zeros(6), stop.outcome, stop.message)

    @property
    def _phase(self) -> Phase:
        return self._descent[0].phase if self._descent else Phase.ALIGN

    def _measuring(self, stamp: float) -> bool:
        since = self._descent[0].measure_from if self._descent else None
        return since is not None and stamp >= since

    def _steer(self, state: ArmState) -> Array | None:
        if self._belief is None:
            return None
        if self._descent is None:
            away = invert(self._task.fixed_from_bottleneck) @ self._belief.fixed_from_moving(state.base_from_hand)
            turn = wrap_yaw(yaw_of(away), self._task.symmetry.fit)
            if not self._anywhere and (np.linalg.norm(away[:3, 3]) > HANDOVER or abs(turn) > HANDOVER_TURN):
                return None
            descent = Descent(self._task, self._search, self._speed, self._force, state, self._belief)
            self._descent = descent, descent.run()
        descent, script = self._descent
        descent.state, descent.belief = state, self._belief
        return next(script)

    def _report(
        self, state: ArmState, twist: Array | None, outcome: Outcome | None = None, message: str = ""
    ) -> Report:
        belief, descent = self._belief, self._descent[0] if self._descent else None
        return Report(
            state.stamp,
            self._phase if self._sight.fed else Phase.LOCATE,
            twist,
            error=float(np.linalg.norm(belief.fixed_from_moving(state.base_from_hand)[:3, 3])) if belief else 0.0,
            confidence=belief.confidence if belief else 0.0,
            base_from_fixed=belief.base_from_fixed if belief else None,
            gap=descent.gap if descent else None,
            searched=bool(descent and descent.searched),
            outcome=outcome,
            message=message,
        )

    def _look(self, sighting: Sighting) -> tuple[_Seen, float]:
        stamp, descent = sighting.frame.stamp, self._descent[0] if self._descent else None
        guided = descent and descent.phase == Phase.INSERT and descent.engaged
        if guided and stamp - self._looked < ENGAGED_PERIOD:
            return _Seen(stamp, None, []), 0.0
        self._looked = stamp
        belief = self.shown = self.estimator.update(sighting)
        charge = self._lock_time if self.estimator.searched else STEP_TIME
        best = belief or self._belief
        if best is None or not self._measuring(stamp):
            return _Seen(stamp, belief, []), charge
        camera_from_hand = invert(self._hand_from_camera)
        camera_from_fixed = camera_from_hand @ invert(sighting.base_from_hand) @ best.base_from_fixed
        gap = measure_gap(self._task, sighting.frame, camera_from_fixed, camera_from_hand @ best.hand_from_moving)
        return _Seen(
            sighting.frame.stamp, belief, [gap, *([belief.gap] if belief and belief.gap else [])]
        ), charge + STEP_TIME
