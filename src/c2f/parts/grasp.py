"""Chooses where the fingers hold the moving part, and checks that the hand stays clear."""

from collections.abc import Iterator

import numpy as np
import shapely
import trimesh

from c2f.geometry.pose import Array, apply, invert, lifted
from c2f.parts.fit import turned, turns
from c2f.parts.rays import Rays
from c2f.parts.sections import Sections
from c2f.parts.task import Fingers, Grasp, Task

MARGIN = 0.0025  # Between the hand and anything else: 2 mm of grasp error, and some to spare.
OPENING = 0.003  # How far each finger moves out to let go.
CAMERA_RADIUS = 0.048  # Of a ball around the camera's body.
MIN_GRIP, GOOD_GRIP = 0.0015, 0.012  # The length of finger that lies beside the part.
FIRM = 0.25  # A grasp that scores under this earns a warning.
MAX_WIDTH = 0.15
PAD = 0.0004  # Surface within this of a finger's face touches it.
STEP = 0.0005


def obstacle(task: Task, fixed: Sections, hand_from_camera: Array, side: float = 0.0) -> str | None:
    """What of the hand would hit what, at any yaw that fits. The hand is turned by ``side`` on the part."""
    yaws = np.add.outer(turns(task.symmetry.fit, 36), np.linspace(side - task.twist, side, 7 if task.twist else 1))
    camera = hand_from_camera[:3, 3] + np.array([[-CAMERA_RADIUS], [CAMERA_RADIUS]])
    names = "A finger", "A finger", "The gripper's body", "The camera"
    for name, box in zip(names, [*task.gripper_boxes, camera], strict=True):
        corners = apply(invert(task.hand_from_moving), box)
        reach = np.array([MARGIN, MARGIN + OPENING, MARGIN - 1e-5])
        low, high = corners.min(0) - reach, corners.max(0) + reach
        if name == "A finger":  # It opens outwards only.
            inner = low if corners[:, 1].mean() > task.file.grasp.y_mm / 1000 else high
            inner[1] += (OPENING + MARGIN) * (1 if inner is low else -1)
        if low[2] < fixed.bottom:
            return f"{name} would hit the table"
        shadow = fixed.above(low[2])
        if any(shadow.intersects(turned(shapely.box(*low[:2], *high[:2]), yaw)) for yaw in yaws.flat):
            return f"{name} would hit the fixed part"
    return None


class Flanks:
    """The moving part as two fingers meet it, when the hand is turned by ``side`` about z."""

    def __init__(self, rays: Rays, moving: trimesh.Trimesh, fingers: Fingers, x: float, side: float) -> None:
        self._x, self._length, self._top = x, fingers.length_mm / 1000, moving.bounds[1, 2]
        self._heights = np.arange(STEP / 2, self._top, STEP)
        across = x + np.linspace(-0.5, 0.5, 25) * fingers.width_mm / 1000
        x_grid, z_grid = np.meshgrid(across, self._heights)
        turn = lifted(0, side)
        # How far the part reaches towards +y and towards -y, by height and across the finger.
        self._reach = np.array(
            [
                1
                - rays.distance(apply(turn, np.stack([x_grid, np.full_like(x_grid, y), z_grid], -1)), -y * turn[:3, 1])
                for y in (1, -1)
            ]
        )

    def hold(self, height: float) -> tuple[Grasp, float] | None:
        """The grasp with the fingertips at this height and how firm it is, from 0 to 1; None if it fails."""
        reach = self._reach[:, self._heights > height]
        if self._top + MARGIN > height + self._length or not np.isfinite(reach).any():
            return None
        faces = reach.max((1, 2))
        touch = reach > faces[:, None, None] - PAD
        length, breadth = touch.any(2).sum(1).min() * STEP, touch.any(1).mean(1).min()
        columns = [np.flatnonzero(side.any(0)) for side in touch]
        opposed = max(c[0] for c in columns) <= min(c[-1] for c in columns) + 2  # Or squeezing turns the part.
        beside = np.isfinite(reach).any((0, 2)).sum() * STEP
        if beside < MIN_GRIP - STEP / 2 or not 0 < faces.sum() <= MAX_WIDTH:
            return None
        x, y, z, width = (round(v * 1000, 2) + 0.0 for v in (self._x, (faces[0] - faces[1]) / 2, height, faces.sum()))
        firm = min(beside / GOOD_GRIP, 1) ** 0.5 * (0.5 + 0.5 * min(length / GOOD_GRIP, 1)) * (0.6 + 0.4 * breadth)
        return Grasp(x_mm=x, y_mm=y, height_mm=z, width_mm=max(width, 0.01)), float(firm if opposed else firm / 5)

    def holds(self) -> Iterator[tuple[Grasp, float]]:
        """Grasps at whole millimetres of height, the firmest and then the highest first; then those between."""
        for first in (0, STEP):
            found = [held for height in np.arange(first, self._top, 0.001) if (held := self.hold(float(height)))]
            yield from sorted(found, key=lambda held: (-round(held[1], 2), -held[0].height_mm))
