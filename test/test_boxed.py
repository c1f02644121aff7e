"""A pose from a box and matched points."""

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from c2f.geometry.camera import Pinhole
from c2f.geometry.pose import apply, invert, pose, step_between
from c2f.perception.boxed import BOX_SHARE, BoxedSolver, box_crop, box_of, draw_viewpoint

CAMERA = Pinhole(640, 480, 570, 575, 325, 242)
MESH = trimesh.creation.box((0.1, 0.06, 0.08))
SOLVER = BoxedSolver(np.array(MESH.vertices))


def somewhere(rng):
    return pose(rotvec=(*rng.uniform(-0.3, 0.3, 2), 0)) @ invert(draw_viewpoint(rng, rng.uniform(0.5, 1.5)))


@given(st.integers(0, 9999))
def test_the_crop_is_centred_on_the_box_and_the_object_fills_it(seed):
    points = apply(somewhere(np.random.default_rng(seed)), MESH.vertices)
    box = box_of(CAMERA.project(points))
    crop = box_crop(CAMERA, box, 64)
    assert crop.to_frame(np.array([[31.5, 31.5]]), CAMERA)[0] == pytest.approx((box[:2] + box[2:]) / 2)
    inside = box_of(crop.lens.project(apply(invert(crop.camera_from_crop), points)))
    assert (inside[2:] - inside[:2]).max() == pytest.approx(64 * BOX_SHARE, rel=0.06)


@settings(max_examples=12)
@given(st.integers(0, 9999), st.booleans())
def test_the_pose_is_found_though_a_fifth_of_the_points_are_wrong(seed, fit_box):
    rng = np.random.default_rng(seed)
    truth, points = somewhere(rng), trimesh.sample.sample_surface(MESH, 400, seed=seed)[0]
    pixels, box = CAMERA.project(apply(truth, points)), box_of(CAMERA.project(apply(truth, MESH.vertices)))
    points = points + rng.normal(0, 0.001, points.shape)
    points[:80] = rng.permutation(points[:80])
    step = step_between(truth, SOLVER.solve(CAMERA, box, pixels, points, np.full(400, 0.002), fit_box))
    assert np.linalg.norm(step[:3]) < 0.012 * truth[2, 3] and np.linalg.norm(step[3:]) < np.radians(1.5)
