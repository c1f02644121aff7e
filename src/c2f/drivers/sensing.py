"""What every real arm's driver needs: the newest of each signal, judged by when it arrived here."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from c2f.errors import C2FError
from c2f.geometry.pose import Array

Clock = Callable[[], float]
MAX_AGE = 0.1  # Of joint states and force.
PATIENCE = 10.0  # For each step of starting up.
FAULT_HOLD = 0.5  # A fault lasts at least this long, so that no reader can miss it.


class Latest:
    """The last message of a topic. A sender's stamps are never trusted, as its clock can be minutes off."""

    def __init__(self, topic: str, clock: Clock, max_age: float = MAX_AGE) -> None:
        self.topic, self._clock, self._max_age = topic, clock, max_age
        self.message: Any = None
        self.arrived = -math.inf
        self.count = 0

    def put(self, message: Any) -> None:
        """Take a message."""
        self.message, self.arrived = message, self._clock()
        self.count += 1

    @property
    def stale(self) -> bool:
        """Whether the topic has been silent for too long."""
        return self._clock() - self.arrived > self._max_age


class Joints(Latest):
    """A joint state topic, on which other joints and other publishers may appear too."""

    def __init__(self, topic: str, clock: Clock, names: Sequence[str]) -> None:
        super().__init__(topic, clock)
        self._names = names
        self.state: Array = np.zeros((2, len(names)))  # Positions and velocities.

    def put(self, message: Any) -> None:
        """Take a ``JointState``, if it has a finite position and velocity for every joint of the arm."""
        rows = {name: row for name, *row in zip(message.name, message.position, message.velocity, strict=False)}
        state = np.array([rows.get(name, (math.nan, math.nan)) for name in self._names]).T
        if np.isfinite(state).all():
            self.state = state
            super().put(message)


class HeldFault:
    """Keeps reporting a fault for `FAULT_HOLD` after its cause has gone."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._text, self._until = "", -math.inf

    def update(self, cause: str) -> str:
        """The fault to report, given what is wrong right now."""
        if cause:
            self._text, self._until = cause, self._clock() + FAULT_HOLD
        return self._text if self._clock() < self._until else ""


def clamped(velocities: Array, limits: Array) -> Array:
    """Joint velocities scaled as a whole to within their limits; zero if any is not a number."""
    if not np.isfinite(velocities).all():
        return np.zeros(len(limits))
    return velocities / max(1.0, float(np.max(np.abs(velocities) / limits)))


def await_solved(problem: Callable[[], str], patience: float = PATIENCE) -> None:
    """Block until ``problem`` has nothing to say, or raise what it says."""
    deadline = time.monotonic() + patience
    while text := problem():
        if time.monotonic() > deadline:
            raise C2FError(text)
        time.sleep(0.01)
