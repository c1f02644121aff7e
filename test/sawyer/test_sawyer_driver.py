"""The Sawyer driver against Debian's rosmaster and a rospy robot."""

import socket
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from wire import free_port, wait_for

from c2f.drivers.ros1 import tcpros
from c2f.drivers.ros1.rpc import call
from c2f.drivers.sawyer import messages
from c2f.drivers.sawyer.driver import LIMB, Sawyer
from c2f.drivers.sensing import clamped
from c2f.errors import C2FError
from c2f.geometry.kinematics import load_arm

SLOW = np.linspace(0.01, 0.07, 7)
SUMS = {
    "JointCommand": "c8c85922d297da6209a089a906207e5d",
    "EndpointState": "ec04f0f9bc02b3e335181c07d68c2c98",
    "RobotAssemblyState": "df79ce5f75a6b23626e9fcdf1cc4d298",
    "AssemblyState": "1dd1da5d897074cd1eece6cc0449a2eb",
    "JointLimits": "c4c445eb2c9324525a704c84ca1e7598",
    "CollisionDetectionState": "7bde38c182b4d08fdc0635b116f65d04",
    "IOComponentCommand": "ede95ba2953dc221dc82cac20f697530",
    "IODeviceStatus": "0d0c97a2d700848e7ad46e09a77cf896",
    "IONodeStatus": "260fce3c02f43bd977c92642b3c09c1d",
    "JointState": "3066dcd76a6cfaef579bd0f34173e9fd",
}


def tick(wire, velocities=SLOW, count=1):
    for _ in range(count):
        wire.sense()
        reading = wire.sawyer.read()
        wire.sawyer.send(velocities)
        wire.drive()
    return reading


def test_message_sums_are_the_robots():
    assert {name: getattr(messages, name).header["md5sum"] for name in SUMS} == SUMS


@given(st.dictionaries(st.text("abc_", min_size=1, max_size=8), st.text(max_size=40), max_size=5))
def test_headers_survive_the_wire(fields):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        tcpros.write_header(ours, fields)
        assert tcpros.read_header(theirs) == fields


@given(st.lists(st.floats(), min_size=7, max_size=7))
def test_no_input_gets_past_the_speed_clamp(velocities):
    limits = load_arm("sawyer").max_speed
    assert (np.abs(clamped(np.array(velocities), limits)) <= limits * (1 + 1e-12)).all()


@pytest.mark.parametrize("peers", [{"version": "5.3"}, {"version": "5.2"}], indirect=True, ids=["5.3", "5.2"])
def test_readings_come_in_and_commands_go_out(peers, wire, cell):
    assert all(SUMS[name.split("/")[1]] == md5sum for name, md5sum in peers.ask("sums").items())
    reading = tick(wire, count=5)
    assert not reading.fault and reading.holding
    for name in ("joints", "velocities", "force"):
        assert (getattr(reading, name) == getattr(cell.read(), name)).all()
    assert (wire.motors == SLOW).all()
    assert peers.ask("get", name="timeout") == 0.1


OWN_URDF = load_arm("sawyer").urdf.replace('xyz="0 0 0.08"', 'xyz="0 0 0.084"')


@pytest.mark.parametrize("peers", [{"urdf": OWN_URDF}], indirect=True)
def test_the_robots_own_description_and_limits_rule(connect):
    wire, shipped = connect(speed=0.25).start(), load_arm("sawyer")
    hands = [arm.base_from_hand(shipped.neutral) for arm in (wire.sawyer.arm, shipped)]
    assert hands[0][2, 3] - hands[1][2, 3] == pytest.approx(0.004)
    tick(wire, np.array([8.0, 2, 0, 0, 0, 0, 0]))
    assert wire.motors == pytest.approx([0.4, 0.1, 0, 0, 0, 0, 0])
    tick(wire, np.array([np.nan, 0.1, 0, 0, 0, 0, 0]))
    assert not wire.motors.any()
    wire.sawyer.arm.upper[0] = wire.sawyer.read().joints[0]
    tick(wire)
    assert not wire.motors.any()
    tick(wire, -SLOW)
    assert (wire.motors == -SLOW).all()


def test_the_last_velocity_does_not_persist(peers, wire):
    tick(wire, count=3)
    for _ in range(11):
        wire.sense()
        wire.drive()
    assert not wire.motors.any()  # The sender fell silent, and the robot's timeout is 0.1 s, not its own 0.2 s.
    tick(wire)
    wire.sawyer.close()
    wire.drive()
    assert not wire.motors.any()


