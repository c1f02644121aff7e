"""The shipped arm descriptions, against figures that were worked out elsewhere."""

import numpy as np
import pytest

from c2f.drivers.calibration.file import apart
from c2f.drivers.calibration.importing import hand_from_links
from c2f.geometry.kinematics import load_arm
from c2f.geometry.pose import from_quaternion, lifted, pose

NEUTRAL = (0, -1.18, 0, 2.18, 0, 0.57, 3.3161)


@pytest.mark.parametrize(
    ("joints", "xyz", "xyzw", "tip"),
    [
        ((0,) * 7, (1.0155, 0.1603, 0.317), (-0.541677, 0.454522, -0.541673, 0.454519), (1.15112, 0.1603, 0.316999)),
        (NEUTRAL, (0.449598, 0.1603, 0.215754), (0.707099, 0.707115, 0.000279, 0.000279), (0.449705, 0.1603, 0.080134)),
        (
            (0.3, -0.8, -0.4, 1.6, 0.5, 0.9, -1.0),
            (0.619454, 0.197964, 0.264235),
            (-0.933384, 0.354446, 0.030181, 0.047443),
            (0.616374, 0.212876, 0.129472),
        ),
    ],
)
def test_the_sawyer_matches_the_vendors_chain(joints, xyz, xyzw, tip):
    arm = load_arm("sawyer")
    hand = arm.base_from_hand(np.array(joints, float))
    assert max(apart(hand, from_quaternion(xyz, xyzw))) < 3e-6
    assert (hand @ hand_from_links(arm)["right_gripper_tip"])[:3, 3] == pytest.approx(tip, abs=2e-6)


def test_the_sawyer_matches_the_menagerie_model(shared_data):
    from c2f.sim.physics import mujoco  # Once c2f has chosen its renderer.

    model, arm = mujoco.MjModel.from_xml_path(str(shared_data / "sawyer" / "sawyer.xml")), load_arm("sawyer")
    data = mujoco.MjData(model)
    assert model.jnt_range == pytest.approx(np.column_stack([arm.lower, arm.upper]), abs=1e-4)
    for joints in np.random.default_rng(0).uniform(arm.lower, arm.upper, (50, 7)):
        data.qpos[:] = joints
        mujoco.mj_kinematics(model, data)
        for name, ours in zip(arm.link_names, arm.frames(joints), strict=False):
            link = data.body(name)
            assert max(apart(ours, from_quaternion(link.xpos, np.roll(link.xquat, -1)))) < 1e-4


def test_the_ur5e_matches_its_denavit_hartenberg_table():
    arm, quarter = load_arm("ur5e"), np.pi / 2
    table = [(0.1625, 0, quarter), (0, -0.425, 0), (0, -0.3922, 0), (0.1333, 0, quarter), (0.0997, 0, -quarter)]
    for joints in np.random.default_rng(0).uniform(-3, 3, (20, 6)):
        hand = lifted(0, np.pi)  # The controller's base faces backwards.
        for angle, (d, a, alpha) in zip(joints, [*table, (0.0996, 0, 0)], strict=True):
            hand = hand @ lifted(d, angle) @ pose((a, 0, 0), (alpha, 0, 0))
        assert max(apart(hand, arm.base_from_hand(joints))) < 1e-9


def test_both_arms_hold_the_hand_alike_at_neutral():
    sawyer, ur5e = (arm.base_from_hand(arm.neutral) for arm in map(load_arm, ("sawyer", "ur5e")))
    assert max(apart(sawyer, ur5e)) < 5e-5
