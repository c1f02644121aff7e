"""What the supervisor shows to people: /diagnostics, and markers for rviz2. Neither is built while nobody listens."""

from collections import deque
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
from c2f_msgs.msg import Status
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from c2f.control.goal import Feedback
from c2f.control.signals import ArmState
from c2f.control.stage import Outcome, Report, StageName
from c2f.errors import C2FError
from c2f.geometry.kinematics import load_arm
from c2f.geometry.pose import Array, pose
from c2f.nodes import encode, names
from c2f.nodes.base import GraphNode
from c2f.nodes.pulses import Pulses
from c2f.nodes.remote_stages import RemoteJob
from c2f.parts.task import Task, load_task

MARKER_PERIOD = 0.1
TRAIL = 300  # Points.
COLORS = {
    "arm": (0.8, 0.15, 0.15, 1.0),
    "bottleneck": (0.2, 1.0, 0.4, 0.3),
    "path": (0.2, 1.0, 0.4, 1.0),
    "trail": (0.2, 0.5, 1.0, 1.0),
    "phase": (1.0, 1.0, 1.0, 1.0),
}


class Views:
    """Told of each tick, and of the goal through `status`."""

    def __init__(self, node: GraphNode, pulses: Pulses, feeders: tuple[str, ...]) -> None:
        self._watched = (*feeders, *names.STAGE_NODES.values())
        self._node, self._pulses, self._arm = node, pulses, load_arm(node.settings.arm)
        self.status = Status()
        self._state: ArmState | None = None
        self._feedback = Feedback()
        self._shown = -np.inf
        self._task: tuple[Status | None, Task | None] = None, None
        self._trail: deque[Array] = deque(maxlen=TRAIL)
        self._markers = node.create_publisher(MarkerArray, names.MARKERS, 1)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        node.every(1.0, self._diagnose)

    def show(self, state: ArmState, feedback: Feedback, jobs: Mapping[StageName, RemoteJob]) -> None:
        """Take note of a tick."""
        self._state, self._feedback = state, feedback
        if abs(state.stamp - self._shown) >= MARKER_PERIOD and self._markers.get_subscription_count():
            self._shown = state.stamp
            reports = [job.report for job in sorted(jobs.values(), key=lambda job: -job.run) if job.report]
            self._markers.publish(self._draw(state, next((r for r in reports if r.base_from_fixed is not None), None)))

    def _draw(self, state: ArmState, report: Report | None) -> MarkerArray:
        header, markers = Header(frame_id=self._arm.base), [Marker(action=Marker.DELETEALL)]
        sure = float(report.confidence) if report else 0.0

        def add(name: str, kind: int, scale: float, at: Array | None = None, **fields: object) -> None:
            red, green, blue, alpha = COLORS.get(name, (1 - sure, sure, 0.2, 0.9))  # The parts: red to green.
            marker = Marker(header=header, ns=name, type=kind, scale=encode.vector(np.full(3, scale)), **fields)
            marker.color = ColorRGBA(r=red, g=green, b=blue, a=alpha)
            marker.pose = encode.pose(np.eye(4) if at is None else at)
            markers.append(marker)

        def line(name: str, width: float, points: list[Array]) -> None:
            add(name, Marker.LINE_STRIP, width, points=[encode.point(p) for p in points])

        line("arm", 0.04, [np.zeros(3), *self._arm.frames(state.joints)[:, :3, 3]])
        label = self.status.outcome or f"{self._feedback.phase} {self._feedback.force:.0f} N"
        add("phase", Marker.TEXT_VIEW_FACING, 0.03, pose(state.base_from_hand[:3, 3] + (0, 0, 0.15)), text=label)
        if task := self._current_task():
            moving, fixed = ((task.folder / f"{part}.stl").as_uri() for part in ("moving", "fixed"))
            held = state.base_from_hand @ task.hand_from_moving
            self._trail.append(held[:3, 3])
            line("trail", 0.001, [*self._trail, held[:3, 3]])
            if state.holding:
                add("moving", Marker.MESH_RESOURCE, 0.001, held, mesh_resource=moving)
            if report and report.base_from_fixed is not None:
                seat, bottleneck = report.base_from_fixed, report.base_from_fixed @ task.fixed_from_bottleneck
                add("fixed", Marker.MESH_RESOURCE, 0.001, seat, mesh_resource=fixed)
                add("bottleneck", Marker.MESH_RESOURCE, 0.001, bottleneck, mesh_resource=moving)
                above = (held[:3, 3] - bottleneck[:3, 3]) @ seat[:3, 2] > 0
                line("path", 0.002, [held[:3, 3], *([bottleneck[:3, 3]] if above else []), seat[:3, 3]])
        return MarkerArray(markers=markers)

    def _current_task(self) -> Task | None:
        if self._task[0] is not self.status:
            self._task = self.status, None
            self._trail.clear()
            with suppress(C2FError):
                self._task = self.status, load_task(self.status.task, self._node.settings.task_dirs)
        return self._task[1]

    def _diagnose(self) -> None:
        if not self._diagnostics.get_subscription_count():
            return
        ok, warn, error = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
        rows = []

        def add(name: str, level: bytes, message: str, **values: object) -> None:
            pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
            rows.append(DiagnosticStatus(level=level, name=f"c2f: {name}", message=message, values=pairs))

        for name in self._watched:
            if self._pulses.silence(name) > self._node.patience:
                add(name, error, "silent")
            else:
                add(name, *((ok, "ready") if self._pulses.ready(name) else (warn, "not ready")))
        fault = self._state.fault if self._state else "no state has come"
        add("arm", error if fault else ok, fault or "ready", holding=bool(self._state and self._state.holding))
        status, feedback = self.status, self._feedback
        failed = status.outcome not in ("", Outcome.SEATED, Outcome.DONE, Outcome.CANCELLED)
        add(
            "goal",
            warn if failed else ok,
            f"{status.outcome}: {status.message}" if status.outcome else feedback.phase.value,
            task=status.task,
            error_mm=f"{feedback.error * 1000:.2f}",
            confidence=f"{feedback.confidence:.2f}",
            force_n=f"{feedback.force:.1f}",
        )
        stamp = self._node.clock.stamp(self._node.clock.now())
        self._diagnostics.publish(DiagnosticArray(header=Header(stamp=stamp), status=rows))
