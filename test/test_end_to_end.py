"""The ``end_to_end`` baseline."""

import shutil

import numpy as np
import pytest
from click.testing import CliRunner

from c2f.bench.trial import run_trial
from c2f.cli import main
from c2f.control.goal import Goal
from c2f.control.stage import Outcome, Phase
from c2f.control.stages import LocalStages
from c2f.control.supervisor import Supervisor
from c2f.parts.task import BUILTIN_DIR
from c2f.settings import Settings


def test_the_shipped_network_seats_a_ring_with_no_locator_and_no_planner():
    trial = run_trial("round_5mm", Settings(method="end_to_end"), 1, trace=True)
    assert trial.seated and trial.outcome == "SEATED"
    assert Phase.APPROACH not in {sample.phase for sample in trial.trace} and trial.trace[0].gap > 0.2


@pytest.mark.parametrize(("simulated", "dry_run"), [(False, False), (True, True)])
def test_it_moves_no_real_arm_and_has_no_dry_run(simulated, dry_run):
    supervisor = Supervisor(Settings(), LocalStages(Settings(), False), simulated)
    supervisor.start(Goal("round_5mm", "end_to_end", dry_run=dry_run), 0.0)
    assert supervisor.result.outcome == Outcome.BAD_GOAL and "no real arm" in supervisor.result.message
    assert not np.any(supervisor.tick(None, 0.01).twist)


def test_a_tasks_own_network_comes_first_and_a_missing_one_is_named(tmp_path):
    folder = shutil.copytree(BUILTIN_DIR / "round_5mm", tmp_path / "mine")
    (folder / "end_to_end").mkdir()
    result = CliRunner().invoke(main, ["run", str(folder), "--method", "end_to_end"])
    assert result.exit_code == 1 and "card.yaml" in result.output and "c2f study baselines" in result.output
