"""Labelled images for both networks, drawn in the simulator with the geometry randomised anew for each."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import cv2
import numpy as np
import trimesh

from c2f.errors import C2FError
from c2f.geometry.camera import Pinhole
from c2f.geometry.kinematics import load_arm
from c2f.geometry.pose import Array, apply, invert, lifted, pose, yaw_of
from c2f.learning import expert
from c2f.learning.appearance import develop, wide_look
from c2f.learning.dataset import Drawer, Sample
from c2f.parts.task import Task
from c2f.perception.crop import DEPTH_REACH, DEPTH_SIZE, FINE_SIZE, OVERSAMPLING, WHOLE, fine_lens, looking_at
from c2f.perception.model import heading
from c2f.settings import Settings
from c2f.sim.look import Look
from c2f.sim.raster import SHADOW_PIXELS
from c2f.sim.sketch import Sketch
from c2f.sim.view import View

SHARDS_A_TURN = 3  # Tasks that share a model take turns.
MOUNT_SIGMA, AIM_SIGMA = 0.004, 0.0045  # The camera's place and the crop's centre, seen from the held part.


class Studio:
    """Draws the samples of one task. The crop and the landmarks are those of ``like``, if tasks share a model."""

    def __init__(
        self, task: Task, settings: Settings, like: Task | None = None, shadow_pixels: int = SHADOW_PIXELS
    ) -> None:
        self._task, self._settings = task, settings
        self._aim, self._landmarks = expert.aim(like or task), expert.landmarks(like or task)
        self._eye = expert.eye(task, settings)
        arm = load_arm(settings.arm)
        self._neutral = arm.base_from_hand(arm.neutral)
        self._surface = trimesh.sample.sample_surface(task.fixed, 100, seed=0)[0]
        self._radius = float(np.linalg.norm(task.fixed.vertices[:, :2], axis=1).max())
        self._sketch = Sketch(task, shadow_pixels)

    def _stand(self, rng: np.random.Generator, xy: Array, table: float) -> Array:
        """``base_from_fixed`` on the table, at any yaw."""
        tilt = (*rng.normal(0, 0.005, 2), 0)
        return pose((*xy, table - self._task.fixed.bounds[0, 2]), tilt) @ lifted(0, rng.uniform(-np.pi, np.pi))

    def _hold(self, rng: np.random.Generator) -> tuple[Array, tuple[float, float]]:
        """``hand_from_moving`` of a sloppy grasp, and where the fingers then are."""
        slip = pose(rng.uniform(-0.003, 0.003, 3), rng.uniform(-1, 1, 3) * np.radians([1, 1, 3]))
        left, right = rng.normal(-slip[1, 3], 0.0003, 2)
        return self._task.hand_from_moving @ slip, (left, right)

    def look(self, rng: np.random.Generator, view: View, clutter: float) -> Look:
        """A look for this view, with this chance of clutter."""
        assert view.base_from_fixed is not None
        return wide_look(rng, view.base_from_fixed[:2, 3], self._radius + 0.005, clutter)

    def stage(self, rng: np.random.Generator, entry_from_moving: Array) -> tuple[View, float]:
        """The parts in this relation, seen by the crop around the hand; and the distance to the point aimed at."""
        task, table = self._task, self._settings.table_height
        base_from_fixed = self._stand(rng, rng.uniform(-0.15, 0.15, 2) + np.array([0.45, 0.1]), table)
        base_from_entry = base_from_fixed @ expert.fixed_from_entry(task) @ expert.draw_turn(task.symmetry.fit, rng)
        base_from_moving = base_from_entry @ entry_from_moving
        hand_from_moving, fingers = self._hold(rng)
        unslipped = base_from_moving @ expert.draw_slip(task, entry_from_moving, rng)
        target = np.array(self._aim.target)
        crop = looking_at(self._eye + rng.normal(0, MOUNT_SIGMA, 3), target + rng.normal(0, AIM_SIGMA, 3))
        base_from_crop = unslipped @ lifted(0, rng.normal(0, 0.02)) @ crop @ lifted(0, rng.normal(0, 0.02))
        hand = unslipped @ invert(hand_from_moving)
        view = View(base_from_crop, hand, base_from_moving, base_from_fixed, table, rng.uniform(0, 2), fingers)
        return view, float(np.linalg.norm(target - self._eye))

    def shoot(self, lens: Pinhole, view: View, look: Look) -> tuple[Array, Array]:
        """The clean image, oversampled, and the depth at the lens's own size."""
        large = lens.resized(OVERSAMPLING * lens.width, OVERSAMPLING * lens.height)
        color, depth, _ = self._sketch.paint(large, view, look)
        return color, np.ascontiguousarray(depth[1::OVERSAMPLING, 1::OVERSAMPLING])

    def fine(self, rng: np.random.Generator) -> Sample:
        """A crop around the hand, with the expert's action, the landmarks' pixels and the clean depth."""
        task, size = self._task, FINE_SIZE + 2 * expert.MARGIN
        entry_from_moving = expert.draw_pose(task, rng)
        view, distance = self.stage(rng, entry_from_moving)
        assert view.base_from_moving is not None
        moving_from_crop = invert(view.base_from_moving) @ view.base_from_camera
        lens = fine_lens(distance, self._aim.span * size / FINE_SIZE * rng.normal(1, 0.003), size)
        clean, depth = self.shoot(lens, view, self.look(rng, view, clutter=0.25))

        # Nothing shows a round part's yaw, so its landmarks face the camera.
        facing = lifted(0, np.arctan2(moving_from_crop[1, 3], moving_from_crop[0, 3]))
        fixed, moving = (
            points if order else apply(facing, points)
            for points, order in zip(self._landmarks, (task.symmetry.fit, task.symmetry.moving), strict=True)
        )
        points = apply(invert(moving_from_crop), np.vstack([apply(invert(entry_from_moving), fixed), moving]))
        inner = depth[expert.MARGIN : -expert.MARGIN, expert.MARGIN : -expert.MARGIN]
        small = cv2.resize(inner, (DEPTH_SIZE, DEPTH_SIZE), interpolation=cv2.INTER_NEAREST_EXACT)
        return {
            "image": develop(rng, clean, depth, blur=1.3 * max(1, 0.114 / self._aim.span)),
            "action": expert.action(task, entry_from_moving).astype("float32"),
            "landmarks": (lens.project(points) - expert.MARGIN).astype("float32"),
            "depth": np.clip(small - distance, -DEPTH_REACH, DEPTH_REACH).astype("float16"),
        }

    def whole(self, rng: np.random.Generator) -> Sample:
        """The whole image from about the neutral pose, with the fixed part's pixel, depth and yaw, if it is there."""
        present, lens = rng.uniform() < 0.9, WHOLE.lens
        for _ in range(200):
            view = self._overview(rng)
            assert view.base_from_fixed is not None
            base_from_fixed = view.base_from_fixed
            look = self.look(rng, view, clutter=0.6)
            clean, depth = self.shoot(lens, view if present else replace(view, base_from_fixed=None), look)
            camera_from_fixed = invert(view.base_from_camera) @ base_from_fixed
            points = apply(camera_from_fixed, self._surface)
            u, v = np.rint(lens.project(points)).astype(int).T
            inside = (u >= 0) & (u < lens.width) & (v >= 0) & (v < lens.height)
            if (depth[v[inside], u[inside]] > points[inside, 2] - 2 * self._radius).sum() > len(points) / 2:
                break
        else:
            raise C2FError("From the neutral pose the camera never sees enough of the fixed part. Run 'c2f check'.")
        centre = apply(camera_from_fixed, expert.centre(self._task))
        turn = self._task.symmetry.fixed * (yaw_of(base_from_fixed) - heading(view.base_from_camera))
        return {
            "image": develop(rng, clean, depth, blur=0.6),
            "place": np.array([*lens.project(centre), centre[2], np.cos(turn), np.sin(turn), present], "float32"),
        }

    def _overview(self, rng: np.random.Generator) -> View:
        """The hand near neutral, or at times lower for a closer look, and the fixed part anywhere in view."""
        table = self._settings.table_height + rng.uniform(-0.01, 0.01)
        drop = rng.uniform(-0.03, 0.17) if rng.uniform() < 0.25 else 0
        hand = lifted(-drop) @ self._neutral @ pose(rotvec=rng.normal(0, 0.01, 3))
        mount = self._settings.hand_from_camera.matrix @ pose(rng.normal(0, MOUNT_SIGMA, 3), rng.normal(0, 0.035, 3))
        camera = hand @ mount
        ray = camera[:3, :3] @ WHOLE.lens.lift(rng.uniform((0, 0), (WHOLE.lens.width, WHOLE.lens.height)), np.ones(()))
        spot = camera[:3, 3] + ray * (table - camera[2, 3]) / min(ray[2], -0.3)
        hand_from_moving, fingers = self._hold(rng)
        return View(
            camera, hand, hand @ hand_from_moving, self._stand(rng, spot[:2], table), table, rng.uniform(0, 2), fingers
        )


@dataclass(frozen=True)
class StudioSource:
    """A `Source` of one kind of a `Studio`'s samples. The tasks differ in clearance alone."""

    tasks: list[Task]
    settings: Settings
    kind: Literal["fine", "whole"]

    def open(self) -> Drawer:
        """See `Source`."""
        studio = cache(lambda turn: Studio(self.tasks[turn], self.settings, self.tasks[0]))
        return lambda rng, shard: getattr(studio(shard // SHARDS_A_TURN % len(self.tasks)), self.kind)(rng)
