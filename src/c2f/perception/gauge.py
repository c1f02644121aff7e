"""Measures how far the held part is above its seat, from one depth frame that shows both parts.

Both parts are fitted to the depth. The gap then comes from their *terraces*, the surfaces that face up, and from the
table: the known heights between these also give the depth's scale, which may be 2 % off.
"""

from typing import NamedTuple

import numpy as np

from c2f.geometry.pose import Array, apply, invert, pose
from c2f.parts.task import Task
from c2f.perception.cloud import Depth, box_corners, depth_noise, find_table, window_over
from c2f.perception.frame import Frame
from c2f.perception.held import Held
from c2f.perception.icp import align, depth_term, prior_term, soft
from c2f.perception.surface import Surface, fixed_surface, moving_surface

SCALE_SIGMA = 0.012
TERRACE_SIGMA = 0.00025  # What averaging does not remove: warp, rounding and the faces' own error.
TABLE_SIGMA = 0.0005  # Of the fixed part's foot over the table.
MAX_SIGMA = 0.003
REACH = np.array([0.012, 0.012, 0.015])  # How far from its given pose each part is looked for.


class _Placed(NamedTuple):
    surface: Surface
    pose: Array  # camera_from_part

    def distances(self, points: Array) -> Array:
        return self.surface.match(apply(invert(self.pose), points))[2]


class _Terrace(NamedTuple):
    held: bool
    height: float  # In the fixed part's frame, as fitted.
    residual: float  # How much higher depth puts it.
    sigma: float


def _levelled(camera_from_part: Array, up: Array) -> Array:
    return camera_from_part @ pose(rotvec=np.cross((0, 0, 1), up @ camera_from_part[:3, :3]))


def _probes(surface: Surface, camera_from_part: Array) -> Array:
    """Camera-frame points that the part shows, half of them on faces that look up."""
    points, normals = surface.seen(camera_from_part, 1500)
    upward = normals[:, 2] > 0.5
    return apply(camera_from_part, np.vstack([points[upward][:70], points[~upward][:70]]))


def _finger_probes(task: Task, camera_from_moving: Array) -> Array:
    """Camera-frame points down the middle of each finger's front, near its tip."""
    corners = [apply(invert(task.hand_from_moving), box) for box in task.gripper_boxes[:2]]
    points = [(c[:, 0].max(), c[:, 1].mean(), c[:, 2].min() + z) for c in corners for z in np.linspace(0.002, 0.02, 25)]
    return apply(camera_from_moving, np.array(points))


def _shifted(start: Array, probes: Array, depth: Depth, reach: Array, spacing: float) -> Array:
    """The shift of a pose, within ``reach`` on each of its axes, at which depth finds most of its probes."""
    axes = [np.arange(-n, n + 1) * spacing for n in np.rint(reach / spacing)]
    shifts = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3) @ start[:3, :3].T
    moved = probes.astype(np.float32) + shifts[:, None].astype(np.float32)
    beyond = np.nan_to_num(depth.behind(moved)) - moved[..., 2]
    scores = (soft(beyond, 1.6 * spacing) - (beyond > 1.6 * spacing)).sum(axis=1)
    return pose(shifts[(scores - 100 * np.linalg.norm(shifts, axis=1)).argmax()]) @ start


def _without(depth: Depth, table: Array) -> Depth:
    """The depth with the table moved far away, so that no part can be taken for it."""
    camera = depth.camera
    x, y = (np.arange(camera.width) - camera.cx) / camera.fx, (np.arange(camera.height) - camera.cy) / camera.fy
    heights = depth.z * (table[0] * x + table[1] * y[:, None] + table[2]) + table[3]
    return Depth(camera, np.where(heights < 0.0012, np.float32(1), depth.z))


def _fingers(task: Task, camera_from_moving: Array) -> Held:
    return Held(task.hand_from_moving @ invert(camera_from_moving), task.gripper_boxes)


