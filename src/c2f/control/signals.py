"""What the arm, its bridge and the controllers tell one another, 100 times a second."""

from dataclasses import dataclass
from typing import Protocol

from c2f.geometry.pose import Array

TICK = 0.01


@dataclass(frozen=True, eq=False)
class Reading:
    """The arm's own sensors."""

    joints: Array
    velocities: Array
    force: Array  # (3,) N along the hand's axes: biased, and of unknown sign on each.
    holding: bool  # The fingers are closed on something.
    gripper_busy: bool = False
    fault: str = ""  # Why the arm cannot move now, and what to do about it.


class Driver(Protocol):
    """An arm that takes joint velocities: the simulated cell or a robot."""

    def read(self) -> Reading:
        """The newest reading. Does not block."""

    def send(self, velocities: Array) -> None:
        """Follow these joint velocities."""

    def grip(self, close: bool | None) -> None:
        """Start to close or to open the fingers. None drops any move that has not begun."""


@dataclass(frozen=True, eq=False)
class ArmState:
    """What the bridge publishes."""

    stamp: float
    joints: Array
    base_from_hand: Array
    twist: Array  # Of the hand's origin, along the base's axes.
    force: Array  # As in `Reading`.
    holding: bool
    gripper_busy: bool = False
    fault: str = ""


@dataclass(frozen=True, eq=False)
class Command:
    """What the supervisor sends to the bridge."""

    stamp: float
    twist: Array  # Of the hand's origin, along the base's axes.
    grip: bool | None = None  # Close or open, for as long as a goal waits for that; else None.
