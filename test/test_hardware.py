"""A real cell's file, node list and wrist mount, and the ROS-free halves of the Servo and MoveIt adapters."""

import itertools
import json
from concurrent.futures import Future
from types import SimpleNamespace

import numpy as np
import pytest
import trimesh
from click.testing import CliRunner
from manifold3d import Manifold

from c2f.cli import main
from c2f.control.bridge import Bridge
from c2f.control.signals import Command
from c2f.control.stage import Outcome
from c2f.drivers import wrist_mount
from c2f.drivers.calibration.file import Calibration, apart
from c2f.drivers.checks import check_camera
from c2f.drivers.detour import TOLERANCE, DetourStage
from c2f.drivers.hardware import load_any_settings, load_hardware
from c2f.drivers.servo import ServoArm
from c2f.errors import C2FError
from c2f.files import CONFIG_DIR, read_yaml
from c2f.geometry.camera import D435_COLOR
from c2f.geometry.kinematics import load_arm, solve_joints
from c2f.geometry.pose import apply, pose
from c2f.nodes.graph import Options, environment, node_list
from c2f.parts.task import load_task
from c2f.perception.frame import ArrayFrame
from c2f.settings import MOUNT, Settings, Transform, load_settings
from c2f.sim.cell import Cell

ROOM = {"table_height": -0.2, "workspace": {"low": [0.15, -0.25, -0.21], "high": [0.75, 0.4, 0.3]}}
SAWYER = ROOM | {"sawyer": {"master": "127.0.0.1"}}
SERVO = ROOM | {"arm": "ur5e", "servo": {"gripper_action": "/grip", "gripper_open": 0, "gripper_closed": 0.8}}
MEASURED = Transform(xyz=(0.147, 0.001, -0.06), xyzw=MOUNT.xyzw)


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))

    def write_cell(keys, calibrated_for=None):
        (tmp_path / "cell.yaml").write_text(json.dumps(keys))
        if calibrated_for:
            found = Calibration(arm=calibrated_for, hand_from_camera=MEASURED, camera_delay=0.03, table_height=-0.197)
            found.save(tmp_path / "calibration.yaml")
        return tmp_path / "cell.yaml"

    return write_cell


def test_unless_hardware_is_named_only_the_simulator_starts_and_discovery_is_local():
    assert not [node for node in node_list(Options()) if "hardware" in node.parameters]
    assert environment(Options(hardware="cell.yaml"))["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({key: value for key, value in SAWYER.items() if key != "workspace"}, "workspace: Field required"),
        ({key: value for key, value in SAWYER.items() if key != "table_height"}, "table_height: Field required"),
        (ROOM, "either 'sawyer' or 'servo'"),
        (SAWYER | {"arm": "ur5e"}, "cannot drive"),
        (SERVO | {"arm": "ur10"}, "Unknown arm"),
        (SAWYER | {"sawyer": {"master": "ftp://robot"}}, "http://HOST"),
        (SAWYER | {"workspace": {"low": [150, -250, -210], "high": [750, 400, 300]}}, "millimetres"),
        (SAWYER | {"sped": 1}, "did you mean 'speed'"),
    ],
)
def test_an_unsafe_or_wrong_cell_file_is_refused(write, keys, cause):
    with pytest.raises(C2FError, match=cause):
        load_hardware(write(keys))


@pytest.mark.parametrize(("name", "filled"), [("sawyer", SAWYER), ("ur5e", SERVO)])
def test_the_templates_move_nothing_until_filled_in(write, name, filled):
    template = CONFIG_DIR / "hardware" / f"{name}.yaml"
    with pytest.raises(C2FError, match="workspace"):
        load_hardware(template)
    assert load_hardware(write(read_yaml(template) | filled)).speed == 0.25


def test_a_cell_inserts_only_once_it_is_calibrated_for_its_arm(write):
    with pytest.raises(C2FError, match="not calibrated"):
        node_list(Options(hardware=str(write(SAWYER))))
    with pytest.raises(C2FError, match="for the arm 'ur5e'"):
        node_list(Options(hardware=str(write(SAWYER, "ur5e"))))


