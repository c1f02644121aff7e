"""The fine motion that every method shares: align, touch, search, push, measure and twist.

It is written as a script: each ``yield`` hands over one tick's twist, and the script then reads the new inputs.
"""

from collections import deque
from collections.abc import Generator
from typing import Literal

import numpy as np

from c2f.control.force import ForceGauge
from c2f.control.limits import RESPONSE, closing
from c2f.control.search import lever, next_offset, spiral_offset, touch_height
from c2f.control.signals import TICK, ArmState
from c2f.control.stage import Outcome, Phase, Stop
from c2f.geometry.pose import Array, invert, lifted, pose, step_between, wrap_yaw, yaw_of
from c2f.parts.task import Task
from c2f.perception.belief import Belief

# The arm goes on for about 65 ms after a touch, and may be as stiff as 10 N/mm. That sets the two lower speeds.
TOUCH_SPEED = 0.011  # Where contact is expected: under 10 N.
GUARDED_SPEED, GUARDED_DEPTH = 0.034, 0.02  # Over the last stretch, where something may be in the way: under 25 N.
PUSH_SPEED, FREE_SPEED, TURN_RATE = 0.06, 0.25, 2.0
WEDGING_CLEARANCE = 0.00015  # A tighter fit may wedge anywhere.
BRAKING, TURN_BRAKING = 1.0, 7.0
GAIN = 16.0
TOUCH_FORCE = 1.5
PUSH_FORCES = 2.0, 6.0, 12.0  # Each is tried in turn while the part stops short.
SLIDE_FORCE, TWIST_FORCE = 3.0, 5.0
MAX_TOUCHES, TOUCH_LIFT = 20, 0.0015
SEATED_GAP, DOUBTFUL_GAP, MAX_GAP_SIGMA = 0.0006, 0.0008, 0.0008
MAX_BELIEF_AGE = 0.32
MAX_TWIST_LAG, MAX_LOCK_ERROR = np.radians(8), np.radians(4)

Script = Generator[Array, None, None]
Search = Literal["none", "touches", "spiral"]


