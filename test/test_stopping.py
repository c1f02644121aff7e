"""Insertions that go wrong: the arm stops, says why, and finds its way out."""

from dataclasses import replace

import numpy as np
import pytest
from rigs import SQUARE, finish, gap, rest, rig_for
from scipy.spatial.transform import Rotation

from c2f.bench.trial import Rig, run_trial
from c2f.control.goal import Goal
from c2f.control.stage import Phase
from c2f.geometry.pose import apply, lifted
from c2f.settings import Settings
from c2f.sim import cell, physics

SCREW = "screw_2.5mm"


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("task", [SQUARE, "screw_2.5mm"])
def test_after_a_cancel_the_next_goal_backs_out_along_the_axis(task, restart):
    rig = rig_for(task)
    if task == SQUARE:
        finish(rig, Goal(task), until=lambda: gap(rig) < 0.02)
        rig.supervisor.cancel()
        assert rig.supervisor.result.outcome == "CANCELLED"
    else:
        assert finish(rig, Goal(task, keep_holding=True)).outcome == "SEATED"
    rest(rig)
    assert abs(rig.cell.view.twist).max() < 0.001 and rig.cell.read().holding
    if restart:
        rig = Rig(rig.cell, Settings())
    rig.supervisor.start(Goal(task) if task == SQUARE and not restart else Goal(task, kind="home"), rig.cell.time)
    while gap(rig) < rig.cell.task.depth + 0.02:
        assert rig.supervisor.busy, rig.supervisor.result
        assert np.linalg.norm(rig.cell.truth.fixed_from_moving[:2, 3]) < rig.cell.task.clearance + 0.001
        rig.tick()
    assert rig.cell.truth.peak_force < 25
    if task == SQUARE and not restart:
        assert finish(rig).outcome == "SEATED"
        rest(rig)
        assert rig.cell.at_home and rig.cell.scene.seed == 1 and rig.cell.read().holding
    else:
        assert finish(rig).outcome == "DONE"


@pytest.mark.parametrize("phase", [Phase.APPROACH, Phase.INSERT])
def test_a_silent_camera_stops_the_arm_in_time(phase):
    rig = rig_for()
    finish(rig, Goal(SQUARE), until=lambda: rig.supervisor.feedback.phase == phase and rig.cell.time > 0.7)
    rig.cell.take_frame, silent_from = lambda: None, rig.cell.time
    result = finish(rig)
    assert result.outcome == "FAULT" and "camera" in result.message
    assert rig.cell.time - silent_from < 0.35 - 0.14  # The last image may be 140 ms old when it arrives.
    rest(rig)
    assert abs(rig.cell.view.twist).max() < 0.005 and rig.cell.read().holding


def test_the_approach_waits_for_the_camera():
    rig = rig_for()
    finish(rig, Goal(SQUARE), until=lambda: "fine" in rig.stages.jobs)
    rig.cell.take_frame = lambda: None
    assert "camera" in finish(rig).message and rig.cell.at_home


def test_after_a_restart_under_load_the_arm_backs_out():
    rig = rig_for(seed=1, condition="blocked")
    finish(rig, Goal(SQUARE), until=lambda: rig.supervisor.feedback.phase == Phase.VERIFY and rig.cell.truth.force > 11)
    rig = Rig(rig.cell, Settings())
    rest(rig)
    assert rig.cell.truth.force > 9
    assert "Name its task" in finish(rig, Goal(kind="home")).message and gap(rig) < 0.02
    assert finish(rig, Goal(SQUARE, kind="home")).outcome == "DONE"


def test_the_load_of_a_collision_is_not_tared_away(monkeypatch):
    draw = cell.draw_scene
    monkeypatch.setattr(cell, "draw_scene", lambda *args: replace(draw(*args), stop=0.1))
    rig = rig_for(seed=1)
    assert finish(rig, Goal(SQUARE)).outcome == "FORCE_LIMIT"
    rest(rig, 400)
    result = finish(rig, Goal(SQUARE, kind="home"))
    assert result.outcome == "FORCE_LIMIT" and result.peak_force == pytest.approx(rig.cell.truth.force, abs=3)


def test_a_force_that_builds_slowly_stops_the_approach():
    rig = rig_for(speed=0.1)
    finish(rig, Goal(SQUARE), until=lambda: rig.supervisor.feedback.phase == Phase.APPROACH)
    read, start = rig.cell.read, rig.cell.time
    rig.cell.read = lambda: replace(read(), force=read().force + np.array([0, 0, 6 * (rig.cell.time - start)]))
    assert finish(rig).outcome == "FORCE_LIMIT" and 6 * (rig.cell.time - start) < 20


@pytest.mark.parametrize("method", ["servo", "policy"])
def test_a_twist_that_meets_a_stop_is_not_seated(monkeypatch, method):
    key = np.array([(x, y, z) for x in (-0.021, 0.021) for y in (-0.005, 0.005) for z in (0, 0.012)])
    rig = rig_for(SCREW)
    moving, fixed = physics.collision_pieces(rig.cell.task)
    monkeypatch.setattr(physics, "collision_pieces", lambda _: (moving, [*fixed, apply(lifted(0, -np.pi / 4), key)]))
    rig = rig_for(SCREW, 1, method=method, retries=0)
    result = finish(rig, Goal(SCREW))
    assert result.outcome == "JAMMED" and rig.cell.read().holding


@pytest.mark.parametrize("method", ["servo", "policy"])
def test_a_twist_that_slips_in_the_fingers_is_not_seated(method):
    rig = rig_for(SCREW, 1, method=method, retries=0)
    finish(rig, Goal(SCREW), until=lambda: rig.supervisor.feedback.phase == Phase.TWIST)
    world = rig.cell._physics
    stuck = world.pose_of("moving")[:3, :3]
    while rig.supervisor.busy:
        in_hand = Rotation.from_matrix(world.pose_of("hand")[:3, :3].T @ stuck)
        world._model.body("c2f_moving").quat[:] = in_hand.as_quat(scalar_first=True)
        rig.tick()
    assert rig.supervisor.result.outcome in ("JAMMED", "UNVERIFIED") and rig.cell.read().holding


def test_a_twist_that_catches_on_a_lug_stops_under_the_force_limit():
    trial = run_trial(SCREW, Settings(method="policy", retries=0), 10088)
    assert trial.peak_force_n < 30 and trial.seated == (trial.outcome == "SEATED")


def test_a_cancel_takes_back_the_command_to_the_fingers():
    rig, told = rig_for(), []
    rig.cell.grip = told.append
    finish(rig, Goal(kind="release"), until=lambda: rig.cell.time > 0.1)
    assert told == [False]
    rig.supervisor.cancel()
    rig.tick()
    assert told == [False, None]
