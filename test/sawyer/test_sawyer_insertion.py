"""Whole goals through the ROS 1 wire, and what happens when the robot's side fails in the middle of one."""

import numpy as np
import pytest
from wire import WiredRig, wait_for

from c2f.control.goal import Goal
from c2f.control.stage import Outcome
from c2f.drivers.ros1.rpc import call
from c2f.settings import Settings

TASK = "square_0.5mm"


@pytest.fixture
def moving(wire):
    """A rig in mid-approach, at speed."""
    rig = WiredRig(wire, Settings())
    assert rig.run(Goal(TASK, keep_holding=True), lambda: np.linalg.norm(rig.cell.view.twist[:3]) > 0.2) is None
    return rig


def assert_timely_stop(rig, cause):
    """A zero command within 120 ms, and rest within 300 ms more."""
    for _ in range(12):
        rig.tick()
    assert not rig.wire.motors.any()
    assert rig.supervisor.result.outcome == Outcome.FAULT and cause in rig.supervisor.result.message
    for _ in range(30):
        rig.tick()
    assert np.abs(rig.cell.read().velocities).max() < 0.005


def assert_stays(rig, ticks=100):
    for _ in range(ticks):
        rig.tick()
        assert not rig.wire.motors.any()


def test_a_whole_insertion_at_a_quarter_speed_with_the_robots_clock_ten_minutes_off(peers, connect, cell):
    peers.ask("set", clock_offset=-600)
    rig = WiredRig(connect(speed=0.25).start(), Settings(speed=0.25))
    assert rig.run(Goal(TASK), lambda: rig.supervisor.feedback.phase == "release") is None
    assert cell.truth.seated and cell.truth.peak_force < 30
    assert rig.run().outcome == Outcome.SEATED
    assert peers.ask("get", name="gripper_log") == [["position_m", "float", 0.041667]]


def test_a_restarted_master_does_not_disturb_the_arm_and_gets_the_bridge_back(peers, moving):
    peers.start_master()
    assert moving.run().outcome == Outcome.SEATED and moving.cell.truth.seated
    wait_for(lambda: len(call(peers.uri, "getSystemState", "/test")[0]) == 4)
    assert call(peers.uri, "lookupNode", "/test", "/c2f_bridge") == moving.wire.sawyer.node.uri


def test_a_cut_link_stops_the_arm_until_a_new_goal(moving):
    moving.wire.set_cut(True)
    assert_timely_stop(moving, "link to the robot is down")
    moving.wire.set_cut(False)
    assert_stays(moving)
    assert not moving.state.fault
    assert moving.run(Goal(TASK, keep_holding=True)).outcome == Outcome.SEATED and moving.cell.truth.seated


def test_an_e_stop_is_named_and_never_reset(peers, moving):
    peers.ask("set", pressed=True, stopped=True, enabled=False)
    assert_timely_stop(moving, "e-stop is pressed")
    assert not any(peers.ask("get", name="velocity"))
    peers.ask("set", pressed=False)
    assert_stays(moving, 60)
    assert "has been stopped" in moving.run(Goal(TASK)).message
    peers.ask("set", stopped=False)  # A person resets the robot,
    assert_stays(moving, 60)
    assert "disabled" in moving.state.fault
    peers.ask("set", enabled=True)  # and enables it.
    assert_stays(moving, 60)
    assert not moving.state.fault and moving.state.holding
    assert peers.ask("get", name="resets") == 0 and peers.ask("get", name="gripper_log") == []


def test_a_collision_that_the_robot_detects_stops_the_arm(peers, moving):
    peers.ask("set", collision=True)
    moving.tick()
    peers.ask("set", collision=False)
    assert_timely_stop(moving, "collision")
