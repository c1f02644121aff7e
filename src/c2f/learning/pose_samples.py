"""Labelled images of one object on a table, for the networks that give its whole pose."""

from dataclasses import dataclass, field
from functools import partial

import cv2
import numpy as np
import trimesh

from c2f.geometry.camera import Pinhole
from c2f.geometry.pose import Array, apply, invert, pose, quaternion
from c2f.learning.appearance import develop
from c2f.learning.dataset import Drawer, Sample
from c2f.perception.boxed import box_crop, box_of, draw_viewpoint, from_above
from c2f.sim.tabletop import LEVELS, Style, Tabletop

FIELD_OF_VIEW = 45.0  # Degrees, of a whole image. Each image's is within 2.5 of it.
DISTANCES = 0.5, 1.5  # Of a boxed object.
LEAST_VISIBLE = 0.02  # Of the image.


def whole_lens(size: int, degrees: float = FIELD_OF_VIEW) -> Pinhole:
    """A square camera."""
    focal = size / 2 / np.tan(np.radians(degrees) / 2)
    return Pinhole(size, size, focal, focal, (size - 1) / 2, (size - 1) / 2)


def draw_whole_view(rng: np.random.Generator, size: int) -> tuple[Pinhole, Array]:
    """A lens and its pose, within the turns of Alghonaim and Johns, with the origin anywhere in the middle half."""
    elevation, azimuth, roll = np.radians(rng.uniform((5, -25, -10), (67.5, 75, 55)))
    camera = from_above(elevation, azimuth, roll, rng.uniform(0.45, 0.95))
    lens = whole_lens(size, FIELD_OF_VIEW + rng.uniform(-2.5, 2.5))
    return lens, camera @ pose(rotvec=(*rng.uniform(-0.2, 0.2, 2), 0))


@dataclass(frozen=True)
class PoseSource:
    """A `Source`. The mesh is in metres, with its box's centre at the origin and z up."""

    name: str  # Differs whenever the mesh, its colours or the photos do.
    mesh: trimesh.Trimesh = field(repr=False)
    colors: Array = field(repr=False)
    style: Style
    size: int
    boxed: bool  # Images are crops around the object's box, rather than whole.
    photos: tuple[Array, ...] = field(default=(), repr=False)

    def open(self) -> Drawer:
        """See `Source`."""
        table = Tabletop(self.mesh, self.colors, self.style, self.photos)
        return partial(self._draw, table, np.array(self.mesh.convex_hull.vertices))

    def _view(self, rng: np.random.Generator, hull: Array) -> tuple[Pinhole, Array]:
        if not self.boxed:
            return draw_whole_view(rng, self.size)
        reach = 3 * np.abs(hull).max()
        camera, lens = draw_viewpoint(rng, max(rng.uniform(*DISTANCES), 2 * reach)), whole_lens(1000)
        box = box_of(lens.project(apply(invert(camera), hull)))
        box = box + rng.normal(0, 0.025 if self.style.wide else 0.008, 4) * (box[2:] - box[:2]).max()
        crop = box_crop(lens, box, self.size)
        return crop.lens, camera @ crop.camera_from_crop

    def _draw(self, table: Tabletop, hull: Array, rng: np.random.Generator, _: int) -> Sample:
        lens, camera = self._view(rng, hull)
        for _attempt in range(10):
            color, depth, marked = table.paint(rng, lens, camera)
            if not self.boxed or marked.mean() > 255 * LEAST_VISIBLE:
                break
        size, seen = (self.size, self.size), invert(camera)
        if self.style.wide:
            if rng.uniform() < 0.08:  # Part of the crop lies beyond the photo's edge.
                way = rng.choice([-1, 1]) * np.indices(depth.shape)[rng.integers(2)] / len(depth)
                beyond = way - way.min() < rng.uniform(0.05, 0.6)
                color[beyond], marked[beyond] = 0, 0
            blur = rng.choice([0.8, 1.5, 2.8]) * self.size / 64
            image = develop(rng, color, cv2.resize(depth, size), blur, gamma=0.8)  # Scanned colours have their own.
            return {"image": image, "turn": seen[:3, :3].astype("float32"), **self._points(lens, camera, depth, marked)}
        image = cv2.resize(color.astype("float32"), size, interpolation=cv2.INTER_AREA)
        if LEVELS[self.style.level].dither:
            image = image + rng.triangular(-1, 0, 1, image.shape)
        focal = (lens if self.boxed else whole_lens(self.size)).fx / self.size  # What a user would know of it.
        return {
            "image": np.rint(image).clip(0, 255).astype("uint8"),
            "position": (seen[:3, 3] / (1, 1, focal)).astype("float32"),
            "quaternion": quaternion(seen).astype("float32"),
        }

    def _points(self, lens: Pinhole, camera: Array, depth: Array, marked: Array) -> Sample:
        """At half the image's size: where the object shows, and which of its points, in units of its longest side."""
        half = self.size // 2
        shown = cv2.resize(marked, (half, half), interpolation=cv2.INTER_AREA)
        middle = cv2.resize(depth, (half, half), interpolation=cv2.INTER_LINEAR)
        points = apply(camera, lens.resized(half, half).lift(np.indices((half, half)).T, middle))
        points = points / self.mesh.extents.max() * (shown == 255)[..., None]
        return {"points": points.astype("float16"), "shown": shown}
