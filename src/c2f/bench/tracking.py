"""Measures the fine stage's estimators in closed loop: ``python -m c2f.bench.tracking --help``."""

from dataclasses import replace

import click
import cv2
import numpy as np
from scipy.stats import chi2

from c2f.bench.timing import drawn, spread, timed
from c2f.bench.trial import Rig
from c2f.control.fine import FineStage
from c2f.control.goal import Goal
from c2f.control.stage import Phase
from c2f.control.stages import prepare
from c2f.geometry.pose import Array, lifted, step_between, wrap_yaw, yaw_of
from c2f.parts.task import Task
from c2f.perception.belief import Belief, Estimator, Sighting
from c2f.settings import CONDITIONS, Method, Settings
from c2f.sim.cell import Cell


class _Tap:
    """An `Estimator` that keeps another's last belief and, into ``times``, how long its steps and searches take."""

    def __init__(self, inner: Estimator, times: dict[bool, list[float]] | None) -> None:
        self._inner, self._times = inner, times
        self.belief: Belief | None = None
        self.searched = False

    def update(self, sighting: Sighting) -> Belief | None:
        if self._times is not None:
            sighting = replace(sighting, frame=drawn(sighting.frame))
        belief, ms = timed(self._inner.update, sighting)
        self.belief, self.searched = belief or self.belief, self._inner.searched
        if belief and self._times is not None:
            self._times[self.searched].append(ms)
        return belief


def _error(task: Task, truth: Array, believed: Array) -> Array:
    """The step from the believed ``fixed_from_moving`` to the nearest pose that symmetry makes the true one."""
    yaw = yaw_of(truth) - yaw_of(believed)
    return step_between(believed, lifted(0, wrap_yaw(yaw, task.symmetry.fit) - yaw) @ truth)


def _descend(
    name: str, settings: Settings, seed: int, condition: str, times: dict[bool, list[float]] | None
) -> tuple[Array, Array, Array] | None:
    """Run to the entry. Returns the true offset from it at the hand-over, then the error there and its covariance."""
    task = prepare(name, settings.method, settings)[0]
    rig = Rig(Cell(task, settings, seed, condition), settings)
    rig.supervisor.start(Goal(name, keep_holding=True), rig.cell.time)
    truth, tap, handed, last = rig.cell.truth, None, None, None
    while rig.supervisor.result is None and truth.entry_error is None:
        pose = truth.fixed_from_moving
        job, state = rig.stages.jobs.get("fine"), rig.cell.read()
        if job and isinstance(job.stage, FineStage) and job.stage.estimator is not tap:
            job.stage.estimator = tap = _Tap(job.stage.estimator, times)
        if tap and tap.belief and pose is not None and rig.supervisor.feedback.phase in (Phase.ALIGN, Phase.INSERT):
            handed = _error(task, pose, lifted(task.depth, -task.twist)) if handed is None else handed
            believed = tap.belief.fixed_from_moving(rig.arm.base_from_hand(state.joints))
            last = handed, _error(task, pose, believed), tap.belief.covariance
        rig.tick()
    return None if truth.entry_error is None else last


@click.command()
@click.argument("task")
@click.option("--method", default="servo", show_default=True, type=click.Choice(["servo", "policy"]))
@click.option("--condition", default="nominal", show_default=True, type=click.Choice(CONDITIONS))
@click.option("--trials", default=100, show_default=True, type=click.IntRange(1))
@click.option("--timed", "timed_trials", default=5, show_default=True, help="Trials whose steps are timed.")
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0))
def main(task: str, method: Method, condition: str, trials: int, timed_trials: int, seed: int) -> None:
    """Compare the belief with the truth as the part reaches the entry. Times are CPU milliseconds."""
    cv2.setNumThreads(0)
    settings = Settings(method=method)
    times: dict[bool, list[float]] = {False: [], True: []}
    runs = [_descend(task, settings, seed + i, condition, times if i < timed_trials else None) for i in range(trials)]
    reached = [run for run in runs if run]
    click.echo(f"{len(reached)} of {trials} trials reached the entry")
    if not reached:
        return
    handed, errors, covariances = map(np.array, zip(*reached, strict=True))
    distances = np.einsum("ni,ni->n", errors, np.linalg.solve(covariances, errors[..., None])[..., 0])
    click.echo(f"  {(distances < chi2.ppf(0.95, 6)).sum()} with the truth inside the 95 % bound")
    click.echo(f"  {spread('sideways mm', 1000 * np.linalg.norm(errors[:, :2], axis=1))}")
    if model := prepare(task, method, settings)[1]:
        trained = model.card.range
        limits = trained.sideways, trained.sideways, trained.above, np.inf, np.inf, trained.yaw or np.inf
        click.echo(f"  {(abs(handed) <= limits).all(axis=1).sum()} handed over inside the model's trained range")
    for searched, values in times.items():
        if values:
            click.echo(f"  {len(values)} {'searches' if searched else 'steps'}: {spread('ms', np.array(values))}")


if __name__ == "__main__":
    main()
