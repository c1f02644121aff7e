"""The topics, service and action of an arm behind MoveIt Servo. Needs a full ROS 2, Jazzy or later."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import rclpy
from control_msgs.action import GripperCommand
from control_msgs.msg import JointJog
from geometry_msgs.msg import WrenchStamped
from moveit_msgs.msg import ServoStatus
from moveit_msgs.srv import ServoCommandType
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data as any_publisher
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from tf2_ros import Buffer, TransformException, TransformListener

from c2f.drivers.hardware import Hardware
from c2f.drivers.sensing import await_solved
from c2f.drivers.servo import ServoArm
from c2f.geometry.kinematics import load_arm
from c2f.geometry.pose import Array
from c2f.nodes import decode, encode
from c2f.nodes.base import LATCHED


class ServoLink:
    """A node that spins in a thread of its own. ``driver`` is the `Driver`. A passive link sends nothing."""

    def __init__(self, cell: Hardware, passive: bool = False) -> None:
        assert cell.servo
        self._entry, self._passive = cell.servo, passive
        self._node = node = rclpy.create_node("c2f_servo_link", use_global_arguments=False)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        threading.Thread(target=self._executor.spin, daemon=True).start()

        urdfs: list[String] = []
        node.create_subscription(String, "/robot_description", urdfs.append, LATCHED)
        await_solved(lambda: "" if urdfs else "Nothing publishes /robot_description. Start the arm's driver first.")
        arm, servo = load_arm(cell.arm, urdfs[0].data), self._entry.node
        self.driver = ServoArm(arm, cell.speed, self._entry.wrench_topic, self._jog, self._grip, time.monotonic)
        self._jogs = node.create_publisher(JointJog, f"{servo}/delta_joint_cmds", 1)
        self._gripper = ActionClient(node, GripperCommand, self._entry.gripper_action)
        self._transforms = Buffer()
        self._listener = TransformListener(self._transforms, node)
        node.create_timer(0.05, self._look_up_hand)
        listeners: list[tuple[Any, str, Callable[[Any], None]]] = [
            (JointState, "/joint_states", lambda m: self.driver.on_joints(m, decode.seconds(m.header.stamp))),
            (WrenchStamped, self._entry.wrench_topic, lambda m: self.driver.wrench.put(decode.vector(m.wrench.force))),
            (ServoStatus, f"{servo}/status", lambda m: self.driver.status.put(m.code)),
        ]
        for kind, topic, callback in listeners:
            node.create_subscription(kind, topic, callback, any_publisher)
        if not passive:
            switch = node.create_client(ServoCommandType, f"{servo}/switch_command_type")
            await_solved(lambda: "" if switch.service_is_ready() else f"{servo} does not run. Start MoveIt Servo.")
            reply = switch.call_async(ServoCommandType.Request(command_type=ServoCommandType.Request.JOINT_JOG))
            await_solved(lambda: "" if reply.done() and reply.result().success else f"{servo} refused joint commands.")
        await_solved(self.driver.problem)

    def close(self) -> None:
        """End with explicit zeros, and leave."""
        for _ in range(5):
            self._jog(0 * self.driver.arm.neutral)
            time.sleep(0.01)
        self._executor.shutdown()
        self._node.destroy_node()

    def _jog(self, velocities: Array) -> None:
        if not self._passive:
            jog = JointJog(joint_names=list(self.driver.arm.joint_names), velocities=encode.floats(velocities))
            jog.header.stamp = self._node.get_clock().now().to_msg()  # Servo's timeout runs from this stamp.
            jog.header.frame_id = self.driver.arm.base
            self._jogs.publish(jog)

    def _look_up_hand(self) -> None:
        try:
            found = self._transforms.lookup_transform(self.driver.arm.base, self.driver.arm.hand, Time())
        except TransformException:
            return  # The driver reports the silence.
        self.driver.on_hand(decode.transform(found.transform), decode.seconds(found.header.stamp))

    def _grip(self, close: bool) -> None:
        if self._passive or not self._gripper.server_is_ready():
            return self.driver.on_gripper(None)
        goal = GripperCommand.Goal()
        goal.command.position = float(self._entry.gripper_closed if close else self._entry.gripper_open)
        goal.command.max_effort = float(self._entry.gripper_effort)
        self._gripper.send_goal_async(goal).add_done_callback(self._on_grip_answer)

    def _on_grip_answer(self, answer: Any) -> None:
        if not answer.result().accepted:
            return self.driver.on_gripper(None)
        ending = answer.result().get_result_async()
        ending.add_done_callback(lambda done: self.driver.on_gripper(done.result().result.stalled))


@contextmanager
def standalone(cell: Hardware, passive: bool) -> Iterator[ServoArm]:
    """The driver, for a process that is no node of the graph."""
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        with closing(ServoLink(cell, passive)) as link:
            yield link.driver
    finally:
        rclpy.shutdown()
