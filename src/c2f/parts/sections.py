"""Exact horizontal sections of a mesh, which may have holes, cracks or overlapping bodies."""

from functools import cache, cached_property
from itertools import accumulate
from typing import TypeAlias

import numpy as np
import shapely
import trimesh
from scipy.spatial import KDTree

from c2f.geometry.pose import Array

Outline: TypeAlias = shapely.Geometry  # Any number of polygons in the xy plane.
EPS = 1e-6  # Metres. Detail under this is noise.
SIDE = 2e-5  # Sections are taken this far off a flat face, which no real mesh has quite flat.
GRID = 1e-8  # Sections are snapped to this, so that their ends meet.
BEHIND = 0.003  # In closing a gap, a start that lies behind the loose end counts as this much further.
EMPTY = shapely.Polygon()


def polygons(outline: Outline) -> list[shapely.Polygon]:
    """The polygons of an outline, without the lines and specks that clipping leaves."""
    if hasattr(outline, "geoms"):
        return [polygon for part in outline.geoms for polygon in polygons(part)]
    return [outline] if outline.area > EPS**2 else []


def union(*outlines: Outline) -> Outline:
    """What any of the outlines covers."""
    parts = [p for outline in outlines for p in polygons(outline)]
    return parts[0] if len(parts) == 1 else shapely.MultiPolygon(polygons(shapely.union_all(parts)))


def grown(shadow: Outline, section: Outline) -> Outline:
    """The union, without the specks of detail that each further cut through the same wall would add."""
    if shadow.is_empty or section.is_empty:
        return section if shadow.is_empty else shadow
    both = union(shadow, section)
    for same in (shadow, section):
        if both.area - same.area < GRID * 10 * same.length:
            return same
    return both.simplify(EPS, preserve_topology=False)


def _segments(triangles: Array, z: float) -> Array:
    """(n, 2, 2): where triangles that span ``z`` cross it, with the solid on the left."""
    over = triangles[:, :, 2] > z
    rows, ends = np.arange(len(triangles)), []
    for crossing, down in ((over & ~np.roll(over, -1, 1), True), (~over & np.roll(over, -1, 1), False)):
        first = crossing.argmax(1)
        a, b = triangles[rows, first], triangles[rows, (first + 1) % 3]
        low, high = (b, a) if down else (a, b)  # One order, so that both faces of an edge give the same point.
        ends.append(low[:, :2] + (high - low)[:, :2] * ((z - low[:, 2]) / (high - low)[:, 2])[:, None])
    segments = np.round(np.stack(ends, 1) / GRID) * GRID
    return segments[(segments[:, 0] != segments[:, 1]).any(1)]


def _closed(segments: Array) -> Array:
    """The segments, and one more across each gap, from a loose end to the nearest loose start."""
    points, index = np.unique(segments @ (1, 1j), return_inverse=True)
    index = index.reshape(-1, 2)
    surplus = np.bincount(index[:, 1], minlength=len(points)) - np.bincount(index[:, 0], minlength=len(points))
    xy, headings = np.stack([points.real, points.imag], 1), np.zeros((len(points), 2))
    headings[index[:, 1]] = segments[:, 1] - segments[:, 0]
    ends, starts = (np.repeat(np.arange(len(xy)), np.maximum(sign * surplus, 0)) for sign in (1, -1))
    found = [segments]
    while len(ends):
        distance, nearest = KDTree(xy[starts]).query(xy[ends], k=list(range(1, min(len(starts), 3) + 1)))
        # A scrap between two gaps is nearest to its own start, which lies right behind it.
        ahead = np.einsum("ijk,ik->ij", xy[starts[nearest]] - xy[ends, None], headings[ends])
        behind = ahead < -0.95 * distance * np.linalg.norm(headings[ends], axis=1)[:, None]
        cost = distance + behind * BEHIND
        order = np.argsort(cost.min(1), kind="stable")
        best = nearest[np.arange(len(ends)), cost.argmin(1)]
        chosen = order[np.unique(best[order], return_index=True)[1]]
        found.append(xy[np.stack([ends[chosen], starts[best[chosen]]], 1)])
        ends, starts = np.delete(ends, chosen), np.delete(starts, best[chosen])
    return np.concatenate(found)


