"""The arm, the grasp and contact, in MuJoCo.

The joints follow their speeds exactly, like a geared arm. All give is in a six-axis spring at the hand, which the
encoders do not see, and in the fingers' grip, which slips.
"""

from dataclasses import replace
from typing import Any

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from c2f.control.signals import TICK
from c2f.geometry.kinematics import Arm, load_arm, solve_joints
from c2f.geometry.pose import Array, invert, lifted, pose
from c2f.parts.task import Task
from c2f.settings import Settings
from c2f.sim.collision import collision_pieces
from c2f.sim.flaws import off_cad
from c2f.sim.scene import Scene, draw_scene

SLIP_FORCE = 25.0
HAND_MASS, HAND_INERTIA, DAMPING_RATIO = 1.0, 0.01, 0.7
_SAMPLES = 5  # Of the contact force, in a tick.
_GEARED = 1e6  # An inertia that no contact can slow.
# Bits of MuJoCo's contact filter.
_GRIPPER, _HELD = 1, 2


def _placed(a_from_b: Array) -> dict[str, Any]:
    return {"pos": a_from_b[:3, 3], "quat": Rotation.from_matrix(a_from_b[:3, :3]).as_quat(scalar_first=True)}


def _body(parent: "mujoco.MjsBody", name: str, parent_from_body: Array, mass: float = 1.0) -> "mujoco.MjsBody":
    inertia = [mass * HAND_INERTIA / HAND_MASS] * 3
    return parent.add_body(name=name, mass=mass, inertia=inertia, explicitinertial=True, **_placed(parent_from_body))


def _build(task: Task, arm: Arm, scene: Scene, substeps: int) -> "mujoco.MjModel":
    spec, mechanics = mujoco.MjSpec(), scene.mechanics
    spec.option.timestep, spec.option.gravity = TICK / substeps, (0, 0, 0)  # A real arm holds its own weight.
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.cone, spec.option.ccd_tolerance = mujoco.mjtCone.mjCONE_ELLIPTIC, 1e-8
    spec.option.tolerance = 1e-8 / _GEARED  # The solver scales it by the inertia.
    stiff = {"solref": (2 * TICK / substeps, 1), "solimp": (0.99, 0.99, 0.001, 0.5, 2)}
    box, slide, hinge = mujoco.mjtGeom.mjGEOM_BOX, mujoco.mjtJoint.mjJNT_SLIDE, mujoco.mjtJoint.mjJNT_HINGE

    def add_geom(body: "mujoco.MjsBody", kind: int = 0, meets: int = 0, **shape: Any) -> None:
        body.add_geom(contype=kind, conaffinity=meets, friction=(mechanics.friction, 0, 0), **stiff, **shape)

    link = spec.worldbody
    for name, origin, axis in zip(arm.link_names, arm.origins, arm.axes, strict=False):
        link = _body(link, name, origin)
        link.add_joint(type=hinge, axis=axis, armature=_GEARED)
    hand = _body(link, "c2f_hand", arm.origins[-1], 0.9 * HAND_MASS)
    springs = (slide, mechanics.stiffness, HAND_MASS), (hinge, mechanics.turn_stiffness, HAND_INERTIA)
    for kind, stiffness, mass in springs:
        for axis in np.eye(3):
            hand.add_joint(
                armature=max(0.0, stiffness * (TICK / substeps) ** 2 - mass),  # Keeps a rigid hand stable.
                type=kind,
                axis=axis,
                stiffness=stiffness,
                damping=2 * DAMPING_RATIO * np.sqrt(stiffness * mass),
            )
    for (low, high), shift in zip(task.gripper_boxes, (scene.finger_shift, scene.finger_shift, 0), strict=True):
        add_geom(hand, kind=_GRIPPER, type=box, pos=(low + high) / 2 + (0, shift, 0), size=(high - low) / 2)
    moving = _body(hand, "c2f_moving", scene.hand_from_moving, 0.1 * HAND_MASS)
    for axis in np.eye(3)[[0, 2]]:
        grip = {f"{key}_friction": value for key, value in stiff.items()} | {
            "solimp_friction": (0.9999, 0.9999, 1, 0.5, 2)
        }
        moving.add_joint(type=slide, axis=axis, frictionloss=SLIP_FORCE, armature=0.5, **grip)

    fixed = spec.worldbody.add_body(name="c2f_fixed", mocap=True, **_placed(scene.base_from_fixed))
    filters = {"kind": _HELD}, {"meets": 0 if scene.absent else _HELD | _GRIPPER}
    for part, (body, pieces) in enumerate(zip((moving, fixed), collision_pieces(task), strict=True)):
        for i, vertices in enumerate(pieces):
            true = vertices if scene.face_errors is None else off_cad(vertices, scene.face_errors[part])
            shell = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
            spec.add_mesh(name=f"{part}_{i}", uservert=true.ravel(), inertia=shell)
            add_geom(body, **filters[part], type=mujoco.mjtGeom.mjGEOM_MESH, meshname=f"{part}_{i}")
    plane = {"type": mujoco.mjtGeom.mjGEOM_PLANE, "size": (1, 1, 1)}
    if scene.stop is not None:
        add_geom(spec.worldbody, meets=_HELD, **plane, **_placed(scene.base_from_fixed @ lifted(scene.stop)))
    add_geom(spec.worldbody, meets=_HELD | _GRIPPER, **plane, pos=(0, 0, scene.table_height))
    return spec.compile()


