"""Leaving the fixed part. The only way is back along the insertion axis, untwisting first."""

from collections.abc import Callable, Generator

import numpy as np

from c2f.control.force import ForceGauge
from c2f.control.limits import RESPONSE, closing, limited
from c2f.control.signals import TICK, ArmState
from c2f.control.stage import Outcome, Stop
from c2f.geometry.pose import Array, invert, lifted, step_between
from c2f.parts.task import PALM, Fingers, Task
from c2f.settings import Settings

SPEED, CAREFUL_SPEED, CAREFUL_DISTANCE = 0.12, 0.015, 0.004
SNAG_FORCE = 8.0
# After a restart the zero may hold a load. Shedding it feels like a snag, but levels off within this force.
UNLOADING_FORCE, UNLOADING_SPEED, LEVEL_FORCE, LEVEL_DISTANCE = 19.0, 0.004, 2.0, 0.002
UNTWIST_STEP = np.radians(5)
CLEAR_WITHOUT_TASK, HELD_CLEAR_WITHOUT_TASK = 0.15, 0.23  # Of the fingertips above the table.

Script = Generator[Array, None, None]


def tip(task: Task | None, base_from_hand: Array) -> Array:
    """The held part's origin in the base frame, or with no task the stock fingers' tips."""
    offset = task.hand_from_moving[:3, 3] if task else (0, 0, PALM + Fingers().length_mm / 1000)
    return base_from_hand[:3, :3] @ offset + base_from_hand[:3, 3]


class WayOut:
    """Remembers how the hand went in. After a restart it knows nothing, and feels its way."""

    def __init__(self, settings: Settings, force: ForceGauge, state: Callable[[], ArmState]) -> None:
        self._settings, self._force, self._state = settings, force, state
        self.task: Task | None = None  # That it went in with. It outranks a later goal's.
        self.base_from_fixed: Array | None = None
        self.untwisted: Array | None = None  # The hand's pose before it began to twist.

    def height_to_go(self, task: Task | None) -> float:
        """How far the hand must rise to be clear of any fixed part."""
        clear, task = self._settings.table_height + CLEAR_WITHOUT_TASK, self.task or task
        if task:
            seat = self._settings.table_height - task.fixed.bounds[0, 2]
            seat = seat if self.base_from_fixed is None else max(seat, self.base_from_fixed[2, 3])
            clear = seat + max(task.fixed_from_bottleneck[2, 3], task.fixed.bounds[1, 2] + 0.02)
        return float(clear - tip(task, self._state().base_from_hand)[2])

    def run(self, task: Task | None, speed: float) -> Script:
        """Yield twists until the hand is clear."""
        holding, hand, task = self._state().holding, self._state().base_from_hand, self.task or task
        if task is None and holding and tip(None, hand)[2] < self._settings.table_height + HELD_CLEAR_WITHOUT_TASK:
            raise Stop(Outcome.BAD_GOAL, "The held part may still be in its fit. Name its task in the goal.")
        if holding and self.untwisted is not None and np.linalg.norm((self.untwisted - hand)[:3, 3]) < 0.01:
            yield from self._move_to(self.untwisted, speed)
        self.untwisted, left = None, abs(task.twist) if task and holding else 0.0
        if not self._force.tared and self.height_to_go(task) > 0.001:
            yield from self._unload()
        while True:
            start = self._state().base_from_hand
            if (yield from self._rise(task, speed)):
                return
            yield from self._move_to(start, speed)
            if task is None or left <= 0:
                raise Stop(Outcome.JAMMED, "The part is stuck on its way out. Free it by hand.")
            left -= UNTWIST_STEP
            grasp = task.hand_from_moving
            turn = lifted(0, -np.copysign(UNTWIST_STEP, task.twist))
            yield from self._move_to(start @ grasp @ turn @ invert(grasp), speed)

    def _axis(self) -> Array:
        axis = -self._state().base_from_hand[:3, 2]
        if axis[2] < 0.9:
            raise Stop(Outcome.UNREACHABLE, "The hand is near the table and does not point down. Guide it up by hand.")
        if self.base_from_fixed is not None and self.base_from_fixed[:3, 2] @ axis > 0.999:
            return self.base_from_fixed[:3, 2]
        return axis

    def _unload(self) -> Script:
        """Creep up until the force levels off, and take that as zero. If it never does, go back."""
        start = mark = self._state().base_from_hand
        axis, marked = self._axis(), self._force.axial
        while self._force.axial < UNLOADING_FORCE:
            if abs(self._force.axial - marked) > LEVEL_FORCE:
                mark, marked = self._state().base_from_hand, self._force.axial
            elif (self._state().base_from_hand - mark)[:3, 3] @ axis > LEVEL_DISTANCE:
                self._force.tare()
                return
            yield np.append(axis * UNLOADING_SPEED, np.zeros(3))
        yield from self._move_to(start, 1.0)

    def _rise(self, task: Task | None, speed: float) -> Generator[Array, None, bool]:
        """False if something holds the hand down."""
        if self.height_to_go(task) <= 0.001:
            return True
        start, pace = self._state().base_from_hand, 0.0
        axis, least = self._axis(), self._force.axial
        while (left := self.height_to_go(task)) > 0.001:
            least = min(least, self._force.axial)
            if self._force.axial > least + SNAG_FORCE:
                return False
            careful = np.linalg.norm((self._state().base_from_hand - start)[:3, 3]) < CAREFUL_DISTANCE
            top = CAREFUL_SPEED if careful else SPEED * speed
            pace = min(pace + TICK, top, 0.005 + np.sqrt(left))
            yield np.append(axis * pace, np.zeros(3))
        return True

    def _move_to(self, base_from_hand: Array, speed: float) -> Script:
        while True:
            state = self._state()
            step = step_between(state.base_from_hand, base_from_hand)
            if np.linalg.norm(step[:3]) < 0.0002 and np.linalg.norm(step[3:]) < 0.005:
                return
            step -= RESPONSE * state.twist
            pace = np.linalg.norm(closing(step, 12.0, 1.0, 5.0)) / (np.linalg.norm(step) + 1e-9)
            yield limited(step * pace, CAREFUL_SPEED, speed)
