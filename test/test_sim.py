from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from c2f.geometry.camera import D435_COLOR, Window
from c2f.geometry.kinematics import load_arm, solve_joints
from c2f.geometry.pose import apply, invert, lifted, pose
from c2f.parts.task import load_task
from c2f.settings import Settings
from c2f.sim.cell import Cell
from c2f.sim.noise import MIN_DEPTH
from c2f.sim.physics import Physics
from c2f.sim.scene import draw_scene
from c2f.sim.still import Still
from c2f.sim.truth import Truth, sideways_error

SETTINGS, TASK, ARM = Settings(), load_task("square_0.5mm"), load_arm("sawyer")


def fills(values, limit):
    """Whether the values stay within ±limit, and come near both ends."""
    return np.abs(values).max() <= limit * 1.03 and np.min(values) < -0.85 * limit < 0.85 * limit < np.max(values)


def test_scenes_span_the_protocol():
    scenes = [draw_scene(TASK, SETTINGS, seed) for seed in range(200)]
    assert len(scenes) / sum(1 + s.redraws for s in scenes) >= 0.7
    places = np.array([s.base_from_fixed[:2, 3] for s in scenes])
    np.testing.assert_allclose(np.ptp(places, axis=0), (0.35, 0.30), atol=0.02)
    assert fills([s.table_height + 0.2 for s in scenes], 0.005)
    grasps = np.array([invert(TASK.hand_from_moving) @ s.hand_from_moving for s in scenes])
    mounts = np.array([invert(SETTINGS.hand_from_camera.matrix) @ s.hand_from_camera for s in scenes])
    for errors, shift, turns in ((grasps, 0.002, (0.5, 0.5, 2)), (mounts, 0.003, (1, 1, 1))):
        angles = Rotation.from_matrix(errors[:, :3, :3]).as_rotvec(degrees=True)
        assert all(fills(errors[:, i, 3], shift) and fills(angles[:, i], turns[i]) for i in range(3))
    assert fills([s.optics.latency - 0.1 for s in scenes], 0.04)
    assert fills([s.mechanics.stiffness - 6000 for s in scenes], 4000)


def test_rendered_edges_lie_where_the_true_camera_projects_them():
    still = Still(TASK, SETTINGS, 0)
    view, camera = still.neutral()[1], still.scene.optics.camera.cropped(Window(280, 30, 300, 240))
    raster, black, white = still.camera.raster, np.zeros(3), np.ones(3)
    look = still.scene.look
    unlit = {"main": replace(look.main, color=black), "second": replace(look.second, color=black)}
    raster.restyle(
        replace(look, ambient=white, moving=white, fingers=black, gripper=black, table=0 * look.table, **unlit)
    )
    cover = raster.color(camera, replace(view, base_from_fixed=None, finger_shift=(1, -1)))[..., 0] / 255
    big = np.zeros((camera.height * 8, camera.width * 8), "uint8")
    corners = camera.project(apply(invert(view.base_from_camera) @ view.base_from_moving, TASK.moving.triangles))
    for triangle in np.rint(((corners + 0.5) * 8 - 0.5) * 16).astype("int32"):
        cv2.fillConvexPoly(big, triangle, 1, shift=4)
    expected = cv2.resize(big.astype("float32"), (camera.width, camera.height), interpolation=cv2.INTER_AREA)
    centres = [(np.indices(a.shape) * a).sum(axis=(1, 2)) / a.sum() for a in (cover, expected)]
    np.testing.assert_allclose(*centres, atol=0.1)


def test_a_window_shows_what_the_whole_image_shows():
    window = Window(330, 120, 200, 180)
    part, whole = (Still(TASK, SETTINGS, 3).at(lifted(0.06))[0].frame for _ in range(2))
    assert np.abs(part.color(window).astype(int) - window.cut(whole.color(D435_COLOR.whole))).mean() < 0.3
    assert (part.depth(window) == window.cut(whole.depth(D435_COLOR.whole))).mean() > 0.95


def test_depth_has_shadows_noise_and_a_least_range():
    still = Still(TASK, SETTINGS, 1)
    sighting, view = still.neutral()
    depth, true = sighting.frame.depth(D435_COLOR.whole), still.camera.raster.depth(still.scene.optics.camera, view)
    assert (true < MIN_DEPTH).mean() > 0.01 and not depth[
        cv2.erode(np.uint8(true < MIN_DEPTH), np.ones((9, 9))) > 0
    ].any()
    assert 0.01 < (depth[true > 0.3] == 0).mean() < 0.2
    errors = [np.abs(depth - true)[(depth > 0) & (abs(true - z) < 0.02)] for z in (0.23, 0.6)]
    assert 0.0001 < np.median(errors[0]) < 0.0006 < np.median(errors[1]) < 0.003
    assert sighting.frame.infrared().shape == (2, 480, 848)


def test_frames_come_late_at_30_hertz_with_rough_stamps():
    cell, frames = Cell(TASK, SETTINGS, 2), []
    for _ in range(100):
        cell.step()
        if frame := cell.take_frame():
            frames.append((cell.time - frame.view.time, frame.stamp - frame.view.time))
    late, off = np.transpose(frames[1:])
    assert 29 <= len(frames) <= 31
    assert np.all((late >= cell.scene.optics.latency) & (late <= cell.scene.optics.latency + 0.01))
    assert 0.005 < np.abs(off).max() <= 0.01


def test_the_hand_gives_like_a_spring_and_then_the_part_slips():
    scene = draw_scene(TASK, SETTINGS, 0)
    hand = scene.base_from_fixed @ pose((0.005, 0, TASK.depth)) @ invert(scene.hand_from_moving)
    physics = Physics(TASK, ARM, scene, solve_joints(ARM, hand, ARM.neutral))
    down = [np.linalg.pinv(ARM.jacobian(physics.joints)) @ (0, 0, -0.01, 0, 0, 0)]
    forces = [abs(physics.step(down[0])[2]) for _ in range(140)]
    assert (forces[20] - forces[10]) / 0.001 == pytest.approx(scene.mechanics.stiffness, rel=0.1)
    assert forces[-1] == pytest.approx(25, abs=1)


def test_scoring_knows_symmetry_depth_and_lock():
    assert sideways_error(TASK, pose((0.0003, 0.0004, 0.04)) @ lifted(0, np.pi / 2)) == pytest.approx(0.0005)
    assert sideways_error(TASK, lifted(0.04, 0.01)) == pytest.approx(0.01 * 0.0155 * 2**0.5, rel=0.01)
    screw = load_task("screw_2.5mm")
    assert Truth(TASK, lifted(0.0009)).seated and Truth(screw, lifted(0, np.pi)).seated
    for task, place in ((TASK, lifted(0.0011)), (TASK, pose((0.06, 0, 0))), (TASK, None), (screw, lifted(0, -0.3))):
        assert not Truth(task, place).seated
