from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from c2f.control.bridge import Bridge
from c2f.control.force import ForceGauge
from c2f.control.line import MoveStage, plan_line
from c2f.control.search import next_offset, touch_height
from c2f.control.signals import Command
from c2f.errors import C2FError
from c2f.geometry.kinematics import load_arm
from c2f.geometry.pose import lifted, pose
from c2f.parts.task import load_task
from c2f.settings import Settings
from c2f.sim.cell import Cell

SETTINGS, TASK, ARM = Settings(), load_task("square_0.5mm"), load_arm("sawyer")
HOME = ARM.base_from_hand(ARM.neutral)
rngs = st.integers(0, 1000).map(np.random.default_rng)


@pytest.fixture
def cell():
    return Cell(TASK, SETTINGS, 0)


@pytest.mark.parametrize(("shift", "yaw"), [((0.15, -0.2, -0.2), 0.7), ((-0.15, 0.05, -0.1), -3.0), ((0, 0, 0), 2.0)])
def test_a_move_is_straight_and_arrives(cell, shift, yaw):
    end, bridge = pose(shift) @ HOME @ lifted(0, yaw), Bridge(cell, ARM, SETTINGS)
    stage, path = MoveStage(ARM, end, 1.0), []
    while (report := stage.tick(state := bridge.tick(cell.time))).outcome is None:
        assert not state.fault and cell.time < 4
        bridge.command(Command(cell.time, report.twist), cell.time)
        path.append(state.base_from_hand[:3, 3] - HOME[:3, 3])
        cell.step()
    assert report.outcome == "DONE"
    np.testing.assert_allclose(state.base_from_hand, end, atol=0.005)
    along = np.array(shift) / (np.linalg.norm(shift) or 1)
    assert np.linalg.norm(path - np.outer(path @ along, along), axis=1).max() < 0.004


def test_a_move_out_of_reach_is_refused(cell):
    with pytest.raises(C2FError, match="out of reach"):
        plan_line(ARM, Bridge(cell, ARM, SETTINGS).tick(0), [pose((0.9, 0, 0)) @ HOME], 1.0)


def test_the_bridge_clamps_and_stops_by_itself(cell):
    bridge, speeds = Bridge(cell, ARM, SETTINGS.model_copy(update={"speed": 0.25})), []
    for tick in range(70):
        if tick < 30:
            bridge.command(Command(cell.time, np.array([5.0, 0, 0, 0, 0, 0])), cell.time)
        speeds.append(np.linalg.norm(bridge.tick(cell.time).twist[:3]))
        cell.step()
    assert 0.1 < max(speeds) < 0.205
    assert speeds[42] < 0.8 * speeds[38] and speeds[-1] < 0.001


@pytest.mark.parametrize(("stamp", "speed"), [(-0.2, 0.1), (0.5, 0.1), (0, np.nan)])
def test_the_bridge_ignores_stale_future_and_broken_commands(cell, stamp, speed):
    bridge = Bridge(cell, ARM, SETTINGS)
    for _ in range(5):
        bridge.command(Command(cell.time + stamp, np.full(6, speed)), cell.time)
        assert not bridge.tick(cell.time).twist.any()
        cell.step()


@given(rngs)
def test_the_force_gauge_sheds_drift_and_ignores_signs(rng):
    gauge, bias, signs = ForceGauge(), rng.uniform(-2, 2, 3), rng.choice([-1, 1], 3)
    for _ in range(100):
        bias += 0.03
        gauge.update(bias + rng.normal(0, 0.5, 3), free=True)
    for _ in range(100):
        gauge.update(bias + signs * (3, 4, 12), free=False)
    assert (gauge.axial, gauge.sideways, gauge.total) == pytest.approx((12, 5, 13), abs=1.2)


@given(rngs)
def test_a_touch_tells_the_height_of_the_rim(rng):
    heights = 0.04 + np.concatenate([np.linspace(0.001, -0.0012, 21), np.linspace(-0.0011, 0.0002, 9)])
    forces = lfilter([0.25], [1, -0.75], rng.uniform(4000, 10000) * np.maximum(0, 0.04 - heights))
    assert touch_height(heights, abs(forces + rng.normal(0, 0.2, 30))) == pytest.approx(0.04, abs=0.00025)


def test_the_search_follows_the_viewing_ray():
    ray = np.array([0.6, 0, 0.8, 0, 0, 0])
    covariance, task = (
        np.outer(ray, ray) * 0.0005**2,
        replace(TASK, file=TASK.file.model_copy(update={"clearance_mm": 0.1})),
    )
    for rim in (-0.0008, 0.0008):
        x, y, _ = next_offset(task, covariance, rim, [np.zeros(3)])
        assert (x, y) == pytest.approx((0.75 * rim, 0), abs=0.0002)
