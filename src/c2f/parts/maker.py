"""Makes a task from two CAD files."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
import trimesh
from pydantic import Field

from c2f.errors import C2FError
from c2f.files import Schema, validate
from c2f.geometry.pose import Array, apply, lifted, pose
from c2f.parts import cad
from c2f.parts.direction import AXES, SUNK, name_of, part_from_file, ways_out
from c2f.parts.fit import Fit, symmetry_order, turns
from c2f.parts.grasp import Flanks, obstacle
from c2f.parts.rays import Rays
from c2f.parts.repair import repaired, simplified
from c2f.parts.sections import Outline, Sections
from c2f.parts.task import Fingers, Task, TaskFile
from c2f.parts.view import Viewer
from c2f.parts.writer import write_task

TOLERANCE = 3e-6  # Metres that a mesh may move when it is first simplified.
LIGHT, HEAVY = 2_000, 30_000  # Faces. Past each, a mesh is simplified further.
FLY_OVER = 0.015  # The bottleneck is at least this far over the fixed part's top.
SWAPPED = "Are --moving and --fixed swapped?"


class Hints(Schema):
    """What users may state, where the meshes leave it open."""

    units: str | None = Field(None, pattern=f"^({'|'.join(cad.UNITS)})$")
    offset: tuple[float, float, float] = (0, 0, 0)
    direction: str | None = Field(None, pattern="^[+-][xyz]$")
    twist_deg: float = Field(0.0, ge=-90, le=90)
    fingers: Fingers = Fingers()
    force_limit_n: float = Field(25.0, ge=10, le=30)


class Made(NamedTuple):
    """A new task, with the unit and the way out that its files were read with."""

    task: Task
    units: str
    direction: str
    lowered_mm: float  # From where the CAD has the moving part to where it rests, if nothing held it there.


def make_task(
    folder: Path, moving_file: Path, fixed_file: Path, hints: Hints, hand_from_camera: Array, overwrite: bool = False
) -> Made:
    """Measure a pair and write its task folder. Nothing is written if it raises."""
    _check_target(folder, (moving_file, fixed_file), overwrite)
    moving, fixed, units = _read_pair(moving_file, fixed_file, hints)
    stated = hints.direction or ("+z" if hints.twist_deg else None)
    ups = [AXES[stated]] if stated else ways_out(moving, fixed) or [AXES["+z"]]
    up, fit = _stand_up(moving, fixed, hints, ups)
    if drop := fit.drop:
        moving.apply_translation(-drop * up)
        fit = _stand_up(moving, fixed, hints, [up])[1]
    centre, order = fit.axis
    tolerance = float(np.clip(fit.clearance / 4, 3e-5, 4e-4))
    data = {
        "format": 1,
        "clearance_mm": round(fit.clearance * 1000, 3),
        "depth_mm": round(fit.depth * 1000, 2),
        "bottleneck_mm": max(30, round((fit.fixed.top - fit.moving.bottom - fit.depth + FLY_OVER) * 1000)),
        "symmetry": {
            "fit": order,
            "fixed": symmetry_order(fit.fixed, centre, tolerance),
            "moving": symmetry_order(fit.moving, centre, tolerance),
        },
        "grasp": {"height_mm": 0, "width_mm": 1},
        **hints.model_dump(include={"twist_deg", "fingers", "force_limit_n"}),
    }
    file = validate(TaskFile, data, "This pair is beyond c2f's limits")
    for mesh in (moving, fixed):
        mesh.apply_transform(pose((*-centre, -fit.moving.bottom)) @ part_from_file(up))
    moving, fixed = _lightened(moving, fit.clearance), _lightened(fixed, fit.clearance)
    task = _grasped(Task(folder.resolve(), file, moving, fixed), hand_from_camera)
    write_task(folder, task.file, task.moving, task.fixed)
    return Made(task, units, name_of(up), round(drop * 1000, 1))


def _check_target(folder: Path, sources: tuple[Path, Path], overwrite: bool) -> None:
    try:
        if folder.exists() and not folder.is_dir():
            raise C2FError(f"{folder} is a file. Name a folder for the task.")
        if not overwrite and folder.exists() and any(folder.iterdir()):
            raise C2FError(f"{folder} already exists. Name another folder, or pass --force to replace its task.")
        stored = [folder / name for name in ("moving.stl", "fixed.stl")]
        if any(a.exists() and b.exists() and a.samefile(b) for a in sources for b in stored):
            raise C2FError(f"The task's meshes would replace your CAD files in {folder}. Name another folder.")
    except OSError as error:
        raise C2FError(f"Cannot use {folder}: {error.strerror}.") from None


def _read_pair(moving_file: Path, fixed_file: Path, hints: Hints) -> tuple[trimesh.Trimesh, trimesh.Trimesh, str]:
    """Both parts, assembled, repaired, in metres and near the origin; and the unit of the files."""
    files = moving_file, fixed_file
    meshes = [cad.read_mesh(path) for path in files]
    if np.array_equal(meshes[0].vertices, meshes[1].vertices):
        raise C2FError(f"{moving_file} and {fixed_file} hold the same mesh. Export each part to a file of its own.")
    bare = [None if cad.is_step(path) else mesh for path, mesh in zip(files, meshes, strict=True)]
    units = hints.units or ("mm" if bare == [None, None] else cad.guess_unit(*bare))
    for path, mesh in zip(files, meshes, strict=True):
        mesh.vertices = mesh.vertices * (1 if cad.is_step(path) else cad.UNITS[units])
        if not 0.001 <= mesh.extents.max() <= cad.MAX_SIZE:
            raise C2FError(
                f"Read in {units}, {path} is {mesh.extents.max() * 1000:.4g} mm across; "
                f"c2f takes parts of 1 to {cad.MAX_SIZE * 1000:.0f} mm. Check --units."
            )
        if mesh.extents.min() < 1e-5:
            raise C2FError(f"{path} is flat: it holds no solid.")
    origin = meshes[1].bounds.mean(0)
    meshes[0].vertices += np.multiply(hints.offset, cad.UNITS[units]) - origin
    meshes[1].vertices -= origin
    moving, fixed = (repaired(mesh, TOLERANCE) for mesh in meshes)
    for path, mesh in zip(files, (moving, fixed), strict=True):
        if len(mesh.faces) < 4:
            raise C2FError(f"{path} holds no solid: its faces enclose nothing.")
    return moving, fixed, "STEP's own unit" if bare == [None, None] else units


def _lightened(mesh: trimesh.Trimesh, clearance: float) -> trimesh.Trimesh:
    for faces, tolerance in ((LIGHT, min(clearance / 40, 8e-6)), (HEAVY, clearance / 20)):
        mesh = simplified(mesh, tolerance) if len(mesh.faces) > faces else mesh
    return mesh


def _fit_along(moving: trimesh.Trimesh, fixed: trimesh.Trimesh, up: Array, twist: float) -> Fit:
    moving, fixed = (mesh.copy().apply_transform(part_from_file(up)) for mesh in (moving, fixed))
    if twist:  # A bayonet goes in turned back about its own middle.
        middle = np.array([*Sections(moving).above(moving.bounds[0, 2]).centroid.coords[0], 0])
        moving.apply_transform(pose(middle) @ lifted(0, -twist) @ pose(-middle))
    return Fit(Sections(moving), Sections(fixed))


def _stand_up(moving: trimesh.Trimesh, fixed: trimesh.Trimesh, hints: Hints, ups: list[Array]) -> tuple[Array, Fit]:
    """The first of these ways out that holds, and the fit along it."""
    twist = np.radians(hints.twist_deg)
    fits = [(up, _fit_along(moving, fixed, up, twist)) for up in ups[:4]]
    up, fit = next((found for found in fits if found[1].fault is None), fits[0])
    if fit.fault:
        raise C2FError(fit.fault)
    if (sunk := fit.fixed.bottom - fit.moving.bottom) > SUNK:
        raise C2FError(
            f"The moving part reaches {sunk * 1000:.2f} mm under the fixed part's base, into the table. {SWAPPED} "
            "If not, export the fixed part together with the fixture that it stands on."
        )
    wider = fit.moving.below(fit.moving.top).convex_hull.area > fit.fixed.below(fit.fixed.top).convex_hull.area
    if not hints.direction and wider and up.min() < -0.999:
        raise C2FError(
            f"The moving part is the larger one and comes out along {name_of(up)}. {SWAPPED} "
            f"If not, pass --direction={name_of(up)}."
        )
    return up, fit


def _sides(*footprints: Outline) -> list[float]:
    """Yaws of the hand worth trying: square to each part's outline, and every 30 degrees."""
    angles = list(range(0, 360, 30))
    for footprint in footprints:
        hull, box = footprint.convex_hull, shapely.oriented_envelope(footprint)
        if abs(hull.length**2 / (4 * np.pi * hull.area) - 1) > 0.03:  # Not round.
            edge = np.subtract(*box.exterior.coords[:2])
            angles += [np.degrees(np.arctan2(edge[1], edge[0])) + quarter for quarter in range(0, 360, 90)]
    return np.radians(np.unique(np.round(angles, 2) % 360)).tolist()


