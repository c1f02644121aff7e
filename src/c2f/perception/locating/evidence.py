"""What one frame says for and against a pose of a part."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from c2f.geometry.pose import Array, apply, invert
from c2f.perception.cloud import Depth, box_corners, depth_noise
from c2f.perception.held import Held
from c2f.perception.locating.outline import Outline, Picture, outline_of
from c2f.perception.surface import Surface

SAMPLES = 1500
SPACING_PX = 2.0
MOST_EDGE_POINTS = 450


@dataclass(frozen=True, eq=False)
class Shot:
    """A frame, with the table found in it."""

    depth: Depth
    picture: Picture
    camera_from_table: Array
    held: Held | None = None
    table_sigma: float = 0.002  # Of the table's height.
    tilt_sigma: float = 0.006  # Of the part against the table.

    def heights(self, points: Array) -> Array:
        """Of camera-frame points, over the table."""
        return (points - self.camera_from_table[:3, 3]) @ self.camera_from_table[:3, 2]

    @cached_property
    def _roughness(self) -> float:
        """The sigma of the table's readings, as heights, for each metre of distance."""
        points = self.depth.points(self.depth.camera.width // 60 + 1)
        heights = np.abs(self.heights(points))
        near = heights < 0.008
        return 1.48 * float(np.median(heights[near] / points[near, 2])) if near.any() else 0.0

    def standing(self, points: Array) -> Array:
        """Those camera-frame points that rise clear of the table's noise and are not the robot's."""
        points = points[self.heights(points) > np.maximum(0.0015, 2.5 * self._roughness * points[:, 2])]
        return points if self.held is None else points[~self.held.contains(points)]


@dataclass(frozen=True, eq=False)
class Candidate:
    """A pose of the part in a shot. Each share is of the area that the part would show."""

    shot: Shot
    surface: Surface
    camera_from_part: Array

    def moved(self, camera_from_part: Array) -> "Candidate":
        """The same part in another pose."""
        return Candidate(self.shot, self.surface, camera_from_part)

    @cached_property
    def centre(self) -> Array:
        """The middle of the part's box, in the camera's frame."""
        return apply(self.camera_from_part, self.surface.bounds.mean(axis=0))

    @cached_property
    def tolerance(self) -> float:
        """How far from the surface a true reading may lie."""
        return min(0.0005 + 1.6 * depth_noise(float(self.centre[2])), 0.0045)

    def distances(self, points: Array) -> Array:
        """From camera-frame points to the part."""
        return self.surface.match(apply(invert(self.camera_from_part), points))[2]

    @cached_property
    def cloud(self) -> Array:
        """The readings around the part that stand above the table."""
        corners = apply(self.camera_from_part, box_corners(self.surface.bounds, 0.01))
        return self.shot.standing(self.shot.depth.around(corners, 2500))

    @cached_property
    def readings(self) -> tuple[Array, Array, Array, Array]:
        """Points that the part would show; their pixels' area; if depth finds each; if it sees through each."""
        points, normals = self.surface.seen(self.camera_from_part, SAMPLES)
        points, normals = apply(self.camera_from_part, points), normals @ self.camera_from_part[:3, :3].T
        area = -np.einsum("ij,ij->i", points, normals) / points[:, 2] ** 3
        area *= self.shot.depth.camera.fx**2 * self.surface.area / SAMPLES
        z = np.nan_to_num(self.shot.depth.behind(points))
        read = points * (z / points[:, 2])[:, None]
        # The part's foot is lost in the table's noise. Elsewhere, a reading that is nearer the table counts against.
        heights = self.shot.heights(points)
        area *= np.clip(heights / self.tolerance - 0.4, 0.02, 1)
        read_heights = self.shot.heights(read)
        low = (z > 0) & (read_heights < heights / 2) & (heights < 2 * self.tolerance)
        found = (z > 0) & ~low & (self.distances(read) < self.tolerance)
        sunk = low & (read_heights < heights - 0.7 * self.tolerance)
        return points, area, found, sunk | ~found & (z > points[:, 2] + self.tolerance)

    def _share(self, which: Array) -> float:
        return float(self.readings[1][which].sum() / (self.readings[1].sum() + 1e-9))

    @cached_property
    def found(self) -> float:
        """The share that depth finds where it should be."""
        return self._share(self.readings[2])

    @cached_property
    def missed(self) -> float:
        """The share through which depth sees something farther."""
        return self._share(self.readings[3])

    @cached_property
    def excess(self) -> float:
        """The share of the readings on or beside the part that it does not explain: a larger thing stands here."""
        distances = self.distances(self.cloud)
        near = distances < self.tolerance + 0.008
        stray = near & (np.minimum(distances, self.shot.heights(self.cloud)) > 1.3 * self.tolerance)
        return float(stray.sum() / (near.sum() + 50))

    @cached_property
    def misfit(self) -> float:
        """From 0 to 1: how much of what depth says is against this pose."""
        return min(1.0, self.missed / (self.missed + self.found + 0.05) + self.excess)

    @cached_property
    def outline(self) -> Outline:
        """The part's edges that are in the image and behind nothing."""
        outline = outline_of(
            self.surface,
            self.camera_from_part,
            SPACING_PX * self.centre[2] / self.shot.depth.camera.fx,
            MOST_EDGE_POINTS,
        )
        points = apply(self.camera_from_part, outline.points)
        z = np.nan_to_num(self.shot.depth.behind(points))
        front = np.flatnonzero((z > 0) & (z < points[:, 2] - 0.01))
        clear = self.shot.picture.holds(self.shot.picture.camera.project(points))
        clear[front] &= self.distances(points[front] * (z / points[:, 2])[front, None]) < 0.01
        return outline[clear if self.shot.held is None else clear & ~self.shot.held.hides(points)]

    @cached_property
    def edges(self) -> tuple[Array, Array]:
        """The outline's pixels, and the colour image's support for each."""
        pixels, normals = self.outline.project(self.shot.picture.camera, self.camera_from_part)
        return pixels, self.shot.picture.support(pixels, normals)

    @cached_property
    def support(self) -> float:
        """The share of the outline that the colour image shows, beyond what a misplaced outline would get."""
        if len(self.edges[1]) < 20:
            return 0.0
        pixels, normals = self.outline[::3].project(self.shot.picture.camera, self.camera_from_part)
        astray = pixels + np.random.default_rng(0).uniform(-12, 12, pixels.shape)
        chance = min(float(self.shot.picture.support(astray, normals).mean()), 0.9)
        return max(0.0, (float(self.edges[1].mean()) - chance) / (1 - chance))

    @cached_property
    def footing(self) -> float:
        """The share of the readings just around the part's foot that lie on the table; 1 if there are few."""
        low, high = self.surface.bounds + np.array([[-0.008], [0.008]])
        around = np.exp(2j * np.pi * np.arange(48) / 48)
        ring = np.column_stack([around.real, around.imag])
        ring = (low + high)[:2] / 2 + ring / np.abs(ring).max(axis=1, keepdims=True) * (high - low)[:2] / 2
        points = apply(self.camera_from_part, np.column_stack([ring, np.full(48, self.surface.bounds[0, 2])]))
        z = np.nan_to_num(self.shot.depth.behind(points))
        read = (points * (z / points[:, 2])[:, None])[z > 0]
        read = read[self.distances(read) > self.tolerance]
        if self.shot.held is not None:
            read = read[~self.shot.held.contains(read)]
        return float((np.abs(self.shot.heights(read)) < 1.5 * self.tolerance).mean()) if len(read) >= 8 else 1.0

    @cached_property
    def depth_score(self) -> float:
        """Higher is better: much found and little against."""
        return float(np.sqrt(self.found) * (1 - self.misfit) ** 2)

    @cached_property
    def score(self) -> float:
        """From 0 to 1: depth and colour together. Colour stands in for the readings that depth lacks."""
        length = len(self.edges[1])
        colour = self.support * length / (length + 15)
        return float((1 - self.misfit) ** 2 * (0.4 * np.sqrt(self.found) + 0.6 * colour))
