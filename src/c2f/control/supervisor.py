"""Runs one goal at a time, and is the only one to command the arm."""

from dataclasses import replace

import numpy as np

from c2f.control.force import ForceGauge
from c2f.control.goal import Feedback, Goal, Result
from c2f.control.guard import FREE_PHASES, guarded
from c2f.control.mission import Mission
from c2f.control.signals import ArmState, Command
from c2f.control.stage import Outcome, Phase, Stages, Stop
from c2f.control.way_out import Script, WayOut
from c2f.errors import C2FError
from c2f.geometry.pose import Array
from c2f.parts.task import Task
from c2f.settings import Settings

MAX_STATE_AGE = 0.09
DRIFT, DRIFT_A_METRE = 3.0, 15.0  # Newtons.
_NO_STATE = "The arm bridge is silent. Check that its node runs and that the arm is connected."


class Supervisor:
    """Call `tick` 100 times a second, also between goals."""

    def __init__(self, settings: Settings, stages: Stages, simulated: bool = False) -> None:
        self._settings, self._stages, self._simulated = settings, stages, simulated
        self._force = ForceGauge()
        self._way_out = WayOut(settings, self._force, self._arm_state)
        self._state: ArmState | None = None
        self._running: tuple[Mission, Script] | None = None
        self._task: Task | None = None
        self._tared_at: Array | None = None
        self._hit: Array | None = None  # Where the hand ran into something that it may still press on.
        self._now = self._started = self._peak_force = 0.0
        self.feedback = Feedback()
        self.result: Result | None = None  # Of the last goal; None while it runs.

    @property
    def busy(self) -> bool:
        """Whether a goal is running."""
        return self._running is not None

    def start(self, goal: Goal, now: float) -> None:
        """Begin a goal. A bad one has its result at once. Raises C2FError while another runs."""
        if self.busy:
            raise C2FError("Another goal is running. Wait for it, or cancel it.")
        self.result, self._now, self._started, self._peak_force = None, now, now, 0.0
        try:
            mission = Mission(
                goal, self._settings, self._stages, self._way_out, self._arm_state, self._task, self._simulated
            )
        except C2FError as error:
            self.result = Result(Outcome.BAD_GOAL, str(error))
        else:
            self._running, self._task = (mission, mission.run()), mission.task

    def cancel(self) -> None:
        """Stop the running goal where it is."""
        self.abort(Outcome.CANCELLED, "Cancelled. The arm has stopped; the next goal backs out first.")

    def abort(self, outcome: Outcome, message: str) -> None:
        """End the running goal, if any, with this result. The next command is zero."""
        if self._running is None:
            return
        (mission, _), self._running = self._running, None
        mission.close()
        if outcome == Outcome.FORCE_LIMIT and self._state:
            self._hit = self._state.base_from_hand[:3, 3]
        if mission.verified_at is not None and outcome != Outcome.SEATED:
            message = f"The part was seated, but the arm stopped afterwards. {message}"
        seconds = (self._now if mission.verified_at is None else mission.verified_at) - self._started
        self.result = Result(outcome, message, seconds, self._peak_force, mission.retries, mission.searched)
        self.feedback = Feedback()

    def tick(self, state: ArmState | None, now: float) -> Command:
        """The command for this tick, given the bridge's newest state."""
        jump, self._now = now - self._now, now
        if state is not None and state is not self._state:
            self._state = state
            self._feel(state)
        if self._running is None:
            return Command(now, np.zeros(6))
        mission, script = self._running
        try:
            if jump < 0:
                raise Stop(Outcome.FAULT, f"The clock jumped back by {-jump:.2f} s. Send the goal again.")
            twist = self._step(mission, script, now)
        except Stop as stop:
            self.abort(stop.outcome, stop.message)
            return Command(now, np.zeros(6))
        return Command(now, twist, mission.grip)

    def _feel(self, state: ArmState) -> None:
        """Tare where nothing should touch: freely between goals, and by no more than the bias can drift during one."""
        place, phase = state.base_from_hand[:3, 3], self.feedback.phase
        if self._hit is not None and (self._force.total < DRIFT or np.linalg.norm(place - self._hit) > 0.02):
            self._hit = None
        clear = phase == Phase.IDLE and self._way_out.height_to_go(self._task) < 0.01
        if clear or self._tared_at is None:
            self._tared_at = place
        leash = None if clear else DRIFT + DRIFT_A_METRE * float(np.linalg.norm(place - self._tared_at))
        self._force.update(state.force, self._hit is None and (clear or phase in FREE_PHASES), leash)

    def _arm_state(self) -> ArmState:
        if self._state is None:
            raise Stop(Outcome.FAULT, _NO_STATE)
        return self._state

    def _step(self, mission: Mission, script: Script, now: float) -> Array:
        state, force = self._arm_state(), self._force.total
        if abs(now - state.stamp) > MAX_STATE_AGE:
            raise Stop(Outcome.FAULT, _NO_STATE)
        if state.fault:
            raise Stop(Outcome.FAULT, state.fault)
        if not np.isfinite(state.force).all() or not np.isfinite(state.base_from_hand).all():
            raise Stop(Outcome.FAULT, "The arm bridge reports a pose or force that is not a number.")
        limit = self._settings.time_limit / mission.speed
        if now - (self._started if mission.verified_at is None else mission.verified_at) > limit:
            raise Stop(Outcome.TIMEOUT, f"Not done in {limit:.0f} s; it was in the {mission.feedback.phase} phase.")
        twist, phase = next(script), mission.feedback.phase
        if phase in (Phase.APPROACH, Phase.ALIGN, Phase.INSERT, Phase.TWIST, Phase.VERIFY) and not state.holding:
            raise Stop(Outcome.NO_PART, "The part has left the gripper. Grip a new one.")
        self._peak_force = max(self._peak_force, force)
        self.feedback = replace(mission.feedback, force=force)
        return guarded(twist, phase, state, force, mission.task, self._settings) if twist.any() else twist