def _grasped(task: Task, hand_from_camera: Array) -> Task:
    """The task with the best grasp, turned so that the camera looks from +x."""
    moving, fixed = Sections(task.moving), Sections(task.fixed)
    rays, viewer = Rays(task.moving), Viewer(task.moving, task.fixed, task.depth, reach=0.015)
    footprint = moving.below(moving.top)
    head = moving.above(moving.top - 0.003).convex_hull.centroid.coords[0]
    reason = "It is too thin, or too wide for the fingers"
    # The arm may take any yaw that fits. If the hand is not clear at them all, fewer count as fitting.
    fit, alike = task.symmetry.fit, task.symmetry.fixed
    fewer = [n for n in (2 * alike, alike) if n and fit % n == 0]
    for order in dict.fromkeys((fit, *fewer)):
        options = []
        for side in _sides(footprint, fixed.below(fixed.top)):
            for x in dict.fromkeys((0.0, round(float(apply(lifted(0, -side), np.array([*head, 0]))[0]), 3))):
                for grasp, firm in Flanks(rays, task.moving, task.file.fingers, x, side).holds():
                    symmetry = task.symmetry.model_copy(update={"fit": order})
                    held = replace(task, file=task.file.model_copy(update={"grasp": grasp, "symmetry": symmetry}))
                    if hit := obstacle(held, fixed, hand_from_camera, side):
                        reason = hit
                        continue
                    sights = [viewer.sight(held, hand_from_camera, side, yaw - task.twist) for yaw in turns(order, 2)]
                    options.append((firm * np.mean(np.prod(sights, axis=1) ** 0.25), side, held))
                    break
        if options:
            best = max(score for score, _, _ in options)
            _, side, held = next(option for option in options if option[0] >= 0.96 * best)
            for mesh in (held.moving, held.fixed):
                mesh.apply_transform(lifted(0, -side))
            return held
    raise C2FError(
        f"The moving part cannot be held when it is seated. {reason}. "
        "It must stand 4 mm proud of what is around it; other fingers (--fingers) may reach it."
    )
