"""What a goal ran with, for its recording. Imports no ROS."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from c2f.errors import C2FError
from c2f.files import MODELS_DIR, Schema, load_yaml
from c2f.parts.task import TASK_FILE, TaskFile, find_task, task_files
from c2f.perception.model import MODEL_FOLDER
from c2f.settings import Settings


class Identity(Schema):
    """The settings hold the calibration. A digest is empty if there is no such thing."""

    format: Literal[1] = 1
    version: str
    simulated: bool
    settings: Settings
    task_sha256: str = ""
    model_sha256: str = ""


def _digest(paths: Iterable[Path]) -> str:
    parts = [hashlib.sha256(path.read_bytes()).digest() for path in sorted(paths) if path.is_file()]
    return hashlib.sha256(b"".join(parts)).hexdigest() if parts else ""


def identify(task: str, settings: Settings, simulated: bool) -> Identity:
    """Never raises: whether the task is sound is for the supervisor to say."""
    digests = {}
    with suppress(C2FError, OSError):
        folder = find_task(task, settings.task_dirs)
        model, shipped = folder / MODEL_FOLDER, load_yaml(TaskFile, folder / TASK_FILE).model
        digests["task_sha256"] = _digest(task_files(folder))
        digests["model_sha256"] = _digest((MODELS_DIR / shipped if shipped and not model.exists() else model).glob("*"))
    return Identity(version=version("c2f"), simulated=simulated, settings=settings, **digests)
