"""The shipped models, their loading, and the keypoint estimator."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from c2f.bench.locating import pose_error
from c2f.errors import C2FError
from c2f.files import MODELS_DIR
from c2f.geometry.camera import D435_COLOR, Pinhole
from c2f.geometry.pose import apply, invert, lifted, pose, step_between, wrap_yaw, yaw_of
from c2f.parts.task import BUILTIN_DIR, load_task
from c2f.perception.crop import Crop
from c2f.perception.frame import ArrayFrame
from c2f.perception.fusion import Fusion
from c2f.perception.keypoints import KeypointEstimator
from c2f.perception.locator import Locator
from c2f.perception.model import load_model
from c2f.settings import MOUNT, Settings, Transform
from c2f.sim.still import Still

SETTINGS = Settings()
SHIPPED = ["round_5mm", "screw_2.5mm", "square_0.5mm"]


@pytest.fixture
def own(tmp_path):
    """A task folder with a model of its own."""
    folder = shutil.copytree(BUILTIN_DIR / "square_0.5mm", tmp_path / "task")
    shutil.copytree(MODELS_DIR / "square", folder / "model")
    return folder


def handed_over(task, still):
    """An estimator that starts from a pose as wrong as ICP's can be."""
    located = still.scene.base_from_fixed @ pose((0.005, -0.005, 0.003), (0, 0, 0.04))
    return KeypointEstimator(task, SETTINGS, load_model(task), located)


@given(st.sampled_from([(848, 480, 612), (1280, 720, 915), (640, 480, 500)]), st.floats(-0.03, 0.03))
def test_a_crop_shows_a_point_at_the_same_pixel_through_any_lens(shape, y):
    width, height, focal = shape
    camera = Pinhole(width, height, focal, focal, width / 2 + 3, height / 2 - 5)
    moving_from_camera = invert(load_task("round_5mm").hand_from_moving) @ MOUNT.matrix
    point = apply(invert(moving_from_camera), np.array([0.01, y, 0]))
    u, v = camera.project(point)
    spot = np.outer(np.exp(-((np.arange(height) - v) ** 2) / 50), np.exp(-((np.arange(width) - u) ** 2) / 50))
    frame = ArrayFrame(0, camera, np.dstack([np.rint(255 * spot).astype("uint8")] * 3))
    crop = Crop.around_hand(moving_from_camera, np.array([0, 0, -0.02]), 0.114)
    image = crop.color(frame)[..., 0]
    centre = (np.indices(image.shape)[::-1] * image).sum(axis=(1, 2)) / image.sum()
    assert np.allclose(centre, crop.lens.project(apply(invert(crop.camera_from_crop), point)), atol=0.06)
    assert np.allclose(crop.to_frame(centre[None], camera), (u, v), atol=0.15)


def test_the_shipped_models_are_small():
    assert sum(path.stat().st_size for path in MODELS_DIR.glob("*/*")) < 25e6


def test_a_task_that_names_no_model_has_none():
    task = load_task("round_5mm")
    assert load_model(replace(task, file=task.file.model_copy(update={"model": None}))) is None


@pytest.mark.parametrize(
    ("pattern", "spoil", "cause"),
    [
        ("policy-*", lambda path: path.unlink(), "No such file"),
        ("guess-*", lambda path: path.write_bytes(path.read_bytes()[:-1]), "checksum"),
        ("card.yaml", lambda path: path.unlink(), "card.yaml"),
        ("card.yaml", lambda path: path.write_text(path.read_text().replace("format: 1", "format: 2")), "format"),
    ],
)
def test_a_spoilt_model_is_refused_with_its_cause(own, pattern, spoil, cause):
    assert load_model(load_task(own)) is not None
    spoil(next((own / "model").glob(pattern)))
    with pytest.raises(C2FError, match=f"{cause}.*c2f train"):
        load_model(load_task(own))


def test_a_mount_or_fingers_far_from_training_are_refused(own):
    def mounted(shift):
        return Settings(hand_from_camera=Transform(xyz=tuple(np.add(MOUNT.xyz, shift)), xyzw=MOUNT.xyzw))

    model = load_model(load_task(own))
    model.check_mount(mounted(0.003))
    with pytest.raises(C2FError, match=r"35 mm.*c2f train"):
        model.check_mount(mounted(0.02))
    (own / "task.yaml").write_text((own / "task.yaml").read_text().replace("length_mm: 75", "length_mm: 100"))
    with pytest.raises(C2FError, match="25 mm"):
        load_model(load_task(own)).check_mount(SETTINGS)


@pytest.mark.parametrize("name", SHIPPED)
def test_the_locator_is_right_whatever_the_guess(name):
    task = load_task(name)
    locator = Locator(task, SETTINGS, load_model(task))
    for seed in range(3):
        sighting, view = Still(task, SETTINGS, seed, "clutter").neutral()
        found = locator.locate(sighting.frame, view.base_from_camera)
        millimetres, degrees = pose_error(task, view.base_from_fixed, found.base_from_fixed)
        assert millimetres < 3 and degrees < 2
    sighting, view = Still(task, SETTINGS, 0, "absent").neutral()
    assert locator.locate(sighting.frame, view.base_from_camera).base_from_fixed is None


