"""What users ask of the supervisor, and what it answers."""

from dataclasses import dataclass
from typing import Literal

from c2f.control.stage import Outcome, Phase


@dataclass(frozen=True)
class Goal:
    """A request. Empty and zero fields take the cell's settings."""

    task: str = ""
    method: str = ""
    speed: float = 0.0  # Share of full speed; never above the cell's.
    keep_holding: bool = False  # End at the seat, with no release, withdrawal or homing.
    dry_run: bool = False  # Locate and plan, and move nothing.
    kind: Literal["insert", "home", "grip", "release"] = "insert"


@dataclass(frozen=True)
class Feedback:
    """How a goal is going."""

    phase: Phase = Phase.IDLE
    error: float = 0.0  # Metres left to go.
    confidence: float = 0.0
    force: float = 0.0  # Tared, in N.


@dataclass(frozen=True)
class Result:
    """How a goal ended."""

    outcome: Outcome
    message: str
    seconds: float = 0.0  # From the goal to the end of verify, or to the failure.
    peak_force: float = 0.0  # As the wrist sensor read it.
    retries: int = 0
    searched: bool = False
