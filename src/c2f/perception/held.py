"""The gripper and the held part as boxes, to keep them out of what is said about the fixed part."""

from dataclasses import dataclass

import numpy as np

from c2f.geometry.pose import Array, apply
from c2f.parts.task import Task
from c2f.perception.cloud import box_corners


def crosses(boxes: Array, eye: Array, points: Array) -> Array:
    """Whether the line from the eye to each of (n, 3) points passes through any of (k, 2, 3) boxes."""
    shares = (boxes[:, :, None] - eye) / (points - eye + 1e-12)
    enter, leave = shares.min(axis=1).max(axis=-1), shares.max(axis=1).min(axis=-1)
    return ((enter < leave) & (enter < 1) & (leave > 0)).any(axis=0)


@dataclass(frozen=True, eq=False)
class Held:
    """Where the robot is in a frame, give or take its calibration and grasp."""

    hand_from_camera: Array
    boxes: Array  # (k, 2, 3) in the hand's frame.

    @classmethod
    def of(cls, task: Task, hand_from_camera: Array) -> "Held":
        """The fingers, the gripper's body and the part between the fingers."""
        corners = apply(task.hand_from_moving, box_corners(task.moving.bounds))
        return cls(hand_from_camera, np.concatenate([task.gripper_boxes, [[corners.min(axis=0), corners.max(axis=0)]]]))

    def contains(self, points: Array, margin: float = 0.01) -> Array:
        """Whether each camera-frame point may be the robot's."""
        local = apply(self.hand_from_camera, points)
        return np.any([((local > low - margin) & (local < high + margin)).all(axis=1) for low, high in self.boxes], 0)

    def hides(self, points: Array, margin: float = 0.003) -> Array:
        """Whether the robot may be in front of each camera-frame point."""
        boxes = self.boxes + np.array([[-margin], [margin]])
        return crosses(boxes, self.hand_from_camera[:3, 3], apply(self.hand_from_camera, points))
