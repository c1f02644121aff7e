"""Scores a trial from the simulator's own state. No controller reads this."""

import numpy as np

from c2f.geometry.pose import Array, apply, lifted, wrap_yaw, yaw_of
from c2f.parts.outline import mating_outline
from c2f.parts.task import Task

SEAT_TOLERANCE = 0.001
LOCK_TOLERANCE = np.radians(5)


def sideways_error(task: Task, fixed_from_moving: Array) -> float:
    """The largest sideways offset of any point of the mating outline from where it goes in."""
    yaw = yaw_of(fixed_from_moving)
    nearest = lifted(0, wrap_yaw(yaw + task.twist, task.symmetry.fit) - yaw)
    outline = mating_outline(task)
    return float(np.linalg.norm((apply(fixed_from_moving @ nearest, outline) - outline)[:, :2], axis=1).max())


class Truth:
    """What has really happened so far."""

    def __init__(self, task: Task, fixed_from_moving: Array | None) -> None:
        self._task = task
        self.fixed_from_moving = fixed_from_moving  # None with no fixed part.
        self.force = 0.0
        self.peak_force = 0.0
        self.entry_error: float | None = None

    def update(self, fixed_from_moving: Array | None, force: float) -> None:
        """Take in one tick."""
        self.fixed_from_moving, self.force, self.peak_force = fixed_from_moving, force, max(self.peak_force, force)
        if self.entry_error is None and fixed_from_moving is not None:
            height = fixed_from_moving[2, 3] - self._task.depth
            if height <= 0 or (force > 0 and height < 0.001):  # A tilted part touches a little early.
                self.entry_error = sideways_error(self._task, fixed_from_moving)

    @property
    def seated(self) -> bool:
        """Whether the part is at its depth now, in the fit and not beside it, and locked if it twists."""
        if self.fixed_from_moving is None:
            return False
        (x, y, gap), yaw = self.fixed_from_moving[:3, 3], yaw_of(self.fixed_from_moving)
        locked = not self._task.twist or abs(wrap_yaw(yaw, self._task.symmetry.fit)) < LOCK_TOLERANCE
        return bool(abs(gap) < SEAT_TOLERANCE and np.hypot(x, y) < 2 * self._task.clearance + 0.001 and locked)
