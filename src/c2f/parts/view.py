"""What the wrist camera sees of a task's parts on their way in."""

from typing import NamedTuple

import numpy as np
import trimesh

from c2f.geometry.camera import D435_COLOR, Pinhole
from c2f.geometry.pose import Array, apply, invert, lifted
from c2f.parts.rays import Rays
from c2f.parts.task import Task

MOVING, FIXED = range(2)
NEAR_ENTRY = (0.008, 0.02)  # Heights over the entry at which the view counts.
SAMPLES = 1500


class Sight(NamedTuple):
    """How many pixels show each part."""

    moving: float
    fixed: float


def gripper_mesh(task: Task) -> trimesh.Trimesh:
    """The fingers and the gripper's body, in the moving part's frame."""
    boxes = trimesh.util.concatenate([trimesh.creation.box(bounds=box) for box in task.gripper_boxes])
    return boxes.apply_transform(invert(task.hand_from_moving))


def render(rays: Rays, world_from_camera: Array, camera: Pinhole) -> tuple[Array, Array]:
    """For each pixel, the index of the mesh that it shows (-1 for none) and a shade from 0 to 1."""
    pixels = np.stack(np.meshgrid(np.arange(camera.width), np.arange(camera.height)), -1)
    directions = camera.lift(pixels, np.ones(pixels.shape[:2])) @ world_from_camera[:3, :3].T
    distance, index, normals = rays.cast(world_from_camera[:3, 3], directions)
    light = world_from_camera[:3, :3] @ (0.35, 0.6, 0.72)
    return np.where(distance < np.inf, index.astype(int), -1), 0.4 + 0.6 * np.abs(normals @ light)


class Viewer:
    """Judges views of one pair, for any grasp and from any side, by the surface within ``reach`` of the entry."""

    def __init__(self, moving: trimesh.Trimesh, fixed: trimesh.Trimesh, depth: float, reach: float) -> None:
        self._depth = depth
        self._rays = Rays(moving), Rays(fixed)
        low, high = moving.bounds + np.array([[-reach], [reach]])
        self._patches = (
            self._patch(moving, low, (*high[:2], 2 * reach)),
            self._patch(fixed, (*low[:2], depth - reach), (*high[:2], depth + reach)),
        )

    @staticmethod
    def _patch(mesh: trimesh.Trimesh, low: tuple | Array, high: tuple | Array) -> tuple[Array, Array]:
        """Points on the surface inside a box, and their normals, each as long as the area it stands for."""
        points, faces = trimesh.sample.sample_surface(mesh, 40 * SAMPLES, seed=0)[:2]
        inside = np.flatnonzero(((points >= low) & (points <= high)).all(1))
        kept = inside[:SAMPLES]
        return points[kept], mesh.face_normals[faces[kept]] * mesh.area * len(inside) / len(points) / max(len(kept), 1)

    def sight(self, task: Task, hand_from_camera: Array, side: float, yaw: float, gripper: bool = True) -> Sight:
        """The mean view near the entry. The hand is turned by ``side`` on the part, which goes in at ``yaw``."""
        moving_from_camera = lifted(0, side) @ invert(task.hand_from_moving) @ hand_from_camera
        hand = Rays(gripper_mesh(task).apply_transform(lifted(0, side))) if gripper else Rays()
        pixels = np.zeros(2)
        for height in NEAR_ENTRY:
            moving_from_fixed = invert(lifted(self._depth + height, yaw))
            for part, moving_from_part in ((MOVING, np.eye(4)), (FIXED, moving_from_fixed)):
                points, normals = self._patches[part]
                points, eye = apply(moving_from_part, points), moving_from_camera[:3, 3]
                nearest = np.minimum.reduce(
                    [
                        self._rays[MOVING].distance(eye, points - eye),
                        hand.distance(eye, points - eye),
                        self._rays[FIXED].distance(
                            apply(invert(moving_from_fixed), eye), (points - eye) @ moving_from_fixed[:3, :3]
                        ),
                    ]
                )
                seen = apply(invert(moving_from_camera), points)
                uv = D435_COLOR.project(seen)
                shown = (nearest > 0.999) & ((uv >= 0) & (uv < (D435_COLOR.width, D435_COLOR.height))).all(1)
                facing = np.einsum("ij,ij->i", normals @ moving_from_part[:3, :3].T, eye - points).clip(0)
                pixels[part] += (facing * D435_COLOR.fx**2 / seen[:, 2] ** 3)[shown].sum() / len(NEAR_ENTRY)
        return Sight(*pixels.tolist())
