"""Writes a task folder, with a task file that explains itself."""

from pathlib import Path

import trimesh

from c2f.files import replacing
from c2f.parts.task import TASK_FILE, TaskFile

TEMPLATE = """\
# A c2f task. moving.stl and fixed.stl lie beside it: assembled, in millimetres, +z the way out.
format: {f.format}
clearance_mm: {f.clearance_mm:g}  # Per side.
depth_mm: {f.depth_mm:g}  # From first overlap to the seat.
bottleneck_mm: {f.bottleneck_mm:g}  # The fine stage starts this far above the entry.
twist_deg: {f.twist_deg:g}  # A turn on the seat that locks the part, anticlockwise from above.
symmetry:  # How many turns about z are alike; 0 is round.
  fit: {f.symmetry.fit}
  fixed: {f.symmetry.fixed}
  moving: {f.symmetry.moving}
grasp:  # The middle between the fingertips, and their opening. They close along y; the camera looks from +x.
  x_mm: {f.grasp.x_mm:g}
  y_mm: {f.grasp.y_mm:g}
  height_mm: {f.grasp.height_mm:g}
  width_mm: {f.grasp.width_mm:g}
fingers:
  length_mm: {f.fingers.length_mm:g}
  width_mm: {f.fingers.width_mm:g}
  thickness_mm: {f.fingers.thickness_mm:g}
force_limit_n: {f.force_limit_n:g}  # The arm stops at this force; 10 to 30.
model: {model}  # A shipped model. One that 'c2f train' wrote into this folder comes first.
"""


def write_task(folder: Path, file: TaskFile, moving: trimesh.Trimesh, fixed: trimesh.Trimesh) -> None:
    """Store meshes (in metres, in the part frame) and their task file, which goes last."""
    for name, mesh in (("moving", moving), ("fixed", fixed)):
        with replacing(folder / f"{name}.stl") as path:
            mesh.copy().apply_scale(1000).export(path)
    with replacing(folder / TASK_FILE) as path:
        path.write_text(TEMPLATE.format(f=file, model=file.model or "null"))
