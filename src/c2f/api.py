"""The steps of the ``c2f`` command, as functions. Each imports what it needs when it is called.

A task is a built-in name, a folder or a loaded `Task`; settings are a file, a `Settings` or None for the simulated
cell. Anything that a user can mend raises `C2FError`.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from c2f.files import validate
from c2f.parts.task import Task, load_task
from c2f.settings import Settings, load_settings

if TYPE_CHECKING:
    from c2f.parts.check import Verdict
    from c2f.parts.maker import Made

File = str | Path


def _cell(settings: Settings | File | None) -> Settings:
    return settings if isinstance(settings, Settings) else load_settings(None if settings is None else Path(settings))


def _open(task: Task | File, settings: Settings | File | None) -> tuple[Task, Settings]:
    cell = _cell(settings)
    return task if isinstance(task, Task) else load_task(task, cell.task_dirs), cell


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

    stated = {
        "units": units,
        "offset": offset,
        "direction": direction,
        "twist_deg": twist,
        "fingers": fingers and dict(zip(("length_mm", "width_mm", "thickness_mm"), fingers, strict=True)),
        "force_limit_n": force_limit,
    }
    hints = validate(Hints, {key: value for key, value in stated.items() if value is not None}, "Bad option")
    target, moving_file, fixed_file = (Path(path).expanduser() for path in (folder, moving, fixed))
    return make_task(target, moving_file, fixed_file, hints, _cell(settings).hand_from_camera.matrix, overwrite)


def check(task: Task | File, *, picture: File | None = None, settings: Settings | File | None = None) -> Verdict:
    """Whether a task can be done, with its clearance. Draws it as PNG if ``picture`` is given."""
    from c2f.parts.check import check_task

    loaded, cell = _open(task, settings)
    verdict = check_task(loaded, cell.hand_from_camera.matrix)
    if picture is not None:
        from c2f.parts.picture import draw_check

        draw_check(loaded, verdict, cell.hand_from_camera.matrix, Path(picture))
    return verdict
