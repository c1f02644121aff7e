"""Scores a method, or a study's network, by simulated insertions."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from c2f.bench.studies.figures import percent, resampled
from c2f.bench.studies.plan import Score
from c2f.bench.trial import Trial, run_trial
from c2f.control.fine import FineStage
from c2f.control.sight import LOCK_TIME
from c2f.control.stage import Outcome, Phase, Report, StageGoal, StageName
from c2f.control.stages import LocalJob, LocalStages
from c2f.geometry.pose import Array, invert, levelled, lifted, pose
from c2f.learning.model_folder import write_end_to_end
from c2f.learning.views import Sense, looker
from c2f.parts.task import find_task, load_task, task_files
from c2f.perception.belief import Belief, Sighting
from c2f.perception.card import END_TO_END_FOLDER
from c2f.perception.end_to_end import CloneEstimator
from c2f.perception.model import session
from c2f.settings import Settings
from c2f.sim.cell import Cell

FIRST_SEED = 30_000
START_SHIFT, START_TURN = 0.015, np.radians(15)  # From the bottleneck, where the fine stage is tested alone.
METRICS = {"seated": "Seated, %", "entry_mm": "Median error at the entry, mm"}


class _AtBottleneck:
    """An `Estimator` that waits until the planner has brought the part to this point."""

    searched = False

    def __init__(self, estimator: CloneEstimator, point: Array, hand_from_moving: Array) -> None:
        self._estimator, self._point, self._grasp, self._arrived = estimator, point, hand_from_moving, False

    def update(self, sighting: Sighting) -> Belief | None:
        self._arrived |= bool(np.linalg.norm((sighting.base_from_hand @ self._grasp)[:3, 3] - self._point) < 0.002)
        return self._estimator.update(sighting) if self._arrived else None


class _Stages(LocalStages):
    """The product's stages, but the fine one runs a study's network and does not search."""

    def __init__(self, test: "TrialTest", network: Path, cell: Cell) -> None:
        super().__init__(test.settings, charged=True)
        self._test, self._network, self._cell = test, session(network.read_bytes()), cell

    def start(self, name: StageName, goal: StageGoal) -> LocalJob:
        task, settings = self._cell.task, self._test.settings
        if name == "fine":
            look = looker(task, settings, self._test.sense, self._network.get_inputs()[0].shape[1])
            point = (levelled(goal.pose) @ task.fixed_from_bottleneck)[:3, 3]
            estimator = _AtBottleneck(CloneEstimator(task, self._network, look), point, task.hand_from_moving)
            mount = settings.hand_from_camera.matrix
            self.jobs[name] = LocalJob(FineStage(task, estimator, "none", mount, goal.speed, LOCK_TIME, True, True))
        elif name == "locate" and self._test.runs == "fine stage":
            report = Report(0.0, Phase.LOCATE, base_from_fixed=self._start_above(), outcome=Outcome.DONE)
            self.jobs[name] = LocalJob(None, report)
        else:
            super().start(name, goal)
        return self.jobs[name]

    def _start_above(self) -> Array:
        """The ``base_from_fixed`` whose bottleneck is this trial's start. The network's estimator never sees it."""
        scene, bottleneck = self._cell.scene, self._cell.task.fixed_from_bottleneck
        shift, turn = np.split(np.random.default_rng([scene.seed, 2]).uniform(-1, 1, 4), [3])
        away = pose(START_SHIFT * shift) @ lifted(0, START_TURN * turn[0])
        return scene.base_from_fixed @ bottleneck @ away @ invert(bottleneck)


@dataclass(frozen=True)
class TrialTest:
    """A `Test`. It ``runs`` the settings' method, or the study's network: after the coarse stage, or alone."""

    task: str
    content: str  # Differs whenever the task's files do.
    settings: Settings
    trials: int
    runs: Literal["method", "coarse to fine", "fine stage"] = "method"
    condition: str = "nominal"
    sense: Sense = "colour"

    def __call__(self, network: Path | None) -> Score:
        if network and self.runs == "method":
            with tempfile.TemporaryDirectory() as scratch:
                folder = Path(scratch)
                for path in task_files(find_task(self.task)):
                    shutil.copy(path, folder)
                write_end_to_end(folder / END_TO_END_FOLDER, network.parent, load_task(folder), self.settings, "")
                trials = self._run(str(folder), None)
        else:
            trials = self._run(self.task, network)
        errors = [trial.entry_error_mm for trial in trials if trial.entry_error_mm is not None]
        figures = {"seated": percent([trial.seated for trial in trials])}
        if len(errors) >= 0.8 * len(trials):  # The others count as the worst. With more, the interval has no end.
            ranked = errors + [max(errors)] * (len(trials) - len(errors))
            figures["entry_mm"] = resampled(ranked, np.median)
        return {"figures": figures, "trials": [trial.record() for trial in trials]}

    def _run(self, task: str, network: Path | None) -> list[Trial]:
        stages = (lambda cell: _Stages(self, network, cell)) if network else None
        seeds = range(FIRST_SEED, FIRST_SEED + self.trials)
        return [run_trial(task, self.settings, seed, self.condition, stages=stages) for seed in seeds]
