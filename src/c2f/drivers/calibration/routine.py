"""A whole calibration, on any rig."""

from collections.abc import Callable

import numpy as np

from c2f.control.limits import MAX_SPEED
from c2f.control.line import MoveStage
from c2f.control.way_out import tip
from c2f.drivers.calibration.board import find_corners
from c2f.drivers.calibration.solve import Solution, solve
from c2f.drivers.calibration.tour import Tour
from c2f.drivers.calibration.views import COUNT, plan_views
from c2f.errors import C2FError
from c2f.geometry.kinematics import Arm
from c2f.geometry.pose import Array
from c2f.settings import Settings

SPEED = 0.125  # Share of full speed.


def _first_look(tour: Tour) -> tuple[Array, Array]:
    joints, frame = tour.look()
    corners = find_corners(frame)
    if corners is None:
        raise C2FError(
            "The camera does not see the board. Print it with 'c2f calibrate board', tape it to the table, and bring "
            "the hand over it, pointing down, with the fingertips about 20 cm up."
        )
    return joints, corners.camera_from_board


def calibrate(tour: Tour, arm: Arm, settings: Settings, confirm: Callable[[str], bool]) -> Solution | None:
    """Show the plan and, if ``confirm`` agrees, move through it. Returns None if not."""
    joints, camera_from_board = _first_look(tour)
    views = plan_views(arm, settings, joints, camera_from_board)
    speed = min(SPEED, settings.speed)
    tips = np.array([tip(None, view) for view in views])
    ranges = zip("xyz", tips.min(axis=0), tips.max(axis=0), strict=True)
    if not confirm(
        f"{len(views)} moves at up to {speed * MAX_SPEED * 100:.0f} cm/s. The fingertips stay within "
        f"{', '.join(f'{axis} {low:.2f} to {high:.2f}' for axis, low, high in ranges)} m, "
        f"{(tips[:, 2].min() - settings.table_height) * 100:.0f} cm or more above the table."
    ):
        return None
    if np.abs(tour.look()[0] - joints).max() > 0.02:
        raise C2FError("The arm has moved since the plan was made. Start again.")
    del tour.still[0]
    for view in views:
        tour.visit(MoveStage(arm, view, speed))
    return solve(settings.arm, arm, tour)


def calibrate_by_hand(tour: Tour, arm: Arm, settings: Settings, tell: Callable[[str], None]) -> Solution:
    """Command no motion: a person guides the arm."""
    _first_look(tour)
    tell(
        f"Guide the arm slowly to {COUNT - 1} more views, keeping the board in sight. Tilt the hand by 20° and turn it "
        "by 45°, each way. Let go for two seconds at each view."
    )
    tour.follow(COUNT, tell)
    return solve(settings.arm, arm, tour)
