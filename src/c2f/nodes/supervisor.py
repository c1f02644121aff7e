"""The supervisor node: serves /c2f/insert, /c2f/grip, /c2f/release and /c2f/home, one goal at a time."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from c2f_msgs.action import Insert, Operate
from c2f_msgs.msg import ArmCommand, ArmState, Status
from c2f_msgs.srv import LoadTask

from c2f.control import signals
from c2f.control.goal import Feedback, Goal, Result
from c2f.control.stage import Outcome
from c2f.control.supervisor import Supervisor
from c2f.nodes import decode, encode, names
from c2f.nodes.arm_watch import ArmWatch
from c2f.nodes.base import BEAT, STREAM, GraphNode, run
from c2f.nodes.identity import identify
from c2f.nodes.lockstep import Barrier
from c2f.nodes.remote_stages import RemoteStages
from c2f.nodes.serving import Served, serve
from c2f.nodes.views import Views

FEEDBACK_PERIOD = 0.05
STARTUP = 6  # A goal waits this many times the patience for nodes that are still starting.


@dataclass
class _Active:
    """The goal that is being served."""

    served: Served
    goal: Goal
    status: Status
    waited: float = 0.0
    loading: Any = None  # The simulator's answer about the task.
    started: float | None = None
    fed: float = -np.inf


class SupervisorNode(GraphNode):
    """Answers each arm state with a command."""

    def __init__(self) -> None:
        super().__init__(names.SUPERVISOR)
        self._barrier = Barrier(self)
        self._pulses = self._barrier.pulses
        self._stages = RemoteStages(self, self._barrier)
        self._supervisor = Supervisor(self.settings, self._stages, simulated=self.timing != "real")
        self._watch = ArmWatch(self, self._pulses)
        self._views = Views(self, self._pulses, self._watch.feeders)
        self._active: _Active | None = None
        self._moving = False
        self._last_task = ""
        self._recorded = self.option("recorded", False)  # Then no goal starts before the recorder has.
        self._commands = self.create_publisher(ArmCommand, names.ARM_COMMAND, 10)
        self._statuses = self.create_publisher(Status, names.STATUS, STREAM)
        self._load = self.create_client(LoadTask, names.SIM_LOAD) if self.lockstep else None
        self.create_subscription(ArmState, names.ARM_STATE, self._on_state, 100 if self.timing == "bag" else 1)
        self.every(BEAT, self._on_beat)
        serve(self, Insert, names.INSERT, partial(self._on_goal, "insert"))
        for kind in ("grip", "release", "home"):
            serve(self, Operate, f"/c2f/{kind}", partial(self._on_goal, kind))

    def close(self) -> None:
        """Stop the arm, and tell whoever waits."""
        self._commands.publish(encode.command(signals.Command(self.clock.now(), np.zeros(6)), self.clock.stamp))
        self._abandon("The supervisor node was shut down.")

    def _on_goal(self, kind: str, served: Served) -> None:
        goal = decode.goal(served.request, kind)
        if self._active:
            message = f"Refused: a goal to {self._active.goal.kind} is running. Wait for it, or cancel it."
            served.end(_action(goal).Result(outcome=Insert.Result.BUSY, message=message), succeeded=False)
            return
        if kind != "insert" and not goal.task:
            goal = replace(goal, task=self._last_task)
        status = Status(kind=kind, task=goal.task, method=goal.method, speed=goal.speed)
        status.keep_holding, status.dry_run = goal.keep_holding, goal.dry_run
        status.identity = identify(goal.task, self.settings, self.lockstep).model_dump_json()
        self._active = _Active(served, goal, status)
        self._announce(status)

    def _on_state(self, msg: ArmState) -> None:
        self._barrier.release()
        self.clock.advance(msg.header.stamp)
        state = decode.arm_state(msg, self.clock.seconds)
        skipped = self._watch.on_state(state.stamp)
        # On hardware, loading a task or planning may take a while, and does no harm while the arm stands.
        if skipped and self._supervisor.busy and (self._moving or self.timing != "real"):
            self._abandon(skipped)
        self._barrier.hold(partial(self._stages.behind, state.stamp), partial(self._tick, state, msg))

    def _tick(self, state: signals.ArmState, msg: ArmState) -> None:
        now, active = self.clock.now(), self._active
        if active and active.started is None:
            self._start(active, now, msg)
        elif active and active.served.handle.is_cancel_requested and not active.status.cancelling:
            self._supervisor.cancel()
            active.status.cancelling = True
            self._announce(active.status, msg)
        command = self._supervisor.tick(state, now)
        answer, self._moving = encode.command(command), bool(command.twist.any())
        answer.stamp = msg.header.stamp  # A command is as old as the state that it answers.
        self._barrier.hold(self._owing, partial(self._commands.publish, answer))
        if active and active.started is not None:
            if self._supervisor.result:
                self._end(self._supervisor.result, msg)
            else:
                self._feed(active, self._supervisor.feedback, msg)
        self._views.show(state, self._supervisor.feedback, self._stages.jobs)

    def _owing(self) -> set[str]:
        if self.timing == "real":
            return set()
        loading = self._active and self._active.loading and not self._active.loading.done()
        return self._stages.unaccepted() | ({names.SIMULATOR} if loading else set())

    def _missing(self) -> list[str]:
        missing = {*self._stages.missing(), *(n for n in names.STAGE_NODES.values() if not self._pulses.ready(n))}
        if self._recorded and not self._pulses.ready(names.RECORDER):
            missing.add(names.RECORDER)
        if self._load and not (self._load.service_is_ready() and self._pulses.ready(names.SIMULATOR)):
            missing.add(names.SIMULATOR)
        elif self.timing != "bag" and (self._watch.fault or not self._commands.get_subscription_count()):
            missing.add(names.BRIDGE)
        return sorted(missing)

    def _start(self, active: _Active, now: float, msg: ArmState) -> None:
        if active.served.handle.is_cancel_requested or self._missing():
            return
        if self._pulses.silence(names.SUPERVISOR) < 1:
            return self._abandon("Two c2f graphs run in this ROS domain. Stop one, or give it another ROS_DOMAIN_ID.")
        if self._load and active.goal.kind == "insert":
            if active.loading is None:
                active.loading = self._load.call_async(LoadTask.Request(task=active.goal.task))
                active.loading.add_done_callback(lambda _: self._barrier.heard(names.SIMULATOR))
            if not active.loading.done():
                return
            if active.loading.result().error:
                return self._end(Result(Outcome.BAD_GOAL, active.loading.result().error), msg)
        active.started = now
        self._supervisor.start(active.goal, active.started)
        active.status.phase = self._supervisor.feedback.phase.value
        self._announce(active.status, msg)

    def _feed(self, active: _Active, feedback: Feedback, msg: ArmState) -> None:
        phase = feedback.phase.value
        if phase != active.status.phase:
            active.status.phase = phase
            self._announce(active.status, msg)
        elif self.clock.now() - active.fed < FEEDBACK_PERIOD - 1e-6:
            return
        active.fed, out = self.clock.now(), _action(active.goal).Feedback(phase=phase)
        if active.goal.kind == "insert":
            out.error, out.confidence, out.force = map(float, (feedback.error, feedback.confidence, feedback.force))
        active.served.handle.publish_feedback(out)

    def _on_beat(self) -> None:
        self._watch.on_beat()
        active = self._active
        if active is None:
            return
        if active.started is None:
            active.waited += BEAT
            if active.served.handle.is_cancel_requested:
                self._end(Result(Outcome.CANCELLED, "Cancelled before the arm moved."))
            elif active.waited > STARTUP * self.patience:
                late = " or ".join(self._missing() or [names.BRIDGE])
                self._abandon(f"The {late} node is not running, or gets no arm state. See its log.")
        elif self._watch.fault:
            self._abandon(self._watch.fault)

    def _abandon(self, message: str) -> None:
        """End the goal on a fault of the graph, of which the supervisor itself sees nothing."""
        if self._active:
            running = self._supervisor.busy
            self._supervisor.abort(Outcome.FAULT, message)
            self._end((running and self._supervisor.result) or Result(Outcome.FAULT, message))

    def _end(self, result: Result, msg: ArmState | None = None) -> None:
        assert self._active
        active, self._active = self._active, None
        if self._load and active.loading and not active.loading.done():
            self._load.remove_pending_request(active.loading)
        if active.goal.task and result.outcome != Outcome.BAD_GOAL:
            self._last_task = active.goal.task
        out = _action(active.goal).Result(outcome=result.outcome.value, message=result.message)
        if active.goal.kind == "insert":
            out.duration, out.peak_force = float(result.seconds), float(result.peak_force)
            out.retries, out.searched = int(result.retries), bool(result.searched)
        active.served.end(out, succeeded=result.outcome in (Outcome.SEATED, Outcome.DONE))
        active.status.outcome, active.status.message = out.outcome, out.message
        self._announce(active.status, msg)
        self.get_logger().info(f"{out.outcome}: {out.message}")

    def _announce(self, status: Status, tick: ArmState | None = None) -> None:
        status.stamp = tick.header.stamp if tick else self.clock.stamp(self.clock.now())
        self._statuses.publish(status)
        self._views.status = status


def _action(goal: Goal) -> Any:
    return Insert if goal.kind == "insert" else Operate


if __name__ == "__main__":
    run(SupervisorNode)
