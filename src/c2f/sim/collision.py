"""Convex pieces that collide as the CAD does. MuJoCo knows only convex hulls, in which a hole would vanish.

A part is cut into slabs, each slab's footprint into convex cells, and the solid over each cell is replaced by
its hull. A slab whose hulls stray from the exact sections is cut again. Chamfers so stay slopes.
"""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache, reduce

import numpy as np
import shapely
from scipy.spatial import ConvexHull

from c2f.geometry.pose import Array
from c2f.parts.sections import EPS, GRID, SIDE, Outline, Sections, grown, polygons, union
from c2f.parts.task import Task

SHARE = 0.1  # Of the clearance: how far each part's mating faces may be off.
COARSE = 0.001  # How far the other faces may be off.
REACH = 0.002  # Faces that pass the other part within this and twice the clearance are mating faces.
TEETH = 0.0015  # Away from the mating faces, teeth and knurls up to twice this far apart are filled.
COLLAR = 0.003
MAX_HALVINGS = 3  # Of a slab that holds no level.


@lru_cache(maxsize=8)
def collision_pieces(task: Task) -> tuple[list[Array], list[Array]]:
    """The convex pieces of the moving and of the fixed part, each as (n, 3) vertices in the part frame."""
    moving, fixed = Sections(task.moving), Sections(task.fixed)
    return _Cutter(task, moving, fixed.above).pieces(), _Cutter(task, fixed, moving.below).pieces()


def convex_cells(outline: Outline) -> list[shapely.Polygon]:
    """Few convex polygons that tile an outline: its triangles, merged across the longest edges first."""
    triangles = shapely.orient_polygons(polygons(shapely.constrained_delaunay_triangles(outline)))
    after: dict[tuple[complex, complex], complex] = {}  # The corner that follows each edge of a cell.
    before: dict[tuple[complex, complex], complex] = {}
    for corners in shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3] @ (1, 1j):
        for a, b, c in (np.roll(corners, i).tolist() for i in range(3)):
            after[a, b] = before[a, b] = c
    inner = [(a, b) for a, b in after if (b, a) in after and (a.real, a.imag) < (b.real, b.imag)]
    for a, b in sorted(inner, key=lambda edge: -abs(edge[0] - edge[1])):
        turns = (before[a, b], a, after[b, a]), (before[b, a], b, after[a, b])
        if all(np.angle((r - q) / (q - p)) > -1e-6 for p, q, r in turns):
            for p, q, r in turns:
                after[p, q], before[q, r] = r, p
            del after[a, b], after[b, a]
    cells = []
    while after:
        (a, b), ring = next(iter(after)), []
        while (a, b) in after:
            ring.append((a.real, a.imag))
            a, b = b, after.pop((a, b))
        cells.append(shapely.Polygon(ring))
    return cells


def _tilings(outline: Outline) -> Iterator[list[shapely.Polygon]]:
    """The fewest cells; then with a collar around each hole, whose cells follow a chamfer as slanting ones cannot."""
    yield convex_cells(outline)
    if holes := [shapely.Polygon(ring) for p in polygons(outline) for ring in p.interiors]:
        collars = [hole.buffer(COLLAR, join_style="mitre") for hole in holes]
        rest = outline - union(*(collar.simplify(COLLAR / 4) for collar in collars))
        yield convex_cells(union(outline & union(*collars))) + convex_cells(union(rest))


def _by_ring(polygon: shapely.Polygon, filled: Callable[[shapely.LinearRing, bool], Outline]) -> Outline:
    """A polygon made anew from what ``filled`` gives for its outer ring and for each hole."""
    return filled(polygon.exterior, True) - union(*(filled(hole, False) for hole in polygon.interiors))


def _slice(hull: ConvexHull, z: float) -> Outline:
    a, b = hull.points[hull.simplices].reshape(-1, 3), hull.points[np.roll(hull.simplices, 1, 1)].reshape(-1, 3)
    spans = (a[:, 2] > z) != (b[:, 2] > z)
    a, b = a[spans], b[spans]
    return shapely.multipoints((a + (b - a) * ((z - a[:, 2]) / (b - a)[:, 2])[:, None])[:, :2]).convex_hull


