"""Follows one insertion from outside the graph, and keeps what its animation and report need."""

from typing import Any

from c2f_msgs.msg import ArmState
from sensor_msgs.msg import Image

from c2f.geometry.pose import Array
from c2f.nodes import decode, names
from c2f.nodes.client import Client
from c2f.nodes.frames import rgb_of
from c2f.perception.overlay import draw

FRAME_PERIOD = 0.09
MAX_FRAMES = 300


class Watch:
    """Times are seconds of the graph's clock from the first feedback."""

    def __init__(self, client: Client) -> None:
        self.times: list[float] = []
        self.feedback: list[Any] = []
        self.frames: list[Array] = []
        self.frame_times: list[float] = []
        self._now, self._start = 0.0, 0.0
        client.node.create_subscription(ArmState, names.ARM_STATE, self._on_state, 1)
        client.node.create_subscription(Image, names.DEBUG_IMAGE, self._on_image, 10)

    def note(self, feedback: Any) -> str:
        """Keep an Insert feedback, and put it in words."""
        if not self.times:
            self._start = self._now
        self.times.append(self._now - self._start)
        self.feedback.append(feedback)
        return self._caption()

    def _caption(self) -> str:
        last = self.feedback[-1]
        return (
            f"{self.times[-1]:5.2f} s  {last.phase:<8} {last.error * 1000:6.1f} mm to go  "
            f"confidence {last.confidence:.2f}  force {last.force:4.1f} N"
        )

    def _on_state(self, msg: ArmState) -> None:
        self._now = decode.seconds(msg.header.stamp)

    def _on_image(self, msg: Image) -> None:
        time = self._now - self._start
        due = not self.frames or time - self.frame_times[-1] >= FRAME_PERIOD
        if self.feedback and due and len(self.frames) < MAX_FRAMES:
            self.frames.append(draw(rgb_of(msg, names.DEBUG_IMAGE), None, self._caption()))
            self.frame_times.append(time)
