"""The arm bridge node, for any `Driver`: commands in; the arm's state, joints, frames and wrench out."""

import numpy as np
from c2f_msgs.msg import ArmCommand, ArmState
from geometry_msgs.msg import Wrench, WrenchStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import Header, String
from tf2_msgs.msg import TFMessage

from c2f.control.bridge import Bridge
from c2f.control.signals import TICK, Driver
from c2f.drivers.realsense_frames import LINK_FROM_COLOR
from c2f.geometry.kinematics import Arm
from c2f.geometry.pose import Array, invert
from c2f.nodes import decode, encode, names
from c2f.nodes.base import LATCHED, GraphNode


class BridgeNode(GraphNode):
    """Make one, then `attach` a driver."""

    def __init__(self) -> None:
        super().__init__(names.BRIDGE)

    def attach(self, driver: Driver, arm: Arm, describe: bool = True) -> None:
        """Start to serve this arm, 100 times a second on hardware.

        Without ``describe``, /joint_states, the links' frames and the URDF are left to the arm's own driver.
        """
        self._driver, self._arm, self._describe = driver, arm, describe
        self._bridge = Bridge(driver, arm, self.settings)
        self._state = self.create_publisher(ArmState, names.ARM_STATE, 10)
        self._wrench = self.create_publisher(WrenchStamped, names.WRENCH, 10)
        self._static = self.create_publisher(TFMessage, "/tf_static", LATCHED)
        if describe:
            self._joints = self.create_publisher(JointState, "/joint_states", 10)
            self._tf = self.create_publisher(TFMessage, "/tf", 100)
            self.create_publisher(String, "/robot_description", LATCHED).publish(String(data=arm.urdf))
        self._mount_camera(LINK_FROM_COLOR)
        every_publisher = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(TFMessage, "/tf_static", self._on_static, every_publisher)
        self.create_subscription(ArmCommand, names.ARM_COMMAND, self.on_command, 10)
        if not self.lockstep:
            self.every(TICK, self.tick)

    def on_command(self, msg: ArmCommand) -> None:
        """Hand the supervisor's command to the bridge."""
        self._bridge.command(decode.command(msg, self.clock.seconds), self.clock.now())

    def tick(self) -> None:
        """Read and drive the arm once."""
        state = encode.arm_state(self._bridge.tick(self.clock.now()), self._arm.base, self.clock.stamp)
        self._state.publish(state)
        time = state.header.stamp
        if self._wrench.get_subscription_count():
            header = Header(stamp=time, frame_id=self._arm.hand)
            self._wrench.publish(WrenchStamped(header=header, wrench=Wrench(force=state.force)))
        if self._describe and self._joints.get_subscription_count():
            speeds = encode.floats(self._driver.read().velocities)
            joints = JointState(name=list(self._arm.joint_names), position=state.joints, velocity=speeds)
            joints.header.stamp = time
            self._joints.publish(joints)
        if self._describe and self._tf.get_subscription_count() and np.isfinite(state.joints).all():
            links = (self._arm.base, *self._arm.link_names, self._arm.hand)
            poses = (np.eye(4), *self._arm.frames(np.array(state.joints)))
            edges = zip(links, links[1:], poses, poses[1:], strict=False)
            transforms = [encode.transform(time, a, b, invert(at_a) @ at_b) for a, b, at_a, at_b in edges if a != b]
            self._tf.publish(TFMessage(transforms=transforms))

    def close(self) -> None:
        """Stop the arm."""
        self._driver.send(np.zeros(len(self._arm.joint_names)))

    def _mount_camera(self, link_from_color: Array) -> None:
        """The camera's driver owns the optical frames, so the calibration is given for their root."""
        hand_from_link = self.settings.hand_from_camera.matrix @ invert(link_from_color)
        edge = encode.transform(self.clock.stamp(self.clock.now()), self._arm.hand, names.CAMERA_LINK, hand_from_link)
        self._static.publish(TFMessage(transforms=[edge]))

    def _on_static(self, msg: TFMessage) -> None:
        """Follow this camera's own offset of its colour imager, once the driver tells it."""
        edges = {t.child_frame_id: (t.header.frame_id, decode.transform(t.transform)) for t in msg.transforms}
        frame, frame_from_color = names.COLOR_FRAME, np.eye(4)
        while frame in edges:
            frame, step = edges.pop(frame)
            frame_from_color = step @ frame_from_color
            if frame == names.CAMERA_LINK:
                self._mount_camera(frame_from_color)
                return
