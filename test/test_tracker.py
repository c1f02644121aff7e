"""The tracker, on frames that the simulator draws."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import trimesh
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.special import ndtr

from c2f.geometry.camera import D435_COLOR, Window
from c2f.geometry.pose import apply, invert, lifted, pose, step_between, wrap_yaw, yaw_of
from c2f.parts.task import load_task
from c2f.perception.belief import Belief, Sighting
from c2f.perception.frame import ArrayFrame
from c2f.perception.tracking import Tracker
from c2f.perception.tracking.fit import image_rows, sight_of
from c2f.perception.tracking.image import Picture
from c2f.perception.tracking.model import PartModel, part_models
from c2f.perception.tracking.state import EDGES, LENS, READOUT, SIZE, State
from c2f.settings import Settings
from c2f.sim.still import Still

HEIGHTS = (0.1, 0.06, 0.04, 0.03, 0.02, 0.01, 0.004)
CHI2_95 = 12.59  # Six degrees of freedom.
LOCATOR_ERROR = pose((0.004, -0.005, 0.003), np.radians((1, -1, 2)))


class Scene:
    """A still scene, a tracker that was told roughly where the fixed part is, and the truth."""

    def __init__(self, name="square_0.5mm", seed=0, condition="nominal", error=LOCATOR_ERROR, hint=None):
        self.task = task = load_task(name)
        self.still, self.time = Still(task, Settings(), seed, condition), 0.0
        self.base_from_fixed = self.still.scene.base_from_fixed
        yaw = yaw_of(invert(self.base_from_fixed) @ self.still.neutral()[1].base_from_moving)
        self.yaw = yaw - wrap_yaw(yaw + task.twist, task.symmetry.fit)
        self.tracker = Tracker(task, Settings(), self.base_from_fixed @ error, hint)

    def look(self, above_entry, aside=(0, 0)):
        self.time += 0.1
        self.truth = pose((*aside, 0)) @ lifted(self.task.depth + above_entry, self.yaw)
        self.sighting = self.still.at(self.truth, self.time)[0]
        return self.sighting

    def track(self, *heights, change=lambda sighting: sighting):
        return [self.tracker.update(change(self.look(height))) for height in heights][-1]

    def error(self, belief):
        error = step_between(self.truth, belief.fixed_from_moving(self.sighting.base_from_hand))
        error[5] *= self.task.symmetry.fit != 0
        return error

    def sideways(self, belief):
        error = self.error(belief)
        return np.linalg.norm(error[:2]) + 0.021 * abs(error[5])

    def nudge(self, shift):
        scene = replace(self.still.scene, base_from_fixed=self.base_from_fixed @ pose((*shift, 0)))
        self.still.scene = self.still.camera.scene = scene


def without_depth(sighting):
    frame = sighting.frame
    return replace(sighting, frame=ArrayFrame(frame.stamp, frame.camera, frame.color(frame.camera.whole)))


def blacked_out(sighting):
    return replace(sighting, frame=ArrayFrame(sighting.frame.stamp, D435_COLOR, np.zeros((480, 848, 3), np.uint8)))


def test_error_at_entry_is_small_and_inside_the_reported_bound():
    errors, inside = [], []
    for seed in range(10):
        scene = Scene(seed=seed)
        belief = scene.track(*HEIGHTS)
        errors.append(scene.sideways(belief))
        inside.append(scene.error(belief) @ np.linalg.solve(belief.covariance, scene.error(belief)) < CHI2_95)
        assert np.sqrt(belief.covariance[:2, :2].trace()) < 0.0003  # A bound must not be honest by being huge.
    assert np.median(errors) < 0.00012
    assert max(errors) < 0.0003
    assert np.mean(inside) >= 0.9


@pytest.mark.parametrize(
    ("name", "condition"),
    [("round_5mm", "nominal"), ("screw_2.5mm", "clutter"), ("square_0.5mm", "dark"), ("square_0.5mm", "torch")],
)
def test_other_parts_and_conditions(name, condition):
    scene = Scene(name, 1, condition)
    assert scene.sideways(scene.track(*HEIGHTS)) < 0.0004


def test_edges_alone_are_enough():
    scene = Scene(seed=2)
    assert scene.sideways(scene.track(0.06, 0.03, 0.01, 0.004, change=without_depth)) < 0.0004


def test_reads_no_pixels_from_far_off():
    scene = Scene()
    sighting = scene.still.neutral()[0]
    assert scene.tracker.update(replace(sighting, frame=ArrayFrame(0.0, D435_COLOR, None))) is None
    assert not scene.tracker.searched


@pytest.mark.parametrize("seed", [0, 4, 10])
def test_no_lock_on_a_bare_table(seed):
    scene = Scene(seed=seed, condition="absent")
    for height in (0.1, 0.05):
        assert scene.track(height) is None
        assert scene.tracker.searched


def test_the_gap_comes_from_the_frame_while_the_arm_bends():
    scene = Scene(seed=3)
    scene.track(*HEIGHTS, -0.015, -0.03)

    def bent(sighting):  # The encoders say that the part is seated.
        return replace(sighting, base_from_hand=pose((0, 0, -0.003)) @ sighting.base_from_hand, load=8.0)

    gap, sigma = scene.track(0.003 - scene.task.depth, change=bent).gap
    assert gap == pytest.approx(0.003, abs=0.0004)
    assert sigma < 0.0004


@pytest.mark.parametrize("shift", [(0.005, 0), (0, -0.005), (-0.0035, 0.0035), (0.0015, 0), (0, 0.001)])
def test_follows_a_nudge_in_the_next_frame(shift):
    scene = Scene(seed=5)
    scene.track(0.06, 0.04, 0.03)
    scene.nudge(shift)
    belief = scene.tracker.update(scene.look(0.02, np.negative(shift)))
    assert scene.sideways(belief) < 0.0005


def test_loses_the_lock_in_the_dark_and_finds_it_again():
    scene = Scene(seed=6)
    scene.track(0.06, 0.04)
    for _ in range(4):
        assert scene.track(0.03, change=blacked_out) is None
    belief = scene.track(0.03)
    assert scene.tracker.searched
    assert scene.sideways(belief) < 0.0005


def test_a_hint_rescues_a_bad_location():
    class Hint:
        def update(self, sighting):
            return Belief(0.0, scene.base_from_fixed @ LOCATOR_ERROR, scene.task.hand_from_moving, np.eye(6), 1.0)

    scene = Scene(seed=7, error=pose((0.04, 0.04, 0)), hint=Hint())
    assert scene.track(0.04) is None
    assert scene.sideways(scene.track(0.04)) < 0.0006


def edge_found(offset, angle, profile):
    normal = np.array([np.cos(angle), np.sin(angle)])
    across = (np.indices((40, 40))[::-1].transpose(1, 2, 0) - 20.0) @ normal - offset
    image = 40 + 150 * profile(across)
    picture = Picture(ArrayFrame(0.0, D435_COLOR, np.dstack([image.round()] * 3)), Window(0, 0, 40, 40))
    return picture.crossings(np.array([[20.0, 20.0]]), normal[None])


@given(st.floats(-2, 2), st.floats(0, 2 * np.pi))
@example(0.75, 0)
@example(0.5, np.pi / 4)
def test_an_edge_is_found_to_a_fraction_of_a_pixel(offset, angle):
    found = edge_found(offset, angle, lambda across: ndtr(across / np.hypot(0.6, 12**-0.5)))  # A lens, then pixels.
    assert found.offsets[0, 0] == pytest.approx(offset, abs=0.05)
    assert found.contrasts[0, 0] > 0.5


@pytest.mark.xfail(strict=True, reason="the crest of an aliased edge is up to 0.072 px off")
@pytest.mark.parametrize(("offset", "angle"), [(0.75, 0), (0.5, np.pi / 4)])
def test_so_is_one_that_is_blurred_only_after_it_is_sampled(offset, angle):
    found = edge_found(offset, angle, lambda across: cv2.GaussianBlur(np.clip(across + 0.5, 0, 1), (7, 7), 0.6))
    assert found.offsets[0, 0] == pytest.approx(offset, abs=0.06)


@pytest.mark.parametrize("part", [0, 1])
def test_jacobian_agrees_with_finite_differences(part, monkeypatch):
    monkeypatch.setattr("c2f.perception.tracking.fit.FACET_SINE", 0.0)
    task, rng = load_task("square_0.5mm"), np.random.default_rng(0)
    hand = lifted(0.07, 0.3) @ invert(task.hand_from_moving)
    sighting = Sighting(ArrayFrame(0.0, D435_COLOR, None), hand, rng.normal(0, 0.1, 6), 0.0)
    state = State.prior(sighting, np.eye(4), task.hand_from_moving, Settings().hand_from_camera.matrix)
    sight = sight_of(state, part_models(task))
    outline = sight.outline(part)
    rows = image_rows(state, sight, part, outline.points, outline.normals)[0]
    for column in set(range(LENS.stop)) - {READOUT.start}:  # The readout time moves no pose.
        moved = sight_of(state.corrected(1e-7 * np.eye(SIZE)[column]), sight.models).pixels(part, outline.points)
        slope = ((moved - sight.pixels(part, outline.points)) * outline.normals).sum(axis=1) / 1e-7
        assert rows[:, column] == pytest.approx(slope, rel=1e-3, abs=0.01)
    assert not rows[:, EDGES].any()


def test_a_fine_mesh_gives_its_silhouette():
    model, eye = PartModel(trimesh.creation.icosphere(6, 0.02), False), np.array([0.0, 0.0, 0.25])
    edge = model.edge_points(eye, 0.001, 100)
    assert len(edge.points) == 100
    assert edge.points[:, 2] == pytest.approx(0.02**2 / 0.25, abs=0.0005)
    assert np.abs(edge.tangents[:, 2]).max() < 0.01


def test_hidden_edges_are_left_out():
    task = load_task("square_0.5mm")
    hand = lifted(task.depth + 0.002) @ invert(task.hand_from_moving)
    sighting = Sighting(ArrayFrame(0.0, D435_COLOR, None), hand, np.zeros(6), 0.0)
    state = State.prior(sighting, np.eye(4), task.hand_from_moving, Settings().hand_from_camera.matrix)
    points = sight_of(state, part_models(task)).outline(0).points
    eye = apply(hand, state.poses[2][:3, 3])
    # Where each line of sight crosses the middle of the ring, it is in the hole or outside.
    share = (task.depth + 0.008 - points[:, 2:]) / (eye[2] - points[:, 2:])
    distance = np.abs(points + share * (eye - points))[:, :2].max(axis=1)
    assert ((distance < 0.0155) | (distance > 0.03)).all()
    assert (distance < 0.0155).any()
    assert (distance > 0.03).any()
