"""What one frame says for and against a pose of a part."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import trimesh
from scipy.spatial import cKDTree

from c2f.geometry.pose import Array, apply, invert
from c2f.perception.cloud import Depth, box_corners, depth_noise
from c2f.perception.held import Held
from c2f.perception.locating.outline import Outline, Picture, outline_of
from c2f.perception.surface import Surface, surface_of

SAMPLES = 1500


@dataclass(frozen=True, eq=False)
class Shot:
    """A frame, with the table found in it."""

    depth: Depth
    picture: Picture
    camera_from_table: Array
    held: Held | None = None

    def heights(self, points: Array) -> Array:
        """Of camera-frame points, over the table."""
        return (points - self.camera_from_table[:3, 3]) @ self.camera_from_table[:3, 2]

    def standing(self, points: Array, floor: float) -> Array:
        """Those camera-frame points that are above this height and are not the robot's."""
        points = points[self.heights(points) > floor]
        return points if self.held is None else points[~self.held.contains(points)]


@dataclass(frozen=True, eq=False)
class Candidate:
    """A pose of the part in a shot. Each share is of the area that the part would show."""

    shot: Shot
    mesh: trimesh.Trimesh
    surface: Surface
    camera_from_part: Array

    @classmethod
    def of(cls, shot: Shot, mesh: trimesh.Trimesh, camera_from_part: Array) -> "Candidate":
        """The candidate with this pose."""
        return cls(shot, mesh, surface_of(mesh), camera_from_part)

    def moved(self, camera_from_part: Array) -> "Candidate":
        """The same part in another pose."""
        return Candidate(self.shot, self.mesh, self.surface, camera_from_part)

    @cached_property
    def centre(self) -> Array:
        """The middle of the part's box, in the camera's frame."""
        return apply(self.camera_from_part, self.surface.bounds.mean(axis=0))

    @cached_property
    def tolerance(self) -> float:
        """How far from the surface a true reading may lie."""
        return 0.0005 + 1.6 * depth_noise(float(self.centre[2]))

    def distances(self, points: Array) -> Array:
        """From camera-frame points to the part."""
        return self.surface.match(apply(invert(self.camera_from_part), points))[2]

    @cached_property
    def cloud(self) -> Array:
        """The readings around the part that stand above the table."""
        corners = apply(self.camera_from_part, box_corners(self.surface.bounds, 0.01))
        points = self.shot.depth.around(corners, 2500)
        return self.shot.standing(points, min(self.tolerance, np.ptp(self.surface.bounds[:, 2]) / 2))

    @cached_property
    def readings(self) -> tuple[Array, Array, Array, Array]:
        """Points that the part would show; their pixels' area; if depth finds each; if it sees through each."""
        points, normals = self.surface.seen(self.camera_from_part, SAMPLES)
        points, normals = apply(self.camera_from_part, points), normals @ self.camera_from_part[:3, :3].T
        area = -np.einsum("ij,ij->i", points, normals) / points[:, 2] ** 3
        area *= self.shot.depth.camera.fx**2 * self.surface.area / SAMPLES
        z = np.nan_to_num(self.shot.depth.behind(points))
        read = points * (z / points[:, 2])[:, None]
        found = (z > 0) & (self.distances(read) < self.tolerance)
        return points, area, found, ~found & (z > points[:, 2] + self.tolerance)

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
        """Of the readings on or just beside the part, the share that it does not explain: a larger thing stands here."""
        distances = self.distances(self.cloud)
        near = distances < self.tolerance + 0.008
        return float((distances[near] > 1.3 * self.tolerance).mean()) if near.any() else 0.0

    @cached_property
    def misfit(self) -> float:
        """From 0 to 1: how much of what depth says is against this pose."""
        return min(1.0, self.missed / (self.missed + self.found + 1e-9) + self.excess)

    @cached_property
    def outline(self) -> Outline:
        """The part's edges that are in the image and behind nothing."""
        outline = outline_of(self.mesh, self.camera_from_part)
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
        """The share of the outline that the colour image shows."""
        return float(self.edges[1].mean()) if len(self.edges[1]) >= 20 else 0.0

    @cached_property
    def depth_score(self) -> float:
        """Higher is better: much found and little against."""
        return float(np.sqrt(self.found) * (1 - self.misfit) ** 2)

    def _own_evidence(self, rival: "Candidate") -> Array:
        """Where this pose alone has surface, then edges: the votes for it less those against, and the votes cast."""
        points, area, found, missed = self.readings
        own = rival.distances(points) > 1.5 * self.tolerance
        good, bad = area[own & found].sum() / 12, area[own & missed].sum() / 12  # A reading spans about 12 pixels.
        pixels, support = self.edges
        if min(len(pixels), len(rival.edges[0])) < 20:
            return np.array([good - bad, good + bad, 0, 0])
        spacing = float(np.median(np.linalg.norm(np.diff(pixels, axis=0), axis=1)))
        own = cKDTree(rival.edges[0]).query(pixels)[0] > np.hypot(1.4, spacing / 2)
        return np.array([good - bad, good + bad, support[own].sum(), own.sum()]) * (1, 1, spacing / 3, spacing / 3)

    def lead_over(self, rival: "Candidate") -> float:
        """By about how many sigmas the frame prefers this pose, judged only where the two poses differ."""
        mine, theirs = self._own_evidence(rival), rival._own_evidence(self)
        depth = (mine[0] - theirs[0]) / np.sqrt(mine[1] + theirs[1] + 4)
        usual = 0.6 * max(self.support, rival.support)  # What an edge must beat to count as present.
        colour = (mine[2] - usual * mine[3] - theirs[2] + usual * theirs[3]) / (0.3 * np.sqrt(mine[3] + theirs[3] + 2))
        return float((depth + colour) / np.sqrt(2))
