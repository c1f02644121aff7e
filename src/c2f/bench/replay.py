"""Runs today's perception and control on a recording, and measures how far they stray from what it holds.

Each part gets the inputs that it had then: a stage the recorded arm states and images, and the supervisor the
recorded reports. So a difference shows where it arises, and does not spread.
"""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydantic import ValidationError

from c2f.bench.recording import Recording, nanoseconds
from c2f.control.signals import ArmState
from c2f.control.stage import Outcome, Report, Stage, StageGoal, StageName
from c2f.control.stages import make_stage
from c2f.control.supervisor import Supervisor
from c2f.errors import C2FError
from c2f.geometry.pose import Array, step_between
from c2f.nodes import decode, names
from c2f.nodes.identity import Identity, identify
from c2f.settings import Settings

LEVER = 0.05  # A turn counts as the distance that it moves a point this far from its axis.
SLACK = 2  # On hardware a report may reach the supervisor this many ticks late.


@dataclass
class Comparison:
    """The largest differences, in metres and metres a second."""

    goals: int = 0
    images: int = 0
    ticks: int = 0
    pose: float = 0.0
    speed: float = 0.0
    mismatches: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def _size(step: Array) -> float:
    return float(np.nan_to_num(np.linalg.norm(step[:3]) + LEVER * np.linalg.norm(step[3:]), nan=np.inf))


class _Job:
    """Gives the supervisor the recorded reports of one run, and runs the stage beside them."""

    def __init__(self, replay: "Replay", node: str, stage: Stage | None, recorded: deque[Any]) -> None:
        self._replay, self._node, self._stage, self._recorded = replay, node, stage, recorded
        self.report: Report | None = None
        self._own: Report | None = None

    def cancel(self) -> None:
        self._recorded.clear()
        if self._stage and self.report and self._own:
            self._compare_poses(self.report, self._own)
        self._stage = None

    def tick(self, state: ArmState) -> None:
        while self._recorded and decode.seconds(self._recorded[0].stamp) <= state.stamp + 1e-4:
            msg = self._recorded.popleft()
            self.report = decode.report(msg)
            try:
                self._run(msg, state)
            except C2FError as error:  # A bad image, which ended the run then as well.
                self._stage = None
                if self.report.outcome != Outcome.FAULT:
                    self._replay.found.mismatches.append(f"{self._node}: {error}")

    def _run(self, msg: Any, state: ArmState) -> None:
        replay, found, then = self._replay, self._replay.found, self.report
        for stamp in msg.image if self._stage else ():
            if shot := replay.recording.shot(stamp):
                assert self._stage
                self._stage.see(shot.frame(decode.seconds(stamp) - replay.settings.camera_delay), state.stamp)
                found.images += 1
            else:
                found.notes.append(f"A run of the {self._node} is not checked: the bag lacks some of its images.")
                self._stage = None
        if self._stage is None or then is None or (self._own and self._own.outcome):
            return
        own = self._own = self._stage.tick(state)
        if replay.simulated:  # On hardware, the tick on which a result is ready depends on the computer.
            self._compare_poses(then, own)
            a, b = (np.zeros(6) if report.twist is None else report.twist for report in (then, own))
            found.speed = max(found.speed, _size(a - b))
        if own.outcome != then.outcome and (then.outcome or replay.simulated):
            found.mismatches.append(
                f"The {self._node} was {then.outcome or 'running'}, and is now {own.outcome or 'running'}."
            )

    def _compare_poses(self, then: Report, own: Report) -> None:
        if then.base_from_fixed is not None and own.base_from_fixed is not None:
            found = self._replay.found
            found.pose = max(found.pose, _size(step_between(then.base_from_fixed, own.base_from_fixed)))


