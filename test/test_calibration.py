"""Calibration in the simulated cell."""

import math
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from c2f.cli import main
from c2f.control.line import MoveStage
from c2f.control.way_out import tip
from c2f.drivers.calibration import board
from c2f.drivers.calibration.file import as_fields
from c2f.drivers.calibration.routine import calibrate, calibrate_by_hand
from c2f.drivers.calibration.simulated import SimulatedRig
from c2f.drivers.calibration.solve import solve
from c2f.drivers.calibration.tour import Tour
from c2f.drivers.calibration.views import plan_views
from c2f.errors import C2FError
from c2f.geometry.pose import apply, lifted, pose
from c2f.settings import Box, Settings, Transform

SETTINGS = Settings(speed=0.25)


class Watched(SimulatedRig):
    """Keeps the true path, and lets a test meddle with what the rig returns."""

    def __init__(self, settings=SETTINGS, seed=1, meddle=lambda state, frame: (state, frame)):
        super().__init__(settings, seed)
        self.views, self.twists, self._meddle = [], [], meddle

    def tick(self, twist):
        self.views.append(self.cell.view)
        self.twists.append(twist)
        return self._meddle(*super().tick(twist))


def assert_accurate(rig, solution):
    offset, angle, delay, table = rig.errors(solution.calibration)
    assert offset < 0.001 and angle < math.radians(0.2) and delay < 0.01 and table < 0.002


@pytest.fixture(scope="module")
def toured():
    rig = Watched()
    tour = Tour(rig)
    return rig, tour, calibrate(tour, rig.arm, rig.settings, lambda plan: True)


def test_from_20_mm_and_5_degrees_off_it_meets_its_targets(toured):
    rig, _, solution = toured
    assert_accurate(rig, solution)
    assert rig.cell.time < 120
    assert solution.held_out >= 3 and solution.error < 0.0005
    assert solution.print_scale == pytest.approx(rig.sheet.metres_a_pixel * 4000, abs=0.002)


def test_its_moves_are_slow_inside_the_box_and_clear_of_the_table(toured):
    views, box = toured[0].views, SETTINGS.workspace
    tips = np.array([tip(None, view.base_from_hand) for view in views])
    assert (tips > box.low).all() and (tips < box.high).all()
    assert tips[:, 2].min() > views[0].table_height + 0.05
    assert max(np.linalg.norm(view.twist[:3]) for view in views) < 0.105


@pytest.mark.parametrize("slide", [0.007, 0.02])
def test_a_board_that_slid_is_noticed_on_the_views_held_out(toured, slide):
    rig, tour, _ = toured
    slid = replace(rig.sheet, base_from_sheet=pose((slide, 0, 0)) @ rig.sheet.base_from_sheet)
    still = [(joints, replace(frame, sheet=slid) if i > 8 else frame) for i, (joints, frame) in enumerate(tour.still)]
    with pytest.raises(C2FError, match="Did the board move"):
        solve("sawyer", rig.arm, replace(tour, still=still))


class Guided(SimulatedRig):
    """Stands in for a person, who takes the arm through views and lets go at each."""

    def __init__(self):
        super().__init__(SETTINGS, 2)
        joints, frame = Tour(super()).look()
        views = plan_views(self.arm, self.settings, joints, board.find_corners(frame).camera_from_board)
        self._moves, self._resume = [MoveStage(self.arm, view, 0.25) for view in views], self.cell.time + 1.5
        self._state = super().tick(np.zeros(6))[0]

    def tick(self, twist):
        assert not twist.any()
        if self.cell.time > self._resume:
            report = self._moves[0].tick(self._state)
            twist = report.twist
            if report.outcome:
                self._moves, self._resume = self._moves[1:], self.cell.time + 1.2
        self._state, frame = super().tick(twist)
        return self._state, frame


def test_guided_by_hand_it_commands_nothing_and_needs_no_first_guess():
    rig = Guided()
    wrong = rig.settings.model_copy(update={"hand_from_camera": Transform(xyz=(0, 0.1, 0), xyzw=(0, 0, 0, 1))})
    assert_accurate(rig, calibrate_by_hand(Tour(rig), rig.arm, wrong, print))


def test_nothing_moves_unless_the_plan_is_confirmed():
    rig, plans = Watched(), []
    assert calibrate(Tour(rig), rig.arm, rig.settings, plans.append) is None
    assert "above the table" in plans[0] and not np.any(rig.twists)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"table_height": -0.4}, "table is at -0.400"),
        ({"hand_from_camera": Transform(**as_fields(SETTINGS.hand_from_camera.matrix @ lifted(0, 3)))}, "slope"),
        ({"workspace": Box(low=(0.42, 0.13, -0.21), high=(0.48, 0.19, 0.1))}, "views are in reach"),
        ({"workspace": Box(low=(0.6, 0, -0.21), high=(0.7, 0.2, 0.1))}, "inside the workspace box"),
    ],
)
def test_a_cell_that_is_described_wrongly_is_refused_before_any_move(change, cause):
    rig = Watched()
    with pytest.raises(C2FError, match=cause):
        calibrate(Tour(rig), rig.arm, rig.settings.model_copy(update=change), lambda plan: True)
    assert not np.any(rig.twists)


def test_a_missing_board_is_named():
    rig = Watched()
    rig.sheet.picture[:] = 255
    with pytest.raises(C2FError, match="does not see the board"):
        calibrate(Tour(rig), rig.arm, rig.settings, lambda plan: True)


@pytest.mark.parametrize(
    ("fail", "cause"),
    [
        (lambda state, frame: (replace(state, force=state.force - (0, 0, 20)), frame), "met a force"),
        (lambda state, frame: (state, None), "stopped sending"),
        (lambda state, frame: (replace(state, fault="The e-stop is pressed."), frame), "e-stop"),
    ],
)
def test_a_fault_on_the_way_stops_the_arm(fail, cause):
    rig = Watched(meddle=lambda state, frame: fail(state, frame) if state.stamp > 2.5 else (state, frame))
    with pytest.raises(C2FError, match=cause):
        calibrate(Tour(rig), rig.arm, rig.settings, lambda plan: True)
    assert rig.twists[-2].any() and not rig.twists[-1].any() and rig.cell.time < 2.85


def test_the_board_is_found_where_it_truly_is():
    rig = Watched()
    frame = Tour(rig).look()[1]
    corners = board.find_corners(frame)
    seen_from = np.linalg.inv(frame.base_from_camera) @ rig.sheet.base_from_sheet
    truth = frame.optics.camera.project(apply(seen_from, corners.points * rig.sheet.metres_a_pixel * 4000))
    assert len(truth) >= 45 and np.std(corners.pixels - truth, axis=0).max() < 0.2


def test_the_printed_page_has_its_true_size(tmp_path):
    assert CliRunner().invoke(main, ["calibrate", "board", "--out", str(tmp_path / "b.pdf")]).exit_code == 0
    width, height = (tmp_path / "b.pdf").read_bytes().split(b"/MediaBox [")[1].split(b"]")[0].split()[2:]
    assert (float(width) / 72 * 25.4, float(height) / 72 * 25.4) == pytest.approx((279, 210))


def test_a_dry_run_writes_nothing(tmp_path):
    result = CliRunner().invoke(main, ["calibrate", "--dry-run", "--out", str(tmp_path / "c.yaml")])
    assert result.exit_code == 0 and "moves at up to" in result.output and not list(tmp_path.iterdir())
