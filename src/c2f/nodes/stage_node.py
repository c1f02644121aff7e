"""The node around one stage: an action starts a run, and a topic answers each arm state."""

from builtin_interfaces.msg import Time
from c2f_msgs.action import RunStage
from c2f_msgs.msg import ArmState, StageReport

from c2f.control.stage import Outcome, Phase, Report, Stage, StageGoal, StageName
from c2f.control.stages import make_stage
from c2f.errors import C2FError
from c2f.nodes import decode, encode, names
from c2f.nodes.base import STREAM, GraphNode
from c2f.nodes.lockstep import Barrier
from c2f.nodes.serving import Served, serve


class StageNode(GraphNode):
    """Runs a stage that needs no camera. Override `make` for a stage of your own."""

    def __init__(self, stage: StageName) -> None:
        super().__init__(names.STAGE_NODES[stage])
        self._name, self.ready = stage, False
        self._stage: Stage | None = None
        self._served: Served | None = None
        self._since = 0.0
        self._taken: list[Time] = []  # The image taken up since the last report.
        self._barrier = Barrier(self)
        self._reports = self.create_publisher(StageReport, names.report_of(stage), STREAM)
        self.create_subscription(ArmState, names.ARM_STATE, self._on_state, 100)
        serve(self, RunStage, names.action_of(stage), self._on_goal)

    def make(self, goal: StageGoal) -> Stage:
        """The stage for one run."""
        return make_stage(self._name, goal, self.settings, charged=self.lockstep)

    def _on_goal(self, served: Served) -> None:
        self._fail(Outcome.CANCELLED, "A new run took its place.")
        self._served = served
        try:
            self._stage = self.make(decode.stage_goal(served.request))
        except C2FError as error:
            self._fail(Outcome.BAD_GOAL, str(error))
        # On hardware, the states that have queued up meanwhile are too old to answer.
        self._since = self.clock.now() if self.timing == "real" else self.clock.seconds(served.request.stamp)

    def _on_state(self, msg: ArmState) -> None:
        self._barrier.release()
        self.clock.advance(msg.header.stamp)
        self.ready = self._has_inputs()
        if self._served and self._served.handle.is_cancel_requested:
            self._fail(Outcome.CANCELLED, "Cancelled.")
        if self._stage and self.clock.seconds(msg.header.stamp) > self._since:
            self._prepare(self._stage, msg)

    def _has_inputs(self) -> bool:
        return bool(self._reports.get_subscription_count())

    def _prepare(self, stage: Stage, msg: ArmState) -> None:
        self._tick(stage, msg)

    def _tick(self, stage: Stage, msg: ArmState) -> None:
        if stage is self._stage:
            self._report(stage.tick(decode.arm_state(msg, self.clock.seconds)))

    def _fail(self, outcome: Outcome, message: str) -> None:
        self._report(Report(self.clock.now(), Phase.IDLE, outcome=outcome, message=message))

    def _report(self, report: Report) -> None:
        if self._served is None:
            return
        msg = encode.report(report, self._served.request.run, self.clock.stamp)
        msg.image, self._taken = self._taken, []
        self._reports.publish(msg)
        if report.outcome:
            self._served.end(RunStage.Result(report=msg), report.outcome == Outcome.DONE)
            self._served = self._stage = None
