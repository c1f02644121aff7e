"""An arm behind MoveIt Servo as a `Driver`. The ROS side is in `c2f.nodes.servo_link`."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from c2f.control.signals import Reading
from c2f.drivers.sensing import Clock, HeldFault, Joints, Latest, clamped
from c2f.geometry.kinematics import Arm
from c2f.geometry.pose import Array, invert

# The codes of moveit_msgs/ServoStatus (Jazzy and later) under which the arm does not follow.
HALTS = {
    -1: "finds the command invalid",
    2: "halted at a singularity",
    5: "halted for a collision",
    6: "is at a joint bound",
}
MAX_CORRECTION = 0.02
PAIRED = 0.001  # Between the stamps of a transform and of the joint state that it was made from.


class ServoArm:
    """Sends joint velocities, so that Servo's inverse kinematics cannot lose the slowest of them."""

    def __init__(
        self,
        arm: Arm,
        speed: float,
        wrench_topic: str,
        jog: Callable[[Array], None],
        move_gripper: Callable[[bool], None],
        clock: Clock,
    ) -> None:
        self._described, self._jog, self._move_gripper = arm, jog, move_gripper
        self.arm = replace(arm, origins=arm.origins.copy())
        self._top_speeds = arm.max_speed * speed
        self.joints = Joints("/joint_states", clock, arm.joint_names)
        self.wrench = Latest(wrench_topic, clock)
        self.hand = Latest(f"the transform {arm.base} -> {arm.hand}", clock, max_age=0.5)
        self.status = Latest("Servo's status", clock, max_age=0.5)
        self._fault = HeldFault(clock)
        self._history: deque[tuple[float, Array]] = deque(maxlen=500)
        self._holding = self._busy = self._closing = False

    def on_joints(self, message: Any, stamp: float) -> None:
        """Take a ``JointState``."""
        self.joints.put(message)
        self._history.append((stamp, self.joints.state[0]))

    def on_hand(self, base_from_hand: Array, stamp: float) -> None:
        """Take the hand's pose from tf. It comes late and at 20 Hz, so `arm` is bent to agree with it instead."""
        joints = next((joints for time, joints in reversed(list(self._history)) if abs(time - stamp) < PAIRED), None)
        if joints is not None and (self.hand.message is None or stamp != self.hand.message[0]):
            correction = invert(self._described.base_from_hand(joints)) @ base_from_hand
            self.hand.put((stamp, float(np.abs(correction - np.eye(4)).max())))
            if self.hand.message[1] <= MAX_CORRECTION:
                self.arm.origins[-1] = self._described.origins[-1] @ correction

    def on_gripper(self, stalled: bool | None) -> None:
        """Take a ``GripperCommand``'s end: fingers that stall as they close hold something. None is a failure."""
        if stalled is None:
            self._fault.update("The gripper's action is missing or refused the goal. Check 'servo: gripper_action'.")
        else:
            self._holding = self._closing and stalled
        self._busy = False

    def problem(self) -> str:
        """Why the arm cannot move, and what to do."""
        for stream in (self.joints, self.wrench, self.hand, self.status):
            if stream.stale:
                return f"Nothing arrives on {stream.topic}. Check that the arm's driver and Servo run."
        if self.hand.message[1] > MAX_CORRECTION:
            return f"tf and /robot_description disagree on {self.hand.topic}. Does a second node publish it?"
        if self.status.message in HALTS:
            return f"MoveIt Servo {HALTS[self.status.message]}. Move the arm clear with its pendant."
        return "" if np.isfinite(self.wrench.message).all() else f"{self.wrench.topic} gives no valid force."

    def read(self) -> Reading:
        """See `Driver`."""
        force = np.zeros(3) if self.wrench.message is None else np.nan_to_num(self.wrench.message)
        joints, velocities = self.joints.state
        return Reading(joints, velocities, force, self._holding, self._busy, self._fault.update(self.problem()))

    def send(self, velocities: Array) -> None:
        """See `Driver`."""
        faulty = self._fault.update(self.problem())
        self._jog(np.zeros(len(velocities)) if faulty else clamped(velocities, self._top_speeds))

    def grip(self, close: bool | None) -> None:
        """See `Driver`."""
        if close is not None:
            self._closing, self._busy = close, True
            self._move_gripper(close)