UNDERTRAINED = pytest.mark.xfail(reason="The screw's initialiser needs more than its 500 steps.", strict=True)


@pytest.mark.parametrize("name", ["round_5mm", pytest.param("screw_2.5mm", marks=UNDERTRAINED), "square_0.5mm"])
def test_the_guess_is_close_enough_for_icp_and_none_with_no_part(name):
    task = load_task(name)
    model = load_model(task)
    for seed in range(3):
        sighting, view = Still(task, SETTINGS, seed, "clutter").neutral()
        error = invert(view.base_from_fixed) @ model.guess(sighting.frame, view.base_from_camera)
        assert np.linalg.norm(error[:3, 3]) < 0.03
        assert abs(wrap_yaw(yaw_of(error), task.symmetry.fixed)) < np.radians(12)
    sighting, view = Still(task, SETTINGS, 0, "absent").neutral()
    assert model.guess(sighting.frame, view.base_from_camera) is None


@pytest.mark.parametrize("name", SHIPPED)
def test_the_belief_at_the_entry_is_close_and_its_covariance_honest(name):
    task = load_task(name)
    for seed in range(3):
        still = Still(task, SETTINGS, seed)
        estimator = handed_over(task, still)
        for i, height in enumerate((0.03, 0.02, 0.01, 0.005, 0.002, 0.001)):
            truth = pose((0.1 * height, -0.1 * height, 0)) @ lifted(task.depth + height, height - task.twist)
            sighting, _ = still.at(truth, 0.1 * i)
            belief = estimator.update(sighting)
        error = step_between(truth, belief.fixed_from_moving(sighting.base_from_hand))[:3]
        assert np.linalg.norm(error[:2]) < 0.0015
        assert error @ np.linalg.solve(belief.covariance[:3, :3], error) < 16
        assert belief.confidence > 0.7
        assert belief.pixels.shape[1] == 2


def test_no_pixel_is_read_outside_the_trained_range():
    task = load_task("square_0.5mm")
    still = Still(task, SETTINGS, 0)
    sighting, _ = still.at(lifted(task.depth + 0.08))
    assert handed_over(task, still).update(replace(sighting, frame=None)) is None


def test_the_decoder_notices_that_the_fixed_part_is_gone():
    task = load_task("square_0.5mm")
    for seed in range(3):
        still = Still(task, SETTINGS, seed, "absent")
        assert handed_over(task, still).update(still.at(lifted(task.depth + 0.01))[0]) is None


def test_a_crops_depth_is_along_its_own_axis():
    moving_from_camera = invert(load_task("round_5mm").hand_from_moving) @ MOUNT.matrix
    crop = Crop.around_hand(moving_from_camera, np.array([0, 0.01, -0.02]), 0.114)
    rays = D435_COLOR.lift(np.indices((480, 848))[::-1].transpose(1, 2, 0), np.ones((480, 848)))
    wall_mm = np.rint(250 / (rays @ crop.camera_from_crop[:3, 2])).astype("uint16")
    assert np.allclose(crop.depth(ArrayFrame(0, D435_COLOR, None, wall_mm)), 0.25, atol=0.0007)
    assert crop.depth(ArrayFrame(0, D435_COLOR, None)) is None


RAY = np.array([0.6, 0, 0.8, 0])
ERROR = np.outer(RAY, RAY) * 0.001**2 + np.diag([1e-4, 1e-4, 1e-4, 2e-3]) ** 2


def fused(measured, frames=30):
    fusion = Fusion(np.array([0.012, 0.012, 0.012, 0.1]))
    for _ in range(frames):
        fusion.see(measured, ERROR, np.zeros((4, 4)))
    return fusion


def test_many_frames_from_one_place_do_not_make_the_filter_sure():
    assert np.all(np.diag(fused(np.zeros(4), 300).covariance) > 0.7 * np.diag(ERROR))


@given(st.floats(-0.0015, 0.0015))
def test_a_touch_removes_the_error_along_the_ray_for_good(along):
    fusion = fused(along * RAY)
    fusion.touch(0.0)
    for _ in range(30):
        fusion.see(along * RAY, ERROR, np.zeros((4, 4)))
    assert abs(fusion.entry[0]) < 0.1 * abs(along) + 1e-9


def test_a_touch_well_inside_is_not_taken_for_the_rim():
    fusion = fused(np.zeros(4))
    fusion.touch(-0.005)
    assert np.allclose(fusion.entry, 0)


def test_the_filter_follows_a_part_that_is_nudged():
    fusion = fused(np.zeros(4))
    fusion.see(np.array([0, 0.005, 0, 0]), ERROR, np.zeros((4, 4)))
    assert abs(fusion.entry[1] - 0.005) < 1e-4
