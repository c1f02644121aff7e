"""The edges that a part shows to a camera, and how a colour image bears them out."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
import trimesh

from c2f.geometry.camera import Pinhole
from c2f.geometry.pose import Array, apply, invert
from c2f.perception.icp import Term, soft
from c2f.perception.surface import surface_of

CREASE = np.radians(35)
OFFSETS = np.arange(-6, 6.01, 0.5)  # Pixels across an edge at which the image is read.
INDEPENDENT_EDGE_POINTS = 40
EDGE_NOISE_PX = 0.5


@lru_cache(maxsize=8)
def _bends(mesh: trimesh.Trimesh) -> tuple[Array, Array, Array, Array]:
    """Each edge between two faces that are not coplanar: its ends, its faces and if it is a crease; each face's plane."""
    angles = mesh.face_adjacency_angles
    bent = angles > 1e-3
    planes = np.column_stack([mesh.face_normals, -np.einsum("ij,ij->i", mesh.face_normals, mesh.triangles[:, 0])])
    return mesh.vertices[mesh.face_adjacency_edges[bent]], mesh.face_adjacency[bent], angles[bent] > CREASE, planes


@dataclass(frozen=True, eq=False)
class Outline:
    """Points on a part's creases and silhouette, with the edges' directions, in the part's frame."""

    points: Array
    directions: Array

    def __getitem__(self, keep: Array) -> "Outline":
        return Outline(self.points[keep], self.directions[keep])

    def project(self, camera: Pinhole, camera_from_part: Array) -> tuple[Array, Array]:
        """Each point's pixel, and the unit normal of its edge in the image."""
        pixels = camera.project(apply(camera_from_part, self.points))
        along = camera.project(apply(camera_from_part, self.points + 1e-4 * self.directions)) - pixels
        return pixels, along[:, ::-1] * (1, -1) / (np.linalg.norm(along, axis=1, keepdims=True) + 1e-12)


def outline_of(mesh: trimesh.Trimesh, camera_from_part: Array, count: int = 400) -> Outline:
    """At most ``count`` points, evenly spaced along the edges that the camera sees."""
    ends, faces, crease, planes = _bends(mesh)
    eye = invert(camera_from_part)[:3, 3]
    front = planes @ np.append(eye, 1) > 0
    a, b = front[faces[:, 0]], front[faces[:, 1]]
    shown = np.flatnonzero((a != b) | (a & crease))
    if len(shown) == 0:
        return Outline(np.empty((0, 3)), np.empty((0, 3)))
    spans = ends[shown, 1] - ends[shown, 0]
    lengths = np.linalg.norm(spans, axis=1) + 1e-12
    totals = lengths.cumsum()
    stations = (np.arange(count) + 0.5) / count * totals[-1]
    on = np.searchsorted(totals, stations)
    directions = spans[on] / lengths[on, None]
    points = ends[shown[on], 1] - (totals[on] - stations)[:, None] * directions
    outward = planes[faces[shown[on]], :3].sum(axis=1)
    outward /= np.linalg.norm(outward, axis=1, keepdims=True) + 1e-12
    surface = surface_of(mesh)
    return Outline(points, directions)[~surface.blocks(points + 0.8 * surface.voxel * outward, eye)]


class Picture:
    """A colour image, or a window of one with its own intrinsics, read across edges."""

    def __init__(self, camera: Pinhole, rgb: Array) -> None:
        self.camera = camera
        self._image = cv2.GaussianBlur(rgb.astype(np.float32), (3, 3), 0.6)
        # What a flat patch gives: the sensor's noise and the table's grain.
        self._floor = 0.8 + 1.5 * float(
            np.median(np.linalg.norm(self._image[::4, 1::4][:, : rgb.shape[1] // 4] - self._image[::4, :-3:4], axis=2))
        )

    def holds(self, pixels: Array) -> Array:
        """Whether each pixel is far enough inside the image to be read across."""
        return ((pixels > 4) & (pixels < (self.camera.width - 5, self.camera.height - 5))).all(axis=1)

    def edges_across(self, pixels: Array, normals: Array, reach: float) -> tuple[Array, Array]:
        """For each pixel: how far along its normal the likeliest edge lies, and how clear that is, from 0 to 1."""
        if len(pixels) == 0:
            return np.empty(0), np.empty(0)
        line = pixels[:, None] + OFFSETS[:, None] * normals[:, None]
        aside = (normals[:, ::-1] * (1, -1))[:, None]
        profile = np.mean(
            [
                cv2.remap(self._image, *np.moveaxis((line + k * aside).astype(np.float32), 2, 0), cv2.INTER_LINEAR,
                          borderMode=cv2.BORDER_REPLICATE)
                for k in (-1.5, 0, 1.5)
            ],
            axis=0,
        )  # fmt: skip
        change = profile[:, 2:] - profile[:, :-2]
        slope = np.sqrt(np.einsum("ijk,ijk->ij", change, change))
        left, middle, right = slope[:, :-2], slope[:, 1:-1], slope[:, 2:]
        peaks = (middle >= left) & (middle > right)
        clarity = peaks * middle**2 / (middle**2 + (1.5 * self._floor) ** 2)
        best = (clarity * middle**0.25 * soft(OFFSETS[2:-2], 1.5 * reach)).argmax(axis=1)
        at = np.arange(len(pixels)), best
        shift = 0.25 * (left[at] - right[at]) / np.minimum(left[at] - 2 * middle[at] + right[at], -1e-6)
        return OFFSETS[2:-2][best] + np.clip(shift, -0.25, 0.25), clarity[at]

    def support(self, pixels: Array, normals: Array) -> Array:
        """From 0 to 1 for each pixel: whether the image has an edge right there."""
        offsets, clarity = self.edges_across(pixels, normals, 1.5)
        return clarity * soft(offsets, 2.0)


def edge_term(outline: Outline, picture: Picture, reach: float = 4.0) -> Term:
    """Pull the part's edges onto the image's, from up to ``reach`` pixels away."""
    camera = picture.camera

    def term(camera_from_part: Array, done: float) -> tuple[Array, Array]:
        pixels, normals = outline.project(camera, camera_from_part)
        now = reach + (1.5 - reach) * done
        offsets, clarity = picture.edges_across(pixels, normals, now)
        weights = clarity**2 * soft(offsets, 1.3 * now)
        weights *= min(1, INDEPENDENT_EDGE_POINTS / (weights.sum() + 1e-9)) / EDGE_NOISE_PX**2
        points = apply(camera_from_part, outline.points)
        across = normals * (camera.fx, camera.fy) / points[:, 2:]
        pull = np.column_stack([across, -(across * points[:, :2]).sum(axis=1) / points[:, 2]])
        pull = pull @ camera_from_part[:3, :3]
        jacobian = np.hstack([pull, np.cross(outline.points, pull)])
        return (jacobian.T * weights) @ jacobian, jacobian.T @ (weights * offsets)

    return term
