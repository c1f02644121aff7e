"""Messages in and out: c2f's own types, and the images of a RealSense driver."""

import time
from dataclasses import fields, replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("c2f_msgs.action", reason="needs ROS 2: run 'make test', or source install/setup.bash")

from rclpy.serialization import deserialize_message, serialize_message
from std_msgs.msg import Header

from c2f.control.signals import ArmState, Command, Reading
from c2f.control.stage import Outcome, Phase, Report, StageGoal
from c2f.errors import C2FError
from c2f.geometry.camera import Pinhole
from c2f.geometry.pose import pose
from c2f.nodes import decode, encode, names
from c2f.nodes.clock import SteadyClock
from c2f.nodes.frames import Pairing, Shot

CAMERA = Pinhole(64, 48, 60.0, 60.0, 31.5, 23.5)
INFO = names.info_of(names.COLOR)


def sent(msg):
    return deserialize_message(serialize_message(msg), type(msg))


def assert_same(a, b):
    for field in fields(a):
        x, y = getattr(a, field.name), getattr(b, field.name)
        if isinstance(x, np.ndarray | float):
            np.testing.assert_allclose(x, y, atol=1e-8, err_msg=field.name)
        else:
            assert x == y, field.name


@given(st.integers(0, 999), st.sampled_from(["float64", "float32", "int64"]), st.sampled_from([None, True, False]))
def test_every_field_survives_the_wire_whatever_its_number_type(seed, dtype, grip):
    rng = np.random.default_rng(seed)
    seven, six, three = (rng.uniform(-9, 9, n).astype(dtype) for n in (7, 6, 3))
    at, time = pose(*rng.normal(size=(2, 3))), float(rng.uniform(0, 1e6))
    state = ArmState(time, seven, at, six, three, True, True, "fault")
    assert_same(state, decode.arm_state(sent(encode.arm_state(state, "base"))))
    reading = Reading(seven, -seven, three, True, True, "fault")
    assert_same(reading, decode.reading(sent(encode.reading(reading, encode.stamp(time)))))
    assert_same(Command(time, six, grip), decode.command(sent(encode.command(Command(time, six, grip)))))
    goal = StageGoal("task", "policy", 1, at)
    assert_same(goal, decode.stage_goal(sent(encode.stage_goal(goal, 7, encode.stamp(time)))))
    full = Report(time, Phase.TWIST, six, three[0], three[1], at, three[2], True, Outcome.LOST, "why")
    assert all(getattr(full, field.name) is not field.default for field in fields(full))
    for report in (full, Report(time, Phase.IDLE)):
        assert_same(report, decode.report(sent(encode.report(report, 7))))


def test_a_pose_that_is_no_number_reaches_the_guard():
    assert np.isnan(decode.pose(sent(encode.pose(np.full((4, 4), np.nan))))).all()


def test_the_steady_clock_ignores_a_jump_of_the_system_clock(monkeypatch):
    clock, system = SteadyClock(), time.time
    before = clock.now()
    assert decode.seconds(clock.stamp(before)) == pytest.approx(system(), abs=60)
    monkeypatch.setattr(time, "time", lambda: system() + 3600)
    assert decode.seconds(clock.stamp(before)) == pytest.approx(system() + 3600, abs=60)
    assert clock.seconds(clock.stamp(before)) == pytest.approx(before, abs=0.01)


def shot(time=1.0, seed=0):
    rng, header = np.random.default_rng(seed), Header(stamp=encode.stamp(time))
    rgb, depth = rng.integers(0, 256, (48, 64, 3), "uint8"), rng.integers(0, 900, (48, 64), "uint16")
    return Shot(encode.camera_info(CAMERA, header), encode.image(rgb, header), encode.image(depth, header)), rgb, depth


def laid_out(msg, pixels, encoding, padding):
    rows = np.pad(np.frombuffer(pixels.tobytes(), "uint8").reshape(48, -1), ((0, 0), (0, padding)))
    msg.data, msg.step, msg.encoding = rows.tobytes(), rows.shape[1], encoding
    msg.is_bigendian = int(pixels.dtype.byteorder == ">")


