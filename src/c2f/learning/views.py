"""Samples for the networks of Valassakis, Di Palo and Johns (2021): each kind of input, and the whole approach."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Literal

import cv2
import numpy as np

from c2f.geometry.camera import D435_COLOR, Pinhole, Window
from c2f.geometry.pose import Array, apply, invert, lifted, pose, wrap_yaw
from c2f.learning import expert
from c2f.learning.appearance import develop
from c2f.learning.dataset import Drawer, Sample
from c2f.learning.samples import MOUNT_SIGMA, SHARDS_A_TURN, Studio
from c2f.parts.task import Task
from c2f.perception.crop import DEPTH_REACH, DEPTH_SIZE, Crop, fine_lens, whole_view
from c2f.perception.frame import Frame
from c2f.settings import Settings
from c2f.sim.camera import SHADOW_MARGIN, SimFrame
from c2f.sim.noise import IMAGERS, noisy_depth
from c2f.sim.scene import REGION_HIGH, REGION_LOW, Optics
from c2f.sim.view import View

Sense = Literal["colour", "grey", "infrared", "depth", "whole"]
FAR_SHARE = 0.5  # Of the whole images, those from the approach.


def _grey(image: Array) -> Array:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[..., None]


def _depth_image(z: Array, distance: float) -> Array:
    """Depth as bytes: 0 for no reading, and 1 to 255 over the reach before and behind the point aimed at."""
    return (np.rint(128 + 127 * np.clip((z - distance) / DEPTH_REACH, -1, 1)) * (z > 0)).astype("uint8")[..., None]


def _crop(task: Task, settings: Settings, size: int, beside: float = 0.0) -> tuple[Crop, float]:
    """Around the hand, from a lens this far beside the colour one; and the distance to the point aimed at."""
    camera, aim = invert(task.hand_from_moving) @ settings.hand_from_camera.matrix, expert.aim(task)
    distance = float(np.linalg.norm(camera[:3, 3] - aim.target))
    crop = Crop.around_hand(camera @ pose((beside, 0, 0)), np.array(aim.target), aim.span)
    return replace(crop, lens=fine_lens(distance, aim.span, size)), distance


def looker(task: Task, settings: Settings, sense: Sense, size: int) -> Callable[[Frame], Array]:
    """What makes a network's input from a simulated frame."""
    (crop, distance), pair = _crop(task, settings, size), [_crop(task, settings, size, x)[0] for x in IMAGERS]

    def look(frame: Frame) -> Array:
        assert isinstance(frame, SimFrame)
        if sense == "infrared":
            return np.dstack([_grey(view.color(frame.imager(i))) for i, view in enumerate(pair)])
        if sense == "depth":
            depth = crop.depth(frame, size)
            assert depth is not None
            return _depth_image(depth, distance)
        return _grey(crop.color(frame)) if sense == "grey" else crop.color(frame)

    return look


