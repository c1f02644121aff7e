"""Tells from the simulator's truth what went wrong in a trial, and when."""

from typing import NamedTuple

import numpy as np

from c2f.bench.report import last_working_tick
from c2f.bench.trial import FORCE_LIMIT, Trial
from c2f.control.stage import Outcome
from c2f.parts.task import Task
from c2f.sim.truth import SEAT_TOLERANCE

_NEAR_ENTRY = 0.001


class Cause(NamedTuple):
    """What went wrong at a tick of the trace."""

    tick: int
    text: str


def find_cause(trial: Trial, task: Task) -> Cause | None:
    """None if the part was seated and the supervisor said so, or if there is no trace."""
    if not trial.trace or (trial.seated and trial.outcome == Outcome.SEATED):
        return None
    sideways, gap, force = np.array([(s.sideways, s.gap, s.force) for s in trial.trace]).T
    last, above = last_working_tick([s.phase for s in trial.trace]), gap - task.depth
    inside = (above < -min(_NEAR_ENTRY, task.depth / 2)) & (sideways < 2 * task.clearance + 0.001)
    if trial.peak_force_n > FORCE_LIMIT:
        tick = int(force.argmax())
        return Cause(tick, f"The force reached {trial.peak_force_n:.1f} N; a trial allows {FORCE_LIMIT:g} N.")
    if np.isnan(gap).all():
        return Cause(last, "There was no fixed part.")
    if trial.seated:
        return Cause(last, f"The part was seated, but the supervisor answered {trial.outcome}.")
    if inside.any():
        entered = int(inside.argmax())
        deepest = entered + int(np.argmax(gap[entered:] < gap[entered:].min() + 0.00005))
        if gap[deepest] >= SEAT_TOLERANCE:
            return Cause(deepest, f"The part went in, but stopped {gap[deepest] * 1000:.1f} mm short of its seat.")
        if gap[-1] >= SEAT_TOLERANCE:
            return Cause(last, "The part reached its seat, but was pulled back out.")
        ending = "locked" if task.twist else "verified"
        return Cause(last, f"The part reached its seat, but was not {ending} in time.")
    if (above < _NEAR_ENTRY).any():
        tick = int(np.argmax(above < max(above.min(), 0) + 0.0001))
        off, room = sideways[tick] * 1000, task.file.clearance_mm
        return Cause(
            tick, f"The part met the entry {off:.2f} mm off, with {room:g} mm of clearance, and never went in."
        )
    return Cause(
        last,
        f"The part never reached the entry. It was {above[last] * 1000:.1f} mm above it, "
        f"and {sideways[last] * 1000:.1f} mm to the side.",
    )
