"""From messages to c2f's own types. Imports no ROS, so it reads the messages of a bag as well."""

from collections.abc import Callable
from typing import Any

import numpy as np

from c2f.control.goal import Goal
from c2f.control.signals import ArmState, Command, Reading
from c2f.control.stage import Outcome, Phase, Report, StageGoal
from c2f.geometry.pose import Array, from_quaternion

GRIPS = (None, True, False)  # By the value of ArmCommand.grip.
ToSeconds = Callable[[Any], float]


def seconds(stamp: Any) -> float:
    """A builtin_interfaces/Time."""
    return stamp.sec + stamp.nanosec / 1e9


def vector(msg: Any) -> Array:
    """A Vector3 or a Point."""
    return np.array([msg.x, msg.y, msg.z])


def _pose(position: Any, q: Any) -> Array:
    xyzw = np.array([q.x, q.y, q.z, q.w])
    # What is no rotation becomes NaN, on which the guard stops the arm.
    return from_quaternion(vector(position), xyzw) if 0.9 < xyzw @ xyzw < 1.1 else np.full((4, 4), np.nan)


def pose(msg: Any) -> Array:
    """A Pose."""
    return _pose(msg.position, msg.orientation)


def transform(msg: Any) -> Array:
    """A Transform."""
    return _pose(msg.translation, msg.rotation)


def twist(msg: Any) -> Array:
    """A Twist."""
    v, w = msg.linear, msg.angular
    return np.array([v.x, v.y, v.z, w.x, w.y, w.z])


def reading(msg: Any) -> Reading:
    """A SimReading."""
    joints, velocities = np.array(msg.joints), np.array(msg.velocities)
    return Reading(joints, velocities, vector(msg.force), msg.holding, msg.gripper_busy, msg.fault)


def arm_state(msg: Any, to_seconds: ToSeconds = seconds) -> ArmState:
    """An ArmState."""
    return ArmState(
        stamp=to_seconds(msg.header.stamp),
        joints=np.array(msg.joints),
        base_from_hand=pose(msg.hand),
        twist=twist(msg.twist),
        force=vector(msg.force),
        holding=msg.holding,
        gripper_busy=msg.gripper_busy,
        fault=msg.fault,
    )


def command(msg: Any, to_seconds: ToSeconds = seconds) -> Command:
    """An ArmCommand."""
    return Command(to_seconds(msg.stamp), twist(msg.twist), GRIPS[msg.grip] if msg.grip < len(GRIPS) else None)


def report(msg: Any, to_seconds: ToSeconds = seconds) -> Report:
    """A StageReport."""
    return Report(
        stamp=to_seconds(msg.stamp),
        phase=Phase(msg.phase),
        twist=next(map(twist, msg.twist), None),
        error=msg.error,
        confidence=msg.confidence,
        base_from_fixed=next(map(pose, msg.fixed), None),
        gap=next(map(float, msg.gap), None),
        searched=msg.searched,
        outcome=Outcome(msg.outcome) if msg.outcome else None,
        message=msg.message,
    )


def stage_goal(msg: Any) -> StageGoal:
    """A RunStage goal."""
    return StageGoal(msg.task, msg.method, msg.speed, pose(msg.pose))


def goal(msg: Any, kind: Any) -> Goal:
    """An Insert or Operate goal, or the goal in a Status."""
    if kind != "insert":
        return Goal(msg.task, speed=msg.speed, kind=kind)
    return Goal(msg.task, msg.method, msg.speed, msg.keep_holding, msg.dry_run)
