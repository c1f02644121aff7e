"""Listens to the nodes' signs of life."""

import os

from c2f_msgs.msg import Pulse
from rclpy.node import Node

from c2f.nodes import names
from c2f.nodes.base import BEAT, every


class Pulses:
    """Silence is counted in the listener's own beats, so a stall of the whole machine is blamed on nobody."""

    def __init__(self, node: Node) -> None:
        self._own, self._beat = (node.get_name(), os.getpid()), 0
        self._heard: dict[str, tuple[int, Pulse]] = {}
        node.create_subscription(Pulse, names.PULSE, self._on_pulse, 20)
        every(node, BEAT, self._on_beat)

    def silence(self, name: str) -> float:
        """Seconds since the last pulse of another node with this name."""
        return (self._beat - self._heard[name][0]) * BEAT if name in self._heard else float("inf")

    def process(self, name: str) -> int | None:
        """The process that last went by this name."""
        return self._heard[name][1].process if name in self._heard else None

    def ready(self, name: str) -> bool:
        """Whether this node can serve a goal now."""
        return self.silence(name) <= 2 * BEAT and self._heard[name][1].ready

    def busy(self, name: str) -> bool:
        """Whether this node has just said that it is still at work."""
        return self.silence(name) <= BEAT and self._heard[name][1].busy

    def _on_pulse(self, pulse: Pulse) -> None:
        if (pulse.node, pulse.process) != self._own:
            self._heard[pulse.node] = self._beat, pulse

    def _on_beat(self) -> None:
        self._beat += 1
