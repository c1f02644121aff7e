"""``c2f replay`` on a small recording: one simulated dry run of square_0.5mm, thinned to the image that it used.

It needs no ROS.
"""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import StoragePlugin, Writer

from c2f.cli import main
from c2f.errors import C2FError
from c2f.nodes import bags, names
from c2f.settings import MOUNT

BAG = Path(__file__).parent / "bags" / "dry_run"
STORE = bags.typestore((Path(__file__).parents[1] / "src" / "c2f_msgs" / "msg").glob("*.msg"))


def replay(*arguments):
    result = CliRunner().invoke(main, ["replay", *map(str, arguments)], catch_exceptions=False)
    return result.exit_code, result.output


def copy(path, storage=StoragePlugin.MCAP, rename=lambda topic: topic):
    with AnyReader([BAG]) as reader, Writer(path, version=8, storage_plugin=storage) as writer:
        kept = [c for c in reader.connections if rename(c.topic)]
        new = {c.id: writer.add_connection(rename(c.topic), c.msgtype, typestore=STORE) for c in kept}
        for connection, time, data in reader.messages(kept):
            writer.write(new[connection.id], time, data)
    return path


def test_perception_and_control_still_do_what_was_recorded():
    status, output = replay(BAG, "--pose-mm", 1)
    assert (status, output.split()[-1]) == (0, "SAME"), output
    assert "not checked" not in output


def test_another_calibration_shows_as_a_difference(tmp_path):
    x, y, z = MOUNT.xyz
    (tmp_path / "s.yaml").write_text(f"hand_from_camera: {{xyz: {[x + 0.003, y, z]}, xyzw: {list(MOUNT.xyzw)}}}")
    status, output = replay(BAG, "--pose-mm", 1, "--settings", tmp_path / "s.yaml")
    assert (status, output.split()[-1]) == (1, "DIFFERENT")
    assert "settings" in output


def test_sqlite3_with_remapped_topics(tmp_path):
    bag = copy(tmp_path / "bag", StoragePlugin.SQLITE3, lambda topic: "/wrist/rgb" if topic == names.COLOR else topic)
    status, output = replay(bag)
    assert (status, f"no message on {names.COLOR}" in output, "/wrist/rgb" in output) == (1, True, True)
    assert replay(bag, "--pose-mm", 1, "--remap", f"/wrist/rgb:={names.COLOR}")[0] == 0


def test_a_missing_topic_is_named(tmp_path):
    status, output = replay(copy(tmp_path / "bag", rename=lambda topic: topic != names.ARM_STATE and topic))
    assert (status, f"no message on {names.ARM_STATE}" in output) == (1, True)


@pytest.mark.parametrize("kept", [0.0, 0.5, 0.999, None])
def test_a_cut_off_bag_is_named(tmp_path, kept):
    bag = Path(shutil.copytree(BAG, tmp_path / "bag"))
    file = next(bag.glob("*.mcap"))
    if kept is None:
        (bag / "metadata.yaml").unlink()
    else:
        file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    status, output = replay(bag)
    assert (status, "cut off" in output) == (1, True), output


def test_saved_failures_stay_within_their_limit_and_nothing_else_is_deleted(tmp_path):
    for name in ("failure-1", "failure-2", "failure-3", "mine"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "data").write_bytes(bytes(100))
    bags.make_room(tmp_path, 250)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["failure-2", "failure-3", "mine"]


def test_recording_stops_short_of_a_full_disk_and_the_bag_stays_readable(tmp_path, monkeypatch):
    bag = bags.BagWriter(tmp_path / "bag", STORE)
    bag.write(names.COLOR, 1, bytes(10))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(C2FError, match="disk is nearly full"):
        bag.write(names.COLOR, 2, bytes(bags.RESERVE // 4))
    bag.close()
    with AnyReader([tmp_path / "bag"]) as reader:
        assert reader.message_count == 1
