"""Takes the arm round the board, or watches a person do so, and keeps what the camera saw."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from c2f.control.guard import FREE_FORCE_LIMIT
from c2f.control.signals import ArmState
from c2f.control.stage import Outcome, Stage
from c2f.drivers.calibration.file import apart
from c2f.errors import C2FError
from c2f.geometry.pose import Array
from c2f.perception.frame import Frame

SETTLE = 0.8  # At rest before a view counts. It exceeds the longest delay that a calibration may hold.
BRISK = 0.02, 0.06  # m/s and rad/s.
MOVE_LIMIT, SILENCE_LIMIT, GUIDE_LIMIT = 60.0, 0.3, 900.0  # Seconds.
MOVING_PERIOD, MOST_MOVING = 0.8, 120  # Of the frames kept to time the camera.


class Rig(Protocol):
    """An arm and its camera."""

    def tick(self, twist: Array) -> tuple[ArmState, Frame | None]:
        """Follow a twist for one tick. Returns the state, and a new frame if one has come."""


@dataclass
class Tour:
    """What has been seen so far."""

    rig: Rig
    times: list[float] = field(default_factory=list)
    joints: list[Array] = field(default_factory=list)
    still: list[tuple[Array, Frame]] = field(default_factory=list)  # With the joints at rest.
    moving: list[Frame] = field(default_factory=list)
    _newest: Frame | None = None

    def look(self) -> tuple[Array, Frame]:
        """Rest, and take a view."""
        self._newest = None
        end = self._tick().stamp + SETTLE
        while (state := self._tick()).stamp < end:
            pass
        if self._newest is None:
            raise C2FError("The camera sends no images. Check its cable, and run 'c2f doctor'.")
        self.still.append((state.joints, self._newest))
        return self.still[-1]

    def visit(self, move: Stage) -> None:
        """Make a move, and take a view at its end."""
        try:
            start = state = self._tick()
            seen, seen_at = self._newest, start.stamp
            while (report := move.tick(state)).outcome is None:
                if self._newest is not seen:
                    seen, seen_at = self._newest, state.stamp
                if state.stamp - seen_at > SILENCE_LIMIT:
                    raise C2FError("The camera has stopped sending images. Check its cable.")
                if np.linalg.norm(state.force - start.force) > FREE_FORCE_LIMIT:
                    raise C2FError(f"The hand met a force of over {FREE_FORCE_LIMIT:.0f} N. Clear its way.")
                if state.stamp - start.stamp > MOVE_LIMIT:
                    raise C2FError("The arm did not reach the next view. Calibrate --by-hand instead.")
                state = self._tick(report.twist)
            if report.outcome != Outcome.DONE:
                raise C2FError(report.message)
        finally:
            self.rig.tick(np.zeros(6))
        self.look()

    def follow(self, count: int, tell: Callable[[str], None]) -> None:
        """Take a view each time a person has brought the arm to rest somewhere new, until there are ``count``."""
        start = rest = self._tick()
        taken = [start.base_from_hand]
        while len(self.still) < count:
            state = self._tick()
            if state.stamp - start.stamp > GUIDE_LIMIT:
                raise C2FError(f"Only {len(self.still)} of {count} views were taken in {GUIDE_LIMIT / 60:.0f} minutes.")
            if np.abs(state.joints - rest.joints).max() > 0.001:
                rest = state
            elif state.stamp - rest.stamp > SETTLE and self._newest and self._newest.stamp > rest.stamp + SETTLE * 0.7:
                if all(apart(state.base_from_hand, hand)[1] > 0.08 for hand in taken):
                    taken.append(state.base_from_hand)
                    self.still.append((state.joints, self._newest))
                    tell(f"View {len(self.still)} of {count} taken.")
                rest = state

    def _tick(self, twist: Array | None = None) -> ArmState:
        state, frame = self.rig.tick(np.zeros(6) if twist is None else twist)
        if state.fault:
            raise C2FError(state.fault)
        self.times.append(state.stamp)
        self.joints.append(state.joints)
        if frame is not None:
            self._newest = frame
            brisk = (np.linalg.norm(state.twist.reshape(2, 3), axis=1) > BRISK).any()
            due = not self.moving or frame.stamp - self.moving[-1].stamp > MOVING_PERIOD
            if brisk and due and len(self.moving) < MOST_MOVING:
                self.moving.append(frame)
        return state
