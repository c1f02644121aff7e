"""Measures how two parts in the part frame go together, on their exact sections."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property

import numpy as np
import shapely
from shapely import affinity

from c2f.geometry.pose import Array
from c2f.parts.sections import SIDE, Outline, Sections, polygons

LIFT = 1e-4  # Gaps are measured with the moving part raised by this, off the seat that it touches.
CONE_LIFT = 1e-3
SLACK = 5e-4  # A part this near to what it rests on is seated.
MIN_CLEARANCE, MAX_CLEARANCE = 1e-5, 0.02
MAX_ORDER = 64
ODD_TURNS = (1.0, 0.37, 2.3, 3.0, 4.4, 5.5)  # Radians. What survives all of these is round.


def turned(outline: Outline, angle: float, centre: Array | tuple[float, float] = (0, 0)) -> Outline:
    """An outline turned anticlockwise, in radians."""
    return affinity.rotate(outline, angle, tuple(centre), use_radians=True)


def turns(order: int, round_steps: int = 12) -> Array:
    """The yaws that a symmetry makes alike."""
    count = min(order, round_steps) or round_steps
    return np.linspace(0, 2 * np.pi, count, endpoint=False)


def _order(alike: Callable[[float], bool]) -> int:
    if all(map(alike, ODD_TURNS)):
        return 0
    orders = range(MAX_ORDER, 1, -1)
    return next((n for n in orders if all(alike(2 * np.pi * k / n) for k in range(n // 2, 0, -1))), 1)


def symmetry_order(part: Sections, centre: Array, tolerance: float) -> int:
    """How many turns about ``centre`` leave a part looking the same; 0 if any does."""
    rims = [part.at(z).boundary for z in part.heights if not part.at(z).is_empty]
    shapely.prepare(rims)
    spots = [shapely.get_coordinates(rim.segmentize(0.001)) @ (1, 1j) - complex(*centre) for rim in rims]

    def alike(angle: float) -> bool:
        for step in (40, 1):  # A few points settle most angles.
            for rim, points in zip(rims, spots, strict=True):
                moved = points[::step] * np.exp(1j * angle) + complex(*centre)
                if not shapely.dwithin(rim, shapely.points(moved.real, moved.imag), tolerance).all():
                    return False
        return True

    return _order(alike)


class Fit:
    """The straight way along z between two assembled parts."""

    def __init__(self, moving: Sections, fixed: Sections) -> None:
        self.moving, self.fixed = moving, fixed

    def _passes(self, lift: float) -> list[tuple[float, Outline, Outline]]:
        """At each telling height: all of the moving part that passes it, and the fixed part there."""
        heights = np.union1d(self.fixed.heights, self.moving.heights + lift)
        heights = heights[(heights > self.moving.bottom + lift) & (heights < self.fixed.top)]
        found = [(z, self.moving.below(z - lift), self.fixed.at(z)) for z in heights]
        found = [(z, a, b) for z, a, b in found if not (a.is_empty or b.is_empty)]
        shapely.prepare([b for _, _, b in found])
        return found

    @cached_property
    def _gaps(self) -> list[tuple[shapely.LineString, float, Outline, Outline]]:
        """The passes, each after its shortest line from the fixed to the moving part; the tightest first."""
        seated, raised = (
            sorted(
                ((shapely.shortest_line(b, a), z, a, b) for z, a, b in self._passes(lift)), key=lambda g: g[0].length
            )
            for lift in (LIFT, CONE_LIFT)
        )
        # A conical seat closes the gap to nothing at the very end, and is not what limits the way in.
        return raised if raised and seated[0][0].length < raised[0][0].length / 2 else seated

    @property
    def clearance(self) -> float:
        """The least sideways gap on the way in: 0 if the way is blocked, infinite if the parts never meet."""
        return self._gaps[0][0].length if self._gaps else np.inf

    @property
    def tightest(self) -> tuple[float, Array]:
        """The height of the least gap, and the sideways move (2,) of the moving part that closes it."""
        line, z, _, _ = self._gaps[0]
        return z, np.subtract(*line.coords)

    @property
    def _mating_gap(self) -> float:
        return 1.5 * self.clearance + 0.0015  # Takes in the usual chamfer.

    @cached_property
    def overlap(self) -> float:
        """The most area that the assembled parts share in any section."""
        shared = (self.moving.at(z - LIFT) & fixed for z, _, fixed in self._passes(LIFT))
        return max((part.area for part in shared), default=0.0)

    @cached_property
    def fault(self) -> str | None:
        """Why the parts cannot be put together along z, if they cannot."""
        if self.clearance > MAX_CLEARANCE:
            return "Neither part lies in or around the other: they are not in their assembled pose."
        if self.clearance >= MIN_CLEARANCE:
            return None
        if self.overlap > 1e-8:
            return (
                f"The parts overlap, by up to {self.overlap * 1e6:.3g} mm² in a section. "
                "They must be in their assembled pose, and press fits cannot be done."
            )
        if any((a & b).area > 1e-8 for _, _, a, b in self._gaps):
            return "There is no straight way in: one part hooks under the other. For a bayonet, state its twist."
        return "The parts touch sideways, so there is no clearance. Centre them, and model the real gap."

    def _rests_within(self, drop: float) -> bool:
        """Whether the fixed part, or the table under it, stops the moving part within this drop."""
        on_table = self.moving.bottom - drop < self.fixed.bottom - SIDE
        return on_table or any(b.intersects(a) for _, a, b in self._passes(-drop))

    @cached_property
    def drop(self) -> float:
        """How far the moving part falls when it is let go; 0 if it is all but seated."""
        if self._rests_within(SLACK):
            return 0.0
        drops = np.arange(SLACK, self.moving.bottom - self.fixed.bottom + 2 * SIDE, SIDE / 4)
        return float(drops[bisect_left(drops, True, key=self._rests_within)]) - SIDE

    @cached_property
    def depth(self) -> float:
        """The lift at which the mating faces part."""
        lows, best = self.moving.heights, 0.0
        for z in self.fixed.heights[::-1]:
            fixed = self.fixed.at(z)
            if z - lows[0] > best:
                first = bisect_left(lows, True, key=lambda low: fixed.dwithin(self.moving.below(low), self._mating_gap))
                best = max(best, z - lows[first] + 2 * SIDE) if first < len(lows) else best
        return float(best)

    @cached_property
    def mating(self) -> tuple[Outline, Outline]:
        """The closed rims of the moving and of the fixed part that face each other where the gap is least."""
        _, _, moving, fixed = self._gaps[0]

        def facing(outline: Outline, other: Outline) -> Outline:
            rings = shapely.get_rings(polygons(outline))
            return shapely.multilinestrings(rings[shapely.dwithin(rings, other, self._mating_gap)])

        return facing(moving, fixed), facing(fixed, moving)

    def order(self, centre: Array) -> int:
        """In how many turns about ``centre`` the part goes in about as freely; 0 if in any."""
        least, (rims, faced) = 0.85 * self.clearance, self.mating

        def fits(angle: float) -> bool:
            mates = shapely.dwithin(shapely.get_parts(turned(rims, angle, centre)), faced, self._mating_gap).all()
            return mates and not any(b.dwithin(turned(a, angle, centre), least) for _, _, a, b in self._gaps)

        return _order(fits)

    @cached_property
    def axis(self) -> tuple[Array, int]:
        """The middle (2,) of the mating faces, and the `order` about it."""
        centres = [np.array(rims.centroid.coords[0]) for rims in self.mating]
        return max(((c, self.order(c)) for c in centres), key=lambda found: found[1] or np.inf)
