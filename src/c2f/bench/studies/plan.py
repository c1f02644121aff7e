"""What a study declares: rows, each a training run and a test."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from c2f.learning.course import Course
from c2f.settings import Settings

Scale = Literal["smoke", "reduced", "full"]
Score = dict[str, Any]  # Plain data. Its "figures" hold each metric's value and the ends of its 95 % interval.


class Test(Protocol):
    """Scores a network. It pickles, and its ``repr`` names all that decides the score."""

    def __call__(self, network: Path | None) -> Score:
        """Run the test."""


class Row(NamedTuple):
    """One point of a study."""

    group: str  # Has a plot and a table of its own.
    series: str
    setting: str  # Along the plot's x.
    course: Course | None
    test: Test
    paper: Mapping[str, float] = {}  # The published figure, for some of the metrics.


class Result(NamedTuple):
    """A row that has run."""

    row: Row
    score: Score
    network: Path | None
    training: dict[str, Any] | None  # Its size, cost and held-out errors.


@dataclass(frozen=True)
class Study:
    """Rows, and what a reader needs to judge them."""

    measured_on: str
    metrics: Mapping[str, str]  # The key and the heading of each.
    rows: Sequence[Row]
    paper: str  # What the paper found.
    notes: Sequence[str] = ()
    export: Callable[[Sequence[Result], Path, str], None] | None = None  # Writes more files; also gets the command.
    averaged: str = ""  # A metric whose mean over each series is given too.


@dataclass(frozen=True)
class Choices:
    """What the user asks of a study."""

    scale: Scale = "reduced"
    tasks: tuple[str, ...] = ()
    settings: Settings = field(default_factory=Settings)
    data: Path | None = None
    objects: tuple[int, ...] = ()
    backgrounds: Path | None = None
    frames: Literal["first", "last", "all"] = "last"