class _Views(Studio):
    def __init__(self, task: Task, source: "ViewSource") -> None:
        super().__init__(task, source.settings, source.tasks[0], shadow_pixels=8 * source.size)
        self._sense, self._size = source.sense, source.size
        crop = _crop(task, source.settings, source.size)[0]
        self._imagers = [
            invert(crop.camera_from_crop) @ pose((x, 0, 0)) @ _crop(task, source.settings, 1, x)[0].camera_from_crop
            for x in IMAGERS
        ]
        self._start = (self._neutral @ task.hand_from_moving)[:3, 3]

    def sample(self, rng: np.random.Generator) -> Sample:
        far = self._sense == "whole" and rng.uniform() < FAR_SHARE
        entry_from_moving = self._on_the_way(rng) if far else expert.draw_pose(self._task, rng)
        view, distance = self.stage(rng, entry_from_moving)
        lens = fine_lens(distance, self._aim.span * rng.normal(1, 0.003), self._size)
        if self._sense == "whole":
            mount = pose(rng.normal(0, MOUNT_SIGMA / 2, 3), rng.normal(0, 0.012, 3))
            camera = view.base_from_hand @ self._settings.hand_from_camera.matrix @ mount
            view, lens = replace(view, base_from_camera=camera), whole_view(self._size * 7 // 4, self._size).lens
        image, depth = self._image(rng, lens, view, distance)
        small = cv2.resize(depth, (DEPTH_SIZE, DEPTH_SIZE), interpolation=cv2.INTER_NEAREST_EXACT)
        return {
            "image": image,
            "action": expert.action(self._task, entry_from_moving).astype("float32"),
            "depth": np.clip(small - distance, -DEPTH_REACH, DEPTH_REACH).astype("float16"),
        }

    def _on_the_way(self, rng: np.random.Generator) -> Array:
        """``entry_from_moving`` on a noisy approach from neutral, with the entry in view."""
        task, lens = self._task, D435_COLOR
        entry = self._settings.table_height - task.fixed.bounds[0, 2] + task.depth
        camera_from_moving = invert(self._settings.hand_from_camera.matrix) @ task.hand_from_moving
        for _ in range(100):
            turn = lifted(0, wrap_yaw(rng.uniform(-np.pi, np.pi), task.symmetry.fit))
            away = apply(turn, self._start - (*rng.uniform(REGION_LOW, REGION_HIGH), entry))
            across, up, around = np.clip(rng.uniform(0, 1.1) ** 1.5 * rng.uniform((0.2, 0.7, 0), 1.4), 0, 1)
            yaw = around * np.arctan2(turn[1, 0], turn[0, 0])
            drawn = pose(away * (across, across, up) + rng.uniform((-0.02, -0.02, 0.005), 0.02)) @ lifted(0, yaw)
            pixel = lens.project((camera_from_moving @ invert(drawn))[:3, 3])
            if (pixel > 0).all() and (pixel < (lens.width, lens.height)).all():
                break
        return drawn

    def _image(self, rng: np.random.Generator, lens: Pinhole, view: View, distance: float) -> tuple[Array, Array]:
        """The input, and the clean depth."""
        look = self.look(rng, view, clutter=0.25)
        if self._sense == "depth":
            side = round(lens.width * D435_COLOR.fx / lens.fx)  # The noise is that of the camera's own pixels.
            window = Window(0, 0, side + SHADOW_MARGIN, side)
            z = self._sketch.paint(lens.resized(side, side).cropped(window), view, look, smooth=False).depth
            optics = Optics(D435_COLOR, 0, 0, 0, 1, disparity_noise=rng.uniform(0.06, 0.2))
            noisy = noisy_depth(z, window, optics, rng, None)[:, :side] / np.float32(1000)
            small = cv2.resize(noisy, (lens.width, lens.height), interpolation=cv2.INTER_NEAREST_EXACT)
            return _depth_image(small, distance), z[:, :side]
        images: list[Array] = []
        exposure = int(rng.integers(2**32))  # Both imagers develop alike.
        for offset in self._imagers[::-1] if self._sense == "infrared" else [np.eye(4)]:
            color, depth = self.shoot(lens, replace(view, base_from_camera=view.base_from_camera @ offset), look)
            image = develop(np.random.default_rng(exposure), color, depth, 0.7)
            images.insert(0, _grey(image) if self._sense in ("grey", "infrared") else image)
        return np.dstack(images), depth


@dataclass(frozen=True)
class ViewSource:
    """A `Source`. The tasks differ in clearance alone, and take turns."""

    name: str  # Differs whenever the tasks do.
    tasks: tuple[Task, ...] = field(repr=False)
    settings: Settings
    sense: Sense
    size: int  # The image's height.

    def open(self) -> Drawer:
        """See `Source`."""
        studio = cache(lambda turn: _Views(self.tasks[turn], self))
        return lambda rng, shard: studio(shard // SHARDS_A_TURN % len(self.tasks)).sample(rng)
