"""The edges that a part shows to a camera, and how a colour image bears them out."""

from dataclasses import dataclass

import cv2
import numpy as np

from c2f.geometry.camera import Pinhole
from c2f.geometry.pose import Array, apply, invert
from c2f.perception.icp import Term, soft
from c2f.perception.surface import Surface

OFFSETS = np.arange(-5.5, 5.6, 0.5, dtype=np.float32)  # Pixels across an edge at which the image is read.
INDEPENDENT_EDGE_POINTS = 40
EDGE_NOISE_PX = 0.5
GRAINY = 0.2  # Noise against brightness.


@dataclass(frozen=True, eq=False)
class Outline:
    """Points on a part's creases and silhouette, with the edges' directions, in the part's frame."""

    points: Array
    directions: Array

    def __getitem__(self, keep: Array | slice) -> "Outline":
        return Outline(self.points[keep], self.directions[keep])

    def project(self, camera: Pinhole, camera_from_part: Array) -> tuple[Array, Array]:
        """Each point's pixel, and the unit normal of its edge in the image."""
        pixels = camera.project(apply(camera_from_part, self.points))
        along = camera.project(apply(camera_from_part, self.points + 1e-4 * self.directions)) - pixels
        return pixels, along[:, ::-1] * (1, -1) / (np.linalg.norm(along, axis=1, keepdims=True) + 1e-12)


def outline_of(surface: Surface, camera_from_part: Array, spacing: float, most: int) -> Outline:
    """Points ``spacing`` apart, or ``most`` of them, along the edges that the camera sees."""
    eye = invert(camera_from_part)[:3, 3]
    edges = surface.model.edge_points(eye, spacing, most)
    rays = edges.points - eye
    across = np.cross(rays, edges.tangents) / np.linalg.norm(rays, axis=1, keepdims=True)
    keep = np.linalg.norm(across, axis=1) > 0.3  # Not seen end on.
    keep &= surface.shows(camera_from_part, edges.points + 5e-5 * edges.outward)
    # Parallel faces of one part have one shade, so the edge between them does not show.
    sides = apply(camera_from_part, edges.points[keep] + np.array([[[-2e-4]], [[2e-4]]]) * across[keep]).reshape(-1, 3)
    z, normals, _ = surface.model.cast(camera_from_part, sides / sides[:, 2:])
    alike = np.einsum("ij,ij->i", *normals.reshape(2, -1, 3)) > 0.95
    keep[keep] = ~(alike & np.isfinite(z).reshape(2, -1).all(axis=0))
    return Outline(edges.points, edges.tangents)[keep]


class Picture:
    """A colour image, or a window of one with its own intrinsics, read across edges."""

    def __init__(self, camera: Pinhole, rgb: Array) -> None:
        self.camera = camera
        self.rgb = rgb
        # A dim, grainy image is smoothed more, and read over a longer stretch of each edge.
        rows = rgb[::16].astype(np.float32)
        grainy = np.abs(np.diff(rows, 2, axis=1)).mean() > GRAINY * rows.mean()
        self.blur = 1.2 if grainy else 0.6
        self._along = np.array([-3.6, -1.8, 0, 1.8, 3.6] if grainy else [-1.5, 0, 1.5], np.float32)[:, None, None]
        self._image = cv2.GaussianBlur(rgb.astype(np.float32), (7, 7) if grainy else (3, 3), self.blur)
        # The slope that an edge must beat: that of the sensor's noise and of the table's grain.
        rng = np.random.default_rng(0)
        anywhere, turns = rng.uniform(0, rgb.shape[1::-1], (200, 2)), rng.uniform(0, np.pi, 200)
        self.floor = 0.7 + 2.2 * float(
            np.median(self._slopes(anywhere, np.column_stack([np.cos(turns), np.sin(turns)])))
        )

    def _slopes(self, pixels: Array, normals: Array) -> Array:
        """(n, len(OFFSETS) - 2): the change of colour over one pixel, along each normal."""
        normals = normals.astype(np.float32)
        centres = pixels.astype(np.float32) + self._along * (normals[:, ::-1] * np.array([1, -1], np.float32))
        x, y = ((centres[..., i, None] + normals[:, i, None] * OFFSETS).reshape(-1, len(OFFSETS)) for i in (0, 1))
        lines = cv2.remap(self._image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        profile = lines.reshape(len(self._along), len(pixels), -1, 3).mean(axis=0)
        change = profile[:, 2:] - profile[:, :-2]
        return np.sqrt(np.einsum("ijk,ijk->ij", change, change))

    def holds(self, pixels: Array) -> Array:
        """Whether each pixel is far enough inside the image to be read across."""
        inside: Array = (pixels > 4) & (pixels < (self.camera.width - 5, self.camera.height - 5))
        return np.all(inside, axis=1)

    def edges_across(self, pixels: Array, normals: Array, reach: float) -> tuple[Array, Array]:
        """For each pixel: how far along its normal the likeliest edge lies, and how clear that is, from 0 to 1."""
        if len(pixels) == 0:
            return np.empty(0), np.empty(0)
        slope = self._slopes(pixels, normals)
        left, middle, right = slope[:, :-2], slope[:, 1:-1], slope[:, 2:]
        peaks = (middle >= left) & (middle > right)
        clarity = peaks * middle**2 / (middle**2 + self.floor**2)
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
