"""One training run of a study, as a value: runs that are equal are done once. This file needs no torch."""

import hashlib
from dataclasses import dataclass, field
from typing import Any, Literal

from c2f.learning.dataset import Source

WORK_FORMAT = 1  # Of a study's shards, checkpoints, networks and scores.


def digest(*things: object) -> str:
    """Names work by all that decides it."""
    return hashlib.sha256(repr((WORK_FORMAT, things)).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Course:
    """A network, the samples that it learns from, and for how long."""

    lesson: Literal["cloning", "regressor", "points"]
    data: tuple[tuple[Source, int], ...]  # How many samples of each source.
    steps: int
    batch: int
    options: dict[str, Any] = field(default_factory=dict)  # Of the lesson.
