"""The seat gauge, on frames of the simulated camera."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from c2f.geometry.pose import invert, lifted, pose
from c2f.parts.task import load_task
from c2f.perception.frame import ArrayFrame
from c2f.perception.gauge import measure_gap
from c2f.settings import Settings
from c2f.sim.still import Still

TASK = load_task("square_0.5mm")


@cache
def held_at(gap, condition="nominal"):
    """A frame, and the camera-frame poses that the robot would expect if the part were seated."""
    sighting, _ = Still(TASK, Settings(), 5, condition).at(lifted(gap))
    moving = invert(Settings().hand_from_camera.matrix) @ TASK.hand_from_moving
    return sighting.frame, moving, moving


@pytest.mark.parametrize("condition", ["nominal", "harsh"])
@pytest.mark.parametrize("gap", [0.0, 0.003, 0.012, 0.04])
def test_it_measures_the_gap_within_its_sigma(gap, condition):
    frame, fixed, moving = held_at(gap, condition)
    measured, sigma = measure_gap(TASK, frame, fixed @ lifted(-0.7 * gap), moving)
    assert abs(measured - gap) < 2 * sigma and sigma < 0.0007


@settings(max_examples=25)
@given(st.lists(st.floats(-0.03, 0.03), min_size=6, max_size=6), st.sampled_from([0.003, 0.012]))
def test_a_bad_guess_never_gives_a_wrong_reading(errors, gap):
    frame, fixed, moving = held_at(gap, "harsh")
    reading = measure_gap(TASK, frame, fixed @ pose(errors[:3]), moving @ pose(errors[3:]))
    assert reading is None or abs(reading[0] - gap) < 3 * reading[1]


def test_a_bare_table_is_no_seat():
    assert measure_gap(TASK, *held_at(0.0, "absent")) is None


@pytest.mark.parametrize("depth", [None, np.zeros((480, 848), np.uint16), np.full((480, 848), 250, np.uint16)])
def test_it_cannot_tell_without_the_parts(depth):
    frame, fixed, moving = held_at(0.0)
    assert measure_gap(TASK, ArrayFrame(0.0, frame.camera, np.empty(0), depth), fixed, moving) is None