def test_every_node_gets_the_calibration_and_a_quarter_speed(write):
    path = write(SAWYER, "sawyer")
    nodes = {node.executable: node for node in node_list(Options(hardware=str(path)))}
    assert {"sawyer_bridge", "realsense_camera", "supervisor"} <= nodes.keys() and "simulator" not in nodes
    assert not nodes["sawyer_bridge"].respawn
    settings = load_settings(path.parent / nodes["supervisor"].parameters["settings"])
    assert settings == load_any_settings(path)
    assert settings == Settings(speed=0.25, hand_from_camera=MEASURED, camera_delay=0.03, table_height=-0.197)


def test_the_vendors_camera_node_servo_and_moveit_can_be_chosen(write):
    options = {"camera": {"driver": "realsense2_camera"}, "moveit": {"robot": "ur", "package": "p", "group": "g"}}
    nodes = {node.executable: node for node in node_list(Options(hardware=str(write(SERVO | options, "ur5e"))))}
    assert {"servo_bridge", "moveit_planner"} <= nodes.keys() and "coarse_planner" not in nodes
    camera = nodes["realsense2_camera_node"]
    assert (camera.package, camera.namespace, camera.name) == ("realsense2_camera", "camera", "camera")
    assert camera.parameters["rgb_camera.color_profile"] == "848x480x30" and camera.parameters["align_depth.enable"]


@pytest.mark.parametrize(
    ("rate", "age", "level", "failed"),
    [(30, 0.08, 120, []), (6, 0.08, 120, ["camera"]), (30, 2.0, 120, ["camera clock"]), (30, 0.08, 2, ["light"])],
)
def test_the_doctor_judges_a_cameras_stream(rate, age, level, failed):
    time = SimpleNamespace(now=0.0)
    rgb, depth = np.full((480, 848, 3), level, "uint8"), np.full((480, 848), 400, "uint16")

    def take_frame(timeout):
        time.now += 1 / rate
        return ArrayFrame(time.now - age, D435_COLOR, rgb, depth)

    findings = check_camera(SimpleNamespace(take_frame=take_frame), lambda: time.now)
    assert [finding.topic for finding in findings if finding.level == "FAIL"] == failed


@pytest.mark.parametrize("body", [(50, 90), (30, 60), (62, 160)])
def test_the_mount_is_one_piece_that_clears_gripper_wrist_camera_and_view(body):
    bracket, bar = wrist_mount.wrist_mount(*body)
    on_camera, (x, y) = wrist_mount.hand_from_screw()[:3], np.divide(body, 2)
    assert len(bracket.decompose()) == len(bar.decompose()) == 1
    rays = D435_COLOR.lift(np.array(list(itertools.product((0, 847), (0, 479)))), np.full(4, 0.4))
    keep_out = {
        "gripper": wrist_mount.box((-x, -y, 0), (x, y, 61)),
        "wrist": Manifold.cylinder(200, 48).translate((0, 0, -200)),
        "tool plate": Manifold.cylinder(15, 36),
        "camera": wrist_mount.box((-10.15, -45, 0.01), (14.9, 45, 25)).transform(on_camera),
        "screw": Manifold.cylinder(16, 3.1).translate((0, 0, -15)).transform(on_camera),
        "screw head": Manifold.cylinder(20, 6).translate((0, 0, -26.1)).transform(on_camera),
        "view": Manifold.hull_points(apply(MOUNT.matrix, np.vstack([rays, np.zeros(3)])) * 1000),
    }
    assert {name for name, solid in keep_out.items() if ((bracket + bar) ^ solid).volume() > 0.01} == set()
    seat = wrist_mount.box((-10, -12, -1), (9, 30, 0)).transform(on_camera)
    assert (bracket ^ seat).volume() > 0.9 * seat.volume()


