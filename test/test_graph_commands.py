"""``c2f demo`` and ``c2f bringup`` as a user runs them, and the nodes on topics that no simulator paces."""

import array
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from click.testing import CliRunner
from PIL import Image as Picture

pytest.importorskip("c2f_msgs.action", reason="needs ROS 2: run 'make test', or source install/setup.bash")

from c2f_msgs.msg import ArmCommand, ArmState
from ros_support import HANG, TASK, running
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from c2f.bench.trial import Rig
from c2f.cli import main
from c2f.errors import C2FError
from c2f.nodes import encode, names
from c2f.nodes.graph import NodeSpec
from c2f.nodes.processes import Processes
from c2f.parts.task import load_task
from c2f.settings import Settings
from c2f.sim.cell import Cell

C2F = [sys.executable, "-m", "c2f"]


def test_the_demo_seats_and_leaves_an_animation_and_a_bag_that_replays(tmp_path):
    demo = subprocess.run(
        [*C2F, "demo", TASK, "--record", "bag"], cwd=tmp_path, capture_output=True, text=True, timeout=HANG
    )
    assert demo.returncode == 0, demo.stdout + demo.stderr
    assert demo.stdout.splitlines()[-1].startswith("SEATED")
    assert "approach" in demo.stdout
    assert "SEATED" in (tmp_path / "out" / "demo.html").read_text()
    with Picture.open(tmp_path / "out" / "demo.webp") as animation:
        assert animation.n_frames > 10
    replay = CliRunner().invoke(main, ["replay", str(tmp_path / "bag"), "--pose-mm", "0.001", "--speed-mm-s", "0.01"])
    assert (replay.exit_code, replay.output.split()[-1]) == (0, "SAME"), replay.output
    assert "not checked" not in replay.output


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_the_demo(tmp_path, ending):
    with psutil.Popen([*C2F, "demo", TASK], cwd=tmp_path, stdout=subprocess.PIPE, text=True) as demo:
        if ending == signal.SIGINT:
            assert any("locate" in line for line in demo.stdout)
        while len(nodes := demo.children()) < 6 or any("setpriv" in node.name() for node in nodes):
            assert demo.poll() is None
            time.sleep(0.05)
        demo.send_signal(ending)
    assert demo.returncode != 0
    deadline = time.monotonic() + HANG
    while any(node.is_running() and node.status() != psutil.STATUS_ZOMBIE for node in nodes):
        assert ending == signal.SIGKILL and time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("text", "arguments", "words"),
    [
        ("sped: 0.5", [], "did you mean 'speed'"),
        ("speed: 7", [], "speed"),
        ("arm: puma", [], "Unknown arm 'puma'"),
        ("speed: 0.5", ["--condition", "rain"], "'rain'"),
        ("speed: 0.5", ["--record", "."], "exists already"),
        ("speed: 0.5", ["--seed", "-1"], "seed"),
    ],
)
def test_a_wrong_setting_is_named_before_any_node_starts(tmp_path, text, arguments, words):
    (tmp_path / "settings.yaml").write_text(text)
    result = CliRunner().invoke(main, ["bringup", "--settings", str(tmp_path / "settings.yaml"), *arguments])
    assert (result.exit_code, words in result.output) == (1, True), result.output


def test_a_node_that_cannot_start_says_why_and_is_not_started_again(capfd):
    with (
        running(lambda _: [NodeSpec("arm_bridge", {"timing": "soon"})]) as graph,
        pytest.raises(C2FError, match="start"),
    ):
        graph.wait(lambda: False)
    assert capfd.readouterr().err.count("'timing' is 'soon'") == 1
    with pytest.raises(C2FError, match="'no_such_package' is not installed"):
        Processes([NodeSpec("node", package="no_such_package")], {})


def test_the_nodes_locate_from_played_topics_with_padded_bgr_rows():
    rig = Rig(Cell(load_task(TASK), Settings(), 1), Settings())
    frame = next(filter(None, iter(rig.tick, ...)))
    color, depth = frame.color(frame.camera.whole), frame.depth_mm(frame.camera.whole)
    state = rig.bridge.tick(rig.cell.time)
    with running(played=True) as graph:
        node, commands = graph.node, []
        node.create_subscription(ArmCommand, names.ARM_COMMAND, commands.append, 10)
        states = node.create_publisher(ArmState, names.ARM_STATE, 10)
        infos = node.create_publisher(CameraInfo, names.info_of(names.COLOR), 1)
        colors, depths = (node.create_publisher(Image, topic, 1) for topic in (names.COLOR, names.DEPTH))
        graph.wait(lambda: states.get_subscription_count() == 4 and colors.get_subscription_count() == 2)
        sent = graph.client.send(task=TASK, dry_run=True)
        for tick in range(1500):
            msg = encode.arm_state(state, "base", lambda _, tick=tick: encode.stamp(100 + tick / 100))
            if tick % 3 == 0:
                header = Header(stamp=encode.stamp(99.95 + tick / 100))
                rows = np.pad(color[..., ::-1].reshape(480, -1), ((0, 0), (0, 16)), constant_values=tick % 256)
                padded = Image(header=header, height=480, width=848, encoding="bgr8", step=rows.shape[1])
                padded.data = array.array("B", rows.tobytes())
                infos.publish(encode.camera_info(frame.camera, header))
                colors.publish(padded)
                depths.publish(encode.image(depth, header))
            states.publish(msg)
            due = time.monotonic() + 0.05
            graph.wait(
                lambda msg=msg, due=due: commands and commands[-1].stamp == msg.header.stamp and time.monotonic() > due
            )
            if sent.done:
                break
        result = sent.result()
    assert result.outcome == "DONE", result.message
    x, y, _ = map(float, result.message.partition("(")[2].partition(")")[0].split(","))
    np.testing.assert_allclose((x, y), rig.cell.scene.base_from_fixed[:2, 3], atol=0.02)
    assert not any(command.twist.linear.z for command in commands)
