"""The arm bridge for the simulated arm, which it reaches over two topics as it would a robot."""

import numpy as np
from c2f_msgs.msg import ArmCommand, SimDrive, SimReading

from c2f.control.signals import Reading
from c2f.geometry.kinematics import load_arm
from c2f.geometry.pose import Array
from c2f.nodes import decode, encode, names
from c2f.nodes.base import run
from c2f.nodes.bridge_node import BridgeNode
from c2f.nodes.lockstep import Barrier


class _RemoteArm:
    """A `Driver` that reads the simulator's last message and fills in the answer."""

    def __init__(self, neutral: Array) -> None:
        self.reading = Reading(neutral, np.zeros_like(neutral), np.zeros(3), False, fault="The simulator is silent.")
        self.answer = SimDrive()

    def read(self) -> Reading:
        return self.reading

    def send(self, velocities: Array) -> None:
        self.answer.velocities = encode.floats(velocities)

    def grip(self, close: bool | None) -> None:
        self.answer.close = [] if close is None else [close]


class SimBridgeNode(BridgeNode):
    """Ticks on each reading, and answers the simulator once the supervisor has answered."""

    def __init__(self) -> None:
        super().__init__()
        arm = load_arm(self.settings.arm)
        self._remote = _RemoteArm(arm.neutral)
        self._barrier = Barrier(self, absent=(names.SUPERVISOR,))
        self._commanded = -np.inf
        self.attach(self._remote, arm)
        self._drive = self.create_publisher(SimDrive, names.SIM_DRIVE, 10)
        self.create_subscription(SimReading, names.SIM_READING, self._on_reading, 1)

    def on_command(self, msg: ArmCommand) -> None:
        """See `BridgeNode`."""
        super().on_command(msg)
        self._commanded = decode.seconds(msg.stamp)
        self._barrier.heard(names.SUPERVISOR)

    def _on_reading(self, msg: SimReading) -> None:
        self._barrier.release()
        self.clock.advance(msg.stamp)
        self._remote.reading, self._remote.answer.stamp = decode.reading(msg), msg.stamp
        self.tick()
        self._barrier.hold(lambda: set() if self._commanded == self.clock.now() else {names.SUPERVISOR}, self._answer)

    def _answer(self) -> None:
        self._drive.publish(self._remote.answer)
        self._remote.answer = SimDrive()


if __name__ == "__main__":
    run(SimBridgeNode)
