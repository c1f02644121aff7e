"""Depth pixels as points, and the planes among them."""

from dataclasses import dataclass

import numpy as np

from c2f.geometry.camera import Pinhole, Window
from c2f.geometry.pose import Array


def depth_noise(distance: float) -> float:
    """The error to expect of one D435 reading, with its rounding and its smooth warp."""
    return 0.0005 + 0.004 * distance**2


def window_over(camera: Pinhole, points: Array, margin: int = 0) -> Window | None:
    """The part of the image that holds these camera-frame points; None if they are out of view."""
    if (points[:, 2] < 0.01).any():
        return None
    pixels = camera.project(points)
    x, y = np.maximum(np.floor(pixels.min(axis=0)) - margin, 0).astype(int).tolist()
    right, bottom = np.minimum(np.ceil(pixels.max(axis=0)) + margin + 1, (camera.width, camera.height)).tolist()
    return Window(x, y, int(right) - x, int(bottom) - y) if right - x > 16 and bottom - y > 16 else None


def box_corners(bounds: Array, margin: float = 0.0) -> Array:
    """The (8, 3) corners of a box given by its low and high ones."""
    return np.where(np.indices((2, 2, 2)).reshape(3, 8).T, bounds[1] + margin, bounds[0] - margin)


@dataclass(frozen=True, eq=False)
class Depth:
    """A depth image, or a window of one with its own intrinsics."""

    camera: Pinhole
    z: Array

    def points(self, stride: int = 1, window: Window | None = None) -> Array:
        """The (n, 3) camera-frame points of every ``stride``-th row and column that have a reading."""
        window = window or self.camera.whole
        z = window.cut(self.z)[::stride, ::stride]
        rows, columns = np.nonzero(z)
        return self.camera.lift(np.stack([columns, rows], axis=1) * stride + (window.x, window.y), z[rows, columns])

    def around(self, points: Array, most: int) -> Array:
        """About ``most`` points, or fewer, from the window that holds these camera-frame points."""
        window = window_over(self.camera, points)
        if window is None:
            return np.empty((0, 3))
        return self.points(int(np.ceil(np.sqrt(window.width * window.height / most))), window)

    def behind(self, points: Array) -> Array:
        """The reading at each camera-frame point's pixel: 0 for none, NaN outside the image."""
        pixels = np.rint(self.camera.project(points)).astype(np.int32)
        u, v = pixels[..., 0], pixels[..., 1]
        inside = (u >= 0) & (u < self.camera.width) & (v >= 0) & (v < self.camera.height)
        return np.where(inside, self.z.take(v * self.camera.width + u, mode="clip"), np.nan)


def fit_plane(points: Array, plane: Array, tolerance: float) -> Array:
    """Refit a plane to the points near it. A plane is (4,), and ``plane @ (x, y, z, 1)`` is the height over it."""
    for band in (2 * tolerance, tolerance, tolerance):
        near = points[np.abs(points @ plane[:3] + plane[3]) < band]
        if len(near) < 30:
            break
        centre = near.mean(axis=0)
        normal = np.linalg.eigh((near - centre).T @ (near - centre))[1][:, 0]
        normal *= np.sign(normal @ plane[:3])
        plane = np.append(normal, -normal @ centre)
    return plane


def find_plane(points: Array, tolerance: float, up: Array | None = None, tries: int = 120) -> Array | None:
    """The plane, facing the camera, that holds most points; within 6 degrees of level if ``up`` is given."""
    if len(points) < 50:
        return None
    rng = np.random.default_rng(0)
    a, b, c = points[rng.integers(len(points), size=(3, tries))]
    normals = np.cross(b - a, c - a)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    normals *= -np.sign(np.einsum("ij,ij->i", normals, a))[:, None]
    offsets = -np.einsum("ij,ij->i", normals, a)
    votes = (np.abs(points[:: len(points) // 600 + 1] @ normals.T + offsets) < tolerance).sum(axis=0)
    votes[offsets < 0.01] = 0  # Through the lens, or no plane at all.
    if up is not None:
        votes[normals @ up < np.cos(np.radians(6))] = 0
    best = votes.argmax()
    return fit_plane(points, np.append(normals[best], offsets[best]), tolerance) if votes[best] >= 20 else None


def find_table(points: Array, tolerance: float, up: Array) -> Array | None:
    """The lowest large plane that is about level, for a wide part may show more of itself than of the table."""
    plane = find_plane(points, tolerance, up, tries=80)
    if plane is not None and (lower := points @ plane[:3] + plane[3] < -2 * tolerance).mean() > 0.15:
        return find_plane(points[lower], tolerance, up, tries=80)
    return plane


def frame_on(plane: Array) -> Array:
    """``camera_from_table``: a frame on the plane, under the camera, with z along the plane's normal."""
    z = plane[:3]
    y = np.cross(z, np.eye(3)[0 if abs(z[0]) < 0.9 else 1])
    y /= np.linalg.norm(y)
    out = np.eye(4)
    out[:3] = np.stack([np.cross(y, z), y, z, -plane[3] * z], axis=1)
    return out
