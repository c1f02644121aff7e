"""The interface between the supervisor and its three stages: locate, move and fine."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, Protocol

import numpy as np

from c2f.control.signals import ArmState
from c2f.geometry.pose import Array
from c2f.perception.frame import Frame
from c2f.settings import Method

StageName = Literal["locate", "move", "fine"]


class Phase(StrEnum):
    """What the arm is doing."""

    IDLE = "idle"
    LOCATE = "locate"
    APPROACH = "approach"
    ALIGN = "align"
    INSERT = "insert"
    TWIST = "twist"
    VERIFY = "verify"
    RELEASE = "release"
    WITHDRAW = "withdraw"
    HOME = "home"
    RETREAT = "retreat"


class Outcome(StrEnum):
    """How a goal, or a stage, ended."""

    SEATED = "SEATED"
    DONE = "DONE"  # A stage, a dry run, or a goal to grip, release or go home, did its job.
    CANCELLED = "CANCELLED"
    BAD_GOAL = "BAD_GOAL"
    NO_PART = "NO_PART"
    NOT_FOUND = "NOT_FOUND"
    UNREACHABLE = "UNREACHABLE"
    LOST = "LOST"
    JAMMED = "JAMMED"
    UNVERIFIED = "UNVERIFIED"
    FORCE_LIMIT = "FORCE_LIMIT"
    TIMEOUT = "TIMEOUT"
    FAULT = "FAULT"


@dataclass(frozen=True, eq=False)
class StageGoal:
    """One run of a stage."""

    task: str  # A name or a folder, as `load_task` takes it.
    method: Method
    speed: float
    # locate: where to look, or the identity for anywhere. move: ``base_from_hand`` to reach.
    # fine: ``base_from_fixed`` as located.
    pose: Array = field(default_factory=lambda: np.eye(4))


@dataclass(frozen=True, eq=False)
class Report:
    """What a stage says on each tick."""

    stamp: float  # Of the arm state that it answers.
    phase: Phase
    twist: Array | None = None  # Of the hand's origin, along the base's axes; None while it cannot steer.
    error: float = 0.0  # Metres left to go.
    confidence: float = 0.0
    base_from_fixed: Array | None = None  # The best estimate so far.
    gap: float | None = None  # From the seat, as the camera measured it once the part had stopped.
    searched: bool = False  # It has searched in contact.
    outcome: Outcome | None = None  # Set once the stage has ended.
    message: str = ""


class Stage(Protocol):
    """One run of a stage. `see` may run in another thread than `tick`."""

    def wants_frame(self, now: float) -> bool:
        """Whether `see` would use a frame now."""

    def see(self, frame: Frame, now: float) -> None:
        """Work on the newest frame. This is where the time goes."""

    def tick(self, state: ArmState) -> Report:
        """Answer an arm state. Quick."""

    @property
    def pixels(self) -> Array:
        """(n, 2): the keypoints or edge points of the last frame, to draw."""


class Job(Protocol):
    """The supervisor's handle on a running stage, in this process or in a node."""

    @property
    def report(self) -> Report | None:
        """The newest report; None before the first."""

    def cancel(self) -> None:
        """End the run. Harmless once it has ended."""


class Stages(Protocol):
    """Starts stages. Never blocks: a stage that cannot start ends with a report that says why."""

    def start(self, name: StageName, goal: StageGoal) -> Job:
        """Start one run, in place of that stage's last."""


class Stop(Exception):
    """Ends a script early."""

    def __init__(self, outcome: Outcome, message: str) -> None:
        super().__init__(outcome, message)
        self.outcome, self.message = outcome, message
