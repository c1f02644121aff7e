"""A calibration rig in the simulator, with every error of the trial protocol and two more."""

import math

import numpy as np

from c2f.control.bridge import Bridge
from c2f.control.signals import ArmState, Command
from c2f.drivers.calibration import board
from c2f.drivers.calibration.file import Calibration, apart, as_fields
from c2f.geometry.kinematics import load_arm
from c2f.geometry.pose import Array, lifted, pose
from c2f.parts.task import load_task
from c2f.perception.frame import Frame
from c2f.settings import Settings, Transform
from c2f.sim.board import Sheet, SheetFrame
from c2f.sim.cell import Cell

START_OFF = 0.02, math.radians(5)
_PIXELS_A_MM = 4


class SimulatedRig:
    """A `Rig`. Its frames are stamped on arrival, not at capture, and its board is printed up to 2 % off size."""

    def __init__(self, settings: Settings, seed: int) -> None:
        self.cell = Cell(load_task("square_0.5mm"), settings, seed, "absent")
        self.arm = load_arm(settings.arm)
        scene, rng = self.cell.scene, np.random.default_rng([seed, 5])
        shift, turn = (size * v / np.linalg.norm(v) for size, v in zip(START_OFF, rng.normal(size=(2, 3)), strict=True))
        guess = Transform.model_validate(as_fields(scene.hand_from_camera @ pose(shift, turn)))
        self.settings = settings.model_copy(update={"hand_from_camera": guess})
        camera = self.cell.view.base_from_camera
        ahead = camera[:3, 3] + camera[:3, 2] * (scene.table_height - camera[2, 3]) / camera[2, 2]
        centre = pose(ahead + np.append(rng.uniform(-0.03, 0.03, 2), 0)) @ lifted(0, rng.uniform(-np.pi, np.pi))
        pitch = rng.uniform(0.98, 1.02) / 1000 / _PIXELS_A_MM
        self.sheet = Sheet(
            board.picture(_PIXELS_A_MM), pitch, centre @ pose(rotvec=(np.pi, 0, 0)) @ pose(-board.CENTRE)
        )
        self._bridge = Bridge(self.cell, self.arm, self.settings)

    def tick(self, twist: Array) -> tuple[ArmState, Frame | None]:
        """See `Rig`."""
        self.cell.step()
        now, optics = self.cell.time, self.cell.scene.optics
        self._bridge.command(Command(now, twist), now)
        state, frame = self._bridge.tick(now), self.cell.take_frame()
        if frame is None:
            return state, None
        return state, SheetFrame(frame.stamp + optics.latency, self.sheet, frame.view.base_from_camera, optics)

    def errors(self, found: Calibration) -> tuple[float, float, float, float]:
        """How far a calibration is from the truth: offset, angle, delay and table height."""
        scene = self.cell.scene
        table = math.inf if found.table_height is None else abs(found.table_height - scene.table_height)
        delay = abs(found.camera_delay - scene.optics.latency)
        return (*apart(found.hand_from_camera.matrix, scene.hand_from_camera), delay, table)
