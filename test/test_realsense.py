"""The pyrealsense2 driver, on a real recording and on one made from simulated frames."""

from contextlib import closing

import numpy as np
import pytest
from recordings import record, simulated_pairs

from c2f.drivers.realsense import RealSense
from c2f.errors import C2FError
from c2f.geometry.camera import D435_COLOR


def play(path):
    with closing(RealSense(recording=path)) as camera:
        first = camera.take_frame(30)
        return [first, *iter(lambda: camera.take_frame(0.5), None)]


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
