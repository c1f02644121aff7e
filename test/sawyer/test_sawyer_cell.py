"""The commands and nodes of a real cell, against the rospy robot and a recording. Nothing here depends on timing."""

from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from recordings import record, simulated_pairs
from wire import free_port, write_cell

from c2f.cli import main
from c2f.drivers.checks import check_rates, check_sawyer
from c2f.geometry.kinematics import load_arm
from c2f.nodes import names
from c2f.settings import MOUNT


def test_the_doctor_reads_a_robot_without_enabling_it(peers, connect):
    peers.ask("set", clock_offset=600)
    wire = connect(passive=True).start()

    def levels():
        return {finding.topic: finding.level for finding in check_sawyer(wire.sawyer)}

    assert levels() == dict.fromkeys(("network", "robot state", "gripper", "description"), "ok") | {
        "robot clock": "note"
    }
    peers.ask("set", pressed=True, stopped=True)
    wire.sense()
    assert levels()["robot state"] == "FAIL" and not peers.ask("get", name="enabled")
    for count, level in ((200, "ok"), (40, "FAIL")):
        (finding,) = check_rates([wire.sawyer.joints], lambda seconds, n=count: [wire.sense() for _ in range(n)])
        assert finding.level == level


def test_the_doctor_lists_every_broken_link_with_its_mend(tmp_path):
    cell = write_cell(tmp_path, f"127.0.0.1:{free_port()}")
    (tmp_path / "calibration.yaml").unlink()
    cell.write_text(cell.read_text().replace("{", '{"camera": {"serial": "0"}, ', 1).replace("0.75", "0.3"))
    result = CliRunner().invoke(main, ["doctor", "--hardware", str(cell)])
    failed = {line.split()[1]: line for line in result.output.splitlines() if line.startswith("FAIL")}
    assert result.exit_code == 1 and failed.keys() == {"calibration", "task", "network", "camera"}
    assert (
        "c2f calibrate" in failed["calibration"] and "workspace box" in failed["task"] and "cable" in failed["network"]
    )


def test_the_nodes_serve_the_arm_and_the_camera_and_give_no_frame_two_parents(peers, cell, tmp_path, monkeypatch):
    pytest.importorskip("c2f_msgs.action", reason="needs ROS 2: run 'make test', or source install/setup.bash")
    from c2f_msgs.msg import ArmState
    from rclpy.qos import DurabilityPolicy, QoSProfile
    from ros_support import running
    from sensor_msgs.msg import CameraInfo, Image
    from tf2_msgs.msg import TFMessage

    from c2f.nodes import decode
    from c2f.nodes.frames import Pairing

    monkeypatch.setenv("HOME", str(tmp_path))
    pairs = simulated_pairs(6)
    recording = str(record(tmp_path / "cell.db3", pairs))

    def drivers(nodes):
        return [nodes[0], replace(nodes[1], parameters={"recording": recording})]

    states, statics, shots, pairing = [], [], [], Pairing()
    with peers.streaming(cell.read()), running(drivers, hardware=str(write_cell(tmp_path, peers.uri))) as graph:
        subscribe = graph.node.create_subscription
        subscribe(ArmState, names.ARM_STATE, states.append, 10)
        latched = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        subscribe(TFMessage, "/tf_static", lambda message: statics.extend(message.transforms), latched)
        for kind, topic in zip((CameraInfo, Image, Image), Pairing.topics, strict=True):
            subscribe(kind, topic, lambda message, topic=topic: shots.append(pairing.add(topic, message)), 10)
        graph.wait(lambda: states and any(shots) and len({edge.child_frame_id for edge in statics}) == 2)

    assert np.array(states[-1].joints) == pytest.approx(cell.read().joints)
    assert peers.ask("get", name="enabled") and not any(peers.ask("get", name="velocity"))
    frame = next(filter(None, shots)).frame(0)
    assert any((frame.rgb == rgb).all() for rgb, _ in pairs)
    edges = {(edge.header.frame_id, edge.child_frame_id): decode.transform(edge.transform) for edge in statics}
    to_link, to_color = (load_arm("sawyer").hand, names.CAMERA_LINK), (names.CAMERA_LINK, names.COLOR_FRAME)
    assert edges.keys() == {to_link, to_color}
    assert edges[to_link] @ edges[to_color] == pytest.approx(MOUNT.matrix, abs=1e-9)
