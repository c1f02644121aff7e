"""Whole insertions in one process."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from rigs import SQUARE, finish, rig_for

from c2f.bench.batch import Case, run_batch, summarise
from c2f.bench.trial import run_trial
from c2f.cli import main
from c2f.control.goal import Goal
from c2f.errors import C2FError
from c2f.settings import Box, Settings
from c2f.workers import Workers


@pytest.mark.parametrize(
    ("task", "method", "condition", "arm"),
    [
        ("square_0.1mm", "servo", "nominal", "sawyer"),
        ("round_5mm", "servo", "clutter", "ur5e"),
        (SQUARE, "servo", "harsh", "sawyer"),
        (SQUARE, "servo", "nudge", "sawyer"),
        ("square_1.25mm", "policy", "nominal", "sawyer"),
        ("screw_2.5mm", "policy", "nominal", "sawyer"),
        ("square_1.25mm", "spiral", "nominal", "sawyer"),
    ],
)
def test_seats(task, method, condition, arm):
    trial = run_trial(task, Settings(method=method, arm=arm), 1, condition)
    assert trial.seated and trial.outcome == "SEATED", trial


@pytest.mark.parametrize(("pair", "seed"), [("d_shaft", 1), ("industreal_gear_medium", 203)])
def test_seats_the_long_way_round_and_on_a_plate_with_one_end_out_of_view(made_task, pair, seed):
    trial = run_trial(made_task(pair), Settings(), seed)
    assert trial.seated and trial.retries == 0, trial


@pytest.mark.parametrize(
    ("method", "condition", "outcome"),
    [("servo", "absent", "NOT_FOUND"), ("servo", "blocked", "JAMMED"), ("icp", "nominal", "JAMMED")],
)
def test_a_failure_is_named_and_gentle(method, condition, outcome):
    trial = run_trial(SQUARE, Settings(method=method, retries=0), 1, condition)
    assert (trial.outcome, trial.seated) == (outcome, False)
    assert trial.peak_force_n < 30


def test_a_part_in_the_depth_shadow_is_looked_for_from_both_sides():
    assert run_trial(SQUARE, Settings(), 20028).seated


def test_goals_sent_back_to_back_each_find_a_part():
    rig = rig_for(seed=20000)
    assert [finish(rig, Goal(SQUARE)).outcome for _ in range(3)] == ["SEATED"] * 3


def test_the_same_seed_gives_the_same_trial_in_any_process(tmp_path):
    args = ["bench", SQUARE, "--trials", "2", "--seed", "7", "--jobs", "2", "--json", str(tmp_path / "b.json")]
    result = CliRunner().invoke(main, args)
    assert result.exit_code == 0 and "Seated 2 of 2" in result.output
    trials = json.loads((tmp_path / "b.json").read_text())["trials"]
    assert [trial["seed"] for trial in trials] == [7, 8]
    assert trials[1] == run_trial(SQUARE, Settings(), 8).record()


def test_a_killed_bench_goes_on_where_it_stopped(tmp_path):
    case = Case(SQUARE, Settings(), "absent")
    kept = case.run(0).record() | {"message": "from before the kill"}
    (tmp_path / f".b.json.{case.fingerprint()}.part").write_text(json.dumps(kept) + '\n{"seed": 1, "sea')
    trials = run_batch(case, range(2), Workers(1), tmp_path / "b.json")
    assert trials[0].message == kept["message"] != trials[1].message
    assert [path.name for path in tmp_path.iterdir()] == ["b.json"]
    assert summarise(trials)["rate_interval"] == pytest.approx([0, 0.6576], abs=1e-4)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["nope"], "Unknown task 'nope'"),
        ([SQUARE, "--method", "magic"], "method"),
        ([SQUARE, "--condition", "fog"], "Unknown condition 'fog'"),
        ([SQUARE, "--speed", "3"], "speed"),
        ([SQUARE, "--arm", "kuka"], "Unknown arm 'kuka'"),
    ],
)
def test_the_command_names_bad_input(args, cause):
    result = CliRunner().invoke(main, ["run", *args])
    assert result.exit_code == 1 and cause in result.output


@pytest.mark.parametrize(
    ("goal", "outcome", "cause"),
    [
        (Goal(""), "BAD_GOAL", "Unknown task"),
        (Goal("~nobody-here/task"), "BAD_GOAL", "Unknown task"),
        (Goal(SQUARE, method="magic"), "BAD_GOAL", "Unknown method"),
        (Goal(SQUARE, speed=float("nan")), "BAD_GOAL", "speed"),
        (Goal(SQUARE, dry_run=True), "DONE", "would move"),
    ],
)
def test_goals_that_move_nothing(goal, outcome, cause):
    rig = rig_for()
    joints = rig.cell.read().joints
    result = finish(rig, goal)
    assert result.outcome == outcome and cause in result.message
    np.testing.assert_allclose(rig.cell.read().joints, joints, atol=1e-9)


def test_an_empty_gripper_a_second_goal_and_a_part_outside_the_box():
    rig = rig_for(workspace=Box(low=(0.4, 0.1, 0.0), high=(0.5, 0.2, 0.3)))
    joints = rig.cell.read().joints
    assert finish(rig, Goal(kind="release")).outcome == "DONE"
    assert finish(rig, Goal(SQUARE)).outcome == "NO_PART"
    rig.supervisor.start(Goal(kind="grip"), rig.cell.time)
    with pytest.raises(C2FError, match="Another goal"):
        rig.supervisor.start(Goal(SQUARE), rig.cell.time)
    assert finish(rig).outcome == "DONE"
    result = finish(rig, Goal(SQUARE))
    assert result.outcome == "UNREACHABLE" and "workspace box" in result.message
    np.testing.assert_allclose(rig.cell.read().joints, joints, atol=1e-9)