@given(st.sampled_from(["rgb8", "bgr8", "rgba8", "bgra8"]), st.sampled_from(["<u2", ">u2", "<f4"]), st.integers(0, 9))
def test_every_encoding_and_padding_gives_the_same_frame(encoding, depth_type, padding):
    messages, rgb, depth = shot()
    channels = [rgb[..., "rgb".find(letter)] for letter in encoding[:-1]]
    laid_out(messages.color, np.stack(channels, axis=2), encoding, padding)
    if depth_type == "<f4":
        laid_out(messages.depth, np.where(depth, depth / 1000, np.nan).astype("<f4"), "32FC1", padding)
    else:
        laid_out(messages.depth, depth.astype(depth_type), "16UC1", padding)
    frame = messages.frame(1.0)
    assert frame.camera == CAMERA
    np.testing.assert_array_equal(frame.rgb, rgb)
    np.testing.assert_array_equal(frame.depth_mm, depth)


def test_distortion_is_undone():
    messages, d, point = shot()[0], [-0.4, 0.1, 0.01, 0.0, 0.0], np.array([0.4, 0.25, 1.0])
    messages.info.d = d
    bent = cv2.projectPoints(point[None], np.zeros(3), np.zeros(3), messages.info.k.reshape(3, 3), np.array(d))[
        0
    ].ravel()
    grid = np.indices((48, 64))[::-1].transpose(1, 2, 0)
    spot = (255 * np.exp(-((grid - bent) ** 2).sum(axis=2) / 3)).astype("uint8")
    laid_out(messages.color, np.dstack([spot] * 3), "rgb8", 0)
    weights = messages.frame(1.0).rgb[..., :1].astype(float)
    assert np.linalg.norm(bent - CAMERA.project(point)) > 1.5
    np.testing.assert_allclose((grid * weights).sum(axis=(0, 1)) / weights.sum(), CAMERA.project(point), atol=0.15)


@pytest.mark.parametrize(
    ("part", "key", "value", "words"),
    [
        ("color", "encoding", "yuv422", "'yuv422'"),
        ("depth", "width", 32, "is 32x48, but the colour camera_info says 64x48"),
        ("color", "data", b"cut", "3 bytes"),
        ("info", "k", [0.0] * 9, "no calibration"),
        ("info", "d", [0.1] * 3, "3 terms"),
    ],
)
def test_a_bad_image_is_named(part, key, value, words):
    messages = shot()[0]
    setattr(getattr(messages, part), key, value)
    with pytest.raises(C2FError, match=words):
        messages.frame(1.0)


def feed(pairing, messages, order=(INFO, names.COLOR, names.DEPTH)):
    parts = {INFO: messages.info, names.COLOR: messages.color, names.DEPTH: messages.depth}
    return [paired for topic in order if (paired := pairing.add(topic, parts[topic]))]


@given(st.permutations(Pairing.topics))
def test_each_exposure_is_paired_once_in_any_order(order):
    pairing = Pairing()
    for i in range(6):
        messages = shot(1 + i / 30, i)[0]
        assert [(s.color, s.depth) for s in feed(pairing, messages, order)] == [(messages.color, messages.depth)]


def test_repeated_and_older_images_are_dropped_but_a_camera_may_restart_its_clock():
    pairing = Pairing()
    assert feed(pairing, shot(50.0, 0)[0])
    assert not feed(pairing, shot(50.0, 1)[0])
    assert not feed(pairing, shot(49.9, 2)[0])
    assert not feed(pairing, shot(50.1, 0)[0])
    assert feed(pairing, shot(1.0, 3)[0])


def test_colour_goes_on_alone_once_depth_is_silent():
    pairing, shots = Pairing(), [replace(shot(1 + i / 30, i)[0], depth=None) for i in range(7)]
    passed = [paired for messages in shots for paired in feed(pairing, messages, (INFO, names.COLOR))]
    assert passed == shots[4:]
