import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from c2f.geometry.camera import D435_COLOR, Window
from c2f.geometry.kinematics import joint_velocities, load_arm, solve_joints
from c2f.geometry.pose import invert, levelled, lifted, pose, step_between, stepped, wrap_yaw, yaw_of

vectors = arrays(float, 3, elements=st.floats(-1.5, 1.5))
poses = st.builds(pose, vectors, vectors)
arms = st.sampled_from(["sawyer", "ur5e"]).map(load_arm)
rngs = st.integers(0, 1000).map(np.random.default_rng)


@given(poses, poses)
def test_steps_and_inverses_undo_themselves(a, b):
    np.testing.assert_allclose(invert(a) @ a, np.eye(4), atol=1e-12)
    np.testing.assert_allclose(stepped(a, step_between(a, b)), b, atol=1e-9)


@given(st.floats(-3, 3), st.integers(1, 12))
def test_wrapped_yaw_is_the_least_of_its_kind(yaw, order):
    wrapped = wrap_yaw(yaw, order)
    assert abs(wrapped) <= np.pi / order + 1e-12
    assert np.isclose(np.cos(order * (wrapped - yaw)), 1)


@given(st.floats(-3, 3), vectors)
def test_levelling_keeps_place_and_yaw(yaw, xyz):
    level = levelled(pose(xyz) @ lifted(0, yaw) @ pose(rotvec=(0.01, -0.02, 0)))
    np.testing.assert_allclose([*level[:3, 3], yaw_of(level), level[2, 2]], [*xyz, yaw, 1], atol=1e-6)


@given(vectors)
def test_a_crop_sees_the_same_rays(point):
    point = point + np.array([0, 0, 2])
    small = D435_COLOR.cropped(Window(100, 50, 256, 256)).resized(64, 64)
    np.testing.assert_allclose(small.lift(small.project(point), point[2]), point, atol=1e-9)
    np.testing.assert_allclose((small.project(point) + 0.5) * 4 - 0.5 + (100, 50), D435_COLOR.project(point), atol=1e-9)


@given(arms, rngs)
def test_joint_velocities_give_the_twist(arm, rng):
    joints, twist = arm.neutral + rng.uniform(-0.3, 0.3, len(arm.neutral)), rng.uniform(-0.3, 0.3, 6)
    later = arm.base_from_hand(joints + 1e-6 * joint_velocities(arm, joints, twist))
    np.testing.assert_allclose(step_between(arm.base_from_hand(joints), later) / 1e-6, twist, atol=1e-4)


@given(arms, rngs)
def test_solved_joints_reach_the_pose(arm, rng):
    goal = stepped(arm.base_from_hand(arm.neutral), rng.uniform(-0.12, 0.12, 6))
    np.testing.assert_allclose(arm.base_from_hand(solve_joints(arm, goal, arm.neutral)), goal, atol=1e-6)
