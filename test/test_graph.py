"""The graph of separate processes, through an rclpy action client. The tests share one graph, and run in order."""

import shutil
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("c2f_msgs.action", reason="needs ROS 2: run 'make test', or source install/setup.bash")

from c2f_msgs.action import Insert
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseWithCovarianceStamped, WrenchStamped
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from ros_support import TASK, running
from sensor_msgs.msg import CameraInfo, Image, JointState, PointCloud2
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from c2f.bench.recording import Recording
from c2f.bench.replay import Replay
from c2f.bench.trial import run_trial
from c2f.control.stage import Outcome
from c2f.files import CONFIG_DIR, read_yaml
from c2f.geometry.kinematics import load_arm
from c2f.nodes import decode, names
from c2f.parts.task import load_task
from c2f.settings import Settings

SEED = 3


@pytest.fixture(scope="module")
def failures(tmp_path_factory):
    return tmp_path_factory.mktemp("failures")


@pytest.fixture(scope="module")
def graph(failures):
    with running(seed=SEED, failures=str(failures)) as graph:
        yield graph


@pytest.fixture
def listen(graph):
    subscriptions = []

    def listen(kind, topic, qos=10):
        heard = []
        subscriptions.append(graph.node.create_subscription(kind, topic, heard.append, qos))
        return heard

    yield listen
    for subscription in subscriptions:
        graph.node.destroy_subscription(subscription)


def test_every_outcome_is_a_constant_of_the_action():
    assert all(getattr(Insert.Result, outcome) == outcome for outcome in Outcome)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"task": "triangle"}, "Unknown task 'triangle'"),
        ({"task": ""}, "Unknown task"),
        ({"method": "magic"}, "Unknown method 'magic'"),
        ({"speed": 3}, "speed"),
        ({"speed": float("nan")}, "speed"),
    ],
)
def test_a_bad_goal_is_named_and_moves_nothing(graph, fields, words):
    result = graph.run(**{"task": TASK} | fields)
    assert (result.outcome, words in result.message) == ("BAD_GOAL", True), result.message
    assert not any(truth.commanded for truth in graph.truths)


def test_a_missing_or_damaged_model_is_named_and_moves_nothing(graph, tmp_path):
    folder = Path(shutil.copytree(load_task(TASK).folder, tmp_path / "own"))
    lines = (folder / "task.yaml").read_text().splitlines(keepends=True)
    (folder / "task.yaml").write_text("".join(line for line in lines if not line.startswith("model")))
    missing = graph.run(task=str(folder), method="policy")
    (folder / "model").mkdir()
    (folder / "model" / "card.yaml").write_text("{")
    damaged = graph.run(task=str(folder), method="policy")
    assert (missing.outcome, damaged.outcome) == ("BAD_GOAL", "BAD_GOAL")
    assert "c2f train" in missing.message
    assert "card.yaml" in damaged.message
    assert not any(truth.commanded for truth in graph.truths)


def test_seats_as_one_process_does_and_refuses_a_second_goal(graph):
    feedback = []
    sent = graph.client.send(task=TASK, on_feedback=feedback.append)
    graph.wait(lambda: feedback)
    second, home = graph.run(task=TASK), graph.run("home")
    assert (second.outcome, home.outcome) == ("BUSY", "BUSY")
    assert "is running" in second.message

    result, alone = sent.result(), run_trial(TASK, Settings(), SEED)
    assert result.outcome == alone.outcome == "SEATED"
    assert result.duration == pytest.approx(alone.seconds, abs=0.5)
    assert any(truth.seated for truth in graph.truths)
    assert max(truth.force for truth in graph.truths) < 30
    phases = list(dict.fromkeys(f.phase for f in feedback))
    assert (phases[:2], phases[-4:]) == (["locate", "approach"], ["verify", "release", "withdraw", "home"])
    assert max(f.confidence for f in feedback) > 0.5
    assert max(f.error for f in feedback) > 0.1


def test_an_empty_gripper_is_named_and_moves_nothing(graph):
    assert graph.run("release").outcome == "DONE"
    graph.truths.clear()
    result = graph.run(task=TASK)
    assert (result.outcome, "gripper" in result.message) == ("NO_PART", True)
    assert not any(truth.commanded for truth in graph.truths)
    assert graph.run("grip").outcome == "DONE"