class Physics:
    """The true state of a scene."""

    def __init__(self, task: Task, arm: Arm, scene: Scene, joints: Array) -> None:
        # A part sinks in by about one step's travel, and that must stay well under the clearance.
        self._substeps = _SAMPLES * int(np.clip(np.ceil(0.0005 / task.clearance), 2, 10))
        self._model = _build(task, arm, scene, self._substeps)
        self._data = mujoco.MjData(self._model)
        self._count, self._backlash = len(joints), scene.mechanics.backlash
        self._data.qpos[: self._count] = joints
        mujoco.mj_forward(self._model, self._data)

    @property
    def joints(self) -> Array:
        """The true joint angles."""
        return self._data.qpos[: self._count].copy()

    def pose_of(self, body: str) -> Array:
        """The pose in the base of ``hand``, ``moving`` or ``fixed``."""
        state = self._data.body(f"c2f_{body}")
        out = pose(state.xpos)
        out[:3, :3] = state.xmat.reshape(3, 3)
        return out

    def step(self, velocities: Array) -> Array:
        """Move for one tick. Returns the mean contact force on hand and part, along the hand's axes."""
        spring, before = slice(self._count, self._count + 3), self.pose_of("hand")
        self._data.qvel[: self._count] = velocities
        force = np.zeros(3)
        for _ in range(_SAMPLES):
            mujoco.mj_step(self._model, self._data, self._substeps // _SAMPLES)
            force += self._data.qfrc_constraint[spring] / _SAMPLES
        mujoco.mj_kinematics(self._model, self._data)
        if self._backlash:
            slack = self._model.qpos_spring[spring] - (invert(before) @ self.pose_of("hand"))[:3, 3]
            self._model.qpos_spring[spring] = np.clip(slack, -self._backlash / 2, self._backlash / 2)
        return force

    def shift_fixed(self, shift: Array) -> None:
        """Push the fixed part along the table."""
        self._data.mocap_pos[0] += shift

    def let_go(self) -> None:
        """The held part no longer moves with the hand, so it touches nothing."""
        part = self._model.body("c2f_moving")
        self._model.geom_contype[part.geomadr[0] : part.geomadr[0] + part.geomnum[0]] = 0


def push_straight_down(task: Task, offset_xy: tuple[float, float] | Array) -> float:
    """Lower the part with a rigid hand, this far off centre. Returns the gap to the seat at which it stops."""
    settings = Settings()
    arm, scene = load_arm(settings.arm), draw_scene(task, settings, seed=0)
    scene = replace(scene, mechanics=replace(scene.mechanics, stiffness=1e7, turn_stiffness=1e6))
    start = pose((*offset_xy, 0)) @ lifted(task.depth + 0.0005, -task.twist)
    hand = scene.base_from_fixed @ start @ invert(scene.hand_from_moving)
    physics = Physics(task, arm, scene, solve_joints(arm, hand, arm.neutral))
    gap = goal = start[2, 3]
    while gap > 0:
        goal -= TICK * (0.005 if gap > task.depth - 0.0005 else 0.05)
        target = pose(scene.base_from_fixed[:3, 2] * (goal - start[2, 3])) @ hand
        force = physics.step((solve_joints(arm, target, physics.joints) - physics.joints) / TICK)
        gap = (invert(scene.base_from_fixed) @ physics.pose_of("moving"))[2, 3]
        if np.linalg.norm(force) > SLIP_FORCE / 2:
            break
    return max(0.0, float(gap))
