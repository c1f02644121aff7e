"""Frames of a scene with no physics, to test and train perception."""

import numpy as np

from c2f.geometry.kinematics import load_arm, solve_joints
from c2f.geometry.pose import Array, invert
from c2f.parts.task import Task
from c2f.perception.belief import Sighting
from c2f.settings import Settings
from c2f.sim.camera import SimCamera
from c2f.sim.scene import draw_scene
from c2f.sim.view import View


class Still:
    """Puts the arm anywhere, at rest. Each method returns what the sensors give, and the truth."""

    def __init__(
        self, task: Task, settings: Settings, seed: int, condition: str = "nominal", renderer: str = "raster"
    ) -> None:
        self.scene = draw_scene(task, settings, seed, condition)
        self.camera = SimCamera(task, self.scene, renderer)
        self._arm = load_arm(settings.arm)
        self._joints = self._arm.neutral

    def neutral(self, time: float = 0.0) -> tuple[Sighting, View]:
        """The start of a trial."""
        return self._at_joints(self._arm.neutral + self.scene.mechanics.joint_offsets, time)

    def at(self, fixed_from_moving: Array, time: float = 0.0) -> tuple[Sighting, View]:
        """With the held part truly here. ``time`` seeds the noise."""
        hand = self.scene.base_from_fixed @ fixed_from_moving @ invert(self.scene.hand_from_moving)
        self._joints = solve_joints(self._arm, hand, self._joints)
        return self._at_joints(self._joints, time)

    def _at_joints(self, joints: Array, time: float) -> tuple[Sighting, View]:
        view = self.scene.view(self._arm.base_from_hand(joints), time)
        measured = self._arm.base_from_hand(joints - self.scene.mechanics.joint_offsets)
        return Sighting(self.camera.expose(view, time), measured, np.zeros(6), 0.0), view
