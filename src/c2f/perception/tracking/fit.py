"""The filter's update: a robust, iterated fit of the state to one picture's edges and depth."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from c2f.geometry.pose import Array, apply
from c2f.perception.tracking.image import Crossings, Picture
from c2f.perception.tracking.model import GROUPS, PartModel
from c2f.perception.tracking.sight import FIXED, Outline, Sight
from c2f.perception.tracking.state import (
    BLOOM,
    DEPTH,
    EDGE_SIGMA_PX,
    EDGES,
    LENS,
    READOUT,
    SIZE,
    SWAY,
    SWELL,
    State,
)

POINT_SIGMA_PX, CROWDED_SIGMA_PX = 0.15, 0.7
SUPPORT_PX = 0.7  # An image edge this near a model point supports it.
DEPTH_SIGMA = 0.009  # Times the range squared: what one independent reading is worth.
DEPTH_READINGS = 12  # The depth's noise is smooth, so a part gives at most this many independent ones.


class Evidence(NamedTuple):
    """How well one part fits."""

    pixels: Array  # Of its supported edge points.
    support: float  # The share of its plain edge points that are supported.
    depth: float | None  # The share of its depth readings that agree; None with too few.


class Fit(NamedTuple):
    """The state after an update."""

    state: State
    change: Array  # From the prior.
    evidence: dict[int, Evidence]


def sight_of(state: State, models: tuple[PartModel, PartModel]) -> Sight:
    """What the camera should see in this state."""
    return Sight(state.camera, models, state.seen)


def _pose_rows(state: State, model: PartModel, part: int, points: Array, gradients: Array) -> Array:
    """(n, SIZE): rows of values that grow by ``gradients`` as ``points`` of a part move; both in the part frame."""
    (x, y, z), (a, b, c) = points.T, gradients.T
    about_z = np.zeros_like(x) if model.round else x * b - y * a
    return np.array([a, b, c, y * c - z * b, z * a - x * c, about_z]).T @ state.seen_jacobian(part)


def image_rows(state: State, sight: Sight, part: int, points: Array, normals: Array) -> tuple[Array, Array]:
    """Rows (n, SIZE) of how far points of a part move along image normals; and (n, 3), the same by their position."""
    camera, seen = sight.camera, apply(sight.poses[part], points)
    scaled = normals * (camera.fx, camera.fy) / seen[:, 2:]
    from_centre = np.einsum("ni,ni->n", scaled, seen[:, :2])
    gradients = np.column_stack([scaled, -from_centre / seen[:, 2]]) @ sight.poses[part][:3, :3]
    rows = _pose_rows(state, sight.models[part], part, points, gradients)
    rows[:, LENS] = np.column_stack([from_centre, normals])
    if part == FIXED:
        rows[:, READOUT.start] = rows[:, SWAY] @ state.twist * camera.fy * seen[:, 1] / seen[:, 2] / camera.height
    return rows, gradients


@dataclass(eq=False)
class _Edges:
    """The edge points of one part, linearised."""

    outline: Outline
    pixels: Array
    rows: Array
    found: Crossings
    shift: Array  # What the state's errors add to each projection.
    columns: Array  # Of each point's group in the state.

    @classmethod
    def measure(cls, state: State, sight: Sight, picture: Picture, part: int, outline: Outline) -> "_Edges":
        rows, gradients = image_rows(state, sight, part, outline.points, outline.normals)
        rows[:, SWELL.start + part] = np.einsum("ni,ni->n", gradients, outline.outward)
        columns = EDGES.start + part * GROUPS + outline.groups
        rows[np.arange(len(rows)), columns] = 1
        shift = sum(rows[:, s] @ state.values[s] for s in (READOUT, SWELL, EDGES))
        pixels = sight.pixels(part, outline.points)
        return cls(outline, pixels, rows, picture.crossings(pixels, outline.normals), np.asarray(shift), columns)

    def match(self, state: State, change: Array, gate: float) -> tuple[Array, Array, Array]:
        """For the crossing nearest to each point after ``change``: its residual before, its weight and its miss."""
        self.rows[:, BLOOM] = 0
        residuals = self.found.offsets - self.shift[:, None] + self.found.contrasts * state.values[BLOOM]
        misses = residuals - (self.rows @ change)[:, None] + self.found.contrasts * change[BLOOM]
        misses += (state.values + change)[self.columns, None]  # Judge by geometry, or a group would excuse itself.
        pick = np.arange(len(misses)), np.abs(misses).argmin(axis=1)
        self.rows[:, BLOOM.start] = -self.found.contrasts[pick]
        noise = self.found.sigmas[pick] ** 2
        variance = noise + np.where(self.outline.crowded, CROWDED_SIGMA_PX, POINT_SIGMA_PX) ** 2
        weights = np.maximum(0, 1 - misses[pick] ** 2 / (gate**2 + 9 * noise)) ** 2 / variance
        return np.where(weights > 0, residuals[pick], 0), weights, np.abs(misses[pick])


def _depth_rows(state: State, sight: Sight, picture: Picture, part: int) -> tuple[Array, Array, Array]:
    """Rows, residuals and sigmas of a part's depth readings."""
    patches = sight.patches(part)
    read = picture.depths(patches.pixels)
    points, normals, read = patches.points[read > 0], patches.normals[read > 0], read[read > 0]
    seen = apply(sight.poses[part], points)
    depth = seen[:, 2]
    slant = np.einsum("ni,ni->n", normals @ sight.poses[part][:3, :3].T, seen) / depth
    rows = _pose_rows(state, sight.models[part], part, points, normals / slant[:, None])
    rows[:, DEPTH.start], rows[:, DEPTH.start + 1 + part] = depth, 1
    if part == FIXED:
        camera = sight.camera
        rows[:, READOUT.start] = rows[:, SWAY] @ state.twist * camera.fy * seen[:, 1] / depth / camera.height
    expected = depth + sum(rows[:, s] @ state.values[s] for s in (READOUT, DEPTH))
    return rows, read - expected, DEPTH_SIGMA * depth**2 / np.abs(slant)


