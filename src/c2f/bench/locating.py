"""Measures the locator and the gauge on still frames: ``python -m c2f.bench.locating --help``."""

import click
import cv2
import numpy as np
import open3d as o3d

from c2f.bench.timing import drawn, spread, timed
from c2f.geometry.pose import Array, invert, lifted, pose, wrap_yaw, yaw_of
from c2f.parts.task import Task, load_task
from c2f.perception.cloud import Depth
from c2f.perception.frame import ArrayFrame
from c2f.perception.gauge import measure_gap
from c2f.perception.locator import Locator
from c2f.perception.model import load_model
from c2f.perception.surface import fixed_surface
from c2f.settings import CONDITIONS, Settings
from c2f.sim.still import Still

SETTINGS = Settings()
MOUNT = SETTINGS.hand_from_camera.matrix


def pose_error(task: Task, truth: Array, estimate: Array) -> tuple[float, float]:
    """Millimetres at the part's origin, and degrees of the whole rotation less any turn that fits alike."""
    error = invert(truth) @ estimate
    tilt, yaw = np.arccos(min(error[2, 2], 1)), wrap_yaw(yaw_of(error), task.symmetry.fit)
    return 1000 * float(np.linalg.norm(error[:3, 3])), float(np.degrees(np.hypot(tilt, yaw)))


def stock_icp(task: Task, frame: ArrayFrame, start: Array) -> Array:
    """Open3D's point-to-plane ICP, with its default stopping rule, of the visible CAD against the whole cloud."""
    z = frame.depth(frame.camera.whole)
    assert z is not None
    scene, part = (
        o3d.geometry.PointCloud(o3d.utility.Vector3dVector(points))
        for points in (Depth(frame.camera, z).points(), fixed_surface(task).seen(start, 5000)[0])
    )
    scene.estimate_normals()
    registration = o3d.pipelines.registration
    method = registration.TransformationEstimationPointToPlane()
    return np.array(registration.registration_icp(part, scene, 0.01, start, method).transformation)


def _summary(rows: list[tuple[float, float, float]]) -> str:
    mm, degrees, ms = np.transpose(rows)
    within = ((mm <= 3) & (degrees <= 2)).sum()
    return f"{within} within 3 mm and 2 deg; {spread('mm', mm)}; {spread('deg', degrees)}; {spread('ms', ms)}"


def _locate(task: Task, seeds: range, condition: str, stock: bool) -> None:
    locator, ours, theirs, sure, nothing, misled = Locator(task, SETTINGS, load_model(task)), [], [], 0, 0, []
    for seed in seeds:
        still = Still(task, SETTINGS, seed, condition)
        sighting, view = still.neutral()
        frame, base_from_camera = drawn(sighting.frame), sighting.base_from_hand @ MOUNT
        truth = invert(view.base_from_camera) @ still.scene.base_from_fixed
        location, ms = timed(locator.locate, frame, base_from_camera)
        sure, nothing = sure + location.sure, nothing + (location.base_from_fixed is None)
        if location.base_from_fixed is not None:
            mm, degrees = pose_error(task, truth, invert(base_from_camera) @ location.base_from_fixed)
            ours.append((mm, degrees, ms))
            misled += [seed] * (location.sure and (mm > 15 or degrees > 5 or still.scene.absent))
        if stock:
            off = np.random.default_rng(seed).uniform(-1, 1, 4) * (0.004, 0.004, 0.004, np.radians(5))
            fitted, ms = timed(stock_icp, task, frame, truth @ pose(off[:3]) @ lifted(0, off[3]))
            theirs.append((*pose_error(task, truth, fitted), ms))
    click.echo(f"  {sure} sure, {nothing} with no pose; sure but over 15 mm or 5 deg off: {misled}")
    for name, rows in (("c2f", ours), ("Open3D, started near", theirs)):
        if rows:
            click.echo(f"  {name}: {_summary(rows)}")


def _gauge(task: Task, seeds: range, condition: str) -> None:
    rows = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        gap = (0.0, 0.0, 0.003, rng.uniform(0.003, 0.02), task.depth)[seed % 5]
        aside = rng.uniform(-0.6, 0.6, 2) * task.clearance
        fixed_from_moving = pose((*aside, gap)) @ lifted(0, -task.twist if gap else 0)
        sighting, _ = Still(task, SETTINGS, seed, condition).at(fixed_from_moving)
        moving = invert(MOUNT) @ task.hand_from_moving
        fixed = moving @ invert(fixed_from_moving) @ pose(rng.uniform(-1, 1, 3) * (0.004, 0.004, 0.008))
        reading, ms = timed(measure_gap, task, drawn(sighting.frame, color=False), fixed, moving)
        if reading is not None:
            rows.append((1000 * abs(reading[0] - gap), 1000 * reading[1], abs(reading[0] - gap) / reading[1], ms))
    columns = zip(("mm off", "sigma", "sigmas off", "ms"), np.transpose(rows), strict=False)
    click.echo("; ".join([f"  {len(rows)} readings", *(spread(*column) for column in columns)]))


@click.command()
@click.argument("tasks", nargs=-1, required=True)
@click.option("--trials", default=100, show_default=True, type=click.IntRange(1))
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0))
@click.option("--condition", "conditions", multiple=True, default=["nominal"], type=click.Choice(CONDITIONS))
@click.option("--stock", is_flag=True, help="Also run Open3D's stock ICP.")
@click.option("--gauge", is_flag=True, help="Measure the seat gauge instead.")
def main(tasks: tuple[str, ...], trials: int, seed: int, conditions: tuple[str, ...], stock: bool, gauge: bool) -> None:
    """Locate each task's fixed part from the neutral pose. Times are CPU milliseconds."""
    cv2.setNumThreads(0)
    seeds = range(seed, seed + trials)
    for task in map(load_task, tasks):
        for condition in conditions:
            click.echo(f"{task.name}, {condition}, {trials} trials")
            if gauge:
                _gauge(task, seeds, condition)
            else:
                _locate(task, seeds, condition, stock)


if __name__ == "__main__":
    main()
