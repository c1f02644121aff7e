"""A pose from a box, matched points and shading."""

import cv2
import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from c2f.geometry.camera import Pinhole
from c2f.geometry.pose import apply, invert, pose, step_between
from c2f.perception.boxed import (
    BOX_SHARE,
    BoxedSolver,
    Evidence,
    box_crop,
    box_of,
    draw_viewpoint,
    from_above,
    grid_turns,
    rolled_grid,
)
from c2f.perception.frame import ArrayFrame
from c2f.perception.shading import refined
from c2f.sim.portrait import Portrait
from c2f.sim.raster import creased
from c2f.sim.tabletop import Style, Tabletop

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


def evidence_of(truth, exact_box, sigma=0.002):
    points, hull = trimesh.sample.sample_surface(MESH, 400, seed=0)[0], np.array(MESH.vertices)
    pixels, box = CAMERA.project(apply(truth, points)), box_of(CAMERA.project(apply(truth, hull)))
    return Evidence(CAMERA, box, hull, pixels, points, np.full(400, sigma), exact_box)


def degrees_off(truth, estimate):
    return np.degrees(np.linalg.norm(step_between(truth, estimate)[3:]))


@settings(max_examples=12)
@given(st.integers(0, 9999), st.booleans())
def test_the_pose_is_found_though_a_fifth_of_the_points_are_wrong(seed, exact_box):
    rng = np.random.default_rng(seed)
    evidence = evidence_of(truth := somewhere(rng), exact_box)
    points = evidence.points + rng.normal(0, 0.001, evidence.points.shape)
    points[:80] = rng.permutation(points[:80])
    found = SOLVER.solve(evidence._replace(points=points))
    assert np.linalg.norm((found - truth)[:3, 3]) < 0.012 * truth[2, 3] and degrees_off(truth, found) < 1.5


@settings(max_examples=8)
@given(st.integers(0, 9999))
def test_a_box_that_lies_beside_the_object_slides_it_and_does_not_turn_it(seed):
    evidence = evidence_of(truth := somewhere(np.random.default_rng(seed)), True)
    evidence = evidence._replace(box=evidence.box + np.array([2, -2, 2, -2]))
    found = evidence.centred(SOLVER.solve(evidence))
    assert degrees_off(truth, found) < 0.7 and np.abs(evidence.box_misses(found)).max() < 0.5
    assert (evidence._replace(exact_box=False).centred(truth) == truth).all()


@given(st.integers(0, 3999), st.sampled_from([-0.28, 0.14]))
def test_a_view_is_found_again_in_a_rolled_crop(view, roll):
    box = np.array([100.0, 80, 180, 140])
    plain, rolled = (box_crop(CAMERA, box, 64, angle).camera_from_crop[:3, :3] for angle in (0, roll))
    cosines = np.einsum("ij,nij->n", plain @ grid_turns()[view], rolled @ grid_turns())
    assert cosines[rolled_grid(roll)[view]] == pytest.approx(cosines.max())


def test_doubt_of_the_view_moves_the_position_and_a_symmetry_is_no_doubt():
    hull, half_turn = np.array(trimesh.creation.box((0.2, 0.05, 0.05)).vertices), pose(rotvec=(0, 0, np.pi))
    side_on, end_on = (invert(from_above(1.2, azimuth, 0, 1)) for azimuth in (np.pi / 2, 0))
    evidence = evidence_of(side_on, True)._replace(box=box_of(CAMERA.project(apply(side_on, hull))), hull=hull)

    def hedged(solver, *poses):
        views = np.max([60 * np.einsum("ij,nij->n", at[:3, :3], grid_turns()) for at in poses], axis=0)
        return solver.hedged(evidence, views, side_on)

    solver, symmetric = BoxedSolver(hull), BoxedSolver(hull, [half_turn])
    for at, chance in hedged(solver, side_on), hedged(symmetric, side_on, side_on @ half_turn):
        assert chance > 0.99 and (at == side_on).all()
    assert hedged(solver, side_on, end_on)[1] > 0.99  # That view would not have this box.
    at, chance = hedged(solver, side_on @ half_turn)
    assert chance < 0.01 and at[2, 3] == pytest.approx(1, abs=0.05)  # From behind, it is as far away.
    farther, chance = solver.hedged(evidence, np.zeros(4000), pose((0, 0, 0.5)) @ side_on)
    assert chance < 0.5 and farther[2, 3] == pytest.approx(1 + 0.5 * chance, abs=0.04)
    assert (farther[:3, :3] == side_on[:3, :3]).all()


@given(st.integers(0, 3999), st.floats(-0.6, 0.6), st.booleans())
def test_a_box_speaks_for_its_view_anywhere_in_the_photo_and_only_if_it_is_exact(view, aside, exact_box):
    truth = pose((0, 0, 1))
    truth[:3, :3] = grid_turns()[view]
    evidence = evidence_of(truth := pose(rotvec=(0, aside, 0)) @ truth, exact_box)
    misfits = SOLVER._misfits(evidence)
    assert misfits[view] < 0.2 and (misfits.max() > 5) == exact_box


def photographed(table, seed, distance):
    """Far off the axis, with its left part hidden."""
    rng = np.random.default_rng(seed)
    truth = pose(rotvec=(0.2, -0.35, 0)) @ invert(draw_viewpoint(rng, distance))
    box, (photo, _, marked) = evidence_of(truth, False).box, table.paint(rng, CAMERA, invert(truth))
    hidden = slice(int(0.8 * box[0] + 0.2 * box[2]))
    photo[:, hidden], marked[:, hidden] = (30, 200, 90), 0
    shown = box_crop(CAMERA, box, 32).color(ArrayFrame(0, CAMERA, np.dstack([marked] * 3)))[..., 0] // 255
    return truth, box, ArrayFrame(0, CAMERA, cv2.GaussianBlur(photo, (0, 0), 0.8)), shown.astype("float32")


def test_shading_corrects_points_that_are_all_off_and_leaves_alone_what_it_cannot_see():
    mesh, errors = creased(MESH), []
    colors = np.tile((0.8, 0.3, 0.2), (len(mesh.vertices), 1))
    table, portrait = Tabletop(mesh, colors, Style(4)), Portrait(mesh, colors)
    for seed in range(5):
        truth, box, frame, shown = photographed(table, seed, 0.7)
        start = pose(0.04 * truth[:3, 3]) @ truth @ pose(rotvec=np.radians([4, -4, 4]))
        evidence = evidence_of(start, False, 0.02)._replace(box=box)
        found = refined(frame, evidence, shown, portrait, start)
        errors.append((degrees_off(truth, found), 1000 * np.linalg.norm((found - truth)[:3, 3])))
        assert (refined(frame, evidence, 0 * shown, portrait, start) == start).all()
    # From 6.9° and 28 mm. In two of the photos a single face shows, which does not fix the pose.
    assert (np.median(errors, axis=0) < (1, 4)).all() and (np.max(errors, axis=0) < (10, 28)).all(), errors
    truth, _, frame, shown = photographed(table, 0, 12)
    assert (refined(frame, evidence_of(truth, True), shown + 1, portrait, truth) == truth).all()
