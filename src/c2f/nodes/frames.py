"""From a RealSense driver's image messages to frames. Imports no ROS, so it reads a bag's messages as well."""

from collections import deque
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from c2f.errors import C2FError
from c2f.geometry.camera import Pinhole
from c2f.geometry.pose import Array
from c2f.nodes import names
from c2f.nodes.decode import seconds
from c2f.perception.frame import ArrayFrame

SAME_EXPOSURE = 0.016  # Half a frame at 30 Hz.
KEPT = 4  # Images of each stream, among which to look for a pair.
CLOCK_RESET = 1.0  # An image older than the last by more than this shows that the camera's clock has jumped.
# By encoding: the number of channels, and those that hold red, green and blue.
COLOR_ENCODINGS = {
    "rgb8": (3, slice(0, 3)),
    "bgr8": (3, slice(2, None, -1)),
    "rgba8": (4, slice(0, 3)),
    "bgra8": (4, slice(2, None, -1)),
}
DEPTH_ENCODINGS = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4"}


def _pixels(msg: Any, topic: str, dtype: str, channels: int) -> Array:
    """(h, w, channels), without the padding at the end of each row."""
    kind = np.dtype(dtype).newbyteorder(">" if msg.is_bigendian else "<")
    row = msg.width * channels * kind.itemsize
    if row == 0 or msg.height == 0 or msg.step < row or len(msg.data) != msg.step * msg.height:
        raise C2FError(f"An image on {topic} has {len(msg.data)} bytes, which is not {msg.width}x{msg.height}.")
    rows = np.frombuffer(msg.data, np.uint8).reshape(msg.height, msg.step)[:, :row]
    return np.ascontiguousarray(rows).view(kind).reshape(msg.height, msg.width, channels)


def rgb_of(msg: Any, topic: str = names.COLOR) -> Array:
    """(h, w, 3) uint8 RGB."""
    if msg.encoding not in COLOR_ENCODINGS:
        raise C2FError(f"{topic} is encoded as '{msg.encoding}'; c2f reads {', '.join(COLOR_ENCODINGS)}.")
    channels, order = COLOR_ENCODINGS[msg.encoding]
    return np.ascontiguousarray(_pixels(msg, topic, "u1", channels)[..., order])


def depth_mm_of(msg: Any) -> Array:
    """(h, w) uint16 millimetres, 0 where there is no reading."""
    if msg.encoding not in DEPTH_ENCODINGS:
        raise C2FError(f"{names.DEPTH} is encoded as '{msg.encoding}'; c2f reads {', '.join(DEPTH_ENCODINGS)}.")
    depth = _pixels(msg, names.DEPTH, DEPTH_ENCODINGS[msg.encoding], 1)[..., 0]
    if depth.dtype.kind == "f":
        depth = np.rint(np.where((depth > 0) & (depth < 65), depth, 0) * 1000)
    return depth.astype(np.uint16, copy=False)


def pinhole_of(info: Any) -> Pinhole:
    """The intrinsics in a CameraInfo."""
    fx, _, cx, _, fy, cy = map(float, info.k[:6])
    if not (np.isfinite([*info.k, *info.d]).all() and fx > 0 and fy > 0):
        raise C2FError(f"{names.info_of(names.COLOR)} holds no calibration: its focal lengths are {fx} and {fy}.")
    return Pinhole(info.width, info.height, fx, fy, cx, cy)


@lru_cache(maxsize=2)
def _undistortion(camera: Pinhole, model: str, d: tuple[float, ...]) -> tuple[Array, Array]:
    if model not in ("plumb_bob", "rational_polynomial") or len(d) not in (4, 5, 8):
        raise C2FError(f"The camera's distortion is '{model}' with {len(d)} terms; c2f undoes plumb_bob and rational.")
    k = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    return cv2.initUndistortRectifyMap(k, np.array(d), np.eye(3), k, (camera.width, camera.height), cv2.CV_32FC1)


@dataclass(frozen=True)
class Shot:
    """The messages of one exposure, not yet decoded."""

    info: Any
    color: Any
    depth: Any | None

    def frame(self, stamp: float) -> ArrayFrame:
        """Check, decode and undistort."""
        camera = pinhole_of(self.info)
        for topic, msg in ((names.COLOR, self.color), (names.DEPTH, self.depth)):
            if msg is not None and (msg.width, msg.height) != (camera.width, camera.height):
                raise C2FError(
                    f"{topic} is {msg.width}x{msg.height}, but the colour camera_info says "
                    f"{camera.width}x{camera.height}. Check the camera's profiles, and that depth is aligned."
                )
        rgb, depth = rgb_of(self.color), None if self.depth is None else depth_mm_of(self.depth)
        if any(self.info.d):
            x, y = _undistortion(camera, self.info.distortion_model, tuple(self.info.d))
            rgb = cv2.remap(rgb, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            depth = None if depth is None else cv2.remap(depth, x, y, cv2.INTER_NEAREST)
        return ArrayFrame(stamp, camera, rgb, depth)


class Pairing:
    """Pairs each colour image with its depth. Passes on no image twice, and none older than the last."""

    topics = (names.info_of(names.COLOR), names.COLOR, names.DEPTH)

    def __init__(self) -> None:
        self._info: Any = None
        self._colors: deque[Any] = deque(maxlen=KEPT)  # Those that wait for their depth.
        self._depths: deque[Any] = deque(maxlen=KEPT)
        self._last: Any = None
        self._has_depth = True

    def add(self, topic: str, msg: Any) -> Shot | None:
        """Take a message of one of `topics`. Returns the newest exposure, if this completes it."""
        if topic == names.DEPTH:
            self._depths.append(msg)
            self._has_depth = True
        elif topic != names.COLOR:
            self._info = msg
        elif self._is_new(msg):
            if len(self._colors) == KEPT:
                self._has_depth = False
            self._colors.append(msg)
            self._last = msg
        for color in reversed(self._colors) if self._info is not None else ():
            time = seconds(color.header.stamp)
            depth = next((d for d in self._depths if abs(seconds(d.header.stamp) - time) < SAME_EXPOSURE), None)
            if depth is not None or not self._has_depth:
                while self._colors.popleft() is not color:
                    pass
                return Shot(self._info, color, depth)
        return None

    def _is_new(self, color: Any) -> bool:
        if self._last is None:
            return True
        step = seconds(color.header.stamp) - seconds(self._last.header.stamp)
        # No sensor gives the same pixels twice: that is a stuck driver, whatever its stamps say.
        return not (-CLOCK_RESET < step <= 0 or bytes(color.data) == bytes(self._last.data))
