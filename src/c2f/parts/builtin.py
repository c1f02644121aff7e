"""Draws the built-in rings and pegs. ``python -m c2f.parts.builtin`` rewrites their task folders."""

from pathlib import Path

import shapely
import trimesh
from shapely import affinity

from c2f.parts.task import BUILTIN_DIR, Grasp, Symmetry, TaskFile
from c2f.parts.writer import write_task

PEG_HEIGHT, RING_THICKNESS, PLATE_THICKNESS = 40.0, 12.0, 8.0  # Millimetres, as is all below.
LUG_PLAY, LUG_TWIST_DEG = 1.0, 45.0


def _box(x: float, y: float) -> shapely.Polygon:
    return shapely.box(-x / 2, -y / 2, x / 2, y / 2)


def _disc(diameter: float) -> shapely.Polygon:
    return shapely.Point(0, 0).buffer(diameter / 2, quad_segs=12)


def _solid(*layers: tuple[shapely.Polygon, float, float]) -> trimesh.Trimesh:
    """The union of outlines, each extruded from one height to another."""
    prisms = [
        trimesh.creation.extrude_polygon(outline, top - bottom, engine="manifold").apply_translation((0, 0, bottom))
        for outline, bottom, top in layers
    ]
    return trimesh.boolean.union(prisms).apply_scale(0.001)


def write_builtin_tasks(root: Path) -> None:
    """Write every built-in task under ``root``."""

    def write(
        kind: str, gap: float, ring: shapely.Polygon, fixed: trimesh.Trimesh, order: int, twist: float = 0.0
    ) -> None:
        file = TaskFile(
            format=1,
            clearance_mm=gap,
            depth_mm=PEG_HEIGHT,
            twist_deg=twist,
            symmetry=Symmetry(fit=order, fixed=order, moving=order),
            grasp=Grasp(height_mm=4, width_mm=60),
            model=kind,
        )
        write_task(root / f"{kind}_{gap:g}mm", file, _solid((ring, 0, RING_THICKNESS)), fixed)

    square = _solid((_box(76, 76), -PLATE_THICKNESS, 0), (_box(30, 30), -1, PEG_HEIGHT))
    for gap in (2.5, 1.25, 0.5, 0.25, 0.1, 0.05):
        write("square", gap, _box(60, 60) - _box(30 + 2 * gap, 30 + 2 * gap), square, 4)

    write("round", 5, _disc(60) - _disc(40), _solid((_disc(76), -PLATE_THICKNESS, 0), (_disc(30), -1, PEG_HEIGHT)), 0)

    plate, lugs = (affinity.rotate(shape, -LUG_TWIST_DEG, (0, 0)) for shape in (_box(88, 72), _box(42, 10)))
    screw = _solid(
        (plate, -PLATE_THICKNESS, 0), (_disc(24), -1, PEG_HEIGHT), (lugs, RING_THICKNESS + LUG_PLAY, PEG_HEIGHT)
    )
    outline = _box(60, 60) & affinity.rotate(_box(72, 72), 45)
    write("screw", 2.5, outline - (_disc(29) | _box(47, 15)), screw, 2, LUG_TWIST_DEG)


if __name__ == "__main__":
    write_builtin_tasks(BUILTIN_DIR)
