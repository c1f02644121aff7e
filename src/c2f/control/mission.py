"""One goal, from start to end, as a script: each ``yield`` hands over one tick's twist."""

from collections.abc import Callable, Generator
from dataclasses import replace
from typing import get_args

import numpy as np

from c2f.control.goal import Feedback, Goal
from c2f.control.guard import trespass
from c2f.control.line import plan_line
from c2f.control.signals import ArmState
from c2f.control.stage import Job, Outcome, Phase, Report, StageGoal, StageName, Stages, Stop
from c2f.control.stages import prepare
from c2f.control.way_out import Script, WayOut
from c2f.errors import C2FError
from c2f.geometry.kinematics import load_arm
from c2f.geometry.pose import Array, invert, levelled, lifted, pose, step_between, yaw_of
from c2f.parts.task import Task
from c2f.settings import Method, Settings

MAX_REPORT_AGE = 0.09
MAX_START_TIME = 10.0  # A stage may have a large mesh to prepare.
GRIPPER_TIME = 5.0
CLOSER_LOOK = 0.03  # From the bottleneck.
CLOSER_LOOKS = 0.0, np.pi / 2, -np.pi, -np.pi / 2  # The hand's turn before each.
SIDESTEPS = 0.08, -0.16  # Each from the last.
_NODES = {"locate": "pose estimator", "move": "coarse planner", "fine": "fine policy"}
_RETRIED = Outcome.LOST, Outcome.JAMMED
_STILL = np.zeros(6)


