"""The coarse planner: a straight, time-optimal, jerk-limited move of the hand."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import ruckig

from c2f.control.limits import MAX_SPEED, MAX_TURN_RATE, RESPONSE, joint_speed_limits
from c2f.control.signals import ArmState
from c2f.control.stage import Outcome, Phase, Report
from c2f.errors import C2FError
from c2f.geometry.kinematics import Arm, joint_velocities
from c2f.geometry.pose import Array, lifted, step_between, stepped, yaw_of
from c2f.perception.frame import Frame

MAX_ACCELERATION = 3.0
JERK_TIME = 0.08  # To reach full acceleration.
HEADROOM = 0.85  # The share of each limit that a plan uses; feedback has the rest.
LEAST_SINGULAR_VALUE = 0.04
JOINT_ROOM = 0.15  # Kept from each limit, for the fine stage to use.
GAIN = 8.0
ARRIVED = 0.001, 0.005  # Metres and radians.
_SAMPLES = 16


@dataclass(frozen=True, eq=False)
class Line:
    """A planned move. The hand turns by ``yaw`` about the base's z while it makes ``step``."""

    start: Array
    step: Array
    yaw: float
    joints: Array  # At the end.
    timing: ruckig.Trajectory  # Of the share done.

    @property
    def duration(self) -> float:
        """In seconds."""
        return self.timing.duration

    def at(self, time: float) -> Array:
        """The hand's pose at this time."""
        return _along(self.start, self.step, self.yaw, self.timing.at_time(min(time, self.duration))[0][0])


def _along(start: Array, step: Array, yaw: float, share: float) -> Array:
    out = stepped(start, step * share)
    out[:3, :3] = lifted(0, yaw * share)[:3, :3] @ out[:3, :3]
    return out


def _plan(arm: Arm, joints: Array, start: Array, end: Array, yaw: float, speed: float) -> Line:
    unturned = end.copy()
    unturned[:3, :3] = lifted(0, -yaw)[:3, :3] @ end[:3, :3]
    step = step_between(start, unturned)
    rates = np.full(len(joints), 1e-6)  # The most that each joint turns for a unit of the share.
    for share in np.linspace(0, 1, _SAMPLES + 1)[1:]:
        change = joint_velocities(
            arm, joints, step_between(arm.base_from_hand(joints), _along(start, step, yaw, share))
        )
        joints, rates = joints + change, np.maximum(rates, abs(change) * _SAMPLES)
        room = np.where(change > 0, arm.upper - joints, joints - arm.lower)
        if np.linalg.svd(arm.jacobian(joints), compute_uv=False)[-1] < LEAST_SINGULAR_VALUE or abs(change).max() > 0.8:
            raise C2FError("The straight path is out of reach, or passes a singularity.")
        if room.min() < JOINT_ROOM:
            raise C2FError(f"The straight path takes joint {arm.joint_names[room.argmin()]} past its limit.")
    length, angle = np.linalg.norm(step[:3]) + 1e-3, np.linalg.norm(step[3:]) + abs(yaw) + 1e-3
    top = HEADROOM * speed * min((joint_speed_limits(arm) / rates).min(), MAX_SPEED / length, MAX_TURN_RATE / angle)
    acceleration = HEADROOM * speed * min((arm.max_acceleration / rates).min(), MAX_ACCELERATION / length)
    request, timing = ruckig.InputParameter(1), ruckig.Trajectory(1)
    request.current_position, request.target_position = [0.0], [1.0]
    request.max_velocity, request.max_acceleration, request.max_jerk = [top], [acceleration], [acceleration / JERK_TIME]
    ruckig.Ruckig(1).calculate(request, timing)
    return Line(start, step, yaw, joints, timing)


def plan_line(arm: Arm, state: ArmState, ends: Iterable[Array], speed: float, twist: float = 0.0) -> Line:
    """The move that turns least to any of these hand poses. Turns the long way round where a joint's limit asks.

    The arm must have room to turn on by ``twist`` about the base's z.
    """
    start, ways = state.base_from_hand, []
    for end in ends:
        yaw = yaw_of(end[:3, :3] @ start[:3, :3].T)
        ways += [(yaw, end), (yaw - np.copysign(2 * np.pi, yaw), end)]
    errors = []
    for yaw, end in sorted(ways, key=lambda way: abs(way[0]))[:4]:
        try:
            line = _plan(arm, state.joints, start, end, yaw, speed)
            if twist:
                _plan(arm, line.joints, end, stepped(end, np.array([0, 0, 0, 0, 0, twist])), twist, speed)
            return line
        except C2FError as error:
            errors.append(error)
    raise errors[0]


class MoveStage:
    """A `Stage` that follows a line to a hand pose, and judges arrival from the measured pose."""

    pixels = np.empty((0, 2))

    def __init__(self, arm: Arm, end: Array, speed: float) -> None:
        self._arm, self._end, self._speed = arm, end, speed
        self._line: Line | None = None
        self._started = 0.0

    def wants_frame(self, now: float) -> bool:
        """See `Stage`."""
        return False

    def see(self, frame: Frame, now: float) -> None:
        """See `Stage`."""

    def tick(self, state: ArmState) -> Report:
        """See `Stage`."""
        if self._line is None:
            try:
                self._line, self._started = plan_line(self._arm, state, [self._end], self._speed), state.stamp
            except C2FError as error:
                return Report(state.stamp, Phase.APPROACH, outcome=Outcome.UNREACHABLE, message=str(error))
        line, time = self._line, state.stamp - self._started
        left = np.linalg.norm(step_between(state.base_from_hand, self._end).reshape(2, 3), axis=1)
        if time >= line.duration and (left < ARRIVED).all():
            return Report(state.stamp, Phase.APPROACH, np.zeros(6), left[0], outcome=Outcome.DONE)
        ahead = step_between(line.at(time), line.at(time + 0.001)) / 0.001
        behind = step_between(state.base_from_hand, line.at(max(0.0, time - RESPONSE)))
        return Report(state.stamp, Phase.APPROACH, ahead + GAIN * behind, left[0])
