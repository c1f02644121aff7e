"""The node around a stage that reads the camera."""

import sys
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

from builtin_interfaces.msg import Time
from c2f_msgs.msg import ArmState
from c2f_msgs.srv import Expose
from geometry_msgs.msg import PoseWithCovarianceStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header

from c2f.control.fine import FineStage
from c2f.control.sight import MAX_SILENCE, SILENT
from c2f.control.stage import Outcome, Report, Stage, StageName
from c2f.errors import C2FError
from c2f.geometry.kinematics import load_arm
from c2f.nodes import encode, names
from c2f.nodes.frames import Pairing, Shot
from c2f.nodes.stage_node import StageNode
from c2f.perception.overlay import draw, inset


class SeeingStageNode(StageNode):
    """Runs a stage on the newest image: in a worker thread on hardware, and within the tick in simulation."""

    def __init__(self, stage: StageName) -> None:
        super().__init__(stage)
        self._pairing = Pairing()
        self._shot: Shot | None = None
        self._stamps: dict[str, Time] = {}  # Of the last message on each topic.
        self._arrivals = dict.fromkeys(Pairing.topics, -float("inf"))
        sys.setswitchinterval(0.001)  # The worker must not keep a report waiting for Python's usual 5 ms a turn.
        self._worker = ThreadPoolExecutor(1)
        self._seeing: tuple[Stage, Future[None]] | None = None
        self._debug = self.create_publisher(Image, names.DEBUG_IMAGE, 10)
        self._belief = self.create_publisher(PoseWithCovarianceStamped, names.DEBUG_BELIEF, 1)
        self._cloud = self.create_publisher(PointCloud2, names.DEBUG_CLOUD, 1)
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
        self._stamps[topic], self._arrivals[topic] = msg.header.stamp, self.clock.now()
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

    def _report(self, report: Report) -> None:
        if report.outcome == Outcome.FAULT:
            silent = [topic for topic, time in self._arrivals.items() if report.stamp - time > MAX_SILENCE / 1.5]
            hint = (
                f"Silent: {', '.join(silent)}."
                if silent
                else f"See {names.COLOR}." * (names.COLOR not in report.message)
            )
            report = replace(report, message=f"{report.message} {hint}".strip())
        super()._report(report)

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
            if not work.done():  # A busy stage cannot notice that the images have stopped.
                if self.clock.now() - min(self._arrivals.values()) > MAX_SILENCE:
                    self._fail(Outcome.FAULT, SILENT)
                return None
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
        belief = stage.shown if isinstance(stage, FineStage) else None
        if self._debug.get_subscription_count():
            rgb = frame.rgb if belief is None or belief.rebuilt is None else inset(frame.rgb, belief.rebuilt)
            self._debug.publish(encode.image(draw(rgb, stage.pixels), shot.color.header))
        if belief and self._belief.get_subscription_count():
            header = Header(stamp=shot.color.header.stamp, frame_id=load_arm(self.settings.arm).base)
            self._belief.publish(encode.uncertain_pose(belief.base_from_fixed, belief.covariance, header))
        if self._cloud.get_subscription_count() and frame.depth_mm is not None:
            self._cloud.publish(encode.cloud(frame.camera, frame.rgb, frame.depth_mm, shot.color.header))

    def close(self) -> None:
        """Let the worker finish."""
        self._worker.shutdown()
