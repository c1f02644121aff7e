"""The Sawyer's electric gripper, which takes JSON commands and reports only when something changes."""

import json
from collections.abc import Callable
from typing import Any

from c2f.drivers.ros1.node import Node
from c2f.drivers.sawyer import messages

NAME = "right_gripper"
OPEN = 0.041667
RESEND = 0.1
PATIENCE = 5.0
START = 0.2  # From a command's receipt until `is_moving` can be believed.


class Gripper:
    """Repeats each command until the robot lists it as received. `poll` drives it."""

    def __init__(self, node: Node, clock: Callable[[], float], robot_time: Callable[[], float]) -> None:
        self.signals: dict[str, Any] = {}
        self.tools: list[str] | None = None  # What the robot says is attached.
        self._clock, self._robot_time = clock, robot_time
        self._received: list[Any] = []
        self._queue: list[tuple[str, bool | float]] = []
        self._message: Any = None
        self._deadline = self._resend_at = self._busy_until = -float("inf")
        self._command = node.advertise(f"/io/end_effector/{NAME}/command", messages.IOComponentCommand)
        node.subscribe(f"/io/end_effector/{NAME}/state", [messages.IODeviceStatus], self._on_state)
        node.subscribe("/io/end_effector/state", [messages.IONodeStatus], self._on_tools)

    @property
    def holding(self) -> bool:
        """Whether the fingers are closed on something."""
        return bool(self.signals.get("is_gripping"))

    @property
    def busy(self) -> bool:
        """Whether a command is on its way, or being carried out."""
        return bool(self._queue) or self._moving

    @property
    def problem(self) -> str:
        """Why the gripper cannot work, and what to do."""
        if self.signals.get("has_error"):
            return "The gripper reports an error. Take the part out, and plug the gripper in again."
        if self.signals:
            return ""
        attached = ", ".join(self.tools or ()) or "none"
        return f"The robot has no '{NAME}' (tools attached: {attached}). Fit the electric parallel gripper."

    def move(self, close: bool) -> None:
        """Start to close or to open. A gripper that has lost its calibration first makes one full stroke."""
        self._queue = [] if self.signals.get("is_calibrated") else [("calibrate", True)]
        self._queue.append(("position_m", 0.0 if close else OPEN))
        self._message = None

    def abort(self) -> None:
        """Forget the commands that the robot has not yet received."""
        self._queue, self._message = [], None

    def poll(self) -> str:
        """Send what is due. Returns a fault if the robot has ignored a command for too long."""
        now = self._clock()
        if self._message is not None and self._message.time in self._received:
            self._queue.pop(0)
            self._message, self._busy_until = None, now + START
        if self._message is None:
            if not self._queue or self._moving:
                return ""
            name, value = self._queue[0]
            args = json.dumps({"signals": {name: {"format": {"type": type(value).__name__}, "data": [value]}}})
            self._message = messages.IOComponentCommand(time=messages.to_time(self._robot_time()), op="set", args=args)
            self._deadline, self._resend_at = now + PATIENCE, now
        if now > self._deadline:
            self.abort()
            return self.problem or f"The gripper did not answer in {PATIENCE:.0f} s. Check its cable."
        if now >= self._resend_at:
            self._command.publish(self._message)
            self._resend_at = now + RESEND
        return ""

    @property
    def _moving(self) -> bool:
        return bool(self.signals.get("is_moving")) or self._clock() < self._busy_until

    def _on_state(self, state: Any) -> None:
        self.signals = {s.name: value for s in state.signals for value in json.loads(s.data or "[]")[:1]}
        self._received = state.commands

    def _on_tools(self, state: Any) -> None:
        self.tools = [device.name for device in state.devices]
