"""What a training run may spend, and a clock that carries over a kill."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from c2f.files import Schema, load_yaml, replacing

DEFAULT_MINUTES = 15.0
MAX_SAMPLES = 200_000  # They take 58 kB of disk each.
BATCH = 32


@dataclass(frozen=True)
class Budget:
    """Either ``minutes``, or ``samples`` and ``steps`` of the fine network, which makes a run repeatable."""

    minutes: float | None = DEFAULT_MINUTES
    samples: int = MAX_SAMPLES
    steps: int | None = None
    batch: int = BATCH

    def options(self) -> list[str]:
        """As ``c2f train`` takes it."""
        amounts = f"--minutes {self.minutes:g}" if self.minutes else f"--samples {self.samples} --steps {self.steps}"
        return [*amounts.split(), "--batch", str(self.batch)]


class _Spent(Schema):
    format: Literal[1] = 1
    seconds: float


class Clock:
    """The seconds that this run has spent, over all its starts."""

    def __init__(self, path: Path, started: float) -> None:
        self._path = path
        self._zero = started - (load_yaml(_Spent, path).seconds if path.exists() else 0)

    @property
    def seconds(self) -> float:
        """So far."""
        return time.monotonic() - self._zero

    def save(self) -> None:
        """Call it whenever work is stored. Time since then is not charged if the run is killed."""
        with replacing(self._path) as path:
            path.write_text(_Spent(seconds=self.seconds).model_dump_json())
