"""The node around one stage: an action starts a run, and a topic answers each arm state."""

import sys
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from builtin_interfaces.msg import Time
from c2f_msgs.action import RunStage
from c2f_msgs.msg import ArmState, StageReport
from c2f_msgs.srv import Expose
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image

from c2f.control.stage import Outcome, Phase, Report, Stage, StageGoal, StageName
from c2f.control.stages import make_stage
from c2f.errors import C2FError
from c2f.nodes import decode, encode, names
from c2f.nodes.base import STREAM, GraphNode
from c2f.nodes.frames import Pairing, Shot
from c2f.nodes.lockstep import Barrier
from c2f.nodes.serving import Served, serve
from c2f.perception.overlay import draw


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


class SeeingStageNode(StageNode):
    """Runs a stage on the newest image: in a worker thread on hardware, and within the tick in simulation."""

    def __init__(self, stage: StageName) -> None:
        super().__init__(stage)
        self._pairing = Pairing()
        self._shot: Shot | None = None
        self._stamps: dict[str, Time] = {}  # Of the last message on each topic.
        sys.setswitchinterval(0.001)  # The worker must not keep a report waiting for Python's usual 5 ms a turn.
        self._worker = ThreadPoolExecutor(1)
        self._seeing: tuple[Stage, Future[None]] | None = None
        self._debug = self.create_publisher(Image, names.DEBUG_IMAGE, 10)
        # Best effort matches every QoS that realsense2_camera can be given. In lockstep no image may be lost.
        reliability = ReliabilityPolicy.RELIABLE if self.lockstep else ReliabilityPolicy.BEST_EFFORT
        self._images = [
            self.create_subscription(
                kind, topic, partial(self._on_image, topic), QoSProfile(depth=1, reliability=reliability)
            )
            for kind, topic in zip((CameraInfo, Image, Image), Pairing.topics, strict=True)
        ]
        self._expose = self.create_client(Expose, names.SIM_EXPOSE) if self.lockstep else None

    def _has_inputs(self) -> bool:
        if self._expose and not self.ready:
            matched = all(topic.get_publisher_count() for topic in self._images)
            return matched and self._expose.service_is_ready() and super()._has_inputs()
        return super()._has_inputs()

    def _on_image(self, topic: str, msg: Any) -> None:
        self._stamps[topic] = msg.header.stamp
        shot = self._pairing.add(topic, msg)
        self._shot = shot or self._shot
        if self.lockstep:
            self._barrier.heard(names.SIMULATOR)
        elif shot and self._stage:
            self._start_to_see(self._stage)

    def _prepare(self, stage: Stage, msg: ArmState) -> None:
        if self._expose and stage.wants_frame(self.clock.now()):
            asked = self._expose.call_async(Expose.Request())
            asked.add_done_callback(lambda _: self._barrier.heard(names.SIMULATOR))
            self._barrier.hold(partial(self._owed, asked), partial(self._see_and_tick, stage, msg, asked))
            return
        self._tick(stage, msg)
        if not self.lockstep and stage is self._stage:
            self._start_to_see(stage)

    def _owed(self, asked: Any) -> set[str]:
        here = asked.done() and all(self._stamps.get(t) == s for s in asked.result().image for t in Pairing.topics)
        return set() if here else {names.SIMULATOR}

    def _see_and_tick(self, stage: Stage, msg: ArmState, asked: Any) -> None:
        if not asked.done() and self._expose:
            self._expose.remove_pending_request(asked)
        elif self._shot and self._shot.color.header.stamp in asked.result().image and stage is self._stage:
            try:
                self._see(stage, self._take())
            except C2FError as error:
                self._fail(Outcome.FAULT, str(error))
        self._tick(stage, msg)

    def _start_to_see(self, stage: Stage) -> None:
        if self._seeing:
            seer, work = self._seeing
            if not work.done():
                return
            self._seeing = None
            try:
                work.result()
            except C2FError as error:
                if seer is stage:
                    return self._fail(Outcome.FAULT, str(error))
        if self._shot and stage.wants_frame(self.clock.now()):
            self._seeing = stage, self._worker.submit(self._see, stage, self._take())

    def _take(self) -> Shot:
        assert self._shot
        shot, self._shot = self._shot, None
        self._taken = [shot.color.header.stamp]
        return shot

    def _see(self, stage: Stage, shot: Shot) -> None:
        frame = shot.frame(self.clock.seconds(shot.color.header.stamp) - self.settings.camera_delay)
        stage.see(frame, self.clock.now())
        if self._debug.get_subscription_count():
            self._debug.publish(encode.image(draw(frame.rgb, stage.pixels), shot.color.header))

    def close(self) -> None:
        """Let the worker finish."""
        self._worker.shutdown()
