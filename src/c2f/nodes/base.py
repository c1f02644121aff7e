"""What every node shares: settings, a clock, a pulse, and a way to start and to stop."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import rclpy
from c2f_msgs.msg import Pulse
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer

from c2f.errors import C2FError
from c2f.nodes import names
from c2f.nodes.clock import StampClock, SteadyClock
from c2f.nodes.graph import BAD_SETUP
from c2f.settings import load_settings

BEAT = 0.25
STALL_MEMORY = 2.0  # On a busy machine, what a stall has caused may show only some beats later.
MAX_BUSY = 180.0  # A node that spends longer on one callback counts as hung.
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
STREAM = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)  # Loses nothing to a late discovery.
TIMINGS = ("real", "lockstep", "bag")

T = TypeVar("T")


def every(node: Node, period: float, callback: Callable[[], Any]) -> Timer:
    """Call back on the steady clock."""
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


class GraphNode(Node):
    """A node of the c2f graph. Its parameter ``timing`` is ``real``, ``lockstep`` (the simulator's) or ``bag``."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        path = self.option("settings", "")
        self.settings = load_settings(Path(path) if path else None)
        self.timing = self.option("timing", "real")
        if self.timing not in TIMINGS:
            raise C2FError(f"The parameter 'timing' is '{self.timing}', not one of {', '.join(TIMINGS)}.")
        self.lockstep = self.timing == "lockstep"
        self.clock = SteadyClock() if self.timing == "real" else StampClock()
        self.patience = self.option("patience", 5.0)
        self.ready = True
        self.waiting = False  # For another node's answer to a tick.
        self._pulse = self.create_publisher(Pulse, names.PULSE, 20)
        self._stalled, self._turned = -STALL_MEMORY, time.monotonic()
        self.every(BEAT, self._turn)

    def option(self, name: str, default: T) -> T:
        """Declare a parameter and return its value."""
        return self.declare_parameter(name, default).value

    def every(self, period: float, callback: Callable[[], Any]) -> Timer:
        """See `every`."""
        return every(self, period, callback)

    def close(self) -> None:
        """Called once at the end, while messages can still be sent."""

    def beat_until(self, stop: threading.Event) -> None:
        """Send pulses. Runs in a thread, so that others can tell a node that is slow from one that is dead."""
        while not stop.wait(BEAT):
            stuck = time.monotonic() - self._turned
            if stuck < MAX_BUSY:
                busy = self.waiting or stuck > 2 * BEAT
                self._pulse.publish(Pulse(node=self.get_name(), process=os.getpid(), ready=self.ready, busy=busy))

    @property
    def just_stalled(self) -> bool:
        """Whether this node has just come out of a stall of its own."""
        now = time.monotonic()
        return now - self._turned > 2 * BEAT or now - self._stalled < STALL_MEMORY

    def _turn(self) -> None:
        last, self._turned = self._turned, time.monotonic()
        if self._turned - last > 2 * BEAT:
            self._stalled = self._turned


def run(make_node: Callable[[], GraphNode]) -> None:
    """Run a node until SIGINT or SIGTERM. A broken set-up ends it with one line and the status `BAD_SETUP`."""
    stop, asked = threading.Event(), list[int]()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: asked.append(number))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make_node()
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        pulse = threading.Thread(target=node.beat_until, args=(stop,))
        pulse.start()
        try:
            while not asked:
                executor.spin_once()
        finally:
            stop.set()
            node.close()
            pulse.join()
            executor.shutdown()
            node.destroy_node()
    except C2FError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_SETUP)
    finally:
        rclpy.shutdown()