def test_the_mount_is_written_watertight(tmp_path):
    result = CliRunner().invoke(main, ["calibrate", "mount", "--body", "50", "90", "--out", str(tmp_path / "m.stl")])
    mesh = trimesh.load_mesh(tmp_path / "m.stl")
    assert result.exit_code == 0 and mesh.is_volume and mesh.bounds[0, 2] == pytest.approx(0, abs=1e-4)


class FedServo:
    """A `ServoArm` that is fed as its ROS link would feed it."""

    def __init__(self):
        self.now, self.jogs, self.grips, self.nominal = 0.0, [], [], load_arm("ur5e")
        self.driver = ServoArm(self.nominal, 0.25, "/wrench", self.jogs.append, self.grips.append, lambda: self.now)

    def feed(self, status=0, tf_offset=0.0):
        arm, self.now = self.nominal, self.now + 0.01
        joints = SimpleNamespace(name=arm.joint_names[::-1], position=arm.neutral[::-1], velocity=[0.0] * 6)
        self.driver.on_joints(joints, self.now)
        self.driver.on_hand(pose((tf_offset, 0, 0)) @ arm.base_from_hand(arm.neutral), self.now)
        self.driver.wrench.put(np.ones(3))
        self.driver.status.put(status)
        self.driver.send(np.full(6, 9.0))
        return self.driver.read()


def test_a_servo_arm_takes_its_hand_pose_from_tf():
    servo = FedServo()
    reading = servo.feed(tf_offset=0.003)
    hands = [arm.base_from_hand(reading.joints) for arm in (servo.driver.arm, servo.nominal)]
    assert not reading.fault and (reading.joints == servo.nominal.neutral).all()
    assert (hands[0] - hands[1])[:3, 3] == pytest.approx((0.003, 0, 0))
    assert servo.jogs[-1] == pytest.approx(servo.nominal.max_speed / 4)


@pytest.mark.parametrize(
    ("feed", "cause"), [({"status": 5}, "collision"), ({"status": 6}, "joint bound"), ({"tf_offset": 0.1}, "disagree")]
)
def test_a_servo_arm_that_is_halted_is_sent_zeros(feed, cause):
    servo = FedServo()
    assert cause in servo.feed(**feed).fault and not servo.jogs[-1].any()


def test_a_servo_arm_notices_silence_and_holds_only_what_stalls_its_fingers():
    servo = FedServo()
    for close, stalled, holding in [(True, False, False), (True, True, True), (False, True, False)]:
        servo.driver.grip(close)
        assert servo.feed().gripper_busy and servo.grips[-1] == close
        servo.driver.on_gripper(stalled)
        assert servo.feed().holding == holding
    servo.now += 0.11
    assert "/joint_states" in servo.driver.read().fault


def test_a_planned_detour_is_followed_and_a_failed_plan_is_reported():
    settings = Settings(arm="ur5e")
    cell, arm = Cell(load_task("square_0.5mm"), settings, 0), load_arm("ur5e")
    bridge, start = Bridge(cell, arm, settings), arm.base_from_hand(arm.neutral)
    arc = [pose((0.08 * np.sin(a), -0.08 * (1 - np.cos(a)), 0)) @ start for a in np.linspace(0, np.pi, 200)]
    plan, failed = Future(), Future()
    stage = DetourStage(arm, arc[-1], 1.0, plan)
    assert not stage.tick(bridge.tick(0)).twist.any()
    plan.set_result(np.array([solve_joints(arm, hand, arm.neutral) for hand in arc[::5]]))
    while (report := stage.tick(state := bridge.tick(cell.time))).outcome is None:
        assert np.linalg.norm((np.array(arc) - state.base_from_hand)[:, :3, 3], axis=1).min() < TOLERANCE + 0.001
        bridge.command(Command(cell.time, report.twist), cell.time)
        cell.step()
    assert report.outcome == Outcome.DONE and apart(state.base_from_hand, arc[-1])[0] < 0.001
    failed.set_exception(C2FError("No path."))
    assert DetourStage(arm, start, 1.0, failed).tick(state).outcome == Outcome.UNREACHABLE
