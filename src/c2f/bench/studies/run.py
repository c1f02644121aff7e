"""From a study's name to its files."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from c2f.bench.studies import insertion, photos, quality, report
from c2f.bench.studies.engine import Work
from c2f.bench.studies.plan import Choices, Study
from c2f.errors import C2FError
from c2f.files import held
from c2f.learning.dataset import SHARD
from c2f.workers import Workers

STUDIES: dict[str, Callable[[Choices], Study]] = {
    "baselines": insertion.baselines,
    "stress": insertion.stress,
    "inputs": insertion.inputs,
    "architectures": insertion.architectures,
    "quality": quality.quality,
    "randomisation": photos.randomisation,
    "real": photos.real,
}
WORK_FOLDER = "work"


def run_study(
    name: str, choices: Choices, out: Path, seed: int, device: str, workers: Workers, command: str
) -> report.Record:
    """Run a study, or resume it. Studies with the same ``out`` share their work."""
    for module, extra in (("torch", "train"), ("onnxscript", "train"), *[("mitsuba", "path")] * (name == "quality")):
        if find_spec(module) is None:
            raise C2FError(f"This study needs '{module}'. In c2f's folder, run: pip install '.[{extra}]'")
    if device != "cpu":
        import_module("c2f.learning.trainer").check_device(device)
    study, folder = STUDIES[name](choices), out.resolve() / WORK_FOLDER
    with held(folder, f"Another 'c2f study' is writing {out}. Wait for it, or give another --out."):
        results = Work(folder, seed, device, 4 if choices.scale == "smoke" else SHARD).run(study.rows, workers)
        found = report.record(study, results, {"study": name, "scale": choices.scale, "seed": seed, "command": command})
        report.write(found, out)
        if study.export:
            study.export(results, out, command)
    return found