def _enclosed(segments: Array) -> Outline:
    """The region that the segments wind around."""
    lines = shapely.line_merge(shapely.multilinestrings(shapely.linestrings(segments)))
    cells = polygons(
        shapely.polygonize([shapely.union_all(lines.simplify(EPS, preserve_topology=False), grid_size=GRID)])
    )
    ends = segments @ (1, 1j)

    def winding(cell: shapely.Polygon) -> float:
        rays = ends - complex(*cell.point_on_surface().coords[0])
        return np.angle(rays[:, 1] * rays[:, 0].conj()).sum()

    return union(*(cell for cell in cells if abs(winding(cell)) > np.pi))


class Sections:
    """A part as a stack of outlines. Its faces must all be wound the same way.

    ``at(z)`` is the section at a height; ``below(z)`` and ``above(z)`` are the shadows of all from there down or up.
    """

    def __init__(self, mesh: trimesh.Trimesh, max_levels: int = 40) -> None:
        self._mesh, self._max_levels = mesh, max_levels
        self._triangles = np.asarray(mesh.triangles)
        self._low, self._high = self._triangles[:, :, 2].min(1), self._triangles[:, :, 2].max(1)
        self.bottom, self.top = float(self._low.min()), float(self._high.max())
        self.at, self.below, self.above = cache(self._at), cache(self._below), cache(self._above)

    def _at(self, z: float) -> Outline:
        segments = _segments(self._triangles[(self._low <= z) & (self._high > z)], z)
        return _enclosed(_closed(segments)) if len(segments) else EMPTY

    @cached_property
    def levels(self) -> list[float]:
        """The heights where the shape changes, the sharpest change first. Top and bottom are left out."""
        edges = self._mesh.vertices[self._mesh.face_adjacency_edges]
        across = np.linalg.norm(edges[:, 0, :2] - edges[:, 1, :2], axis=1)
        length = np.linalg.norm(edges[:, 0] - edges[:, 1], axis=1)
        crease = self._mesh.face_adjacency_angles * (across + 0.01 * length)
        flat = self._high - self._low < EPS  # These count even if no edge joins them to a wall.
        heights = np.concatenate([edges[:, :, 2].ravel(), self._low[flat]])
        weights = np.concatenate([crease.repeat(2), np.sqrt(self._mesh.area_faces[flat]) / 100])
        bins, index = np.unique(np.round(heights / EPS), return_inverse=True)
        weights = np.bincount(index, weights)
        taken = [self.bottom, self.top]
        for i in np.argsort(-weights, kind="stable")[: 20 * self._max_levels]:
            if len(taken) - 2 == self._max_levels or weights[i] < 1e-5:
                break
            if np.abs(bins[i] * EPS - taken).min() > 3 * SIDE:
                taken.append(float(bins[i] * EPS))
        return taken[2:]

    @cached_property
    def heights(self) -> Array:
        """Rising heights whose sections describe the part: each side of each level."""
        sides = [z + side for z in self.levels for side in (-SIDE, SIDE)]
        return np.sort([self.bottom + SIDE, self.top - SIDE, *sides])

    @cached_property
    def _from_bottom(self) -> list[Outline]:
        return list(accumulate(map(self.at, self.heights), grown, initial=EMPTY))

    @cached_property
    def _from_top(self) -> list[Outline]:
        return list(accumulate(map(self.at, self.heights[::-1]), grown, initial=EMPTY))[::-1]

    def _below(self, z: float) -> Outline:
        return grown(self._from_bottom[np.searchsorted(self.heights, z)], self.at(z))

    def _above(self, z: float) -> Outline:
        return grown(self._from_top[np.searchsorted(self.heights, z)], self.at(z))