class Replay:
    """`Stages` for a supervisor that reaches no arm. ``task`` stands in for the recorded task's name or folder."""

    def __init__(self, recording: Recording, settings: Settings | None = None, task: str | None = None) -> None:
        self.recording, self.found, self._task = recording, Comparison(), task
        identity = self._identity(recording.messages[names.STATUS][0])
        self.settings, self.simulated = settings or identity.settings, identity.simulated
        self._jobs: dict[StageName, _Job] = {}
        self._now = 0.0
        self._runs: dict[StageName, dict[int, deque[Any]]] = {name: defaultdict(deque) for name in names.STAGE_NODES}
        for name, runs in self._runs.items():
            for msg in recording.messages[names.report_of(name)]:
                runs[msg.run].append(msg)

    def start(self, name: StageName, goal: StageGoal) -> _Job:
        """See `Stages`."""
        runs = self._runs[name]
        run = next((run for run, msgs in runs.items() if decode.seconds(msgs[0].stamp) > self._now - 0.015), None)
        stage = make_stage(name, goal, self.settings, charged=self.simulated)
        self._jobs[name] = _Job(self, names.STAGE_NODES[name], stage, deque() if run is None else runs.pop(run))
        return self._jobs[name]

    def run(self) -> Comparison:
        """Replay every goal whose start the bag holds."""
        messages, supervisor, found = (
            self.recording.messages,
            Supervisor(self.settings, self, self.simulated),
            self.found,
        )
        commands = {nanoseconds(msg.stamp): decode.command(msg) for msg in messages[names.ARM_COMMAND]}
        statuses, phase, own = deque(messages[names.STATUS]), None, []
        for msg in messages[names.ARM_STATE]:
            state, key = decode.arm_state(msg), nanoseconds(msg.header.stamp)
            self._now, ended = state.stamp, None
            for job in self._jobs.values():
                job.tick(state)
            while statuses and nanoseconds(statuses[0].stamp) <= key and ended is None:
                status = statuses.popleft()
                if status.outcome:
                    ended, phase = status if phase else None, None
                elif status.phase and phase == "":
                    self._begin(supervisor, status, state.stamp)
                    phase = status.phase
                elif not status.phase:
                    phase = ""
                elif status.cancelling:
                    supervisor.cancel()
            if key in commands:
                own.append((supervisor.tick(state, state.stamp), commands[key], bool(phase)))
            if ended:
                self._end(supervisor, ended)
        self._compare_commands(own)
        if not found.goals:
            raise C2FError(f"{self.recording.path} holds no goal from its start. Record before the goal is sent.")
        return found

    def _identity(self, status: Any) -> Identity:
        try:
            return Identity.model_validate_json(status.identity)
        except ValidationError:
            raise C2FError(f"{names.STATUS} in {self.recording.path} is not of this version of c2f.") from None

    def _begin(self, supervisor: Supervisor, status: Any, now: float) -> None:
        status.task = status.task and (self._task or status.task)
        then, today = self._identity(status), identify(status.task, self.settings, self.simulated)
        if status.kind == "insert" and then.task_sha256 and not today.task_sha256:
            raise C2FError(f"The recorded task '{status.task}' is not here. Name its folder with --task.")
        changed = [key.removesuffix("_sha256") for key, value in then if value != getattr(today, key)]
        self.found.notes += [f"Changed since the recording: {', '.join(changed)}."] * bool(changed)
        self.found.goals += 1
        supervisor.cancel()  # The end of the goal before is missing if the supervisor died in it.
        supervisor.start(decode.goal(status, status.kind), now)

    def _end(self, supervisor: Supervisor, status: Any) -> None:
        if status.outcome == Outcome.FAULT:  # It may be a fault of the graph, which the supervisor cannot see.
            supervisor.abort(Outcome.FAULT, status.message)
        now = supervisor.result.outcome if supervisor.result else "running"
        if now != status.outcome:
            self.found.mismatches.append(f"Goal {self.found.goals} ended {status.outcome}, and is now {now}.")
        supervisor.cancel()

    def _compare_commands(self, ticks: list[tuple[Any, Any, bool]]) -> None:
        slack = 0 if self.simulated else SLACK
        for i, (own, _, in_goal) in enumerate(ticks):
            if in_goal:
                near = [then for _, then, _ in ticks[max(0, i - slack) : i + slack + 1]]
                self.found.ticks += 1
                self.found.speed = max(self.found.speed, min(_size(own.twist - then.twist) for then in near))
                if own.grip not in (then.grip for then in near):
                    self.found.mismatches.append(f"The gripper's command differs at {own.stamp:.2f} s.")
