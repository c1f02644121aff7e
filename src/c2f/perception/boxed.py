"""The pose of an object in a photo, given its box and, for many pixels, which point of the object shows there.

A box is (left, top, right, bottom) of the object's whole outline, hidden parts too, in pixels.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.special import softmax

from c2f.geometry.camera import Pinhole
from c2f.geometry.pose import Array, apply, invert, lifted, pose, stepped
from c2f.perception.crop import Crop, looking_at

BOX_SHARE = 0.8  # Of a crop's side.
# Pixels. A labelled box often lies beside its object, and a fit that denied this would turn the object to reach it.
SIZE_SIGMA, PLACE_SIGMA = 0.7, 3.0
INDEPENDENT_POINTS = 20  # A network's errors are shared over the image, so all its points count as this many.
STARTS, GRID_VIEWS, GRID_POINTS = 3, 4000, 80
ASPECT_SIGMA = 0.07  # Of the logarithm of a box's width over its height, from one view of the grid to the next.
SAME_VIEW, OTHER_START = 0.45, 0.6  # Radians.
FIRST_STEP = np.array([0.02, 0.02, 0.1, 0.3, 0.3, 0.3])  # The most that a fit tries at first: metres and radians.
NO_ROWS = np.zeros((0, 6))


def box_of(pixels: Array) -> Array:
    """The box (..., 4) around pixels (..., n, 2)."""
    return np.concatenate([pixels.min(axis=-2), pixels.max(axis=-2)], axis=-1)


def _spans(camera: Pinhole, box: Array) -> tuple[Array, Array]:
    """The ray to a box's centre, at a z of 1, and the box's width and height as seen along it, at a distance of 1."""
    ray = camera.lift((box[:2] + box[2:]) / 2, np.ones(()))
    return ray, (box[2:] - box[:2]) / (camera.fx, camera.fy) / np.linalg.norm(ray) / np.hypot(1, ray[:2])


def box_crop(camera: Pinhole, box: Array, size: int, roll: float = 0.0) -> Crop:
    """The view that is turned to a box's centre, so that where in the photo it lies does not matter."""
    ray, spans = _spans(camera, box)
    length = np.linalg.norm(ray)
    turn = pose(rotvec=np.array([-ray[1], ray[0], 0]) / length / np.sinc(np.arccos(1 / length) / np.pi))
    focal = BOX_SHARE * size / spans.max()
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


@cache
def grid_turns() -> Array:
    """(GRID_VIEWS, 3, 3): ways that an object may be turned in a crop. Networks are trained on these very ones."""
    rng = np.random.default_rng(0)
    return np.array([draw_viewpoint(rng, 1)[:3, :3].T for _ in range(GRID_VIEWS)])


def _cosines(turns: Array) -> Array:
    """(GRID_VIEWS, n): of the angle between each of the grid's turns and each of these."""
    return (grid_turns().reshape(-1, 9) @ turns.reshape(-1, 9).T - 1) / 2


@cache
def rolled_grid(roll: float) -> Array:
    """For each view of the grid, the nearest one to it in a crop of this roll."""
    return np.hstack([_cosines(lifted(0, -roll)[:3, :3] @ some).argmax(0) for some in np.array_split(grid_turns(), 20)])


class Evidence(NamedTuple):
    """What tells the pose of an object in one photo."""

    camera: Pinhole
    box: Array
    hull: Array  # The corners of the object's convex hull.
    pixels: Array
    points: Array  # Of the object, at those pixels.
    sigmas: Array  # The points', in metres.
    exact_box: bool = False  # Otherwise it only starts the fit.

    def box_misses(self, camera_from_object: Array) -> tuple[Array, Array]:
        """By how many pixels the box is wider and higher than the object's, and lies right of and below it."""
        low, high = (self.box - box_of(self.camera.project(apply(camera_from_object, self.hull)))).reshape(2, 2)
        return high - low, (low + high) / 2

    def fit(
        self, start: Array, rows: Array = NO_ROWS, right: Array = NO_ROWS[:, 0], tries: int = 25
    ) -> tuple[float, Array]:
        """The least cost near ``start``, and its pose. The step there should also meet ``rows @ step == right``."""
        weight = np.sqrt(min(1, INDEPENDENT_POINTS / len(self.points)))
        sigmas_a_pixel = (start[2, 3] / self.camera.fx / self.sigmas)[:, None]

        def misses(step: Array) -> Array:
            at = stepped(start, step)
            off = (self.camera.project(apply(at, self.points)) - self.pixels) * sigmas_a_pixel
            sizes = (off**2).sum(axis=1, keepdims=True) / 4 + 1e-12
            edges = np.divide(self.box_misses(at), [[SIZE_SIGMA], [PLACE_SIGMA]]) if self.exact_box else ()
            return np.concatenate([weight * off * np.sqrt(np.log1p(sizes) / sizes), edges, rows @ step - right], None)

        found = least_squares(misses, np.zeros(6), x_scale=FIRST_STEP, max_nfev=tries, ftol=1e-4)
        return found.cost, stepped(start, found.x)

    def centred(self, camera_from_object: Array) -> Array:
        """The pose, slid sideways into the box if that is exact."""
        shift = self.box_misses(camera_from_object)[1] * camera_from_object[2, 3] / (self.camera.fx, self.camera.fy)
        return pose((*shift * self.exact_box, 0)) @ camera_from_object


