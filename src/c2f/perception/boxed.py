"""The pose of an object in a photo, given its box and, for many pixels, which point of the object shows there.

A box is (left, top, right, bottom) of the object's whole outline, hidden parts too, in pixels.
"""

import numpy as np
from scipy.optimize import least_squares

from c2f.geometry.camera import Pinhole
from c2f.geometry.pose import Array, apply, invert, lifted, pose, stepped
from c2f.perception.crop import Crop, looking_at

BOX_SHARE = 0.8  # Of a crop's side.
BOX_SIGMA = 0.5  # Pixels.
INDEPENDENT_POINTS = 20  # A network's errors are shared over the image, so all its points count as this many.
STARTS, GRID_VIEWS, GRID_POINTS = 3, 4000, 80


def box_of(pixels: Array) -> Array:
    """The box (..., 4) around pixels (..., n, 2)."""
    return np.concatenate([pixels.min(axis=-2), pixels.max(axis=-2)], axis=-1)


def box_crop(camera: Pinhole, box: Array, size: int, roll: float = 0.0) -> Crop:
    """The view that is turned to a box's centre, so that where in the photo it lies does not matter."""
    ray = camera.lift((box[:2] + box[2:]) / 2, np.ones(()))
    length = np.linalg.norm(ray)
    turn = pose(rotvec=np.array([-ray[1], ray[0], 0]) / length / np.sinc(np.arccos(1 / length) / np.pi))
    span = ((box[2:] - box[:2]) / (camera.fx, camera.fy) / length / np.hypot(1, ray[:2])).max()
    focal = BOX_SHARE * size / span
    return Crop(Pinhole(size, size, focal, focal, (size - 1) / 2, (size - 1) / 2), turn @ lifted(0, roll))


def from_above(elevation: float, azimuth: float, roll: float, distance: float) -> Array:
    """A camera that looks at the origin."""
    eye = np.array([np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)])
    return looking_at(distance * eye, np.zeros(3)) @ lifted(0, roll)


def draw_viewpoint(rng: np.random.Generator, distance: float) -> Array:
    """A camera anywhere above a standing object, rolled by up to 50°, or from overhead by any angle."""
    height = rng.uniform(0.03, 0.999)
    roll = rng.uniform(-1, 1) * np.radians(50 + 130 * height**8)
    return from_above(height * np.pi / 2, rng.uniform(0, 2 * np.pi), roll, distance)


class BoxedSolver:
    """For one object, given by the corners of its convex hull."""

    def __init__(self, hull: Array) -> None:
        rng, self._hull = np.random.default_rng(0), hull
        self._turns = np.array([draw_viewpoint(rng, 1)[:3, :3].T for _ in range(GRID_VIEWS)])
        self._boxes = np.array([box_of(hull @ turn[:2].T) for turn in self._turns])

    def solve(self, camera: Pinhole, box: Array, pixels: Array, points: Array, sigmas: Array, fit_box: bool) -> Array:
        """``camera_from_object``. ``sigmas`` are the points', in metres. Without ``fit_box`` the box only starts it."""
        weight = np.sqrt(min(1, INDEPENDENT_POINTS / len(points)))

        def misses(step: Array, start: Array) -> Array:
            at = stepped(start, step)
            off = (camera.project(apply(at, points)) - pixels) * (at[2, 3] / camera.fx / sigmas)[:, None]
            sizes = (off**2).sum(axis=1, keepdims=True) / 4 + 1e-12
            edges = (box_of(camera.project(apply(at, self._hull))) - box) / BOX_SIGMA
            return np.concatenate([(weight * off * np.sqrt(np.log1p(sizes) / sizes)).ravel(), fit_box * edges])

        fits = [
            (least_squares(misses, np.zeros(6), args=(start,), x_scale="jac", max_nfev=25, ftol=1e-4), start)
            for start in self._starts(camera, box, pixels, points, sigmas)
        ]
        fit, start = min(fits, key=lambda pair: pair[0].cost)
        return stepped(start, fit.x)

    def _starts(self, camera: Pinhole, box: Array, pixels: Array, points: Array, sigmas: Array) -> list[Array]:
        """The viewpoints that, once scaled into the box, explain the points best, and lie well apart."""
        crop, few = box_crop(camera, box, 1), slice(None, None, -(-len(points) // GRID_POINTS))
        rays = apply(invert(crop.camera_from_crop), camera.lift(pixels[few], np.ones(len(pixels[few]))))
        distances = (self._boxes[:, 2:] - self._boxes[:, :2]).max(axis=1) * crop.lens.fx / BOX_SHARE
        shifts = -(self._boxes[:, :2] + self._boxes[:, 2:]) / 2
        seen = self._turns[:, :2] @ points[few].T + shifts[..., None]
        off = (seen - distances[:, None, None] * (rays[:, :2] / rays[:, 2:]).T) / sigmas[few]
        costs, starts = np.log1p((off**2).sum(axis=1) / 8).sum(axis=1), []
        for _ in range(STARTS):
            best = costs.argmin()
            start = pose((*shifts[best], distances[best]))
            start[:3, :3] = self._turns[best]
            starts.append(crop.camera_from_crop @ start)
            costs[np.einsum("nij,ij->n", self._turns, self._turns[best]) > 1 + 2 * np.cos(0.6)] = np.inf
        return starts