class _Cutter:
    """Cuts one part. ``passing`` gives what of the other part passes a height on the way in."""

    def __init__(self, task: Task, part: Sections, passing: Callable[[float], Outline]) -> None:
        self._part, self._twists, self._fine = part, task.twist != 0, min(SHARE * task.clearance, COARSE / 4)
        self._near = cache(lambda z: passing(z).simplify(COARSE / 4).buffer(REACH + 2 * task.clearance, quad_segs=2))
        self._ever_near = union(self._near(part.bottom + SIDE), self._near(part.top - SIDE))
        self._outline = cache(self._solid)

    def pieces(self) -> list[Array]:
        return self._slab(self._part.bottom, self._part.top, MAX_HALVINGS)

    def _solid(self, z: float) -> Outline:
        """The section. Only a twist reaches into side holes and grooves, so without one they are filled."""
        exact = self._part.at(z) if self._twists else self._part.above(z) & self._part.below(z)
        near = self._ever_near

        def filled(ring: shapely.LinearRing, outer: bool) -> Outline:
            shape = shapely.Polygon(ring)
            if not outer or near.intersects(ring):
                return shape
            rough = shape.simplify(COARSE / 10)
            hull = rough.convex_hull
            teeth = not near.intersects(hull - rough) and rough.buffer(TEETH, quad_segs=2).covers(hull)
            return hull if teeth and hull.area - rough.area > COARSE**2 else shape

        return union(*(_by_ring(polygon, filled) for polygon in polygons(exact)))

    def _simplified(self, outline: Outline, near: Outline) -> Outline:
        def filled(ring: shapely.LinearRing, outer: bool) -> Outline:
            return shapely.Polygon(ring).simplify(self._fine / 2 if near.intersects(ring) else COARSE / 4)

        return union(*(_by_ring(polygon, filled) for polygon in polygons(outline)))

    def _slab(self, low: float, high: float, halvings: int) -> list[Array]:
        levels = [z for z in self._part.levels if low < z < high]
        inside = [z for z in self._part.heights if low + 1.5 * SIDE < z < high - 1.5 * SIDE]
        heights = [low + SIDE, *inside, high - SIDE]
        outlines = [self._outline(z) for z in heights]
        footprint = reduce(grown, outlines)
        # A section within the tolerance of the footprint is taken for it, so that walls stay upright and whole.
        cuts = [None if o.buffer(self._fine / 4, quad_segs=1).covers(footprint) else o for o in outlines]
        layers = [low, *inside, high]
        checks = [(z, at) for z, at, cut in zip(heights, layers, cuts, strict=True) if cut is not None]
        checks.insert(0, ((low + high) / 2,) * 2)
        shape = self._simplified(footprint, union(self._near(heights[0]), self._near(heights[-1])))
        for cells in _tilings(shape):
            hulls = [hull for cell in cells if (hull := self._hull(cell, layers, cuts))]
            if all(self._true_at(z, np.clip(at, low + GRID, high - GRID), hulls) for z, at in checks):
                break
        else:
            if levels or (halvings and high - low > 2 * max(self._fine, 3 * SIDE)):
                middle, left = (levels[0], halvings) if levels else ((low + high) / 2, halvings - 1)
                return self._slab(low, middle, left) + self._slab(middle, high, left)
        return [hull.points[hull.vertices] for hull in hulls]

    def _hull(self, cell: shapely.Polygon, heights: list[float], cuts: list[Outline | None]) -> ConvexHull | None:
        """The hull of the solid over a cell, if it has any volume."""
        layers = []
        for z, cut in zip(heights, cuts, strict=True):
            kept = cell if cut is None else shapely.MultiPolygon(polygons(cell & cut)).convex_hull
            xy = shapely.get_coordinates(kept.simplify(self._fine / 5))
            layers.append(np.column_stack([xy, np.full(len(xy), z)]))
        points = np.concatenate(layers)
        solid = len(points) > 3 and np.linalg.svd(points - points.mean(0), compute_uv=False)[2] > 5 * EPS
        return ConvexHull(points) if solid else None

    def _true_at(self, z: float, layer: float, hulls: list[ConvexHull]) -> bool:
        """Whether the hulls, cut at ``layer``, match the section at ``z`` that it stands for."""
        exact, made = self._outline(z), union(*(_slice(hull, layer) for hull in hulls))
        extra, missing = made - exact.buffer(self._fine), exact - made.buffer(self._fine)
        if union(extra, missing).intersection(self._near(z)).area > self._fine**2:
            return False
        return union(made - exact.buffer(1.5 * COARSE), exact - made.buffer(COARSE)).area < self._fine**2
