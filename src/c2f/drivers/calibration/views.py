"""Safe places from which to look at the board."""

import itertools
import math
from dataclasses import replace

import numpy as np

from c2f.control.line import plan_line
from c2f.control.signals import ArmState
from c2f.control.way_out import tip
from c2f.drivers.calibration.board import CENTRE
from c2f.errors import C2FError
from c2f.geometry.kinematics import Arm, solve_joints
from c2f.geometry.pose import Array, apply, pose
from c2f.settings import Settings

COUNT, LEAST = 16, 10
TILT, TURN = math.radians(20), math.radians(50)
DISTANCES = (0.30, 0.34, 0.38, 0.42)  # From the camera to the board's centre.
CLEARANCE = 0.06  # Over the table. It covers a mount that is centimetres off, and longer fingers.
JOINT_ROOM = 0.2  # Kept from the limits, as a spare joint does not end just where it was planned to.
_CAMERA_BODY = np.array(list(itertools.product((-0.03, 0.09), (-0.02, 0.02), (-0.035, 0.01))))


def is_safe(base_from_hand: Array, settings: Settings) -> bool:
    """Whether the fingertips are in the workspace box, and they, the hand and the camera are clear of the table."""
    tips, box = tip(None, base_from_hand), settings.workspace
    camera = apply(base_from_hand @ settings.hand_from_camera.matrix, _CAMERA_BODY)
    lowest = min(tips[2], base_from_hand[2, 3], camera[:, 2].min())
    return bool((tips > box.low).all() and (tips < box.high).all() and lowest > settings.table_height + CLEARANCE)


def _reach(arm: Arm, settings: Settings, joints: Array, goal: Array) -> Array | None:
    """The joints after a straight move to ``goal``, or None if any of the way is unsafe."""
    try:
        line = plan_line(
            arm, ArmState(0, joints, arm.base_from_hand(joints), np.zeros(6), np.zeros(3), False), [goal], 1
        )
    except C2FError:
        return None
    if abs(line.yaw) > math.pi or not all(is_safe(line.at(t), settings) for t in np.linspace(0, line.duration, 30)):
        return None
    return solve_joints(arm, goal, joints)


def plan_views(arm: Arm, settings: Settings, joints: Array, camera_from_board: Array) -> list[Array]:
    """Hand poses that circle the board and end at the start, given how the board looks from there."""
    start, mount = arm.base_from_hand(joints), settings.hand_from_camera.matrix
    base_from_board = start @ mount @ camera_from_board
    centre, slope = apply(base_from_board, CENTRE), math.degrees(math.acos(np.clip(-base_from_board[2, 2], -1, 1)))
    if slope > 15 or abs(centre[2] - settings.table_height) > CLEARANCE:
        raise C2FError(
            f"The board seems to slope by {slope:.0f}° and to lie at z = {centre[2]:.3f}, but the table is at "
            f"{settings.table_height:.3f}. Mend 'table_height' or 'hand_from_camera', or calibrate --by-hand."
        )
    if not is_safe(start, settings):
        raise C2FError(f"Start with the fingertips inside the workspace box, over {CLEARANCE} m above the table.")
    views, arm = [], replace(arm, lower=arm.lower + JOINT_ROOM, upper=arm.upper - JOINT_ROOM)
    for i in range(COUNT):
        angle = 2 * math.pi * i / COUNT
        tilt = TILT * (1.0 if i % 2 else 0.7) * np.array([math.cos(angle), math.sin(angle), 0])
        turn = np.array([0, 0, TURN * math.sin(2 * angle + 0.4)])
        for share, distance in itertools.product((1.0, 0.5), DISTANCES[i // 2 % 2 :]):
            hand = pose(rotvec=tilt * share) @ pose(rotvec=turn * share) @ start
            hand[:3, 3] += centre - apply(hand @ mount, np.array([0, 0, distance]))
            reached = _reach(arm, settings, joints, hand)
            if reached is not None:
                views.append(hand)
                joints = reached
                break
    if len(views) < LEAST:
        raise C2FError(
            f"Only {len(views)} of {COUNT} views are in reach and in the workspace box. Move the board towards the "
            "box's middle, or calibrate --by-hand."
        )
    return views if _reach(arm, settings, joints, start) is None else [*views, start]
