"""The graph under ROS 2's own tools. These tests need a full ROS 2, such as the image in docker/."""

import os
import shutil
import signal
import subprocess
from contextlib import contextmanager
from importlib.util import find_spec

import numpy as np
import psutil
import pytest

if not shutil.which("ros2"):
    pytest.skip("needs the ros2 command of a full ROS 2", allow_module_level=True)

from rclpy.time import Time
from ros_support import HANG, TASK, running
from sensor_msgs.msg import Image

from c2f.nodes import names
from c2f.nodes.client import Client
from c2f.nodes.domain import private_domain
from c2f.nodes.frames import depth_mm_of, rgb_of
from c2f.settings import Settings


def ros2(*arguments, **keywords):
    return subprocess.run(["ros2", *arguments], capture_output=True, text=True, timeout=HANG, **keywords)


@pytest.fixture
def domain(monkeypatch):
    with private_domain() as domain:
        monkeypatch.setenv("ROS_DOMAIN_ID", str(domain))
        monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
        yield domain


@contextmanager
def started(*arguments):
    with psutil.Popen(["ros2", *arguments], start_new_session=True) as process:
        try:
            yield process
        finally:
            children = process.children(recursive=True)
            os.killpg(process.pid, signal.SIGINT)
    assert not any(child.is_running() for child in children)


def test_launch_starts_a_dead_node_again_and_send_goal_seats(domain, tmp_path):
    with started("launch", "c2f", "bringup.launch.py", "seed:=2", f"failures:={tmp_path}") as launch:
        with Client(domain) as client:
            client.spin_until(lambda: client.pulses.ready("coarse_planner"))
            first = client.pulses.process("coarse_planner")
            next(node for node in launch.children() if node.pid == first).kill()
            client.spin_until(lambda: client.pulses.process("coarse_planner") != first)
        sent = ros2("action", "send_goal", "--feedback", names.INSERT, "c2f_msgs/action/Insert", f"{{task: {TASK}}}")
    assert "phase: approach" in sent.stdout
    assert "outcome: SEATED" in sent.stdout
    assert "SUCCEEDED" in sent.stdout


def test_launch_names_a_wrong_argument(domain):
    launched = ros2("launch", "c2f", "bringup.launch.py", "condition:=rain")
    assert launched.returncode != 0
    assert "'rain'" in launched.stdout + launched.stderr


@pytest.mark.skipif(not find_spec("ros2bag"), reason="needs ros2 bag")
def test_the_nodes_locate_from_ros2_bag_play(tmp_path):
    with running(record=str(tmp_path / "bag")) as graph:
        graph.node.create_subscription(Image, names.COLOR, lambda _: None, 1)  # So that every frame is drawn.
        graph.run(task=TASK, dry_run=True)
        graph.idle(300)
    topics = (names.ARM_STATE, names.COLOR, names.DEPTH, names.info_of(names.COLOR))
    with running(played=True) as graph:
        sent = graph.client.send(task=TASK, dry_run=True)
        with started("bag", "play", str(tmp_path / "bag"), "--rate", "0.05", "--topics", *topics):
            result = sent.result()
    assert result.outcome == "DONE", result.message


def test_cv_bridge_decodes_the_images():
    bridge = pytest.importorskip("cv_bridge").CvBridge()
    with running() as graph:
        colors, depths = [], []
        graph.node.create_subscription(Image, names.COLOR, colors.append, 1)
        graph.node.create_subscription(Image, names.DEPTH, depths.append, 1)
        graph.wait(lambda: colors and depths)
    np.testing.assert_array_equal(bridge.imgmsg_to_cv2(colors[0]), rgb_of(colors[0]))
    np.testing.assert_array_equal(bridge.imgmsg_to_cv2(depths[0]), depth_mm_of(depths[0]))


def test_tf2_ros_resolves_the_camera():
    tf2_ros = pytest.importorskip("tf2_ros")
    with running() as graph:
        buffer, newest = tf2_ros.Buffer(), Time()
        listener = tf2_ros.TransformListener(buffer, graph.node)
        graph.wait(lambda: buffer.can_transform("base", names.COLOR_FRAME, newest))
        offset = buffer.lookup_transform("right_hand", names.COLOR_FRAME, newest).transform.translation
        listener.unregister()
    np.testing.assert_allclose((offset.x, offset.y, offset.z), Settings().hand_from_camera.xyz, atol=1e-6)
