"""The simulated camera, on the topics and frames of realsense2_camera."""

from collections import deque

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from c2f.drivers.realsense_frames import LINK_FROM_COLOR
from c2f.geometry.camera import D435_INFRARED, Pinhole
from c2f.geometry.pose import Array, pose
from c2f.nodes import encode, names
from c2f.nodes.base import LATCHED, GraphNode
from c2f.sim.camera import SimFrame
from c2f.sim.noise import LEFT_IMAGER, RIGHT_IMAGER

FAULTS = ("drop", "delay", "repeat", "black", "size", "camera_clock")
DELAY_FRAMES = 30
CLOCK_JUMP = 100.0
_INFRARED_FRAMES = ("camera_infra1_optical_frame", "camera_infra2_optical_frame")


class CameraTopics:
    """Publishes frames. Drawing is slow, so only what somebody reads is drawn."""

    def __init__(self, node: GraphNode) -> None:
        self._node = node
        self._publishers = {
            topic: (node.create_publisher(Image, topic, 5), node.create_publisher(CameraInfo, names.info_of(topic), 5))
            for topic in (names.COLOR, names.DEPTH, *names.INFRARED)
        }
        self._recent: deque[tuple[SimFrame, float]] = deque(maxlen=DELAY_FRAMES)
        self._sent: SimFrame | None = None
        self._stamp: list[Time] | None = []  # Of this tick's image; None until it has been published.
        self._watched = False
        node.every(0.5, self._count_watchers)
        frames = zip((names.COLOR_FRAME, *_INFRARED_FRAMES), (0, LEFT_IMAGER, RIGHT_IMAGER), strict=True)
        edges = [encode.transform(Time(), names.CAMERA_LINK, f, LINK_FROM_COLOR @ pose((x, 0, 0))) for f, x in frames]
        node.create_publisher(TFMessage, "/tf_static", LATCHED).publish(TFMessage(transforms=edges))

    def offer(self, frame: SimFrame | None, epoch: float, fault: str) -> None:
        """This tick's frame, if it has one. Its stamp is counted from ``epoch``."""
        self._fault, self._stamp = fault, [] if frame is None or fault == "drop" else None
        if frame is None:
            return
        self._recent.append((frame, epoch + frame.stamp))
        if self._watched:
            self.expose()
        if any(self._publishers[topic][0].get_subscription_count() for topic in names.INFRARED):
            time, (left, right) = encode.stamp(epoch + frame.stamp), frame.infrared()
            self._publish(names.INFRARED[0], left, D435_INFRARED, time, _INFRARED_FRAMES[0])
            self._publish(names.INFRARED[1], right, D435_INFRARED, time, _INFRARED_FRAMES[1])

    def expose(self) -> list[Time]:
        """Publish this tick's colour and depth, once. Returns their stamp, or nothing if the tick has no frame."""
        if self._stamp is None:
            frame, seconds = self._recent[0 if self._fault == "delay" else -1]
            frame = self._sent = self._sent if self._fault == "repeat" and self._sent else frame
            time = encode.stamp(seconds + CLOCK_JUMP * (self._fault == "camera_clock"))
            color, depth = frame.color(frame.camera.whole), frame.depth_mm(frame.camera.whole)
            if self._fault == "black":
                color, depth = np.zeros_like(color), np.zeros_like(depth)
            self._publish(names.COLOR, color[::2, ::2] if self._fault == "size" else color, frame.camera, time)
            self._publish(names.DEPTH, depth, frame.camera, time)
            self._stamp = [time]
        return self._stamp

    def _publish(self, topic: str, pixels: Array, camera: Pinhole, time: Time, frame: str = names.COLOR_FRAME) -> None:
        images, infos = self._publishers[topic]
        header = Header(stamp=time, frame_id=frame)
        if topic == names.INFRARED[1]:  # A stereo pair's projections are both given in the left frame.
            left = Header(stamp=time, frame_id=_INFRARED_FRAMES[0])
            infos.publish(encode.camera_info(camera, left, baseline=abs(RIGHT_IMAGER - LEFT_IMAGER)))
        else:
            infos.publish(encode.camera_info(camera, header))
        images.publish(encode.image(pixels, header))

    def _count_watchers(self) -> None:
        """The stages ask for the frames that they need, and the recorder keeps those. Anyone else gets every frame."""
        readers = {
            reader.node_name
            for topic in (names.COLOR, names.DEPTH)
            for reader in self._node.get_subscriptions_info_by_topic(topic)
        }
        self._watched = bool(readers - {*names.STAGE_NODES.values(), names.RECORDER, "_NODE_NAME_UNKNOWN_"})
