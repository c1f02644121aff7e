"""The Sawyer as a `Driver`. It never resets a stop: it does not even advertise the topic that would."""

import math
import time
from dataclasses import replace
from typing import Any

import numpy as np

from c2f.control.signals import Reading
from c2f.drivers.ros1.node import Node
from c2f.drivers.sawyer import messages
from c2f.drivers.sawyer.gripper import Gripper
from c2f.drivers.sensing import PATIENCE, Clock, HeldFault, Joints, Latest, await_solved, clamped
from c2f.errors import C2FError
from c2f.geometry.kinematics import Arm, load_arm
from c2f.geometry.pose import Array

LIMB = "/robot/limb/right"
COMMAND_TIMEOUT = 0.1
_RESET = "c2f never resets a stop: make the cell safe, reset the robot yourself, and start c2f again."


class Sawyer:
    """A link to the robot. One that is ``passive`` reads and sends nothing, so it can run beside the bridge."""

    def __init__(
        self,
        master: str,
        address: str | None = None,
        speed: float = 0.25,
        passive: bool = False,
        clock: Clock = time.monotonic,
    ) -> None:
        self._speed, self.passive, self._clock = speed, passive, clock
        self._fault = HeldFault(clock)
        self.sent = 0
        try:
            self.node = Node("/c2f_observer" if passive else "/c2f_bridge", master, address)
            try:
                self._connect()
            except BaseException:
                self.node.close()
                raise
        except OSError as error:
            raise C2FError(
                f"No ROS 1 master answers at {master}: {error}. Check the cable, that the robot has booted in SDK "
                "mode, and that its name resolves."
            ) from None

    def _connect(self) -> None:
        node, clock = self.node, self._clock
        self.version = node.parameter("/manifest/robot_software/version/HLR_VERSION_STRING")
        self.urdf = node.parameter("/robot_description")
        self.arm = load_arm("sawyer", self.urdf)
        self.joints = Joints("/robot/joint_states", clock, self.arm.joint_names)
        self.endpoint = Latest(f"{LIMB}/endpoint_state", clock)
        self.state = Latest("/robot/state", clock, max_age=1.0)
        self.collision = Latest(f"{LIMB}/collision_detection_state", clock)
        self.limits = Latest("/robot/joint_limits", clock)
        self._streams = {
            stream: node.subscribe(stream.topic, kinds, stream.put)
            for stream, kinds in (
                (self.joints, [messages.JointState]),
                (self.endpoint, [messages.EndpointState]),
                (self.state, [messages.RobotAssemblyState, messages.AssemblyState]),
            )
        }
        node.subscribe(self.collision.topic, [messages.CollisionDetectionState], self.collision.put)
        node.subscribe(self.limits.topic, [messages.JointLimits], self.limits.put)
        self.gripper = Gripper(node, clock, self.robot_time)
        self._command = node.advertise(f"{LIMB}/joint_command", messages.JointCommand)
        self._timeout = node.advertise(f"{LIMB}/joint_command_timeout", messages.Float64, latch=True)
        self._enable = node.advertise("/robot/set_super_enable", messages.Bool)
        if not self.passive:
            self._timeout.publish(messages.Float64(data=COMMAND_TIMEOUT))
        node.start()

    def start(self, patience: float = PATIENCE) -> None:
        """Block until data flows both ways, take the robot's limits, and enable it unless passive."""
        await_solved(self.link_problem, patience)
        deadline = time.monotonic() + 1
        while self.limits.message is None and time.monotonic() < deadline:
            time.sleep(0.01)
        if self.limits.message is not None:
            self.arm = _within(self.arm, self.limits.message)
        if not self.passive:
            if problem := self._stop_problem():
                raise C2FError(problem)
            await_solved(self._try_to_enable, patience)

    def robot_time(self) -> float:
        """Now, by the robot's clock."""
        if self.joints.message is None:
            return time.time()
        return messages.to_seconds(self.joints.message.header.stamp) + self._clock() - self.joints.arrived

    def clock_offset(self) -> float:
        """How far the robot's clock is ahead of this machine's. Nothing depends on it."""
        return self.robot_time() - time.time()

    def link_problem(self) -> str:
        """Why data does not flow both ways, and what to do."""
        node = self.node
        if node.evicted:
            return f"The robot's master shut this bridge down ({node.evicted}). Run one c2f at a time."
        for stream, subscriber in self._streams.items():
            if stream.stale:
                cause = f" ({subscriber.error})" if subscriber.error else ""
                return (
                    f"The link to the robot is down: {stream.topic} is silent{cause}. Check the cable and host names."
                )
        # One node must hear both, or a mere recorder of the commands would pass for the robot.
        if not self._command.subscribers & self._timeout.subscribers:
            return (
                f"The robot has not connected to {node.address} to fetch its commands. Let it through this machine's "
                f"firewall, or set 'sawyer: address' to an address that it can reach, such as {node.interface}."
            )
        return ""

    def state_problem(self) -> str:
        """Why the robot, as it reports itself, cannot move."""
        if problem := self._stop_problem():
            return problem
        if not self.state.message.enabled and not self.passive:
            return "The robot is disabled. Start c2f again to enable it."
        if self.collision.message is not None and self.collision.message.collision_state:
            return "The robot has detected a collision. Clear its way."
        if not self.endpoint.message.valid or not np.isfinite(self._force()).all():
            return f"The robot gives no valid force on {self.endpoint.topic}. Restart it."
        return ""

    def read(self) -> Reading:
        """See `Driver`."""
        fault = self._fault.update(self.link_problem() or self.state_problem() or self.gripper.poll())
        if fault:
            self.gripper.abort()
        joints, velocities = self.joints.state
        return Reading(joints, velocities, np.nan_to_num(self._force()), self.gripper.holding, self.gripper.busy, fault)

    def send(self, velocities: Array) -> None:
        """See `Driver`. Whatever is asked, a fault or a joint's end stops the arm, and no joint exceeds its speed."""
        velocities = clamped(velocities, self.arm.max_speed * self._speed)
        ahead = self.joints.state[0] + velocities * COMMAND_TIMEOUT
        beyond = np.where(velocities > 0, ahead > self.arm.upper, (velocities < 0) & (ahead < self.arm.lower))
        if self._fault.update(self.link_problem() or self.state_problem()) or beyond.any():
            velocities = np.zeros_like(velocities)
        self._publish(velocities)

    def grip(self, close: bool | None) -> None:
        """See `Driver`."""
        if close is None:
            self.gripper.abort()
        elif not self.passive:
            self.gripper.move(close)

    def close(self) -> None:
        """Stop, and leave. The robot's command timeout then holds the arm in position mode."""
        if self.sent:
            self.send(np.zeros(len(self.arm.joint_names)))
        self.node.close()

    def _force(self) -> Array:
        force = self.endpoint.message.wrench.force
        return np.array([force.x, force.y, force.z])

    def _stop_problem(self) -> str:
        state = self.state.message
        if state.estop_button == messages.ESTOP_PRESSED:
            return f"The e-stop is pressed. {_RESET}"
        if state.stopped or state.error:
            return f"The robot {'has been stopped' if state.stopped else 'reports an error'}. {_RESET}"
        return ""

    def _try_to_enable(self) -> str:
        if self.state.message.enabled:
            return ""
        if problem := self._stop_problem():
            raise C2FError(problem)
        self._enable.publish(messages.Bool(data=True))
        return "The robot did not enable. Check its screen, and that its safety inputs are closed."

    def _publish(self, velocity: Array) -> None:
        if self.passive:
            return
        self.sent += 1
        header = messages.Header(seq=self.sent % 2**32, stamp=messages.to_time(self.robot_time()), frame_id="")
        unused = dict.fromkeys(("position", "acceleration", "effort"), np.empty(0))
        names = list(self.arm.joint_names)
        self._command.publish(
            messages.JointCommand(header=header, mode=messages.VELOCITY_MODE, names=names, velocity=velocity, **unused)
        )


def _within(arm: Arm, limits: Any) -> Arm:
    """The arm with the tighter of its own limits and a ``JointLimits`` message's."""

    def column(values: Array, missing: float) -> Array:
        by_name = dict(zip(limits.joint_names, values, strict=False))
        return np.array([by_name.get(name, missing) for name in arm.joint_names])

    def tighter(own: Array, values: Array) -> Array:
        theirs = column(values, math.inf)
        return np.where(theirs > 0, np.minimum(own, theirs), own)

    return replace(
        arm,
        lower=np.maximum(arm.lower, column(limits.position_lower, -math.inf)),
        upper=np.minimum(arm.upper, column(limits.position_upper, math.inf)),
        max_speed=tighter(arm.max_speed, limits.velocity),
        max_acceleration=tighter(arm.max_acceleration, limits.accel),
    )
