"""Finds the fixed part in one frame of the wrist camera, with or without a trained model."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from c2f.geometry.camera import Window
from c2f.geometry.pose import Array, apply, invert, lifted, wrap_yaw, yaw_of
from c2f.parts.task import Task
from c2f.perception.cloud import Depth, box_corners, find_table, frame_on, window_over
from c2f.perception.frame import Frame
from c2f.perception.held import Held
from c2f.perception.locating.evidence import Shot
from c2f.perception.locating.finder import Finder, Finding, weigh
from c2f.perception.locating.outline import Picture
from c2f.settings import Settings

TABLE_BAND = 0.04  # How far from its stated height the table is looked for.
CLEAR = 0.55  # With a start confirmed above this confidence, the rest of the image is not searched.


class Guesser(Protocol):
    """What the locator needs of a trained model."""

    def guess(self, frame: Frame, base_from_camera: Array) -> Array | None:
        """A rough ``base_from_fixed``, which may be wrong."""


@dataclass(frozen=True, eq=False)
class Location:
    """No pose means that nothing like the part is in view. A pose that is not sure needs a closer look."""

    base_from_fixed: Array | None
    sure: bool
    confidence: float  # 0 to 1.
    message: str


class Locator:
    """Locates a task's fixed part, which stands upright on the table."""

    def __init__(self, task: Task, settings: Settings, model: Guesser | None = None) -> None:
        self._task, self._settings, self._model = task, settings, model
        self._finder = Finder(task)
        self._held = Held.of(task, settings.hand_from_camera.matrix)

    def locate(self, frame: Frame, base_from_camera: Array, near: Array | None = None) -> Location:
        """Find the part. ``near`` is an earlier ``base_from_fixed``: of equal poses, the nearest to it is returned."""
        start = near if near is not None or self._model is None else self._model.guess(frame, base_from_camera)
        best = None if start is None else self._at(frame, base_from_camera, invert(base_from_camera) @ start)
        if best is None or best.doubt or best.confidence < CLEAR:
            anywhere = self._finder.find(self._shot(frame, base_from_camera, frame.camera.whole))
            findings = sorted(filter(None, (best, anywhere)), key=lambda finding: -finding.candidate.score)
            best = weigh(findings) if findings else None
        if best is None:
            return Location(None, False, 0.0, f"Nothing in view has the shape of the fixed part of {self._task.name}.")
        base_from_fixed = base_from_camera @ best.candidate.camera_from_part
        if near is not None:
            yaw = yaw_of(invert(near) @ base_from_fixed)
            base_from_fixed = base_from_fixed @ lifted(0, wrap_yaw(yaw, self._task.symmetry.fixed) - yaw)
        message = f"Not sure of the fixed part: {best.doubt}." if best.doubt else "Found the fixed part."
        return Location(base_from_fixed, not best.doubt, best.confidence, message)

    def _at(self, frame: Frame, base_from_camera: Array, start: Array) -> Finding | None:
        """Try one ``camera_from_fixed``, reading only the pixels around it."""
        window = window_over(frame.camera, apply(start, box_corners(self._task.fixed.bounds, 0.03)))
        return None if window is None else self._finder.confirm(self._shot(frame, base_from_camera, window), start)

    def _shot(self, frame: Frame, base_from_camera: Array, window: Window) -> Shot:
        camera, z = frame.camera.cropped(window), frame.depth(window)
        depth = Depth(camera, np.zeros((camera.height, camera.width), np.float32) if z is None else z)
        stated = base_from_camera[2] - (0, 0, 0, self._settings.table_height)
        points = depth.points(camera.width // 80 + 1)
        points = points[np.abs(apply(base_from_camera, points)[:, 2] - self._settings.table_height) < TABLE_BAND]
        plane = find_table(points, 0.002, stated[:3])
        table = frame_on(stated if plane is None else plane)
        return Shot(depth, Picture(camera, frame.color(window)), table, self._held, 0.008 if plane is None else 0.002)
