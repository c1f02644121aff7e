"""The locator, on frames of the simulated camera."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from c2f.bench.locating import pose_error, stock_icp
from c2f.geometry.pose import apply, invert, lifted, pose, yaw_of
from c2f.parts.task import Symmetry, load_task
from c2f.perception.cloud import find_table
from c2f.perception.frame import ArrayFrame
from c2f.perception.icp import align, depth_term
from c2f.perception.locator import Locator
from c2f.perception.surface import fixed_surface
from c2f.settings import Settings
from c2f.sim.still import Still

SETTINGS = Settings()
task_named = cache(load_task)


def look(task, seed, condition="nominal", fixed_from_moving=None):
    """A frame, the camera's pose as the robot believes it, and the part's pose that this belief should give."""
    still = Still(task, SETTINGS, seed, condition)
    sighting, view = still.neutral() if fixed_from_moving is None else still.at(fixed_from_moving)
    frame, whole = sighting.frame, sighting.frame.camera.whole
    camera = sighting.base_from_hand @ SETTINGS.hand_from_camera.matrix
    truth = camera @ invert(view.base_from_camera) @ still.scene.base_from_fixed
    return ArrayFrame(0.0, frame.camera, frame.color(whole), frame.depth_mm(whole)), camera, truth


@cache
def square_scene():
    return look(task_named("square_0.5mm"), 3, "clutter")


def assert_near(task, truth, location, mm=3):
    assert location.base_from_fixed is not None
    off, degrees = pose_error(task, truth, location.base_from_fixed)
    assert off < mm and degrees < 2


@pytest.mark.parametrize(
    ("name", "condition"), [("round_5mm", "torch"), ("screw_2.5mm", "clutter"), ("screw_2.5mm", "dark")]
)
def test_finds_the_part_with_no_model(name, condition):
    task = task_named(name)
    for seed in (1, 2):
        frame, camera, truth = look(task, seed, condition)
        location = Locator(task, SETTINGS).locate(frame, camera)
        assert location.sure
        assert_near(task, truth, location)


def test_an_empty_table_gives_no_pose():
    task = task_named("square_0.5mm")
    frame, camera, truth = look(task, 1, "absent")
    for near in (None, truth):
        location = Locator(task, SETTINGS).locate(frame, camera, near)
        assert location.base_from_fixed is None and not location.sure


def test_another_part_is_never_sure():
    frame, camera, _ = square_scene()
    for name in ("round_5mm", "screw_2.5mm"):
        assert not Locator(task_named(name), SETTINGS).locate(frame, camera).sure


def test_the_same_frame_gives_the_same_pose():
    frame, camera, _ = square_scene()
    first, second = (Locator(load_task("square_0.5mm"), SETTINGS).locate(frame, camera) for _ in range(2))
    assert np.array_equal(first.base_from_fixed, second.base_from_fixed)


@pytest.mark.parametrize("error", [pose((0.008, -0.005, 0.01), (0, 0, 0.1)), pose((0.12, 0, 0)), lifted(2.0), None])
def test_a_models_guess_may_be_rough_wrong_or_missing(error):
    task, (frame, camera, truth) = task_named("square_0.5mm"), square_scene()

    class Guess:
        def guess(self, frame, base_from_camera):
            return None if error is None else truth @ error

    location = Locator(task, SETTINGS, Guess()).locate(frame, camera)
    assert location.sure
    assert_near(task, truth, location)


def test_at_the_bottleneck_it_keeps_the_turn_that_it_was_given():
    task = task_named("square_0.5mm")
    frame, camera, truth = look(task, 4, fixed_from_moving=task.fixed_from_bottleneck)
    near = truth @ pose((0.005, -0.004, 0.003)) @ lifted(0, np.pi / 2 + 0.03)
    location = Locator(task, SETTINGS).locate(frame, camera, near)
    assert location.sure and abs(yaw_of(invert(near) @ location.base_from_fixed)) < 0.1
    assert_near(task, truth, location, mm=2)


def test_with_no_depth_colour_gives_a_place_to_look():
    task, (frame, camera, truth) = task_named("square_0.5mm"), square_scene()
    location = Locator(task, SETTINGS).locate(replace(frame, depth_mm=None), camera)
    assert not location.sure
    assert_near(task, truth, location, mm=15)


def test_a_turn_that_cannot_be_told_is_not_sure():
    square, (frame, camera, _) = task_named("square_0.5mm"), square_scene()
    keyed = replace(square, file=square.file.model_copy(update={"symmetry": Symmetry()}))
    location = Locator(keyed, SETTINGS).locate(frame, camera)
    assert not location.sure and "turned" in location.message


def test_a_slot_settles_the_turn_of_a_square_block():
    square = task_named("square_0.5mm")
    block = trimesh.creation.box(bounds=[(-0.02, -0.02, -0.003), (0.02, 0.02, 0.025)])
    block = block.difference(trimesh.creation.box(bounds=[(-0.007, -0.004, 0), (0.007, 0.004, 0.03)]))
    task = replace(square, fixed=block, file=square.file.model_copy(update={"symmetry": Symmetry(fit=2, fixed=2)}))
    for seed in (0, 2, 3):
        frame, camera, truth = look(task, seed)
        assert_near(task, truth, Locator(task, SETTINGS).locate(frame, camera))


def test_it_agrees_with_open3d():
    task, (frame, camera, truth) = task_named("square_0.5mm"), square_scene()
    stock = camera @ stock_icp(task, frame, invert(camera) @ truth)
    assert_near(task, stock, Locator(task, SETTINGS).locate(frame, camera), mm=2)


@given(st.lists(st.floats(-1, 1), min_size=6, max_size=6))
def test_icp_recovers_a_small_offset(numbers):
    surface = fixed_surface(task_named("screw_2.5mm"))
    truth = pose((0.02, 0.01, 0.3), (2.5, 0, 0)) @ lifted(0, 0.4)
    start = truth @ pose(0.003 * np.array(numbers[:3]), 0.05 * np.array(numbers[3:]))
    fitted, _ = align(start, [depth_term(surface, apply(truth, surface.seen(truth, 1500)[0]), 0.015)])
    assert np.allclose(fitted[:3, 3], truth[:3, 3], atol=1e-4) and np.allclose(fitted, truth, atol=3e-3)


@given(st.floats(0.05, 0.75), st.floats(0.005, 0.03))
def test_the_table_is_the_lowest_large_plane(share, thickness):
    points = np.random.default_rng(0).uniform(-0.1, 0.1, (1000, 3))
    points[:, 2] = 0.4 - thickness * (np.arange(1000) < 1000 * share)
    assert np.allclose(find_table(points, 0.001, np.array([0, 0, -1.0])), (0, 0, -1, 0.4), atol=1e-6)
