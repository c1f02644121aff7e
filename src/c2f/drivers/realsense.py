"""A RealSense through pyrealsense2: a live D435 or D405, or a recording."""

import time
from pathlib import Path

import cv2
import numpy as np
import pyrealsense2 as rs

from c2f.errors import C2FError
from c2f.geometry.camera import D435_COLOR, Pinhole
from c2f.geometry.pose import Array
from c2f.perception.frame import ArrayFrame

FPS = 30
_HOST_CLOCKS = (rs.timestamp_domain.global_time, rs.timestamp_domain.system_time)


def _undistortion(lens: rs.intrinsics) -> Array | None:
    """For each pixel of the ideal image, where the real one shows it. The library knows each lens model."""
    if not any(lens.coeffs):
        return None
    step = 8  # The map is smooth, so a coarse grid will do. Its rim lies outside the image.
    columns, rows = (np.arange(-1, size // step + 2) * step + (step - 1) / 2 for size in (lens.width, lens.height))
    rays = [[[(x - lens.ppx) / lens.fx, (y - lens.ppy) / lens.fy, 1] for x in columns] for y in rows]
    coarse = np.array([[rs.rs2_project_point_to_pixel(lens, ray) for ray in row] for row in rays], "float32")
    return cv2.resize(coarse, None, fx=step, fy=step)[step : step + lens.height, step : step + lens.width].copy()


class RealSense:
    """Frames with no distortion, and with depth aligned to colour. Stamps are capture times by `time.time`."""

    def __init__(self, serial: str = "", recording: Path | None = None) -> None:
        config, self._live = rs.config(), recording is None
        self._pipeline, self._align = rs.pipeline(), rs.align(rs.stream.color)
        try:
            if recording is None:
                config.enable_device(self._find(serial))
                config.enable_stream(rs.stream.color, D435_COLOR.width, D435_COLOR.height, rs.format.rgb8, FPS)
                config.enable_stream(rs.stream.depth, D435_COLOR.width, D435_COLOR.height, rs.format.z16, FPS)
            else:
                config.enable_device_from_file(str(recording), False)
                config.enable_stream(rs.stream.color, -1, 0, 0, rs.format.rgb8, 0)
                config.enable_stream(rs.stream.depth, -1, 0, 0, rs.format.z16, 0)
            profile = self._pipeline.start(config)
        except RuntimeError as error:
            advice = "It needs a USB 3 port and cable, and no other program may be using it."
            what = f"the camera at 848x480, {FPS} Hz" if self._live else f"RGB8 colour and depth in {recording}"
            raise C2FError(f"Cannot open {what}: {error}. {advice if self._live else ''}".strip()) from None
        device = profile.get_device()
        if self._live:
            for sensor in device.query_sensors():
                # Stamps by this machine's clock, and a steady frame rate in dim light.
                for option, value in ((rs.option.global_time_enabled, 1), (rs.option.auto_exposure_priority, 0)):
                    if sensor.supports(option):
                        sensor.set_option(option, value)
        else:
            device.as_playback().set_real_time(False)
        lens = profile.get_stream(rs.stream.color).as_video_stream_profile().get_intrinsics()
        self.camera = Pinhole(lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy)
        self._map = _undistortion(lens)
        self._last_stamp = -np.inf

    def take_frame(self, timeout: float = 0.0) -> ArrayFrame | None:
        """A frame not given before: a live camera's newest, or a recording's next. None if none comes in time."""
        while True:
            try:
                arrived, frames = self._pipeline.try_wait_for_frames(round(timeout * 1000))
            except RuntimeError as error:
                raise C2FError(f"The camera has failed: {error}. Check its cable.") from None
            if not arrived:
                return None
            color = frames.get_color_frame()
            if color and frames.get_depth_frame() and color.get_timestamp() != self._last_stamp:
                self._last_stamp = color.get_timestamp()
                break
        if self._live and color.get_frame_timestamp_domain() not in _HOST_CLOCKS:
            return None  # The camera's clock is not yet tied to this machine's.
        depth = self._align.process(frames).get_depth_frame()
        millimetres = np.rint(np.asarray(depth.get_data()) * np.float32(depth.get_units() * 1000))
        rgb, depth_mm = np.array(color.get_data()), np.minimum(millimetres, 65535).astype("uint16")
        if self._map is not None:
            rgb = cv2.remap(rgb, self._map, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
            depth_mm = cv2.remap(depth_mm, self._map, None, cv2.INTER_NEAREST)  # type: ignore[call-overload]
        return ArrayFrame(self._last_stamp / 1000 if self._live else time.time(), self.camera, rgb, depth_mm)

    def close(self) -> None:
        """Stop streaming."""
        self._pipeline.stop()

    @staticmethod
    def _find(serial: str) -> str:
        """Without this check, starting with no camera blocks for 15 s."""
        serials = [device.get_info(rs.camera_info.serial_number) for device in rs.context().devices]
        if not serials:
            raise C2FError("No RealSense is connected. Plug it into a USB 3 port, and install its udev rules.")
        if serial in serials or (not serial and len(serials) == 1):
            return serial or serials[0]
        raise C2FError(f"Set 'camera: serial' to one of the connected cameras: {', '.join(serials)}.")