def fit(
    prior: State,
    start: Array,
    models: tuple[PartModel, PartModel],
    picture: Picture,
    outlines: dict[int, Outline],
    gates: tuple[float, ...],
    use_depth: bool,
) -> Fit:
    """Update ``prior`` with the parts in ``outlines``, starting from the change ``start``.

    There is one iteration for each of ``gates``, the distance in pixels past which an edge is ignored.
    """
    state = prior.corrected(start)
    sight = sight_of(state, models)
    edges = {part: _Edges.measure(state, sight, picture, part, outline) for part, outline in outlines.items()}
    depths = {part: _depth_rows(state, sight, picture, part) for part in outlines if use_depth}
    change, diagonal = np.zeros(SIZE), np.arange(EDGES.start, EDGES.stop)
    for gate in gates:
        terms = [(edge.rows, *edge.match(state, change, gate)[:2]) for edge in edges.values()]
        for rows, residuals, sigmas in depths.values():
            if len(rows):
                misses = residuals - rows @ change
                misses -= np.median(misses)
                weights = np.maximum(0, 1 - (misses / (sigmas * (2 + 2 * gate))) ** 2) ** 2 / sigmas**2
                terms.append((rows, residuals, weights * min(0.25, DEPTH_READINGS / len(rows))))
        information, pull = np.zeros((SIZE, SIZE)), np.zeros(SIZE)
        for rows, residuals, weights in terms:
            weighted = rows.T * weights
            information += weighted @ rows
            pull += weighted @ residuals
        covariance = prior.covariance.copy()  # A group that is far off is let go: its error has heavy tails.
        covariance[diagonal, diagonal] += np.maximum(0, (state.values + change)[EDGES] ** 2 - 4 * EDGE_SIGMA_PX**2)
        system = np.eye(SIZE) + covariance @ information
        change = np.linalg.solve(system, covariance @ pull - start)
    covariance = np.linalg.solve(system, covariance)

    evidence = {}
    for part, edge in edges.items():
        supported = edge.match(state, change, 1.0)[2] < SUPPORT_PX * (1 + edge.outline.crowded)
        plain = supported[~edge.outline.faint]
        agreeing = None
        if use_depth and len(depths[part][0]) >= 10:
            rows, residuals, sigmas = depths[part]
            agreeing = float(np.mean(np.abs(residuals - rows @ change) < 0.001 + 2 * sigmas))
        evidence[part] = Evidence(edge.pixels[supported], float(plain.sum() / (len(plain) + 3)), agreeing)
    return Fit(state.corrected(change, (covariance + covariance.T) / 2), start + change, evidence)
