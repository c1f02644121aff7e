"""Makes the stages, for a node or for one process."""

import shlex
from functools import lru_cache
from pathlib import Path

import numpy as np

from c2f.control.baseline import IcpEstimator
from c2f.control.descent import Search
from c2f.control.fine import FineStage
from c2f.control.line import MoveStage
from c2f.control.locate import LocateStage
from c2f.control.sight import LOCATE_TIME, LOCK_TIME
from c2f.control.signals import ArmState
from c2f.control.stage import Outcome, Phase, Report, Stage, StageGoal, StageName
from c2f.errors import C2FError
from c2f.geometry.kinematics import load_arm
from c2f.parts.task import Task, find_task, load_task
from c2f.perception.belief import Estimator
from c2f.perception.end_to_end import end_to_end_estimator
from c2f.perception.frame import Frame
from c2f.perception.keypoints import KeypointEstimator
from c2f.perception.locator import Locator
from c2f.perception.model import Model, load_model
from c2f.perception.tracking import Tracker
from c2f.settings import Method, Settings

_SEARCHES: dict[Method, Search] = {
    "servo": "touches",
    "policy": "touches",
    "spiral": "spiral",
    "icp": "none",
    "end_to_end": "none",
}


@lru_cache(maxsize=4)
def _load(folder: Path, version: object) -> tuple[Task, Model | None]:
    task = load_task(folder)
    return task, load_model(task)


def prepare(name: str, method: Method, settings: Settings) -> tuple[Task, Model | None]:
    """A task and its model, checked for this cell and method. Loaded once, until their files change.

    Methods that need no model do without one that was trained for another mount.
    """
    folder = find_task(name, settings.task_dirs).resolve()
    files = [*folder.glob("*"), *folder.glob("model/*")]
    task, model = _load(folder, tuple((f, f.lstat().st_mtime_ns) for f in files))
    if method == "end_to_end":
        end_to_end_estimator(task, settings)
    if method != "policy":
        return task, None if model is None or model.misfit(settings) else model
    if model is None:
        raise C2FError(f"The method 'policy' needs a model. Train one with: c2f train {shlex.quote(name)}")
    model.check_mount(settings)
    return task, model


_locator = lru_cache(maxsize=4)(Locator)


def make_stage(name: StageName, goal: StageGoal, settings: Settings, charged: bool) -> Stage:
    """One run of a stage. ``charged`` holds each result back for the trial protocol's computing time."""
    if name == "move":
        return MoveStage(load_arm(settings.arm), goal.pose, goal.speed)
    (task, model), mount = prepare(goal.task, goal.method, settings), settings.hand_from_camera.matrix
    if name == "locate":
        near = None if np.allclose(goal.pose, np.eye(4)) else goal.pose
        return LocateStage(_locator(task, settings, model), mount, near, charged)
    estimator: Estimator
    keypoints = KeypointEstimator(task, settings, model, goal.pose) if model else None
    if goal.method == "servo":
        estimator, lock_time = Tracker(task, settings, goal.pose, keypoints), LOCK_TIME
    elif goal.method == "policy" and keypoints:
        estimator, lock_time = keypoints, LOCK_TIME
    elif goal.method == "end_to_end":
        estimator, lock_time = end_to_end_estimator(task, settings), LOCK_TIME
    else:
        estimator, lock_time = IcpEstimator(task, _locator(task, settings, model), mount, goal.pose), LOCATE_TIME
    return FineStage(
        task, estimator, _SEARCHES[goal.method], mount, goal.speed, lock_time, charged, goal.method == "end_to_end"
    )


class LocalJob:
    """A `Job` in this process."""

    def __init__(self, stage: Stage | None, report: Report | None = None) -> None:
        self.stage, self.report = stage, report

    def cancel(self) -> None:
        """See `Job`."""
        self.stage = None


class LocalStages:
    """`Stages` that run in the caller's thread."""

    def __init__(self, settings: Settings, charged: bool) -> None:
        self._settings, self._charged = settings, charged
        self.jobs: dict[StageName, LocalJob] = {}

    def start(self, name: StageName, goal: StageGoal) -> LocalJob:
        """See `Stages`."""
        try:
            self.jobs[name] = LocalJob(make_stage(name, goal, self._settings, self._charged))
        except C2FError as error:
            self.jobs[name] = LocalJob(None, Report(0.0, Phase.IDLE, outcome=Outcome.BAD_GOAL, message=str(error)))
        return self.jobs[name]

    def tick(self, state: ArmState, frame: Frame | None) -> None:
        """Give each running stage this tick's state and, if one has come, its frame."""
        for job in self.jobs.values():
            if job.stage:
                if frame and job.stage.wants_frame(state.stamp):
                    job.stage.see(frame, state.stamp)
                job.report = job.stage.tick(state)
                if job.report.outcome:
                    job.cancel()
