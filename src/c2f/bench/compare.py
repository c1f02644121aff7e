"""Runs several methods on the same trials of several tasks, into one file that `compare_page` draws."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, cast

from pydantic import Field

from c2f.bench.batch import Case, run_batch, summarise
from c2f.errors import C2FError
from c2f.files import Schema, replacing, validate
from c2f.parts.task import load_task
from c2f.workers import Workers

MAX_BYTES = 256 * 1024**2

Compared = Literal["servo", "policy", "icp", "spiral"]


class Summary(Schema):
    """The figures of `summarise` that a comparison shows."""

    trials: int = Field(ge=1)
    seated: int = Field(ge=0)
    rate_interval: tuple[float, float]
    false_seated: int
    median_seconds: float | None
    p95_force_n: float
    p95_entry_error_mm: float | None


class Entry(Schema):
    """One method on one task."""

    task: str
    clearance_mm: float = Field(gt=0)
    method: Compared
    fingerprint: str
    summary: Summary
    trials: list[dict[str, Any]]


class Comparison(Schema):
    """The keys of the JSON file."""

    format: Literal[1]
    command: str
    seed: int
    trials: int
    condition: str
    renderer: str
    missing: int  # Entries that are still to be run.
    entries: list[Entry]


def read_comparison(path: Path) -> Comparison:
    """Read and check the file that `measure` wrote."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise C2FError(f"{path} is larger than the limit of {MAX_BYTES // 1024**2} MiB.")
        data = json.loads(path.read_bytes())
    except OSError as error:
        raise C2FError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise C2FError(f"{path} is not valid JSON: {error}") from None
    return validate(Comparison, data, f"{path} is no comparison")


def measure(
    cases: Sequence[Case], seeds: range, path: Path, command: str, workers: Workers, tell: Callable[[Entry], None]
) -> Comparison:
    """Run each case on the seeds, and ``tell`` of each. What ``path`` holds of the same cases and code is kept."""
    wanted = {case.fingerprint(): case for case in cases}  # Refuses a missing task or model before any trial.
    tasks = {case.task: load_task(case.task, case.settings.task_dirs) for case in cases}
    if len({task.name for task in tasks.values()}) < len(tasks):
        raise C2FError("Two of the tasks have the same name. Give each task once, in a folder with a name of its own.")
    done: dict[str, Entry] = {}
    if path.exists():
        old, named = read_comparison(path), {(tasks[case.task].name, case.settings.method) for case in cases}
        alike = (old.condition, old.renderer) == (cases[0].condition, cases[0].renderer)
        alike &= old.seed in seeds and old.seed + old.trials - 1 in seeds
        if any(not alike or (entry.task, entry.method) not in named for entry in old.entries):
            raise C2FError(f"{path} holds results that this run would drop. Remove it, or name another with --json.")
        if old.trials == len(seeds):
            done = {entry.fingerprint: entry for entry in old.entries if entry.fingerprint in wanted}

    def save() -> Comparison:
        comparison = Comparison(
            format=1,
            command=command,
            seed=seeds.start,
            trials=len(seeds),
            condition=cases[0].condition,
            renderer=cases[0].renderer,
            missing=len(wanted) - len(done),
            entries=[done[key] for key in wanted if key in done],
        )
        with replacing(path) as scratch:
            scratch.write_text(comparison.model_dump_json() + "\n", "utf-8")
        return comparison

    for key, case in wanted.items():
        if key not in done:
            batch_file = path.with_name(f".{path.name}.batch")
            task, trials = tasks[case.task], run_batch(case, seeds, workers, batch_file)
            summary = summarise(trials)
            done[key] = Entry(
                task=task.name,
                clearance_mm=task.file.clearance_mm,
                method=cast(Compared, case.settings.method),
                fingerprint=key,
                summary=Summary(**{name: summary[name] for name in Summary.model_fields}),
                trials=[trial.record() for trial in trials],
            )
            save()
            batch_file.unlink()
        tell(done[key])
    return save()
