"""Many trials at once, saved as they finish."""

import hashlib
import json
import socket
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import binomtest
from tqdm import tqdm

from c2f.bench.trial import Trial, run_trial
from c2f.control.stages import prepare
from c2f.errors import C2FError
from c2f.files import replacing
from c2f.parts.task import find_task, portable_name, task_digest
from c2f.perception.card import END_TO_END_FOLDER, MODEL_FOLDER
from c2f.settings import Settings
from c2f.workers import Workers, code_digest, cores

FORMAT = 1


@dataclass(frozen=True)
class Case:
    """What a batch runs. The method and the speed are in ``settings``."""

    task: str
    settings: Settings
    condition: str = "nominal"
    renderer: str = "raster"

    def run(self, seed: int) -> Trial:
        """One trial."""
        return run_trial(self.task, self.settings, seed, self.condition, self.renderer)

    def fingerprint(self) -> str:
        """Changes with anything that could change a trial: the case, the task's files, the models and the code."""
        task = prepare(self.task, self.settings.method, self.settings)[0]
        digest = hashlib.sha256((repr(self.portable()) + code_digest() + task_digest(task)).encode())
        for path in sorted(path for own in (MODEL_FOLDER, END_TO_END_FOLDER) for path in task.folder.glob(f"{own}/*")):
            digest.update(path.read_bytes() if path.is_file() else b"")
        return digest.hexdigest()[:16]

    def portable(self) -> "Case":
        """The case, with its task's `portable_name`."""
        return replace(self, task=portable_name(find_task(self.task, self.settings.task_dirs)))


@dataclass
class _Runner:
    case: Case
    fingerprint: str
    checked: bool = False

    def __call__(self, seed: int) -> Trial:
        if not self.checked and self.case.fingerprint() != self.fingerprint:
            raise C2FError(f"On {socket.gethostname()}, the files of {self.case.task} differ from those at the start.")
        self.checked = True
        return self.case.run(seed)


def summarise(trials: list[Trial]) -> dict[str, Any]:
    """The rate with its Wilson 95 % interval; the median time of seated trials; 95th percentiles over all."""
    seated = [trial.seconds for trial in trials if trial.seated]
    errors = [trial.entry_error_mm for trial in trials if trial.entry_error_mm is not None]
    interval = binomtest(len(seated), len(trials)).proportion_ci(method="wilson")
    return {
        "trials": len(trials),
        "seated": len(seated),
        "rate": len(seated) / len(trials),
        "rate_interval": [round(float(bound), 4) for bound in interval],
        "false_seated": sum(trial.outcome == "SEATED" and not trial.seated for trial in trials),
        "median_seconds": round(float(np.median(seated)), 3) if seated else None,
        "p95_force_n": round(float(np.percentile([trial.peak_force_n for trial in trials], 95)), 2),
        "max_force_n": max(trial.peak_force_n for trial in trials),
        "p95_entry_error_mm": round(float(np.percentile(errors, 95)), 3) if errors else None,
        "searched": sum(trial.searched for trial in trials),
    }


def _finished(journal: Path | None) -> dict[int, Trial]:
    lines = journal.read_text().split("\n")[:-1] if journal and journal.exists() else []  # The last may be cut off.
    return {trial.seed: trial for trial in (Trial(**json.loads(line)) for line in lines)}


def run_batch(
    case: Case, seeds: range, workers: Workers, json_file: Path | None = None, progress: bool = True
) -> list[Trial]:
    """Run the seeds. With ``json_file``, write the results there, and go on from where a killed run stopped."""
    fingerprint = case.fingerprint()
    journal = json_file.with_name(f".{json_file.name}.{fingerprint}.part") if json_file else None
    done = _finished(journal)
    if journal:
        with replacing(journal) as scratch:
            scratch.write_text("".join(json.dumps(trial.record()) + "\n" for trial in done.values()))
    left = [seed for seed in seeds if seed not in done]
    if workers.ray is None:
        workers = Workers(max(1, min(workers.jobs or cores(), len(left))))
    trials = workers.map(_Runner(case.portable() if workers.ray else case, fingerprint), left)
    start = len(seeds) - len(left)
    for seed, trial in tqdm(trials, total=len(seeds), initial=start, unit="trial", disable=None if progress else True):
        done[seed] = trial
        if journal:
            with journal.open("a") as file:
                file.write(json.dumps(trial.record()) + "\n")
    results = [done[seed] for seed in seeds]
    if json_file and journal:
        write_results(case, results, json_file)
        journal.unlink()
    return results


def write_results(case: Case, trials: list[Trial], json_file: Path) -> None:
    """Write the bench's JSON."""
    head = asdict(case) | {"method": case.settings.method, "settings": case.settings.model_dump(mode="json")}
    body = {"format": FORMAT, **head, "summary": summarise(trials), "trials": [trial.record() for trial in trials]}
    with replacing(json_file) as scratch:
        scratch.write_text(json.dumps(body, indent=1) + "\n")
