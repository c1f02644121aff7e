"""The supervisor's `Stages`, as clients of the three stage nodes."""

import itertools
import time
from functools import partial
from typing import Any

from c2f_msgs.action import RunStage
from c2f_msgs.msg import StageReport
from rclpy.action import ActionClient

from c2f.control.stage import Outcome, Phase, Report, StageGoal, StageName
from c2f.nodes import decode, encode, names
from c2f.nodes.base import STREAM, GraphNode
from c2f.nodes.lockstep import Barrier


class RemoteJob:
    """A `Job` that runs in a stage's node."""

    def __init__(self, run: int, started: float) -> None:
        self.run, self.started = run, started
        self.report: Report | None = None
        self.handle: Any = None  # Set once the node has accepted the goal.
        self.cancelled = False

    @property
    def running(self) -> bool:
        """Whether it has neither ended nor been cancelled."""
        return not (self.cancelled or (self.report and self.report.outcome))

    def cancel(self) -> None:
        """See `Job`."""
        if self.running and self.handle:
            self.handle.cancel_goal_async()
        self.cancelled = True


class RemoteStages:
    """See `Stages`."""

    def __init__(self, node: GraphNode, barrier: Barrier) -> None:
        self._node, self._barrier = node, barrier
        self._runs = itertools.count(time.time_ns())  # Unlike those of any supervisor before this one.
        self.jobs: dict[StageName, RemoteJob] = {}
        self._clients = {name: ActionClient(node, RunStage, names.action_of(name)) for name in names.STAGE_NODES}
        for name in names.STAGE_NODES:
            node.create_subscription(StageReport, names.report_of(name), partial(self._on_report, name), STREAM)

    def missing(self) -> list[str]:
        """The nodes whose action has not been discovered."""
        return [names.STAGE_NODES[name] for name, client in self._clients.items() if not client.server_is_ready()]

    def start(self, name: StageName, goal: StageGoal) -> RemoteJob:
        """See `Stages`."""
        job = self.jobs[name] = RemoteJob(next(self._runs), self._node.clock.now())
        alive = self._barrier.pulses.silence(names.STAGE_NODES[name]) < self._node.patience
        if alive and self._clients[name].server_is_ready():
            sent = self._clients[name].send_goal_async(
                encode.stage_goal(goal, job.run, self._node.clock.stamp(job.started))
            )
            sent.add_done_callback(partial(self._on_accepted, name, job))
        else:
            message = f"The {names.STAGE_NODES[name]} node has died or hangs."
            job.report = Report(job.started, Phase.IDLE, outcome=Outcome.FAULT, message=message)
        return job

    def unaccepted(self) -> set[str]:
        """The nodes that have yet to take up their run."""
        return {names.STAGE_NODES[name] for name, job in self.jobs.items() if job.running and not job.handle}

    def behind(self, stamp: float) -> set[str]:
        """The nodes that have yet to answer the arm state with this stamp."""
        return {
            names.STAGE_NODES[name]
            for name, job in self.jobs.items()
            if job.running and (job.report is None or job.report.stamp < stamp)
        }

    def _on_accepted(self, name: StageName, job: RemoteJob, sent: Any) -> None:
        job.handle = sent.result()
        if job.cancelled:
            job.handle.cancel_goal_async()
        self._barrier.heard(names.STAGE_NODES[name])

    def _on_report(self, name: StageName, msg: StageReport) -> None:
        job = self.jobs.get(name)
        if job and job.running and job.run == msg.run:
            job.report = decode.report(msg, self._node.clock.seconds)
            self._barrier.heard(names.STAGE_NODES[name])