class Mission:
    """Raises C2FError for a bad goal. `run` ends by raising `Stop`, with success too."""

    def __init__(
        self,
        goal: Goal,
        settings: Settings,
        stages: Stages,
        way_out: WayOut,
        state: Callable[[], ArmState],
        last_task: Task | None,
        simulated: bool,
    ) -> None:
        method = goal.method or settings.method
        if method not in get_args(Method):
            raise C2FError(f"Unknown method '{method}'. Known: {', '.join(get_args(Method))}.")
        self._unplanned = method == "end_to_end" and goal.kind == "insert"
        if self._unplanned and (goal.dry_run or not simulated):
            raise C2FError("The baseline 'end_to_end' plans no path, so it has no dry run and moves no real arm.")
        if goal.speed != 0 and not 0.05 <= goal.speed <= 1:
            raise C2FError(f"The speed is a share of full speed from 0.05 to 1, not {goal.speed:g}.")
        self._goal, self._settings, self._stages, self._way_out, self._state = goal, settings, stages, way_out, state
        self.speed = min(goal.speed or 1.0, settings.speed)
        self._stage_goal = StageGoal(goal.task, method, self.speed)  # type: ignore[arg-type]
        named = goal.kind == "insert" or goal.task
        self.task = prepare(goal.task, self._stage_goal.method, settings)[0] if named else last_task
        self._arm = load_arm(settings.arm)
        self._jobs: dict[StageName, tuple[Job, float]] = {}
        self.feedback = Feedback(Phase.LOCATE if goal.kind == "insert" else Phase.IDLE)
        self.grip: bool | None = None  # While the fingers are to move.
        self.retries, self.searched = 0, False
        self.verified_at: float | None = None

    def run(self) -> Script:
        """The goal's script."""
        goal = self._goal
        if goal.kind == "insert" and self.task:
            yield from self._insert(self.task)
        elif goal.dry_run:
            raise Stop(Outcome.DONE, "Dry run: nothing moved.")
        elif goal.kind == "home":
            yield from self._leave(Phase.RETREAT)
            yield from self._home()
        else:
            yield from self._work_gripper(close=goal.kind == "grip")
        raise Stop(Outcome.DONE, "Done.")

    def close(self) -> None:
        """End every stage that still runs."""
        while self._jobs:
            self._jobs.popitem()[1][0].cancel()

    def _insert(self, task: Task) -> Script:
        if not self._state().holding:
            raise Stop(Outcome.NO_PART, "The gripper holds nothing. Put the part between the fingers and grip.")
        if not self._goal.dry_run:
            yield from self._leave(Phase.RETREAT)
            yield from self._home()
        near = None
        while True:
            located = None if self._unplanned else (yield from self._find(task, near))
            try:
                yield from self._watch(np.eye(4)) if located is None else self._approach(task, located)
                gap = yield from self._fit(task)
                break
            except Stop as stop:
                if stop.outcome not in _RETRIED:
                    raise
                self.close()
                yield from self._leave(Phase.RETREAT)
                if self.retries >= self._settings.retries:
                    raise
                self.retries, near = self.retries + 1, self._way_out.base_from_fixed
        self.verified_at = self._state().stamp
        if not self._goal.keep_holding:
            yield from self._work_gripper(close=False)
            yield from self._leave(Phase.WITHDRAW)
            yield from self._home()
        raise Stop(Outcome.SEATED, f"Seated: the camera measures a gap of {max(0.0, gap) * 1000:.1f} mm.")

    def _find(self, task: Task, near: Array | None) -> Generator[Array, None, Array]:
        """Locate the fixed part, from more places if one is not enough."""
        report = yield from self._run("locate", Phase.LOCATE, np.eye(4) if near is None else near)
        if near is not None and report.outcome == Outcome.NOT_FOUND:
            yield from self._home()
            return (yield from self._find(task, None))
        turns, sidesteps = list(CLOSER_LOOKS), list(SIDESTEPS)
        while report.outcome == Outcome.NOT_FOUND and not self._goal.dry_run:
            guess = report.base_from_fixed
            if guess is not None and turns:
                # From a little higher and further back, the held part hides nothing. A key may face away.
                view = self._bottleneck(task, guess, any_yaw=True) @ lifted(0, turns.pop(0))
                view[:3, 3] += CLOSER_LOOK * ((0, 0, 1) - view[:3, 0])
            elif guess is None and sidesteps and len(turns) == len(CLOSER_LOOKS):
                # The part may lie behind the held one, or in its depth shadow.
                view = self._state().base_from_hand @ pose((0, sidesteps.pop(0), 0))
            else:
                break
            if trespass(self._settings, task, view)[0] > 0:
                continue
            if (move := (yield from self._run("move", Phase.APPROACH, view))).outcome != Outcome.UNREACHABLE:
                _expect(move)
                report = yield from self._run("locate", Phase.LOCATE, np.eye(4) if guess is None else guess)
        _expect(report)
        if report.base_from_fixed is None:
            raise Stop(Outcome.FAULT, "The pose estimator ended with no pose.")
        return report.base_from_fixed

    def _bottleneck(self, task: Task, base_from_fixed: Array, any_yaw: bool = False) -> Array:
        """The hand's pose there. Of those that symmetry allows, the nearest that a straight path reaches."""
        state, order = self._state(), 0 if any_yaw else task.symmetry.fit
        # The table is level, to within less than the calibration's error.
        bottleneck, grasp = levelled(base_from_fixed) @ task.fixed_from_bottleneck, invert(task.hand_from_moving)
        own_yaw = yaw_of(invert(bottleneck) @ state.base_from_hand @ task.hand_from_moving)
        yaws = np.arange(order) * 2 * np.pi / order if order else [own_yaw]
        ends = [bottleneck @ lifted(0, yaw) @ grasp for yaw in yaws]
        try:
            line = plan_line(self._arm, state, ends, self.speed, task.twist)
        except C2FError:
            return ends[0]  # The planner refuses it, or finds another way.
        return line.at(line.duration)

    def _watch(self, located: Array) -> Script:
        """Start the fine stage. It watches the camera during the approach, so wait until it has had a frame."""
        self._start("fine", located)
        while (fine := self._report("fine")) is None or (fine.phase == Phase.LOCATE and not fine.outcome):
            yield _STILL
        _expect(fine)

    def _approach(self, task: Task, located: Array) -> Script:
        """Head for the bottleneck until the fine stage can steer."""
        bottleneck = self._bottleneck(task, located)
        if self._goal.dry_run:
            self._check_bounds(bottleneck)
            raise Stop(Outcome.DONE, self._describe(task, located, bottleneck))
        self._way_out.task, self._way_out.base_from_fixed = task, located
        yield from self._watch(located)
        self._start("move", bottleneck)
        while (fine := self._report("fine")) and fine.outcome is None and fine.twist is None:
            move = self._report("move")
            if move is None or move.outcome:
                _expect(move)
                yield _STILL
            else:
                yield self._follow(replace(move, confidence=fine.confidence), Phase.APPROACH)
        self._jobs.pop("move")[0].cancel()

    def _fit(self, task: Task) -> Generator[Array, None, float]:
        """Follow the fine stage to its end. Returns the measured gap."""
        self._way_out.task = task
        while (fine := self._report("fine")) and fine.outcome is None:
            self.searched |= fine.searched
            self._way_out.base_from_fixed = fine.base_from_fixed
            if fine.phase == Phase.TWIST and self._way_out.untwisted is None:
                self._way_out.untwisted = self._state().base_from_hand
            yield self._follow(fine, fine.phase)
        _expect(fine)
        if fine is None or fine.gap is None:
            raise Stop(Outcome.UNVERIFIED, "The fine stage ended with no measured depth. Check the part.")
        return fine.gap

    def _describe(self, task: Task, located: Array, bottleneck: Array) -> str:
        try:
            line = plan_line(self._arm, self._state(), [bottleneck], self.speed)
        except C2FError as error:
            raise Stop(Outcome.UNREACHABLE, str(error)) from None
        x, y, z = located[:3, 3]
        return (
            f"Dry run: nothing moved. The fixed part is at ({x:.3f}, {y:.3f}, {z:.3f}) m. The hand would move "
            f"{np.linalg.norm(line.step[:3]):.3f} m and turn {np.degrees(line.yaw):.0f}° in {line.duration:.1f} s, "
            f"then descend {task.fixed_from_bottleneck[2, 3] * 1000:.0f} mm."
        )

    def _leave(self, phase: Phase) -> Script:
        for twist in self._way_out.run(self.task, self.speed):
            self.feedback = Feedback(phase, self._way_out.height_to_go(self.task))
            yield twist
        while abs(self._state().twist).max() > 0.02:
            yield _STILL

    def _home(self) -> Script:
        home = self._arm.base_from_hand(self._arm.neutral)
        if abs(step_between(self._state().base_from_hand, home)).max() > 0.01:
            _expect((yield from self._run("move", Phase.HOME, home)))
        self._way_out.task = self._way_out.base_from_fixed = None

    def _work_gripper(self, close: bool) -> Script:
        self.feedback, self.grip, start = Feedback(Phase.IDLE if close else Phase.RELEASE), close, self._state().stamp
        yield _STILL
        while self._state().stamp - start < 0.2 or self._state().gripper_busy:
            if self._state().stamp - start > GRIPPER_TIME:
                raise Stop(Outcome.FAULT, "The gripper does not finish its move. Check it.")
            yield _STILL
        self.grip = None
        if close and not self._state().holding:
            raise Stop(Outcome.NO_PART, "The fingers closed on nothing. Put the part between them.")
        if self._state().holding and not close:
            raise Stop(Outcome.FAULT, "The gripper does not let go. Check it.")

    def _check_bounds(self, base_from_hand: Array) -> None:
        distance, what = trespass(self._settings, self.task, base_from_hand)
        if distance > 0:
            raise Stop(Outcome.UNREACHABLE, f"The move would {what}. Move the fixed part, or check the settings.")

    def _start(self, name: StageName, target: Array) -> None:
        if name == "move":
            self._check_bounds(target)
        self._jobs[name] = self._stages.start(name, replace(self._stage_goal, pose=target)), self._state().stamp

    def _report(self, name: StageName) -> Report | None:
        """The stage's newest report. Raises `Stop` if it has fallen silent."""
        (job, started), now = self._jobs[name], self._state().stamp
        report = job.report
        if report and report.outcome:
            return report
        if now - report.stamp > MAX_REPORT_AGE if report else now - started > MAX_START_TIME:
            raise Stop(Outcome.FAULT, f"The {_NODES[name]} is silent. Check that its node runs.")
        return report

    def _run(self, name: StageName, phase: Phase, target: Array) -> Generator[Array, None, Report]:
        self.feedback = Feedback(phase)
        self._start(name, target)
        while (report := self._report(name)) is None or report.outcome is None:
            yield self._follow(report, phase) if report else _STILL
        self._jobs.pop(name)[0].cancel()
        return report

    def _follow(self, report: Report, phase: Phase) -> Array:
        self.feedback = Feedback(phase, report.error, report.confidence)
        return _STILL if report.twist is None else report.twist


def _expect(report: Report | None) -> None:
    """Raise `Stop` if the stage has failed."""
    if report and report.outcome and report.outcome != Outcome.DONE:
        raise Stop(report.outcome, report.message)
