"""The filter's update: a robust, iterated fit of the state to one picture's edges and depth."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from c2f.geometry.pose import Array, apply
from c2f.perception.tracking.image import Crossings, Picture
from c2f.perception.tracking.model import GROUPS, PartModel
from c2f.perception.tracking.sight import FIXED, Outline, Sight
from c2f.perception.tracking.state import (
    BLOOM,
    DEPTH,
    EDGES,
    LENS,
    READOUT,
    ROUNDING,
    SIZE,
    SWAY,
    SWELL,
    State,
)

POINT_SIGMA_PX, CROWDED_SIGMA_PX = 0.15, 1.5
CROWDED_GAIN = 4.0
LEAN_SIGMA_PX = 2.0
SUPPORT_PX = 0.7  # An image edge this near a model point supports it.
SCATTER_GAIN = 2.0  # The fit itself hides about half of the groups' variance.
REPEATS = 25.0  # A group's error also varies along it, and that comes back in frame after frame.
FACET_SINE = 0.12
DEPTH_SIGMA = 0.006  # Times the range squared: what one independent reading is worth.
DEPTH_READINGS = 24  # The depth's noise is smooth, so a part gives at most this many independent ones.


class Evidence(NamedTuple):
    """How well one part fits."""

    pixels: Array  # Of its supported edge points.
    support: float  # The share of its plain edge points that are supported.
    purity: float  # Of those with any image edge in reach, the share that the strongest one supports.
    scatter: float  # The variance of its groups of edges about the model, beyond noise, in pixels squared.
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
    about_z = x * b - y * a
    # On a surface of revolution, only the mesh's facets would seem to show a turn.
    about_z *= (about_z**2 > FACET_SINE**2 * (x * x + y * y) * (a * a + b * b)) & (not model.round)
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
    picked: Array = field(init=False)  # Each point's crossing in the last match.

    @classmethod
    def measure(cls, state: State, sight: Sight, picture: Picture, part: int, outline: Outline) -> "_Edges":
        rows, gradients = image_rows(state, sight, part, outline.points, outline.normals)
        rows[:, SWELL.start + part] = swell = np.einsum("ni,ni->n", gradients, outline.outward)
        # A rounded edge shows where the ray grazes it, if it is a silhouette; else at the middle of its arc.
        grazing = np.abs(swell) - np.linalg.norm(gradients, axis=1)
        middle = swell * (1 - 1 / np.linalg.norm(outline.outward, axis=1))
        rows[:, ROUNDING.start + part] = -np.where(grazing > 0, grazing * np.sign(swell), middle)
        columns = EDGES.start + part * GROUPS + outline.groups
        rows[np.arange(len(rows)), columns] = np.where(outline.crowded, CROWDED_GAIN, 1)
        shift = sum(rows[:, s] @ state.values[s] for s in (READOUT, SWELL, ROUNDING, EDGES))
        pixels = sight.pixels(part, outline.points)
        return cls(outline, pixels, rows, picture.crossings(pixels, outline.normals), np.asarray(shift), columns)

    def match(self, state: State, change: Array, gate: float, doubt: float) -> tuple[Array, Array, Array]:
        """For the crossing nearest to each point after ``change``: its residual before, its weight and its miss."""
        self.rows[:, BLOOM] = 0
        residuals = self.found.offsets - self.shift[:, None] + self.found.contrasts * state.values[BLOOM]
        misses = residuals - (self.rows @ change)[:, None] + self.found.contrasts * change[BLOOM]
        misses += (self.rows[:, EDGES] @ (state.values + change)[EDGES])[
            :, None
        ]  # Judge by geometry, or a group would excuse itself.
        self.picked = np.abs(misses).argmin(axis=1)
        pick = np.arange(len(misses)), self.picked
        self.rows[:, BLOOM.start] = -self.found.contrasts[pick]
        noise = self.found.sigmas[pick] ** 2
        variance = noise + np.where(self.outline.crowded, CROWDED_SIGMA_PX, POINT_SIGMA_PX) ** 2
        variance += (LEAN_SIGMA_PX * self.found.leans[pick]) ** 2
        weights = np.maximum(0, 1 - misses[pick] ** 2 / (gate**2 + 9 * noise)) ** 2 / (variance + doubt)
        return np.where(weights > 0, residuals[pick], 0), weights, misses[pick]

    def judge(self, state: State, change: Array) -> tuple[Array, float, float, float]:
        """The first four fields of `Evidence`."""
        _, weights, misses = self.match(state, change, 1.5, 0.0)
        supported = np.abs(misses) < SUPPORT_PX * (1 + self.outline.crowded)
        plain = supported[~self.outline.faint]
        total = np.bincount(self.outline.groups, weights, GROUPS) + 1e-9
        means = np.bincount(self.outline.groups, weights * np.where(weights > 0, misses, 0), GROUPS) / total
        trust = 1 / (1 / total + 0.04) ** 2
        scatter = SCATTER_GAIN * trust @ (means**2 - 0.3 / total) / trust.sum()
        in_reach = np.isfinite(self.found.offsets[:, 0]) & ~self.outline.faint
        strongest = supported & (self.picked == 0) & in_reach
        purity = float(strongest.sum() / (in_reach.sum() + 3))
        return self.pixels[supported], float(plain.sum() / (len(plain) + 3)), purity, float(np.clip(scatter, 0, 0.2))


def _depth_rows(state: State, sight: Sight, picture: Picture, part: int) -> tuple[Array, Array, Array]:
    """Rows, residuals and sigmas of a part's depth readings."""
    patches = sight.patches(part)
    read = picture.depths(patches.pixels)
    points, normals, read = patches.points[read > 0], patches.normals[read > 0], read[read > 0]
    seen = apply(sight.poses[part], points)
    depth = seen[:, 2]
    camera, facing = sight.camera, normals @ sight.poses[part][:3, :3].T
    slant = np.einsum("ni,ni->n", facing, seen) / depth
    rows = _pose_rows(state, sight.models[part], part, points, normals / slant[:, None])
    rows[:, DEPTH.start], rows[:, DEPTH.start + 1 + part] = depth, 1
    slope = facing[:, :2] / slant[:, None]  # Another lens puts another spot of the face under the pixel.
    rows[:, LENS] = np.column_stack([(slope * seen[:, :2]).sum(axis=1), slope * depth[:, None] / camera.fx])
    if part == FIXED:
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
        terms = [
            (e.rows, *e.match(state, change, gate, REPEATS * state.scatter[part])[:2]) for part, e in edges.items()
        ]
        for rows, residuals, sigmas in depths.values():
            if len(rows):
                misses = residuals - rows @ change
                misses -= np.median(misses)
                weights = np.maximum(0, 1 - (misses / (sigmas * (2 + 2 * gate))) ** 2) ** 2 / sigmas**2
                terms.append((rows, residuals, weights * min(0.25, DEPTH_READINGS / len(rows))))
        information, pull = np.zeros((SIZE, SIZE)), np.zeros(SIZE)
        for rows, residuals, weights in terms:
            used = np.flatnonzero(np.abs(weights @ rows) > 0)
            rows = rows[:, used]
            weighted = rows.T * weights
            information[used[:, None], used] += weighted @ rows
            pull[used] += weighted @ residuals
        covariance = prior.covariance.copy()  # A group that is far off is let go: its error has heavy tails.
        covariance[diagonal, diagonal] += np.maximum(
            0, (state.values + change)[EDGES] ** 2 - 4 * np.repeat(prior.scatter, GROUPS)
        )
        system = np.eye(SIZE) + covariance @ information
        change = np.linalg.solve(system, covariance @ pull - start)
    covariance = np.linalg.solve(system, covariance)

    evidence = {}
    for part, edge in edges.items():
        agreeing = None
        if use_depth and len(depths[part][0]) >= 10:
            rows, residuals, sigmas = depths[part]
            agreeing = float(np.mean(np.abs(residuals - rows @ change) < 0.001 + 2 * sigmas))
        evidence[part] = Evidence(*edge.judge(state, change), agreeing)
    return Fit(state.corrected(change, (covariance + covariance.T) / 2), start + change, evidence)
