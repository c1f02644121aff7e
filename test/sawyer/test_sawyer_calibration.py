"""``c2f calibrate --hardware`` through the wire, with the cell's clock in place of the machine's."""

import math
import queue
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from wire import write_cell

from c2f.cli import main
from c2f.drivers.calibration.file import Calibration
from c2f.drivers.calibration.simulated import SimulatedRig
from c2f.files import load_yaml
from c2f.perception.frame import ArrayFrame
from c2f.settings import Settings
from c2f.sim.board import SheetFrame


class Pixels:
    """An image that is drawn only if it is read."""

    def __init__(self, frame):
        self._frame = frame

    def __getitem__(self, key):
        return self._frame.color(self._frame.camera.whole)[key]


@pytest.fixture
def truth():
    return SimulatedRig(Settings(), 4)


@pytest.fixture
def cell(truth):
    return truth.cell


@pytest.fixture
def calibrate(peers, connect, truth, cell, tmp_path, monkeypatch):
    frames, wires, taken = queue.Queue(), [], []

    @contextmanager
    def open_arm(hardware, passive):
        wires.append(connect(speed=hardware.speed, passive=passive).start())
        yield wires[0].sawyer

    def take_frame(timeout):
        if taken:
            taken.pop()
            frames.task_done()
        with suppress(queue.Empty):
            taken.append(frames.get(timeout=timeout))
            return taken[0]

    def next_tick(seconds):
        wires[0].drive()
        wires[0].sense()
        if frame := cell.take_frame():
            seen = SheetFrame(frame.stamp, truth.sheet, frame.view.base_from_camera, cell.scene.optics)
            frames.put(ArrayFrame(1e9 + frame.stamp + cell.scene.optics.latency, frame.camera, Pixels(seen)))
            frames.join()

    clock = SimpleNamespace(sleep=next_tick, monotonic=lambda: cell.time, time=lambda: 1e9 + cell.time)
    monkeypatch.setattr("c2f.drivers.live.time", clock)
    monkeypatch.setattr("c2f.cli._hardware.open_arm", open_arm)
    camera = SimpleNamespace(take_frame=take_frame, close=lambda: None)
    monkeypatch.setattr("c2f.drivers.realsense.RealSense", lambda serial: camera)
    path = write_cell(tmp_path, peers.uri)
    (tmp_path / "calibration.yaml").unlink()
    return lambda *more, answer: CliRunner().invoke(main, ["calibrate", "--hardware", str(path), *more], input=answer)


def test_a_confirmed_calibration_is_written_where_the_cell_file_says(calibrate, truth, tmp_path, monkeypatch):
    monkeypatch.setattr("c2f.drivers.calibration.views.COUNT", 10)
    result = calibrate(answer="y\n")
    assert result.exit_code == 0, result.output
    offset, angle, delay, table = truth.errors(load_yaml(Calibration, tmp_path / "calibration.yaml"))
    assert offset < 0.001 and angle < math.radians(0.2) and delay < 0.01 and table < 0.002


@pytest.mark.parametrize(("options", "status"), [((), 1), (("--dry-run",), 0)])
def test_a_plan_that_is_not_confirmed_moves_and_writes_nothing(calibrate, peers, cell, tmp_path, options, status):
    joints = cell.read().joints
    result = calibrate(*options, answer="\n")
    assert result.exit_code == status and "moves at up to" in result.output
    assert cell.read().joints == pytest.approx(joints) and not (tmp_path / "calibration.yaml").exists()
    assert peers.ask("get", name="enabled") == (not options)