class Descent:
    """Before each step of `run`, set ``state`` and ``belief``, and fill ``gaps`` while ``measure_from`` is set."""

    def __init__(
        self, task: Task, search: Search, speed: float, force: ForceGauge, state: ArmState, belief: Belief
    ) -> None:
        self._task, self._search, self._speed, self._force = task, search, speed, force
        self._touch_speed = TOUCH_SPEED * max(speed, 0.5)
        self._offset = np.zeros(3)  # Of the search.
        self._yaw = -task.twist
        self._past: deque[tuple[Array, float]] = deque(maxlen=30)  # The hand's pose and the axial force.
        self.state, self.belief = state, belief
        self.phase, self.searched = Phase.ALIGN, False
        self.measure_from: float | None = None
        self.gaps: list[tuple[float, float] | None] = []  # The camera's since then, each with its sigma.
        self.gap: float | None = None

    @property
    def fixed_from_moving(self) -> Array:
        """Where the part is believed to be."""
        return self.belief.fixed_from_moving(self.state.base_from_hand)

    @property
    def engaged(self) -> bool:
        """Whether the part is well inside the fit."""
        return self._height < self._task.depth - self._doubt - 0.003

    def run(self) -> Script:
        """Ends when the part is seated; raises `Stop` otherwise."""
        yield from self._align()
        for force in PUSH_FORCES:
            yield from self._push(force)
            yield from self._measure()
            if self.gap is not None and self.gap < (SEATED_GAP if force == PUSH_FORCES[0] else DOUBTFUL_GAP):
                break
        else:
            if self.gap is None:
                raise Stop(Outcome.UNVERIFIED, "The part has stopped, but the camera cannot tell how deep. Check it.")
            raise Stop(Outcome.JAMMED, f"The part stops {self.gap * 1000:.1f} mm short. Clear what is in its way.")
        if self._task.twist:
            yield from self._twist()

    @property
    def _height(self) -> float:
        return float(self.fixed_from_moving[2, 3])

    @property
    def _doubt(self) -> float:
        """How far the believed height may be off."""
        return 0.0003 + 2.5 * float(np.sqrt(self.belief.covariance[2, 2]))

    def _error(self) -> Array:
        """The step of the part onto the axis, with the search's offset, along the fixed part's axes."""
        now, (x, y, yaw) = self.fixed_from_moving, self._offset
        turn = wrap_yaw(self._yaw + yaw - yaw_of(now), self._task.symmetry.fit)
        return step_between(now, pose((x, y, 0)) @ lifted(now[2, 3], yaw_of(now) + turn))

    def _misalignment(self) -> float:
        error = self._error()
        return float(np.linalg.norm(error[:2]) + lever(self._task) * abs(error[5]) + 0.005 * np.linalg.norm(error[3:5]))

    def _steer(self, down: float, sideways: float = FREE_SPEED) -> Array:
        """The hand's twist that lowers the part at this speed, while it closes in on the axis."""
        hand, twist, speed = self.state.base_from_hand, self.state.twist, self._speed
        self._past.append((hand, self._force.axial))
        axes, to_part = self.belief.base_from_fixed[:3, :3], hand[:3, :3] @ self.belief.hand_from_moving[:3, 3]
        moving = np.array([twist[:3] + np.cross(twist[3:], to_part), twist[3:]]) @ axes
        error = self._error().reshape(2, 3) - RESPONSE * moving
        slide = closing(error[0, :2], GAIN, sideways * speed, BRAKING * speed)
        turn = axes @ closing(error[1], GAIN, min(TURN_RATE, sideways / 0.01) * speed, TURN_BRAKING * speed)
        change = np.array([axes @ (*slide, -down) - np.cross(turn, to_part), turn]) - twist.reshape(2, 3)
        most = 2 * RESPONSE * np.array([[BRAKING], [TURN_BRAKING]])
        return twist + (change / np.maximum(1, np.linalg.norm(change, axis=1, keepdims=True) / most)).ravel()

    def _speed_to(self, height: float, top: float, final: float) -> float:
        """The speed from which the part can still slow to ``final`` at this height."""
        sinking = -float(self.state.twist[:3] @ self.belief.base_from_fixed[:3, 2])
        room = max(0.0, self._height - height - RESPONSE * sinking)
        return min(top, float(np.sqrt(final**2 + BRAKING * self._speed * room)))

    def _align(self) -> Script:
        """Come down a funnel to just above the entry."""
        task = self._task
        tolerance = max(0.25 * task.clearance, 0.00002)
        while (above := self._height - task.depth - self._doubt) > 0.0005 or self._misalignment() > tolerance:
            self.phase = Phase.ALIGN if above > 0.003 else Phase.INSERT
            if self._force.axial > 3 * TOUCH_FORCE and above < 0.02:
                self.phase = Phase.INSERT
                yield from self._lift_off()
                raise Stop(Outcome.LOST, "The part touched something above the entry. Check the table and the grasp.")
            if self.state.stamp - self.belief.stamp > MAX_BELIEF_AGE and self.phase == Phase.ALIGN:
                yield np.zeros(6)
                continue
            floor = min(0.02, 2 * max(0.0, self._misalignment() - tolerance))
            down = self._speed_to(task.depth + self._doubt, FREE_SPEED * self._speed, self._touch_speed)
            yield self._steer(max(-0.02, min(down, self._touch_speed * (floor == 0) + 12 * (above - floor))))
        self.phase = Phase.INSERT

    def _push(self, force: float) -> Script:
        """Go down until something stops the part. Search if that is the rim."""
        task = self._task
        missed: list[Array] = []
        top = (PUSH_SPEED if task.clearance > WEDGING_CLEARANCE else GUARDED_SPEED) * self._speed
        if force > PUSH_FORCES[0]:  # Less of the force limit is left for braking.
            top = min(top, GUARDED_SPEED * (1 - force / 18))
        self.phase = Phase.INSERT
        while True:
            height, doubt = self._height, self._doubt
            entering = height > task.depth - doubt - 0.001 * self.searched
            if height < -doubt - 0.008:
                raise Stop(Outcome.LOST, "The part went past its seat and touched nothing. Has it slipped?")
            # The walls rub, at most as hard as they push.
            if self._force.axial < (TOUCH_FORCE if entering else force) + 0.8 * max(0, self._force.sideways - 0.6):
                down = self._speed_to(GUARDED_DEPTH + doubt, top, GUARDED_SPEED)
                down = min(down, self._speed_to(doubt, top, self._touch_speed))
                yield self._steer(self._touch_speed if entering else down, sideways=0.004)
            elif height < max(task.depth - 2 * doubt - 0.003, task.depth / 2):
                for _ in range(2):
                    yield self._steer(-self._touch_speed, sideways=0.004)  # Brakes harder than a zero does.
                return
            elif self._search == "spiral":
                yield from self._spiral()
            elif self._search == "touches" and len(missed) < MAX_TOUCHES:
                missed.append(self._offset)
                yield from self._lift_off()
                touch = [(self.belief.fixed_from_moving(hand)[2, 3], load) for hand, load in self._past]
                rim = touch_height(*np.transpose(touch)) - task.depth
                self._offset, self.searched = next_offset(task, self.belief.covariance, rim, missed), True
                while self._misalignment() > max(0.5 * task.clearance, 0.00005):
                    yield self._steer(0.0)
            else:
                yield from self._lift_off()
                raise Stop(Outcome.JAMMED, "The part lands on the rim and does not go in. Check the parts' fit.")

    def _lift_off(self) -> Script:
        start = self.state.base_from_hand[:3, 3]
        while (self.state.base_from_hand[:3, 3] - start) @ self.belief.base_from_fixed[:3, 2] < 0.5 * TOUCH_LIFT:
            yield self._steer(-2 * self._touch_speed, sideways=0.001)
        while self._force.axial > TOUCH_FORCE and np.linalg.norm(self.state.base_from_hand[:3, 3] - start) < 0.005:
            yield self._steer(-self._touch_speed, sideways=0.001)

    def _spiral(self) -> Script:
        """Slide on the rim under a light force, until the part drops."""
        self.searched, rim, time, pressed = True, self._height, 0.0, False
        while self._height > rim - 0.002:
            load = self._force.axial
            pressed |= load > 0.8 * SLIDE_FORCE
            if self._force.sideways > max(1.3 * SLIDE_FORCE, load):  # More than friction: it has caught a wall.
                time = max(0.0, time - TICK)
            elif pressed and load > SLIDE_FORCE / 3:  # Where the load falls away, it waits for the part to sink.
                time += TICK * max(self._speed, 0.5)
            if (offset := spiral_offset(self._task, time)) is None:
                raise Stop(Outcome.JAMMED, "The spiral found no way in. Check the calibration and the parts' fit.")
            self._offset = offset
            yield self._steer(0.0007 * (SLIDE_FORCE - load) + 0.004 * (load < SLIDE_FORCE / 3), sideways=0.04)

    def _measure(self) -> Script:
        """Wait for the camera to tell the gap. The encoders cannot: the arm bends under the load."""
        self.phase, self.gaps, self.gap = Phase.VERIFY, [], None
        self.measure_from = self.state.stamp - 2 * TICK  # The touch came before it was felt.
        while self.gap is None and len(self.gaps) < 6:
            yield np.zeros(6)
            if seen := [gap for gap in self.gaps if gap]:
                gaps, sigmas = np.transpose(seen)
                gap, sigma = np.average(gaps, weights=sigmas**-2), sigmas.min()
                if sigma < MAX_GAP_SIGMA or gap > 4 * sigma:
                    self.gap = float(gap)
        self.measure_from = None

    def _twist(self) -> Script:
        """Turn while the camera sees the part follow, then check turn and depth at rest. No torque is sensed."""
        self.phase, self._yaw, before = Phase.TWIST, 0.0, self.belief
        while abs(self._error()[5]) > 0.01 or np.linalg.norm(self.state.twist[3:]) > 0.1:
            self._check_twist(before)
            if self._force.sideways > TWIST_FORCE + 0.8 * self._force.axial:  # More than friction.
                raise Stop(Outcome.JAMMED, "The twist meets a stop. Check that the part sits level on its seat.")
            yield self._steer(-0.001 * max(0.0, self._force.axial - TOUCH_FORCE), sideways=0.03)
        rested = self.state.stamp
        yield from self._measure()
        while self.belief.stamp < rested:
            self._check_twist(before)
            yield np.zeros(6)
        self._check_twist(before)
        if abs(self._error()[5]) > MAX_LOCK_ERROR or self.gap is None or self.gap > DOUBTFUL_GAP:
            raise Stop(Outcome.UNVERIFIED, "The hand has turned, but the camera sees no lock. Check the part.")

    def _check_twist(self, before: Belief) -> None:
        lag = yaw_of(invert(before.fixed_from_moving(self.state.base_from_hand)) @ self.fixed_from_moving)
        lagging = abs(wrap_yaw(lag, self._task.symmetry.fit)) > MAX_TWIST_LAG
        if lagging or self.state.stamp - self.belief.stamp > MAX_BELIEF_AGE:
            raise Stop(Outcome.JAMMED, "The part is not seen to turn with the hand. Check its slots and the grip.")