def test_the_rviz_view_finds_every_topic_and_frame(graph, listen):
    view = read_yaml(CONFIG_DIR / "ros" / "c2f.rviz")["Visualization Manager"]
    kinds = {"MarkerArray": MarkerArray, "PointCloud2": PointCloud2, "Wrench": WrenchStamped, "Image": Image}
    kinds["PoseWithCovariance"] = PoseWithCovarianceStamped
    heard = {}
    for display in view["Displays"]:
        package, _, kind = display["Class"].partition("/")
        assert package == "rviz_default_plugins"
        if topic := display.get("Topic"):
            assert display["Enabled"] == (topic["Value"] != names.COLOR)
            qos = QoSProfile(
                depth=topic["Depth"],
                reliability=ReliabilityPolicy[topic["Reliability Policy"].upper().replace(" ", "_")],
                durability=DurabilityPolicy[topic["Durability Policy"].upper()],
            )
            heard[topic["Value"]] = listen(kinds[kind], topic["Value"], qos)
    static = listen(TFMessage, "/tf_static", QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL))
    moving, joints = listen(TFMessage, "/tf"), listen(JointState, "/joint_states")
    diagnostics = listen(DiagnosticArray, "/diagnostics")
    graph.wait(lambda: len(static) >= 2 and moving and joints and diagnostics and heard[names.MARKERS])
    sent = graph.start("align", method="policy")
    sent.cancel()
    assert sent.result().outcome == "CANCELLED" and graph.run("home").outcome == "DONE"
    sigmas = np.sqrt(np.diag(np.reshape(heard[names.DEBUG_BELIEF][-1].pose.covariance, (6, 6))))
    assert ((sigmas[:3] > 1e-4) & (sigmas[:3] < 0.012)).all()
    corner = np.frombuffer(heard[names.DEBUG_IMAGE][-1].data, "uint8").reshape(480, 848, 3)[-160:, :160]
    assert (corner == corner[..., :1]).all() and corner.max() == 255
    for _ in range(5):  # A best-effort reader may miss a dry run's one image.
        assert graph.run(task=TASK, dry_run=True).outcome == "DONE"
        graph.idle(12)
        if all(heard.values()):
            break
    assert all(heard.values())

    edges = {t.child_frame_id: t for msg in (*static, moving[-1]) for t in msg.transforms}

    def base_from(frame):
        if frame == view["Global Options"]["Fixed Frame"]:
            return np.eye(4)
        return base_from(edges[frame].header.frame_id) @ decode.transform(edges[frame].transform)

    markers = {marker.ns: marker for marker in heard.pop(names.MARKERS)[-1].markers[1:]}
    assert set(markers) == {"arm", "moving", "fixed", "bottleneck", "path", "trail", "phase"}
    assert Path(markers["fixed"].mesh_resource.removeprefix("file://")).is_file()
    for msg in (*markers.values(), *(messages[-1] for messages in heard.values())):
        assert np.isfinite(base_from(msg.header.frame_id)).all()
    hand = load_arm("sawyer").base_from_hand(np.array(joints[-1].position))
    camera = base_from(names.COLOR_FRAME)
    np.testing.assert_allclose(camera, hand @ Settings().hand_from_camera.matrix, atol=1e-4)
    points = np.frombuffer(heard[names.DEBUG_CLOUD][-1].data, "<f4").reshape(-1, 4)[:, :3]
    assert np.median(points @ camera[2, :3] + camera[2, 3]) == pytest.approx(Settings().table_height, abs=0.02)
    rows = {row.name: row for row in diagnostics[-1].status}
    assert rows["c2f: arm"].level == DiagnosticStatus.OK
    assert {"c2f: goal", "c2f: fine_policy", "c2f: simulator"} < set(rows)


def test_infrared_comes_to_whoever_listens(graph, listen):
    left, right = (listen(Image, topic) for topic in names.INFRARED)
    info = listen(CameraInfo, names.info_of(names.INFRARED[1]))
    graph.wait(lambda: left and right and info)
    assert (left[0].encoding, left[0].width, left[0].height) == ("mono8", 848, 480)
    assert info[0].p[3] == pytest.approx(-info[0].k[0] * 0.05)


@pytest.mark.parametrize(
    ("fault", "target", "phase"),
    [
        ("kill", "fine_policy", "approach"),
        ("freeze", "simulator", "locate"),
        ("nan", "", "approach"),
        ("drop", "", "approach"),
    ],
)
def test_a_fault_stops_the_arm_in_time_and_is_named(graph, fault, target, phase):
    survival = graph.survive(fault, target, phase)
    assert (survival.outcome, survival.problems) == ("FAULT", []), survival


def test_a_failed_insertion_saves_itself(graph, failures):
    graph.wait(lambda: len(list(failures.glob("failure-*-FAULT/metadata.yaml"))) == 4)
    recording = Recording(max(failures.iterdir()), {})
    assert names.COLOR in recording.messages[names.STATUS][-1].message
    assert Replay(recording).run().images > 0


def test_cancel_with_the_ring_half_on_the_peg_and_the_next_goal_works(graph):
    sent, depth = graph.start("insert"), load_task(TASK).depth
    graph.wait(lambda: graph.truths[-1].gap < 0.75 * depth)
    sent.cancel()
    assert sent.result().outcome == "CANCELLED"
    graph.idle(2)
    assert graph.truths[-1].commanded == 0
    graph.wait(lambda: graph.truths[-1].speed < 0.01)
    assert 0.002 < graph.truths[-1].gap < depth
    assert "only at home" in graph.run(task="round_5mm").message

    graph.truths.clear()
    assert graph.run(task=TASK, keep_holding=True).outcome == "SEATED"
    graph.idle(1)
    assert graph.truths[-1].seated
    assert max(truth.gap for truth in graph.truths) > depth
    assert max(truth.force for truth in graph.truths) < 30