class BoxedSolver:
    """For one object, given by the corners of its convex hull and the moves that leave it looking the same."""

    def __init__(self, hull: Array, symmetries: Sequence[Array] = ()) -> None:
        usual = max(1, 6 * np.abs(hull).max())  # The distance whose perspective stands for all.
        boxes = np.array([box_of(hull @ turn[:2].T / (1 + hull @ turn[2:].T / usual)) for turn in grid_turns()])
        self._sizes, self._shifts = boxes[:, 2:] - boxes[:, :2], -(boxes[:, :2] + boxes[:, 2:]) / 2
        self._twins = np.array([np.eye(4), *symmetries])[:, :3, :3]

    def solve(self, evidence: Evidence) -> Array:
        """``camera_from_object``."""
        return min(map(evidence.fit, self._starts(evidence)), key=lambda found: found[0])[1]

    def hedged(self, evidence: Evidence, views: Array, camera_from_object: Array) -> tuple[Array, float]:
        """The pose, and the chance that its turn is about right. Under a half, the position is the mean.

        ``views`` are the grid's log chances. In another view the object would fill its box at another distance.
        """
        crop, places = self._places(evidence)
        chances = softmax(views - self._misfits(evidence))
        turns = (invert(crop.camera_from_crop) @ camera_from_object)[:3, :3] @ self._twins
        others = chances * (_cosines(turns).max(axis=1) < np.cos(SAME_VIEW))
        shift = others @ (apply(crop.camera_from_crop, places) - camera_from_object[:3, 3])
        chance = max(0.0, float(1 - others.sum()))
        return pose(shift * (evidence.exact_box and chance < 0.5)) @ camera_from_object, chance

    def _places(self, evidence: Evidence) -> tuple[Crop, Array]:
        """The box's crop, and where in its frame the object fills the box, for each view of the grid."""
        crop = box_crop(evidence.camera, evidence.box, 1)
        return crop, np.column_stack([self._shifts, self._sizes.max(axis=1) * crop.lens.fx / BOX_SHARE])

    def _misfits(self, evidence: Evidence) -> Array:
        """The cost of each view of the grid, by how unlike the box's its shape is. None unless that is exact."""
        width, height = _spans(evidence.camera, evidence.box)[1]
        return (
            evidence.exact_box
            * (np.log(self._sizes[:, 0] / self._sizes[:, 1] * height / width) / ASPECT_SIGMA) ** 2
            / 2
        )

    def _starts(self, evidence: Evidence) -> list[Array]:
        """The viewpoints that, once scaled into the box, explain the points best, and lie well apart."""
        (crop, places), few = self._places(evidence), slice(None, None, -(-len(evidence.points) // GRID_POINTS))
        pixels, turns = evidence.pixels[few], grid_turns()
        rays = apply(invert(crop.camera_from_crop), evidence.camera.lift(pixels, np.ones(len(pixels))))
        seen = turns[:, :2] @ evidence.points[few].T + places[:, :2, None]
        off = (seen - places[:, 2:, None] * (rays[:, :2] / rays[:, 2:]).T) / evidence.sigmas[few]
        costs, starts = np.log1p((off**2).sum(axis=1) / 8).mean(axis=1), []
        costs = INDEPENDENT_POINTS * costs + self._misfits(evidence)
        for _ in range(STARTS):
            start = pose(places[best := costs.argmin()])
            start[:3, :3] = turns[best]
            starts.append(crop.camera_from_crop @ start)
            costs[_cosines(turns[best])[:, 0] > np.cos(OTHER_START)] = np.inf
        return starts
