"""Measures how far the held part is above its seat, from one depth frame that shows both parts.

Both parts are fitted to the depth. The gap then comes from their *terraces*, the surfaces that face up, and from the
table: the known heights between these also give the depth's scale, which may be 2 % off.
"""

from dataclasses import dataclass

import numpy as np

from c2f.geometry.pose import Array, apply, invert, pose
from c2f.parts.task import Task
from c2f.perception.cloud import Depth, box_corners, depth_noise, find_plane, window_over
from c2f.perception.frame import Frame
from c2f.perception.held import Held
from c2f.perception.icp import align, depth_term, prior_term, soft
from c2f.perception.surface import Surface, fixed_surface, moving_surface

SCALE_SIGMA = 0.012
TERRACE_SIGMA = 0.00025  # What averaging does not remove: warp, rounding and the faces' own error.
TABLE_SIGMA = 0.0005  # Of the fixed part's foot over the table.
MAX_SIGMA = 0.003


@dataclass(frozen=True)
class _Terrace:
    held: bool
    height: float  # In the fixed part's frame, as fitted.
    residual: float  # How much higher depth puts it.
    sigma: float


def _table(points: Array, camera_from_fixed: Array, foot: float) -> Array | None:
    """The lowest large plane near where the fixed part should stand."""
    up = camera_from_fixed[:3, 2]
    points = points[np.abs(apply(invert(camera_from_fixed), points)[:, 2] - foot) < 0.03]
    plane = find_plane(points, 0.0012, up, tries=60)
    if plane is not None and (lower := points @ plane[:3] + plane[3] < -0.0025).mean() > 0.15:
        return find_plane(points[lower], 0.0012, up, tries=60)
    return plane


def _levelled(camera_from_part: Array, up: Array) -> Array:
    return camera_from_part @ pose(rotvec=np.cross((0, 0, 1), up @ camera_from_part[:3, :3]))


def _shifted(surface: Surface, start: Array, depth: Depth, reach: Array) -> Array:
    """The shift of a pose, within ``reach`` on each of its axes, at which depth finds most of the part."""
    points = apply(start, surface.seen(start, 500)[0][:160]).astype(np.float32)
    shift = np.zeros(3)
    for spacing, extent in ((0.003, reach), (0.0015, np.minimum(reach, 0.003))):
        axes = [np.arange(-n, n + 1) * spacing for n in np.rint(extent / spacing)]
        shifts = shift + np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3) @ start[:3, :3].T
        moved = points + shifts[:, None].astype(np.float32)
        z = np.nan_to_num(depth.behind(moved))
        beyond = z - moved[..., 2]
        scores = (soft(beyond, 1.6 * spacing) - (beyond > 1.6 * spacing)).sum(axis=1)
        shift = shifts[scores.argmax()]
    return pose(shift) @ start


def _fit(surface: Surface, start: Array, points: Array, tilt_sigma: float) -> Array:
    near = points[surface.match(apply(invert(start), points))[2] < 0.005]
    prior = prior_term(start, np.array([0.003, 0.003, 0.003, tilt_sigma, tilt_sigma, 0.05]))
    return align(start, [depth_term(surface, near[:: len(near) // 600 + 1], 0.004), prior], 5)[0]


def _agreement(surface: Surface, camera_from_part: Array, depth: Depth, robot: Held) -> tuple[int, int]:
    """Of some points that face up and should show: how many depth finds, and how many it puts at another height."""
    points, normals = surface.seen(camera_from_part, 2500)
    points = apply(camera_from_part, points[normals[:, 2] > 0.5])
    points = points[~robot.hides(points, 0.002)]
    z = np.nan_to_num(depth.behind(points))
    off = np.abs(z - points[:, 2])[z > 0] > 0.002
    return int((~off).sum()), int(off.sum())


def _terraces(surface: Surface, camera_from_part: Array, points: Array, lift: float, held: bool) -> list[_Terrace]:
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


def measure_gap(
    task: Task, frame: Frame, camera_from_fixed: Array, camera_from_moving: Array
) -> tuple[float, float] | None:
    """The held part's height above its seat and its sigma, or None if this frame cannot tell.

    Each pose given may be about 10 mm off.
    """
    fixed, moving = fixed_surface(task), moving_surface(task)
    corners = [apply(camera_from_fixed, box_corners(fixed.bounds, 0.025))]
    corners.append(apply(camera_from_moving, box_corners(moving.bounds, 0.012)))
    window = window_over(frame.camera, np.vstack(corners))
    z = None if window is None else frame.depth(window)
    if window is None or z is None:
        return None
    depth, foot = Depth(frame.camera.cropped(window), z), fixed.bounds[0, 2]
    coarse = depth.points(max(window.width, window.height) // 60 + 1)
    table = _table(coarse, camera_from_fixed, foot)
    tilt_sigma = 0.03 if table is None else 0.004
    if table is not None:
        camera_from_fixed, camera_from_moving = (
            _levelled(p, table[:3]) for p in (camera_from_fixed, camera_from_moving)
        )

    held = _shifted(moving, camera_from_moving, depth, np.array([0.012, 0.012, 0.015]))
    robot = Held.of(task, task.hand_from_moving @ invert(held))
    fingers = Held(robot.hand_from_camera, task.gripper_boxes)
    held_points = depth.around(apply(held, box_corners(moving.bounds, 0.003)), 5000)
    held_points = held_points[~fingers.contains(held_points, 0.001)]
    held = _fit(moving, held, held_points, 2 * tilt_sigma)
    found, off = _agreement(moving, held, depth, fingers)
    if found < 8 or off > 0.6 * found:
        return None

    seat = pose(held[:3, 3] - camera_from_moving[:3, 3]) @ camera_from_fixed
    if table is not None:
        seat = seat @ pose((0, 0, -(table[:3] @ seat[:3, 3] + table[3]) - foot))
    seat = _shifted(fixed, seat, depth, np.array([0.012, 0.012, 0.015 if table is None else 0.0]))
    seat_points = depth.around(apply(seat, box_corners(fixed.bounds, 0.003)), 6000)
    on_held = moving.match(apply(invert(held), seat_points))[2] < 0.0015
    seat_points = seat_points[~on_held & ~fingers.contains(seat_points, 0.003)]
    if table is not None:
        seat_points = seat_points[seat_points @ table[:3] + table[3] > 0.0015]
    seat = _fit(fixed, seat, seat_points, tilt_sigma)
    found, off = _agreement(fixed, seat, depth, robot)
    if off > 0.6 * found + 5 or (table is None and found < 30):
        return None

    gap = float((invert(seat) @ held)[2, 3])
    held_points = held_points[fixed.match(apply(invert(seat), held_points))[2] > 0.001]
    terraces = _terraces(moving, held, held_points, gap, True) + _terraces(fixed, seat, seat_points, 0, False)
    if table is not None:
        terraces.append(_Terrace(False, foot, float(-table @ seat @ (0, 0, foot, 1)), TABLE_SIGMA))
    if len({t.held for t in terraces}) < 2:
        return None
    correction, sigma = _solve(terraces)
    return (gap + correction, sigma) if sigma < MAX_SIGMA and gap + correction > -0.001 - 3 * sigma else None