def test_commands_that_cannot_arrive_fail_the_start_and_name_the_address(connect):
    wire = connect(address="127.0.0.2")  # The driver listens on 127.0.0.1.
    wait_for(lambda: wire.sawyer.joints.count and wire.sawyer.endpoint.count and wire.sawyer.state.count, wire.idle)
    with pytest.raises(C2FError, match=r"not connected to 127\.0\.0\.2 .* such as 127\.0\.0\.1"):
        wire.start(patience=0.3)
    assert not wire.peers.ask("get", name="enabled")


def test_a_missing_master_is_named():
    uri = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(C2FError, match=f"No ROS 1 master answers at {uri}"):
        Sawyer(uri)


def test_a_stopped_robot_is_neither_reset_nor_enabled(peers, connect):
    peers.ask("set", stopped=True)
    with pytest.raises(C2FError, match="never resets"):
        connect().start()
    published = dict(call(peers.uri, "getSystemState", "/test")[0])
    assert f"{LIMB}/joint_command" in published and "/robot/set_super_reset" not in published
    assert peers.ask("get", name="resets") == 0 and not peers.ask("get", name="enabled")


def test_a_passive_link_changes_nothing(peers, connect):
    wire = connect(passive=True).start()
    wire.sawyer.grip(False)
    tick(wire, count=15)
    assert [peers.ask("get", name=name) for name in ("enabled", "arrivals", "gripper_log")] == [False, [], []]


def test_a_restarted_robot_gets_the_timeout_again_and_is_not_enabled(peers, wire):
    tick(wire)
    peers.start_robot()
    counts = {s: s.count for s in (wire.sawyer.joints, wire.sawyer.endpoint, wire.sawyer.state, wire.sawyer.collision)}
    wait_for(lambda: all(s.count > count for s, count in counts.items()) and not wire.sawyer.link_problem(), wire.idle)
    wait_for(lambda: peers.ask("get", name="timeout") == 0.1)
    assert "disabled" in tick(wire, count=60).fault
    assert not peers.ask("get", name="enabled")


def test_a_second_bridge_stops_the_first(wire, connect):
    connect()
    wait_for(lambda: wire.sawyer.node.evicted)
    assert "one c2f at a time" in wire.sawyer.read().fault


def test_a_subscriber_with_another_sum_or_no_manners_is_turned_away(wire):
    topic = f"{LIMB}/joint_command"
    _, host, port = call(wire.sawyer.node.uri, "requestTopic", "/test", topic, [["TCPROS"]])
    with socket.create_connection((host, port)) as link:
        tcpros.write_header(link, {"callerid": "/test", "topic": topic, "md5sum": "0" * 32})
        assert SUMS["JointCommand"] in tcpros.read_header(link)["error"]
    with socket.create_connection((host, port)) as link:
        link.sendall(b"\xff" * 4)
        assert "over the limit" in tcpros.read_header(link)["error"]
    assert not tick(wire).fault


def test_the_gripper_is_calibrated_if_need_be_and_opens(peers, wire):
    peers.ask("set", calibrated=False)
    wait_for(lambda: not wire.sawyer.gripper.signals["is_calibrated"], wire.idle)
    wire.sawyer.grip(False)
    assert wire.sawyer.read().gripper_busy
    wait_for(lambda: not tick(wire, np.zeros(7)).gripper_busy)
    assert peers.ask("get", name="gripper_log") == [["calibrate", "bool", True], ["position_m", "float", 0.041667]]
    assert not wire.cell.read().holding


def test_a_gripper_that_never_answers_is_a_fault(peers, wire):
    peers.ask("set", deaf_gripper=True)
    wire.sawyer.grip(False)
    wait_for(lambda: tick(wire, np.zeros(7)).fault)
    assert "did not answer" in wire.sawyer.read().fault and wire.cell.time == pytest.approx(5, abs=0.1)


@pytest.mark.parametrize("offset", [600, -600])
def test_the_robots_clock_may_be_ten_minutes_off(peers, connect, offset):
    peers.ask("set", clock_offset=offset)
    wire = connect().start()
    before = time.time()
    assert not tick(wire, count=20).fault and (wire.motors == SLOW).all()
    assert before <= peers.ask("get", name="stamp") - offset <= time.time()
    assert before - time.time() <= wire.sawyer.clock_offset() - offset <= 0
