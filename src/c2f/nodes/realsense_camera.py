"""A RealSense through pyrealsense2, on the topics and frames of realsense2_camera."""

from pathlib import Path

from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from c2f.drivers.realsense import FPS, RealSense
from c2f.drivers.realsense_frames import link_from_frames
from c2f.nodes import encode, names
from c2f.nodes.base import LATCHED, GraphNode, run


class RealSenseNode(GraphNode):
    """Parameters: ``model`` and ``serial`` of a live camera, or a ``recording`` to play once someone listens."""

    def __init__(self) -> None:
        super().__init__("realsense_camera")
        self._recording = self.option("recording", "")
        serial = self.option("serial", "").removeprefix("_")  # Without the underscore, ROS takes it for a number.
        self._camera = RealSense(serial, Path(self._recording) if self._recording else None)
        self._images = {topic: self.create_publisher(Image, topic, 2) for topic in (names.COLOR, names.DEPTH)}
        self._infos = [self.create_publisher(CameraInfo, names.info_of(topic), 2) for topic in self._images]
        link_from_color = link_from_frames("d405" if self.option("model", "") == "d405" else "d435")[
            "color_optical_frame"
        ]
        edge = encode.transform(
            self.clock.stamp(self.clock.now()), names.CAMERA_LINK, names.COLOR_FRAME, link_from_color
        )
        self.create_publisher(TFMessage, "/tf_static", LATCHED).publish(TFMessage(transforms=[edge]))
        self.every(1 / FPS if self._recording else 0.005, self._publish)

    def close(self) -> None:
        """Stop streaming."""
        self._camera.close()

    def _publish(self) -> None:
        if self._recording and not all(p.get_subscription_count() for p in (*self._images.values(), self._infos[0])):
            return
        frame = self._camera.take_frame(0.1)
        if frame is None or frame.depth_mm is None:
            return
        header = Header(stamp=encode.stamp(frame.stamp), frame_id=names.COLOR_FRAME)
        for publisher in self._infos:
            publisher.publish(encode.camera_info(frame.camera, header))
        self._images[names.DEPTH].publish(encode.image(frame.depth_mm, header))
        self._images[names.COLOR].publish(encode.image(frame.rgb, header))


if __name__ == "__main__":
    run(RealSenseNode)
