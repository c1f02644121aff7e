"""The simulated cell: an arm to command, and the sensors that a real one has."""

from collections import deque
from dataclasses import replace

import numpy as np

from c2f.control.signals import TICK, Reading
from c2f.geometry.kinematics import load_arm
from c2f.geometry.pose import Array, invert, step_between
from c2f.parts.task import Task
from c2f.settings import Settings
from c2f.sim.camera import SimCamera, SimFrame
from c2f.sim.physics import Physics
from c2f.sim.scene import draw_scene
from c2f.sim.truth import Truth
from c2f.sim.view import View

FRAME_RATES = {"raster": 30, "path": 10}
VELOCITY_LAG = FORCE_LAG = 0.03
FORCE_NOISE = 0.5
STAMP_ERROR = 0.01
GRIPPER_TIME, FINGER_TRAVEL = 0.3, 0.005
NUDGE_TIME = 0.05


class Cell:
    """A `Driver` with a camera. ``scene``, ``truth`` and ``view`` are for scoring and drawing alone."""

    def __init__(
        self, task: Task, settings: Settings, seed: int, condition: str = "nominal", renderer: str = "raster"
    ) -> None:
        self._settings, self._condition, self._renderer = settings, condition, renderer
        self._arm = load_arm(settings.arm)
        self._ticks = 0
        self._command, self._velocities = np.zeros((2, len(self._arm.neutral)))
        self._load(task, seed, self._arm.neutral)

    def _load(self, task: Task, seed: int, encoders: Array) -> None:
        self.task, self.scene = task, draw_scene(task, self._settings, seed, self._condition)
        self._camera = SimCamera(task, self.scene, self._renderer)
        self._physics = Physics(task, self._arm, self.scene, encoders + self.scene.mechanics.joint_offsets)
        self._rng = np.random.default_rng([seed, 1])
        self._start = self._physics.pose_of("hand")
        self._force = self.scene.mechanics.force_bias.copy()
        self._holding, self._gripper_done = True, 0.0
        self._left_at: Array | None = None  # Where a released part lies.
        self._nudge_ticks = 0
        self.view = self.scene.view(self._start, self.time)
        self.truth = Truth(task, self._fixed_from_moving())
        self._arrived: SimFrame | None = None
        self._in_flight: deque[SimFrame] = deque()
        self._next_exposure = self.time - 0.2 + self._rng.uniform(0, 1 / FRAME_RATES[self._renderer])
        self._sense(np.zeros(3), np.zeros(3))

    def reload(self, task: Task) -> None:
        """Lay out this seed's scene for another task. The arm stays where it is."""
        self._load(task, self.scene.seed, self.read().joints)

    @property
    def time(self) -> float:
        """Seconds since the cell started."""
        return self._ticks * TICK

    def read(self) -> Reading:
        """See `Driver`."""
        return self._reading

    def send(self, velocities: Array) -> None:
        """See `Driver`."""
        speeds = np.clip(velocities, -self._arm.max_speed, self._arm.max_speed)
        self._command = np.where(abs(speeds) < self.scene.mechanics.least_speed, 0.0, speeds)

    def grip(self, close: bool | None) -> None:
        """See `Driver`. At home, opened fingers stay empty, and closing them takes a new part."""
        if close in (None, self._holding):
            return
        if not close:
            self._holding, self._left_at = False, None if self.at_home else self._physics.pose_of("moving")
            self._physics.let_go()
        elif self.at_home:
            self.reload(self.task)
        self._gripper_done = self.time + GRIPPER_TIME

    def take_frame(self) -> SimFrame | None:
        """The newest frame that has arrived, once."""
        frame, self._arrived = self._arrived, None
        return frame

    def step(self) -> None:
        """Advance by one tick."""
        change = (self._command - self._velocities) * (1 - np.exp(-TICK / VELOCITY_LAG))
        self._velocities += np.clip(change, -self._arm.max_acceleration * TICK, self._arm.max_acceleration * TICK)
        self._nudge()
        force = self._physics.step(self._velocities)
        self._ticks += 1
        before, self.view = self.view, self._look_around()
        self.truth.update(self._fixed_from_moving(), float(np.linalg.norm(force)))
        self._sense(force, (self.view.twist - before.twist)[:3] @ self.view.base_from_hand[:3, :3] / TICK)
        if self._left_at is not None and self._near_home:  # Before the goal ends, as the next may follow at once.
            self._load(self.task, self.scene.seed + 1, self._reading.joints)

    @property
    def at_home(self) -> bool:
        """Whether the arm rests at its neutral pose."""
        return self._near_home and bool(abs(self._velocities).max() < 0.05)

    @property
    def _near_home(self) -> bool:
        away = step_between(self._arm.base_from_hand(self._reading.joints), self._arm.base_from_hand(self._arm.neutral))
        return bool(abs(away).max() < 0.01)

    def _nudge(self) -> None:
        if self.scene.nudge and self.truth.fixed_from_moving is not None:
            (height, shift), ticks = self.scene.nudge, round(NUDGE_TIME / TICK)
            reached = self.truth.fixed_from_moving[2, 3] < self.task.depth + height
            if (reached or self._nudge_ticks) and self._nudge_ticks < ticks:
                self._nudge_ticks += 1
                self._physics.shift_fixed(shift / ticks)

    def _look_around(self) -> View:
        hand = self._physics.pose_of("hand")
        view = self.scene.view(hand, self.time)
        opening = 0.0 if self._holding else FINGER_TRAVEL
        return replace(
            view,
            base_from_moving=self._physics.pose_of("moving") if self._holding else self._left_at,
            base_from_fixed=None if self.scene.absent else self._physics.pose_of("fixed"),
            finger_shift=(view.finger_shift[0] + opening, view.finger_shift[1] - opening),
            twist=step_between(self.view.base_from_hand, hand) / TICK,
        )

    def _fixed_from_moving(self) -> Array | None:
        fixed, moving = self.view.base_from_fixed, self.view.base_from_moving
        return None if fixed is None or moving is None else invert(fixed) @ moving

    def _sense(self, force: Array, acceleration: Array) -> None:
        mechanics, moved = self.scene.mechanics, self.view.base_from_hand[:3, 3] - self._start[:3, 3]
        bias = mechanics.force_bias + mechanics.force_drift @ moved + mechanics.force_inertia * acceleration
        self._force += (mechanics.force_signs * force + bias - self._force) * (1 - np.exp(-TICK / FORCE_LAG))
        self._reading = Reading(
            joints=self._physics.joints - mechanics.joint_offsets,
            velocities=self._velocities.copy(),
            force=self._force + self._rng.normal(0, FORCE_NOISE, 3),
            holding=self._holding,
            gripper_busy=self.time < self._gripper_done,
        )
        while self._next_exposure <= self.time:
            stamp = self._next_exposure + self._rng.uniform(-STAMP_ERROR, STAMP_ERROR)
            self._in_flight.append(self._camera.expose(self.view.after(self._next_exposure - self.time), stamp))
            self._next_exposure += 1 / FRAME_RATES[self._renderer]
        while self._in_flight and self._in_flight[0].view.time + self.scene.optics.latency <= self.time:
            self._arrived = self._in_flight.popleft()
