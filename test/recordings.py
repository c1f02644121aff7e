"""RealSense recordings of simulated frames."""

import numpy as np
import pyrealsense2 as rs

from c2f.geometry.camera import D435_COLOR
from c2f.parts.task import load_task
from c2f.settings import Settings
from c2f.sim.cell import Cell


def record(path, pairs, depth_unit=0.001, coefficients=(0,) * 5, model=rs.distortion.brown_conrady):
    """Write (rgb, raw depth) pairs as a RealSense recording, through a software device."""
    lens = rs.intrinsics()
    lens.width, lens.height, lens.fx, lens.fy = D435_COLOR.width, D435_COLOR.height, D435_COLOR.fx, D435_COLOR.fy
    lens.ppx, lens.ppy, lens.model, lens.coeffs = D435_COLOR.cx, D435_COLOR.cy, model, list(coefficients)
    device, streams = rs.software_device(), []
    for uid, (kind, form, size) in enumerate(
        [(rs.stream.color, rs.format.rgb8, 3), (rs.stream.depth, rs.format.z16, 2)]
    ):
        sensor, video = device.add_sensor(kind.name), rs.video_stream()
        video.type, video.uid, video.fmt, video.bpp, video.fps, video.intrinsics = kind, uid, form, size, 30, lens
        video.index, video.width, video.height = 0, lens.width, lens.height
        streams.append((sensor, sensor.add_video_stream(video), size))
    streams[1][0].add_read_only_option(rs.option.depth_units, depth_unit)
    same_place = rs.extrinsics()
    same_place.rotation, same_place.translation = np.eye(3).ravel().tolist(), [0, 0, 0]
    streams[1][1].register_extrinsics_to(streams[0][1], same_place)
    recorder, syncer = rs.recorder(str(path), device), rs.syncer()
    for sensor, profile, _ in streams:
        sensor.open(profile)
        sensor.start(syncer)
    for number, pair in enumerate(pairs, 1):
        for (sensor, profile, size), pixels in zip(streams, pair, strict=True):
            frame = rs.software_video_frame()
            frame.pixels, frame.bpp, frame.stride = np.ascontiguousarray(pixels), size, size * lens.width
            frame.timestamp, frame.domain = number * 1000 / 30, rs.timestamp_domain.hardware_clock
            frame.frame_number, frame.depth_units = number, depth_unit
            frame.profile = profile.as_video_stream_profile()
            sensor.on_video_frame(frame)
    for sensor, _, _ in streams:
        sensor.stop()
        sensor.close()
    del recorder
    return path


def simulated_pairs(count):
    cell, pairs = Cell(load_task("square_0.5mm"), Settings(), 1), []
    while len(pairs) < count:
        cell.step()
        if frame := cell.take_frame():
            pairs.append((frame.color(D435_COLOR.whole), frame.depth_mm(D435_COLOR.whole)))
    return pairs
