"""What the camera should see of both parts at given poses: edges that nothing hides, and patches of surface."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from c2f.geometry.camera import Pinhole, Window
from c2f.geometry.pose import Array, apply
from c2f.perception.tracking.model import PartModel

FIXED, MOVING, NEITHER = 0, 1, 2
SPACING_PX = 4.0
MOST_POINTS = 300  # A part, before the hidden ones go.
CLEAR_PX = 3.0  # An edge with another one nearer than this is crowded: their blurs overlap.
FOOT = 0.0003
DEPTH_GRID = 22


class Outline(NamedTuple):
    """The visible edge points of one part."""

    points: Array  # (n, 3) in the part frame.
    outward: Array  # (n, 3), as in `EdgePoints`.
    groups: Array
    normals: Array  # (n, 2) in the image.
    crowded: Array  # Another edge is close by.
    faint: Array  # Parallel faces of the one part lie on both sides, so it may not show at all.


class Patches(NamedTuple):
    """Pixels that lie well inside a smooth face of one part."""

    pixels: Array  # (n, 2) whole numbers.
    points: Array  # (n, 3) in the part frame.
    normals: Array  # (n, 3) in the part frame.


class Hits(NamedTuple):
    """Where rays first meet something, in the camera's frame."""

    owner: Array
    points: Array
    normals: Array

    def smooth(self, a: tuple[slice, ...] | int, b: tuple[slice, ...] | int, step: float) -> Array:
        """Whether the hits indexed by ``a`` and ``b`` lie on one surface, with no ledge over ``step``."""
        alike = np.einsum("...i,...i", self.normals[a], self.normals[b]) > 0.8
        level = np.abs(np.einsum("...i,...i", self.points[a] - self.points[b], self.normals[a])) < step
        return (self.owner[a] == self.owner[b]) & (alike & level | (self.owner[a] == NEITHER))


@dataclass(frozen=True, eq=False)
class Sight:
    """Both parts before a camera. Each pair is in the order `FIXED`, `MOVING`."""

    camera: Pinhole
    models: tuple[PartModel, PartModel]
    poses: tuple[Array, Array]  # camera_from_part

    def pixels(self, part: int, points: Array) -> Array:
        """Where points of a part fall in the image."""
        return self.camera.project(apply(self.poses[part], points))

    def pixel_size(self, part: int) -> float:
        """Metres a pixel at a part's centre."""
        return float(apply(self.poses[part], self.models[part].centre)[2] / self.camera.fx)

    def cast(self, pixels: Array) -> Hits:
        """What shows at pixels (..., 2)."""
        shape = pixels.shape[:-1]
        rays = self.camera.lift(pixels.reshape(-1, 2), np.ones(int(np.prod(shape))))
        far, far_normals, _ = self.models[FIXED].cast(self.poses[FIXED], rays)
        near, near_normals, blind = self.models[MOVING].cast(self.poses[MOVING], rays)
        held = near < far
        depth = np.minimum(near, far)
        missed = np.isinf(depth)
        owner = np.where(missed | held & blind, NEITHER, held)
        points = rays * np.where(missed, 10.0, depth)[:, None]
        normals = np.where(held[:, None], near_normals, far_normals)
        return Hits(owner.reshape(shape), points.reshape(*shape, 3), normals.reshape(*shape, 3))

    def outline(self, part: int) -> Outline:
        """The edge points of a part that are in the image and not hidden."""
        camera, rotation, size = self.camera, self.poses[part][:3, :3], self.pixel_size(part)
        eye = -self.poses[part][:3, 3] @ rotation
        edge = self.models[part].edge_points(eye, SPACING_PX * size, MOST_POINTS)
        points = apply(self.poses[part], edge.points)
        pixels = camera.project(points)
        along = camera.project(points + size * edge.tangents @ rotation.T) - pixels
        shortening = np.hypot(*along.T)
        clear_of_faces = points + 0.1 * size * edge.outward @ rotation.T
        inside = ((pixels > 8) & (pixels < (camera.width - 9, camera.height - 9))).all(axis=1)
        unhidden = self.cast(camera.project(clear_of_faces)).points[:, 2] > points[:, 2] - size
        keep = np.flatnonzero(inside & unhidden & (shortening > 0.25))

        normals = along[keep, ::-1] * (1, -1) / shortening[keep, None]
        offsets = np.array([-CLEAR_PX, -0.3, 0.3, CLEAR_PX])[:, None, None]
        hits = self.cast(pixels[keep] + offsets * normals)
        crowded = merged = ~(hits.smooth(1, 0, 2 * size) & hits.smooth(2, 3, 2 * size))
        if part == FIXED:  # Where it meets the table there is a shadow, and maybe a gap.
            crowded = merged | (edge.points[keep, 2] < self.models[part].corners[:, 2].min() + FOOT)
        faint = (hits.owner[1:3] == part).all(axis=0) & (np.einsum("ni,ni->n", *hits.normals[1:3]) > 0.95)
        real = ~hits.smooth(1, 2, size) | (hits.owner[1] == part) & ~faint
        # Of edges that merge in the image, as on a chamfer, it is the silhouette that shows.
        real &= (
            ~merged
            | (hits.owner[1] != hits.owner[2])
            | (np.abs(hits.points[1, :, 2] - hits.points[2, :, 2]) > 4 * size)
        )
        keep = keep[real]
        return Outline(
            edge.points[keep], edge.outward[keep], edge.groups[keep], normals[real], crowded[real], faint[real]
        )

    def patches(self, part: int) -> Patches:
        """A grid of pixels on a part where a depth reading is worth having."""
        box, size = self.window((part,), 0), self.pixel_size(part)
        step = max(3, round(np.sqrt(box.width * box.height) / DEPTH_GRID))
        grid = np.mgrid[box.y : box.y + box.height : step, box.x : box.x + box.width : step][::-1].transpose(1, 2, 0)
        hits = self.cast(grid.astype(float))
        whole, head, tail = slice(None), slice(None, -1), slice(1, None)
        down = hits.smooth((head,), (tail,), 0.5 * step * size)
        right = hits.smooth((whole, head), (whole, tail), 0.5 * step * size)
        facing = np.einsum("...i,...i", hits.normals, hits.points) < -0.35 * np.linalg.norm(hits.points, axis=-1)
        good = np.zeros(grid.shape[:2], bool)
        good[1:-1, 1:-1] = down[:-1, 1:-1] & down[1:, 1:-1] & right[1:-1, :-1] & right[1:-1, 1:]
        good &= facing & (hits.owner == part)
        rotation, origin = self.poses[part][:3, :3], self.poses[part][:3, 3]
        return Patches(grid[good], (hits.points[good] - origin) @ rotation, hits.normals[good] @ rotation)

    def window(self, parts: tuple[int, ...], margin: float) -> Window:
        """The pixels that hold these parts, and a margin."""
        corners = np.vstack([self.pixels(part, self.models[part].corners) for part in parts])
        size = np.array([self.camera.width, self.camera.height])
        low = np.clip(corners.min(axis=0) - margin, 0, size - 8).astype(int)
        high = np.clip(corners.max(axis=0) + margin + 1, low + 8, size).astype(int)
        return Window(*low.tolist(), *(high - low).tolist())
