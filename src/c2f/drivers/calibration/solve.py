"""Hand-eye, camera delay and table height from a tour."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.optimize import least_squares, minimize_scalar
from scipy.spatial.transform import Rotation

from c2f.drivers.calibration.board import CENTRE, Corners, find_corners
from c2f.drivers.calibration.file import Calibration, as_fields
from c2f.drivers.calibration.tour import Tour
from c2f.drivers.calibration.views import LEAST
from c2f.errors import C2FError
from c2f.files import validate
from c2f.geometry.kinematics import Arm
from c2f.geometry.pose import Array, apply, invert, pose

PIXEL_SIGMA = 0.3
# How far these may be off: the print's scale, the focal length's, the principal point (px) and each joint (rad).
LENS_SIGMAS, JOINT_SIGMA = (0.02, 0.01, 3.0, 3.0), 0.001
MAX_ERROR, DOUBTFUL_ERROR = 0.002, 0.0005
MAX_DELAY = 0.5
LEAST_SPREAD = np.radians(4)


@dataclass(frozen=True)
class Solution:
    """A calibration, and its error on the views that it was not fitted to."""

    calibration: Calibration
    fitted: int
    held_out: int
    error: float  # RMS of the corners' misses, across the viewing rays, in metres.
    error_px: float
    print_scale: float


@dataclass(frozen=True, eq=False)
class _Model:
    """Lens, print and joint errors are fitted only so that they do not leak into the hand-eye transform."""

    arm: Arm
    hand_from_camera: Array
    base_from_board: Array
    flaws: Array  # As in `LENS_SIGMAS`, then the joints' offsets.

    def moved(self, x: Array) -> "_Model":
        mount, board = self.hand_from_camera @ pose(x[:3], x[3:6]), self.base_from_board @ pose(x[6:9], x[9:12])
        return _Model(self.arm, mount, board, x[12:])

    def misses(self, joints: Array, corners: Corners) -> Array:
        """(n, 2) pixels."""
        (scale, focal, dx, dy), lens = self.flaws[:4], corners.camera
        lens = replace(lens, fx=lens.fx * (1 + focal), fy=lens.fy * (1 + focal), cx=lens.cx + dx, cy=lens.cy + dy)
        camera_from_base = invert(self.arm.base_from_hand(joints + self.flaws[4:]) @ self.hand_from_camera)
        return (
            lens.project(apply(camera_from_base @ self.base_from_board, corners.points * (1 + scale))) - corners.pixels
        )


def _first_guess(arm: Arm, views: list[tuple[Array, Corners]]) -> _Model:
    """Solve A X = X B in closed form, so that nothing depends on where the camera was thought to be."""
    poses = [(arm.base_from_hand(joints), corners.camera_from_board) for joints, corners in views]
    a, b = np.array([(invert(h1) @ h2, c1 @ invert(c2)) for (h1, c1), (h2, c2) in combinations(poses, 2)]).swapaxes(
        0, 1
    )
    a_turns, b_turns = (Rotation.from_matrix(moves[:, :3, :3]).as_rotvec() for moves in (a, b))
    if np.linalg.svd(a_turns, compute_uv=False)[1] / np.sqrt(len(a)) < LEAST_SPREAD:
        raise C2FError("The views turn about one axis only. Tilt the hand by 20° each way as well, and try again.")
    turn = Rotation.align_vectors(a_turns, b_turns)[0]
    left, right = (a[:, :3, :3] - np.eye(3)).reshape(-1, 3), (turn.apply(b[:, :3, 3]) - a[:, :3, 3]).ravel()
    mount = pose(np.linalg.lstsq(left, right, rcond=None)[0], turn.as_rotvec())
    return _Model(arm, mount, poses[0][0] @ mount @ poses[0][1], np.zeros(4 + len(arm.neutral)))


def _fit(start: _Model, views: list[tuple[Array, Corners]]) -> _Model:
    sigmas = np.append(LENS_SIGMAS, np.full(len(start.arm.neutral), JOINT_SIGMA))

    def residuals(x: Array) -> Array:
        model = start.moved(x)
        return np.concatenate([*(model.misses(*view).ravel() / PIXEL_SIGMA for view in views), model.flaws / sigmas])

    scales = np.append(np.full(12, 0.001), sigmas)
    return start.moved(least_squares(residuals, np.zeros(len(scales)), x_scale=scales, loss="soft_l1", f_scale=3).x)


def _delay(model: _Model, tour: Tour) -> float:
    """The shift of the stamps that best explains the frames taken on the move."""
    seen = [(frame.stamp, corners) for frame in tour.moving if (corners := find_corners(frame))]
    if len(seen) < 10:
        raise C2FError(
            f"The board showed in only {len(seen)} frames on the move, too few to time the camera. Add light."
        )
    joints_at = make_interp_spline(tour.times, np.array(tour.joints), k=1)

    def cost(delay: float) -> float:
        return sum(float(np.sqrt(1 + np.mean(model.misses(joints_at(t - delay), c) ** 2))) for t, c in seen)

    delay = float(minimize_scalar(cost, bounds=(-MAX_DELAY, MAX_DELAY), options={"xatol": 1e-4}).x)
    if abs(delay) > MAX_DELAY - 0.01:
        raise C2FError(f"The camera's stamps are over {MAX_DELAY} s off this machine's clock. Run 'c2f doctor'.")
    return delay


def _errors(model: _Model, views: list[tuple[Array, Corners]]) -> tuple[float, float]:
    """The RMS miss, in pixels and in metres."""
    pixels = np.concatenate([np.linalg.norm(model.misses(*view), axis=1) for view in views])
    sizes = np.concatenate([apply(c.camera_from_board, c.points)[:, 2] / c.camera.fx for _, c in views])
    return float(np.sqrt(np.mean(pixels**2))), float(np.sqrt(np.mean((pixels * sizes) ** 2)))


def _best_half(start: _Model, views: list[tuple[Array, Corners]]) -> float:
    """The error of the earlier or the later views alone. A fit to all hides most of a slide between them."""
    halves = views[: len(views) // 2], views[len(views) // 2 :]
    return min(_errors(_fit(start, half), half)[1] for half in halves)


def solve(arm_name: str, arm: Arm, tour: Tour) -> Solution:
    """Fit three views in four, and judge the result on the rest."""
    views = [(joints, corners) for joints, frame in tour.still if (corners := find_corners(frame))]
    if len(views) < LEAST:
        raise C2FError(
            f"The board showed in only {len(views)} views of the {LEAST} needed. Add light, and avoid glare."
        )
    held_out = views[2::4]
    fitted = [view for i, view in enumerate(views) if i % 4 != 2]
    model = _fit(_first_guess(arm, fitted), fitted)
    error_px, error = _errors(model, held_out)
    if error > MAX_ERROR or (error > DOUBTFUL_ERROR and error > 5 * _best_half(model, views)):
        raise C2FError(
            f"The calibration is {error * 1000:.1f} mm off on the views that it was not fitted to, so it is not saved. "
            "Did the board move, or is the mount loose?"
        )
    fields = {
        "arm": arm_name,
        "hand_from_camera": as_fields(model.hand_from_camera),
        "camera_delay": round(_delay(model, tour), 4),
        "table_height": round(float(apply(model.base_from_board, CENTRE)[2]), 4),
    }
    calibration = validate(Calibration, fields, "The calibration")
    return Solution(calibration, len(views) - len(held_out), len(held_out), error, error_px, 1 + float(model.flaws[0]))
