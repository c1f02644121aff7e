"""Says whether a task can be done, and why not."""

from dataclasses import dataclass, field

import numpy as np

from c2f.geometry.pose import Array, lifted
from c2f.parts.direction import SEATED, SUNK
from c2f.parts.fit import Fit, turns
from c2f.parts.grasp import FIRM, MARGIN, Flanks, obstacle
from c2f.parts.rays import Rays
from c2f.parts.repair import open_length
from c2f.parts.sections import Sections
from c2f.parts.task import Task
from c2f.parts.view import Sight, Viewer

MIN_PIXELS = 200  # Of each part near the entry: about 6 mm square, from the wrist mount.
MIN_CLEARANCE = 5e-5  # That of the tightest built-in task.


@dataclass
class Verdict:
    """What `check_task` found. Any problem means that the task cannot be done."""

    task: str
    clearance_mm: float = 0.0  # Per side, measured on the meshes.
    depth_mm: float = 0.0
    moving_px: int = 0  # Pixels that show each part near the entry.
    fixed_px: int = 0
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def feasible(self) -> bool:
        """Whether nothing stands in the way."""
        return not self.problems

    def __str__(self) -> str:
        return "\n".join(
            [
                f"{self.task}: {'can' if self.feasible else 'cannot'} be done.",
                f"  Clearance {self.clearance_mm:g} mm a side, depth {self.depth_mm:g} mm.",
                f"  Near the entry, {self.moving_px} pixels show the moving part and {self.fixed_px} the fixed one.",
                *(f"  Problem: {text}" for text in self.problems),
                *(f"  Warning: {text}" for text in self.warnings),
            ]
        )


def fit_of(task: Task) -> Fit:
    """The way in, at the yaw at which the part enters."""
    return Fit(Sections(task.moving.copy().apply_transform(lifted(0, -task.twist))), Sections(task.fixed))


def check_task(task: Task, hand_from_camera: Array) -> Verdict:
    """Measure a task's meshes anew, and try its grasp and the camera's view."""
    verdict, fit = Verdict(task.name), fit_of(task)
    if fit.fault:
        verdict.problems.append(fit.fault)
    else:
        verdict.clearance_mm, verdict.depth_mm = round(fit.clearance * 1000, 3), round(fit.depth * 1000, 2)
        _check_fit(task, fit, verdict)
    for name, mesh in (("moving", task.moving), ("fixed", task.fixed)):
        if (length := open_length(mesh)) > 0.001:
            verdict.warnings.append(f"The {name} mesh has {length * 1000:.0f} mm of open edges. Is the export whole?")
    _check_grasp(task, fit.fixed, hand_from_camera, verdict)
    _check_view(task, hand_from_camera, verdict)
    return verdict


def _check_fit(task: Task, fit: Fit, verdict: Verdict) -> None:
    problems, file = verdict.problems, task.file
    if abs(fit.clearance - task.clearance) > max(3e-5, 0.1 * fit.clearance):
        into = problems if task.clearance > fit.clearance else verdict.warnings
        into.append(f"clearance_mm is {file.clearance_mm:g}, but the meshes have {verdict.clearance_mm:g}.")
    if abs(fit.depth - task.depth) > 5e-4:
        problems.append(f"depth_mm is {file.depth_mm:g}, but the meshes have {verdict.depth_mm:g}.")
    if task.fixed_from_bottleneck[2, 3] < fit.fixed.top + MARGIN:
        problems.append("At the bottleneck the held part is not clear of the fixed part's top. Raise bottleneck_mm.")
    order = fit.order(np.zeros(2))
    if order and (task.symmetry.fit == 0 or order % task.symmetry.fit):
        problems.append(f"symmetry.fit is {task.symmetry.fit}, but the part goes in at only {order} of all yaws.")
    if fit.fixed.bottom - fit.moving.bottom > SUNK:
        problems.append("The moving part reaches under the fixed part's base, into the table.")
    elif fit.drop > SEATED:
        problems.append(f"Nothing holds the moving part at its seat: it would drop {fit.drop * 1000:.1f} mm.")
    if task.twist and (overlap := Fit(Sections(task.moving), fit.fixed).overlap) > 1e-8:
        problems.append(f"Once twisted, the parts overlap by {overlap * 1e6:.3g} mm² in a section.")
    if verdict.clearance_mm < MIN_CLEARANCE * 1000:
        verdict.warnings.append(f"The clearance is under {MIN_CLEARANCE * 1000:g} mm, the least that c2f is tested at.")


def _check_grasp(task: Task, fixed: Sections, hand_from_camera: Array, verdict: Verdict) -> None:
    grasp = task.file.grasp
    held = Flanks(Rays(task.moving), task.moving, task.file.fingers, grasp.x_mm / 1000, 0).hold(grasp.height_mm / 1000)
    if held is None:
        verdict.problems.append("The fingers get no hold at this grasp, or are too short for the part.")
    elif max(abs(held[0].width_mm - grasp.width_mm), abs(held[0].y_mm - grasp.y_mm)) > 1:
        verdict.problems.append(
            f"The fingers miss the part's faces: here it needs grasp.width_mm {held[0].width_mm:g} "
            f"and grasp.y_mm {held[0].y_mm:g}."
        )
    elif held[1] < FIRM:
        verdict.warnings.append("The grip is short or lopsided, so the part may turn in the fingers.")
    if hit := obstacle(task, fixed, hand_from_camera):
        verdict.problems.append(f"{hit}, or pass within {MARGIN * 1000:g} mm of it. Change the grasp or the fingers.")


def _check_view(task: Task, hand_from_camera: Array, verdict: Verdict) -> None:
    viewer = Viewer(task.moving, task.fixed, task.depth, reach=0.05)

    def worst(gripper: bool) -> Sight:
        yaws = turns(task.symmetry.fit, 4) - task.twist
        return Sight(*np.min([viewer.sight(task, hand_from_camera, 0, yaw, gripper) for yaw in yaws], axis=0))

    held, bare = worst(gripper=True), worst(gripper=False)
    verdict.moving_px, verdict.fixed_px = round(held.moving), round(held.fixed)
    for name, mesh, pixels, unheld in zip(Sight._fields, (task.moving, task.fixed), held, bare, strict=True):
        if pixels < MIN_PIXELS:
            small = mesh.extents.max() < 0.015
            cause = "too small for the camera" if small else "out of the camera's view or hidden by the other part"
            cause = "hidden by the fingers" if unheld >= MIN_PIXELS else cause
            verdict.problems.append(f"The {name} part is {cause}: {pixels:.0f} pixels show it, of {MIN_PIXELS} needed.")
