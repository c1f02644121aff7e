"""Runs a study's rows: draw, train, test. Each piece is stored under its digest, so runs resume and studies share."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from tqdm import tqdm

from c2f.bench.studies.plan import Result, Row, Score
from c2f.errors import C2FError
from c2f.files import replacing
from c2f.learning.course import Course, digest
from c2f.learning.dataset import Dataset, Samples, Source, draw
from c2f.workers import Workers, code_digest

HELD_OUT_SHARDS = 3  # The first of each source.
_TRAINED = "network.onnx", "facts.json"


def _read(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise C2FError(f"{path} is damaged ({error}). Delete it and run the same command again.") from None


@dataclass(frozen=True)
class Work:
    """A folder of work, which every worker must see at the same path."""

    folder: Path
    seed: int
    device: str
    shard: int  # Samples a shard.

    def run(self, rows: Sequence[Row], workers: Workers) -> list[Result]:
        """Do all that is not done yet."""
        courses = {self._home(row.course): row.course for row in rows if row.course}
        untrained = [course for home, course in courses.items() if not all((home / f).exists() for f in _TRAINED)]
        if untrained:
            self._draw(untrained, workers)
            untrained.sort(key=lambda course: -course.steps)
            trainers = workers if self.device == "cpu" else replace(workers, jobs=workers.jobs or 1)  # One GPU.
            for _ in tqdm(trainers.map(self._train, untrained), "Training", len(untrained), unit=" networks"):
                pass
        untested = {self._score_file(row): row for row in rows if not self._score_file(row).exists()}
        if untested:
            for row, score in tqdm(workers.map(self._test, untested.values()), "Testing", len(untested), unit=" rows"):
                with replacing(self._score_file(row)) as scratch:
                    scratch.write_text(json.dumps(score))
        return [self._result(row) for row in rows]

    def _result(self, row: Row) -> Result:
        score, home = _read(self._score_file(row)), self._home(row.course) if row.course else None
        return Result(row, score, home and home / "network.onnx", _read(home / "facts.json") if home else None)

    def _home(self, course: Course) -> Path:
        return self.folder / "networks" / digest(course, self.seed, self.device, self.shard)

    def _samples(self, source: Source) -> Path:
        return self.folder / "samples" / digest(source, self.seed, self.shard)

    def _score_file(self, row: Row) -> Path:
        return (
            self.folder
            / "scores"
            / f"{digest(row.course and self._home(row.course).name, row.test, code_digest())}.json"
        )

    def _draw(self, courses: Sequence[Course], workers: Workers) -> None:
        largest: dict[Path, Dataset] = {}
        for source, count in sorted((part for course in courses for part in course.data), key=lambda part: part[1]):
            folder, shards = self._samples(source), HELD_OUT_SHARDS + math.ceil(count / self.shard)
            largest[folder] = Dataset(source, folder, shards * self.shard, (self.seed,), self.shard)
        draw(list(largest.values()), workers, "Drawing")

    def _check_shared(self) -> None:
        if not (self.folder / "lock").exists():
            raise C2FError(f"A Ray node cannot see {self.folder}. Put --out on a disk that all nodes share.")

    def _train(self, course: Course) -> None:
        self._check_shared()
        stored = [Samples(self._samples(source)) for source, _ in course.data]
        cut = HELD_OUT_SHARDS * self.shard
        first, *rest = (samples[cut : cut + count] for samples, (_, count) in zip(stored, course.data, strict=True))
        teach = import_module("c2f.learning.school").teach  # Only these workers load torch.
        teach(course, sum(rest, first), stored[-1][:cut], self.seed, self.device, self._home(course))

    def _test(self, row: Row) -> Score:
        self._check_shared()
        return row.test(self._home(row.course) / "network.onnx" if row.course else None)
