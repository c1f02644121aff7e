"""The steps of the ``c2f`` command, as functions. Each imports what it needs when it is called.

A task is a built-in name, a folder or a loaded `Task`; settings are a file, a `Settings` or None for the simulated
cell. Anything that a user can mend raises `C2FError`.
"""

from __future__ import annotations

import os
import shlex
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from c2f.drivers.hardware import load_any_settings
from c2f.errors import C2FError
from c2f.files import expanded, validate
from c2f.parts.task import Task, load_task
from c2f.settings import Settings

if TYPE_CHECKING:
    from c2f.bench.trial import Trial
    from c2f.learning.train import Trained
    from c2f.parts.check import Verdict
    from c2f.parts.maker import Made
    from c2f.perception.locating.finder import Finding

File = str | Path


def _cell(settings: Settings | File | None) -> Settings:
    return (
        settings if isinstance(settings, Settings) else load_any_settings(None if settings is None else Path(settings))
    )


def _open(task: Task | File, settings: Settings | File | None) -> tuple[Task, Settings]:
    cell = _cell(settings)
    return task if isinstance(task, Task) else load_task(task, cell.task_dirs), cell


def _stored_meshes(folder: Path) -> list[bytes]:
    return [path.read_bytes() for path in (folder / "moving.stl", folder / "fixed.stl") if os.path.isfile(path)]


def new_task(
    folder: File,
    moving: File,
    fixed: File,
    *,
    units: str | None = None,
    offset: tuple[float, float, float] | None = None,
    direction: str | None = None,
    twist: float | None = None,
    fingers: tuple[float, float, float] | None = None,
    force_limit: float | None = None,
    settings: Settings | File | None = None,
    overwrite: bool = False,
) -> Made:
    """Write a task folder from two CAD files. The options are those of ``c2f new``, in its units."""
    from c2f.parts.maker import Hints, make_task
    from c2f.perception.card import MODEL_FOLDER

    if fingers and len(fingers) != 3:
        raise C2FError("fingers takes three lengths in mm: length, width and thickness.")
    stated = {
        "units": units,
        "offset": offset,
        "direction": direction,
        "twist_deg": twist,
        "fingers": fingers and dict(zip(("length_mm", "width_mm", "thickness_mm"), fingers, strict=True)),
        "force_limit_n": force_limit,
    }
    hints = validate(Hints, {key: value for key, value in stated.items() if value is not None}, "Bad option")
    target, moving_file, fixed_file = (expanded(path) for path in (folder, moving, fixed))
    before = _stored_meshes(target)
    made = make_task(target, moving_file, fixed_file, hints, _cell(settings).hand_from_camera.matrix, overwrite)
    if (target / MODEL_FOLDER).exists() and _stored_meshes(target) != before:  # It was trained on other parts.
        spare = (target / f"{MODEL_FOLDER}.old{i}" for i in count(1))
        (target / MODEL_FOLDER).rename(next(path for path in spare if not path.exists()))
    return made


def check(task: Task | File, *, picture: File | None = None, settings: Settings | File | None = None) -> Verdict:
    """Whether a task can be done, with its clearance. Draws it as PNG if ``picture`` is given."""
    from c2f.parts.check import check_task
    from c2f.perception.model import load_model

    loaded, cell = _open(task, settings)
    verdict = check_task(loaded, cell.hand_from_camera.matrix)
    try:
        if (model := load_model(loaded)) and (misfit := model.misfit(cell)):
            verdict.warnings.append(f"The model is not used. {misfit}")
    except C2FError as error:
        verdict.problems.append(str(error))
    if picture is not None:
        from c2f.parts.picture import draw_check

        draw_check(loaded, verdict, cell.hand_from_camera.matrix, Path(picture))
    return verdict


def benchmark(
    task: Task | File,
    *,
    trials: int = 20,
    seed: int = 0,
    condition: str = "nominal",
    renderer: str = "raster",
    jobs: int = 1,
    ray: str | None = None,
    settings: Settings | File | None = None,
) -> list[Trial]:
    """Simulated insertions; trial i has the seed ``seed + i``. More ``jobs`` need an ``if __name__`` guard."""
    from c2f.bench.batch import Case, run_batch
    from c2f.workers import Workers

    if seed < 0 or trials < 1:
        raise C2FError(f"The seed must be 0 or more and the trials 1 or more, not {seed} and {trials}.")
    loaded, cell = _open(task, settings)
    case = Case(str(loaded.folder), cell, condition, renderer)
    return run_batch(case, range(seed, seed + trials), Workers(jobs, ray), progress=trials > 1)


def run(
    task: Task | File,
    *,
    seed: int = 0,
    condition: str = "nominal",
    renderer: str = "raster",
    settings: Settings | File | None = None,
) -> Trial:
    """One simulated insertion. A miss is a result, with its ``outcome`` and ``message``."""
    return benchmark(task, trials=1, seed=seed, condition=condition, renderer=renderer, settings=settings)[0]


def train(
    task: Task | File, *, minutes: float | None = None, seed: int = 0, settings: Settings | File | None = None
) -> Trained:
    """Train a task's networks into its folder, for 15 minutes by default. Needs torch and an ``if __name__`` guard."""
    from c2f.learning.budget import DEFAULT_MINUTES, Budget
    from c2f.learning.train import Recipe
    from c2f.learning.train import train as train_recipe
    from c2f.perception.card import MODEL_FOLDER

    if minutes is not None and not 1 <= minutes <= 1440:
        raise C2FError(f"minutes must be from 1 to 1440, not {minutes}.")
    (loaded, cell), budget = _open(task, settings), Budget(minutes or DEFAULT_MINUTES)
    command = shlex.join(["c2f", "train", loaded.name, *budget.options(), "--seed", str(seed)])
    return train_recipe(Recipe([loaded], cell, budget, seed), loaded.folder / MODEL_FOLDER, command)


def locate(
    task: Task | File, color: File, camera: File, depth: File | None = None, *, depth_scale: float | None = None
) -> Finding | None:
    """The fixed part in one photo: ``.candidate.camera_from_part`` is its pose, sure if ``.doubt`` is empty."""
    from c2f.perception.locating.still_life import locate_in_photo
    from c2f.perception.photo import read_photo

    photo = read_photo(Path(color), None if depth is None else Path(depth), Path(camera), depth_scale)
    return locate_in_photo(_open(task, None)[0], *photo)
