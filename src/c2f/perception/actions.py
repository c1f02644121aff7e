"""Turns a network's actions into a belief: each is paired with the arm's pose, and fused over frames."""

import math

import numpy as np

from c2f.geometry.pose import Array, invert, levelled, lifted, wrap_yaw, yaw_of
from c2f.parts.task import Task
from c2f.perception.belief import Belief, Sighting
from c2f.perception.fusion import SKEW, Fusion

STAMP_SIGMA = 0.006
TOUCH_FORCE = 2.0
TILT_SIGMA = math.radians(0.5)  # The networks give no tilt.
_AXES = [0, 1, 2, 5]  # x, y, z and yaw, of a step.


class ActionTrack:
    """It holds the grasp at its planned value, and puts every error into the fixed part's pose.

    That starts at ``base_from_fixed``, with these ``sigmas`` of x, y, z and yaw.
    """

    def __init__(self, task: Task, base_from_fixed: Array, sigmas: Array) -> None:
        self._task = task
        # The aligned entry pose is estimated in the frame of the located one, whose tilt is mostly calibration error.
        self._fixed_from_entry = lifted(task.depth, -task.twist)
        self._base_from_located = levelled(base_from_fixed) @ self._fixed_from_entry
        self._fusion = Fusion(sigmas)
        self.last: Sighting | None = None

    def offset(self, sighting: Sighting) -> Array:
        """The held part's x, y, z and yaw from the entry, as believed so far."""
        located_from_moving, entry = self._located_from_moving(sighting), self._fusion.entry
        yaw = wrap_yaw(yaw_of(located_from_moving) - entry[3], self._task.symmetry.fit)
        return np.array([*(located_from_moving[:3, 3] - entry[:3]), yaw])

    def fuse(self, sighting: Sighting, action: Array, covariance: Array) -> Belief:
        """The belief after one more action, with a confidence of 1."""
        located_from_moving, axes, yaw = self._located_from_moving(sighting), np.eye(4), self._fusion.entry[3]
        axes[:3, :3] = located_from_moving[:3, :3]
        measured = axes @ action + [*located_from_moving[:3, 3], yaw_of(located_from_moving)]
        measured[3] = yaw + wrap_yaw(measured[3] - yaw, self._task.symmetry.fit)
        lag = STAMP_SIGMA * (sighting.twist.reshape(2, 3) @ self._base_from_located[:3, :3]).ravel()[_AXES]
        skew = np.diag([1, 1, 1, 0]) * (SKEW * np.linalg.norm(action[:3])) ** 2
        self._fusion.wander(self.last or sighting, sighting)
        self._fusion.see(measured, axes @ covariance @ axes.T + skew, np.outer(lag, lag))
        if sighting.load > TOUCH_FORCE:
            self._fusion.touch(located_from_moving[2, 3])
        self.last = sighting

        located_from_entry = lifted(0, self._fusion.entry[3])
        located_from_entry[:3, 3] = self._fusion.entry[:3]
        axes[:3, :3] = self._fixed_from_entry[:3, :3]
        fused = np.eye(6) * TILT_SIGMA**2
        fused[np.ix_(_AXES, _AXES)] = axes @ self._fusion.covariance @ axes.T
        base_from_fixed = self._base_from_located @ located_from_entry @ invert(self._fixed_from_entry)
        return Belief(sighting.frame.stamp, base_from_fixed, self._task.hand_from_moving, fused, 1.0)

    def _located_from_moving(self, sighting: Sighting) -> Array:
        return invert(self._base_from_located) @ sighting.base_from_hand @ self._task.hand_from_moving
