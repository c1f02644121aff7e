"""The pyrealsense2 driver, on a real recording and on one made from simulated frames."""

from contextlib import closing

import numpy as np
import pyrealsense2 as rs
import pytest

from c2f.drivers.realsense import RealSense
from c2f.errors import C2FError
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


def play(path):
    with closing(RealSense(recording=path)) as camera:
        first = camera.take_frame(30)
        return [first, *iter(lambda: camera.take_frame(0.5), None)]


def simulated_pairs(count):
    cell, pairs = Cell(load_task("square_0.5mm"), Settings(), 1), []
    while len(pairs) < count:
        cell.step()
        if frame := cell.take_frame():
            pairs.append((frame.color(D435_COLOR.whole), frame.depth_mm(D435_COLOR.whole)))
    return pairs


def test_a_real_d435_recording_plays_with_its_depth_aligned(shared_data):
    (frame,) = play(shared_data / "recordings" / "d435_single_depth_color_640x480.bag")
    assert frame.rgb.shape == (480, 640, 3) and frame.rgb.std() > 5
    assert frame.camera.fx == pytest.approx(615, abs=10)  # The colour imager's; depth has about 385.
    depth = frame.depth(frame.camera.whole)
    assert (depth > 0).mean() > 0.8 and 0.3 < np.median(depth) < 4


@pytest.mark.parametrize("depth_unit", [0.001, 0.0001], ids=["d435", "d405"])
def test_simulated_frames_come_back_once_each_and_in_millimetres(tmp_path, depth_unit):
    pairs = simulated_pairs(5)
    raw = [(rgb, depth * np.uint16(round(0.001 / depth_unit))) for rgb, depth in pairs]
    frames = play(record(tmp_path / "cell.db3", raw, depth_unit))
    sources = [next(i for i, (rgb, _) in enumerate(pairs) if (rgb == frame.rgb).all()) for frame in frames]
    assert len(sources) >= 3 and sources == sorted(set(sources))
    for frame, source in zip(frames, sources, strict=True):
        depth = pairs[source][1].astype(int)
        assert frame.camera == D435_COLOR
        assert np.median(np.abs(frame.depth_mm - depth)[depth > 0]) <= 1


def test_lens_distortion_is_undone(tmp_path):
    ideal, k1 = np.array([780.0, 420.0]), -0.06
    ray = D435_COLOR.lift(ideal, 1.0)
    ray[:2] *= 1 + k1 * ray[:2] @ ray[:2]
    grid = np.indices((480, 848))[::-1].transpose(1, 2, 0)
    spot = 255 * np.exp(-((grid - D435_COLOR.project(ray)) ** 2).sum(axis=2) / 18)
    pair = np.repeat(spot.round().astype("uint8")[..., None], 3, 2), np.full((480, 848), 300, "uint16")
    seen = play(record(tmp_path / "lens.db3", [pair] * 4, coefficients=(k1, 0, 0, 0, 0)))[0].rgb[..., :1]
    assert np.linalg.norm(D435_COLOR.project(ray) - ideal) > 5
    assert (grid * seen).sum(axis=(0, 1)) / seen.sum() == pytest.approx(ideal, abs=0.1)


def test_a_file_that_is_no_recording_is_named(tmp_path):
    (tmp_path / "notes.bag").write_text("no")
    with pytest.raises(C2FError, match=r"notes\.bag"):
        RealSense(recording=tmp_path / "notes.bag")


def test_a_camera_that_is_not_there_is_named():
    with pytest.raises(C2FError, match=r"No RealSense is connected|one of the connected cameras"):
        RealSense("0")
