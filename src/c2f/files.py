"""Where shipped data lives, and how users' files are read and written."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError

from c2f.errors import C2FError

CONFIG_DIR = Path(__file__).parent / "config"
MODELS_DIR = Path(__file__).parent / "models"
MAX_YAML_BYTES = 64 * 1024


def expanded(path: str | Path) -> Path:
    """A path with its ``~`` filled in. An unknown user stays as typed."""
    return Path(os.path.expanduser(path))


class Schema(BaseModel):
    """Base of every file's schema: immutable, finite numbers, no unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _name_mistyped_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                near = get_close_matches(str(key), cls.model_fields, n=1)
                hint = f"did you mean '{near[0]}'?" if near else f"known: {', '.join(cls.model_fields)}"
                raise ValueError(f"unknown key '{key}' ({hint})")
        return data


S = TypeVar("S", bound=BaseModel)


def validate(schema: type[S], data: Any, source: object) -> S:
    """Check ``data`` against ``schema``; the error names ``source`` and each wrong key."""
    try:
        return schema.model_validate(data)
    except ValidationError as error:
        faults = [
            f"{'.'.join(map(str, e['loc']))}: {e['msg'].removeprefix('Value error, ')}".removeprefix(": ")
            for e in error.errors()[:5]
        ]
        raise C2FError(f"{source}: {'; '.join(faults)}") from None


def read_yaml(path: Path) -> Any:
    """Parse a YAML or JSON file as plain data. A key given twice is an error."""
    try:
        if path.stat().st_size > MAX_YAML_BYTES:
            raise C2FError(f"{path} is larger than the limit of {MAX_YAML_BYTES // 1024} KiB.")
        # 'ros2 topic echo' ends its output with an empty document.
        documents = [data for data in YAML(typ="safe", pure=True).load_all(path.read_bytes()) if data is not None]
    except OSError as error:
        raise C2FError(f"Cannot read {path}: {error.strerror}.") from None
    except (YAMLError, RecursionError, ValueError) as error:
        raise C2FError(f"{path} is not valid YAML: {error}") from None
    if len(documents) != 1:
        raise C2FError(f"{path} holds {len(documents)} YAML documents; keep one." if documents else f"{path} is empty.")
    return documents[0]


def load_yaml(schema: type[S], path: Path) -> S:
    """Read and check one file."""
    return validate(schema, read_yaml(path), path)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes ``path`` on success, so a kill leaves no half-written file."""
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise C2FError(f"Cannot write {path}: {error.strerror or error}.") from None


@contextmanager
def held(folder: Path, busy: str) -> Iterator[None]:
    """Make a folder, and keep other processes out of it. ``busy`` is the error that they get."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / "lock").open("a")
    except OSError as error:
        raise C2FError(f"Cannot write {folder}: {error.strerror}.") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise C2FError(busy) from None
        yield
