"""Draws a task: the pair, two sections through it, and the wrist camera's view."""

from pathlib import Path

import numpy as np
import shapely
import trimesh
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from shapely import affinity
from shapely.plotting import patch_from_polygon

from c2f.files import replacing
from c2f.geometry.camera import D435_COLOR, Pinhole
from c2f.geometry.pose import Array, apply, invert, lifted, pose
from c2f.parts.check import Verdict, fit_of
from c2f.parts.rays import Rays
from c2f.parts.sections import EPS, Outline, Sections, polygons
from c2f.parts.task import Task
from c2f.parts.view import NEAR_ENTRY, gripper_mesh, render

COLORS = "#e8833a", "#4c88c7", "#9a9fa6", "#f6f6f4"  # Moving, fixed, gripper, background.


def draw_check(task: Task, verdict: Verdict, hand_from_camera: Array, path: Path) -> None:
    """Write the picture as PNG."""
    figure = Figure(figsize=(13, 7.6), layout="constrained")
    figure.suptitle(str(verdict), x=0.01, ha="left", parse_math=False, wrap=True)
    axes = figure.subplot_mosaic("aabbcc;dddeee")
    meshes = task.moving, task.fixed, gripper_mesh(task)

    low, high = trimesh.util.concatenate(meshes[:2]).bounds
    eye = pose((low + high) / 2) @ lifted(0, np.radians(120)) @ pose(rotvec=(np.radians(-118), 0, 0))
    eye = eye @ pose((0, 0, -3 * np.linalg.norm(high - low)))
    _photo(axes["a"], "Seated, with the fingers", meshes, np.eye(4), eye, Pinhole(480, 400, 1050, 1050, 240, 200))

    on_edge = pose(rotvec=(-np.pi / 2, 0, 0)) @ lifted(0, -np.pi / 2)
    cuts = [Sections(mesh.copy().apply_transform(on_edge)).at(EPS) for mesh in meshes]
    _outlines(axes["b"], "Section along the axis (mm)", cuts, 2)

    fit = fit_of(task)
    z = fit.tightest[0] if np.isfinite(fit.clearance) else (fit.moving.bottom + fit.moving.top) / 2
    _outlines(axes["c"], "Section at the least gap (mm)", [fit.moving.below(z), fit.fixed.at(z)], 1)

    for key, height in (("d", task.file.bottleneck_mm / 1000), ("e", NEAR_ENTRY[0])):
        held = lifted(task.depth + height, -task.twist)
        eye = held @ invert(task.hand_from_moving) @ hand_from_camera
        window = D435_COLOR.window_around(
            D435_COLOR.project(apply(invert(eye), np.array([0, 0, task.depth]))), 480, 272
        )
        camera = D435_COLOR.cropped(window)
        _photo(axes[key], f"Wrist camera (cropped), {height * 1000:g} mm over the entry", meshes, held, eye, camera)

    with replacing(path) as scratch:
        figure.savefig(scratch, format="png", dpi=100)


def _photo(
    axes: Axes, title: str, meshes: tuple[trimesh.Trimesh, ...], held: Array, eye: Array, camera: Pinhole
) -> None:
    moving, gripper = (mesh.copy().apply_transform(held) for mesh in meshes[::2])
    index, shade = render(Rays(moving, meshes[1], gripper), eye, camera)
    axes.imshow(np.array([to_rgb(c) for c in COLORS])[index] * np.where(index < 0, 1, shade.clip(0, 1))[..., None])
    axes.set(title=title, xticks=[], yticks=[])


def _outlines(axes: Axes, title: str, outlines: list[Outline], framed: int) -> None:
    """Draw the outlines, with the view set around the first ``framed`` of them."""
    outlines = [affinity.scale(outline, 1000, 1000, origin=(0, 0)) for outline in outlines]
    for outline, color in zip(outlines, COLORS, strict=False):
        for polygon in shapely.orient_polygons(polygons(outline)):
            axes.add_patch(patch_from_polygon(polygon, facecolor=color, linewidth=0))
    x0, y0, x1, y1 = np.nan_to_num(shapely.total_bounds(outlines[:framed])) + np.array([-6, -6, 6, 6])
    axes.set(title=title, xlim=(x0, x1), ylim=(y0, y1), aspect="equal")