def _fit(surface: Surface, start: Array, points: Array, tilt_sigma: float) -> Array:
    near = points[surface.match(apply(invert(start), points))[2] < 0.005]
    prior = prior_term(start, np.array([0.003, 0.003, 0.003, tilt_sigma, tilt_sigma, 0.05]))
    return align(start, [depth_term(surface, near[:: len(near) // 600 + 1], 0.004), prior], 5)[0]


def _agreement(own: _Placed, other: _Placed, depth: Depth, fingers: Held) -> tuple[int, int]:
    """Of some points that face up and should show: how many depth finds, and how many it puts at another height."""
    upward = own.surface.points[:6000][own.surface.normals[:6000, 2] > 0.5][:400]
    points = apply(own.pose, upward[own.surface.shows(own.pose, upward)])
    z = np.nan_to_num(depth.behind(points))
    hidden = other.surface.model.cast(other.pose, points / points[:, 2:])
    clear = (z > 0) & ~fingers.hides(points, 0.001) & (hidden[2] | (hidden[0] > points[:, 2]))
    off = np.abs(z - points[:, 2])[clear] > 0.002
    return int((~off).sum()), int(off.sum())


def _terraces(part: _Placed, points: Array, lift: float, held: bool) -> list[_Terrace]:
    surface, camera_from_part = part
    local = apply(invert(camera_from_part), points)
    normals, heights, distances = surface.match(local)
    flat = (normals[:, 2] > 0.5) & (distances < 0.002)
    residuals, local = heights[flat] / normals[flat, 2], local[flat]
    levels = np.rint((local[:, 2] - residuals) / 0.003 + 0.11)
    noise, terraces = depth_noise(float(camera_from_part[2, 3])), []
    for level in np.unique(levels):
        on = levels == level
        if on.sum() >= 12:
            x, y, z = local[on].mean(axis=0)
            sigma = np.linalg.norm([TERRACE_SIGMA, noise * np.sqrt(8 / on.sum()), 0.004 * np.hypot(x, y)])
            terraces.append(_Terrace(held, z + lift, float(np.median(residuals[on])), float(sigma)))
    return terraces


def _solve(terraces: list[_Terrace]) -> tuple[float, float]:
    """How much higher the held part is than fitted, and its sigma. Terraces that disagree widen it."""
    rows = np.array([(1 / t.sigma, t.held / t.sigma, t.height / t.sigma) for t in terraces] + [(0, 0, 1 / SCALE_SIGMA)])
    values = np.array([t.residual / t.sigma for t in terraces] + [0])
    covariance = np.linalg.inv(rows.T @ rows)
    answer = covariance @ rows.T @ values
    scatter = ((rows @ answer - values) ** 2).sum() / max(len(rows) - 3, 1)
    return float(answer[1]), float(np.sqrt(covariance[1, 1] * max(scatter, 1)))


def _place_held(task: Task, start: Array, depth: Depth, tilt_sigma: float) -> tuple[_Placed, Array]:
    """Fit the held part. Also returns the readings around it that are not the fingers'."""
    surface = moving_surface(task)
    probes = _probes(surface, start)
    rough = _shifted(start, np.vstack([probes, _finger_probes(task, start)]), depth, REACH, 0.003)
    rough = _shifted(rough, probes + rough[:3, 3] - start[:3, 3], depth, np.full(3, 0.003), 0.0015)
    points = depth.around(apply(rough, box_corners(surface.bounds, 0.003)), 5000)
    fitted = _fit(surface, rough, points[~_fingers(task, rough).contains(points, 0.0005)], tilt_sigma)
    return _Placed(surface, fitted), points[~_fingers(task, fitted).contains(points, 0.0005)]


def _place_seat(
    task: Task, start: Array, depth: Depth, held: _Placed, reach: Array, tilt_sigma: float
) -> tuple[_Placed, Array]:
    """Fit the fixed part. Also returns the readings around it that are not the robot's."""
    surface = fixed_surface(task)
    probes = _probes(surface, start)
    rough = _shifted(start, probes, depth, reach, 0.003)
    rough = _shifted(rough, probes + rough[:3, 3] - start[:3, 3], depth, np.minimum(reach, 0.003), 0.0015)
    points = depth.around(apply(rough, box_corners(surface.bounds, 0.003)), 6000)
    points = points[(held.distances(points) > 0.0015) & ~_fingers(task, held.pose).contains(points, 0.003)]
    return _Placed(surface, _fit(surface, rough, points, tilt_sigma)), points


def measure_gap(
    task: Task, frame: Frame, camera_from_fixed: Array, camera_from_moving: Array
) -> tuple[float, float] | None:
    """The held part's height above its seat and its sigma, or None if this frame cannot tell.

    Each pose given may be about 10 mm off.
    """
    corners = [apply(camera_from_fixed, box_corners(task.fixed.bounds, 0.025))]
    corners.append(apply(camera_from_moving, box_corners(task.moving.bounds, 0.015)))
    window = window_over(frame.camera, np.vstack(corners))
    z = None if window is None else frame.depth(window)
    if window is None or z is None:
        return None
    depth, foot = Depth(frame.camera.cropped(window), z), task.fixed.bounds[0, 2]
    points = depth.points(max(window.width, window.height) // 60 + 1)
    low = np.abs(apply(invert(camera_from_fixed), points)[:, 2] - foot) < 0.03
    table = find_table(points[low], 0.0012, camera_from_fixed[:3, 2])
    tilt_sigma, reach = 0.03, REACH
    if table is not None:
        camera_from_fixed = _levelled(camera_from_fixed, table[:3])
        camera_from_moving = _levelled(camera_from_moving, table[:3])
        depth, tilt_sigma, reach = _without(depth, table), 0.004, REACH * (1, 1, 0)

    held, held_points = _place_held(task, camera_from_moving, depth, 2 * tilt_sigma)
    start = pose(held.pose[:3, 3] - camera_from_moving[:3, 3]) @ camera_from_fixed
    if table is not None:
        start = start @ pose((0, 0, -table @ start[:, 3] - foot))
    seat, seat_points = _place_seat(task, start, depth, held, reach, tilt_sigma)

    fingers = _fingers(task, held.pose)
    held_found, held_off = _agreement(held, seat, depth, fingers)
    seat_found, seat_off = _agreement(seat, held, depth, fingers)
    *aside, gap = (invert(seat.pose) @ held.pose)[:3, 3].tolist()
    if (
        held_found < 8
        or held_off > 0.4 * held_found
        or seat_off > 0.4 * seat_found + 5
        or (table is None and seat_found < 30)
        or (gap < task.depth - 0.003 and seat_found >= 30 and np.hypot(*aside) > 1.5 * task.clearance + 0.004)
    ):
        return None

    terraces = _terraces(held, held_points[seat.distances(held_points) > 0.001], gap, True)
    terraces += _terraces(seat, seat_points, 0, False)
    if table is not None:
        terraces.append(_Terrace(False, foot, float(-table @ seat.pose @ (0, 0, foot, 1)), TABLE_SIGMA))
    if len({t.held for t in terraces}) < 2:
        return None
    correction, sigma = _solve(terraces)
    return (gap + correction, sigma) if sigma < MAX_SIGMA and gap + correction > -0.001 - 3 * sigma else None
