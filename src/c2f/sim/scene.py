"""The trial protocol: all that a seed decides, and that the controllers never see."""

from dataclasses import dataclass, replace

import numpy as np
import trimesh

from c2f.errors import C2FError
from c2f.geometry.camera import D435_COLOR, Pinhole
from c2f.geometry.kinematics import load_arm
from c2f.geometry.pose import Array, apply, invert, lifted, pose
from c2f.parts.task import Task
from c2f.settings import CONDITIONS, Settings
from c2f.sim.look import Look, draw_look
from c2f.sim.view import View

REGION_LOW, REGION_HIGH = (0.275, -0.07), (0.625, 0.23)  # Where the fixed part may stand, in the base's x and y.
LEAST_VISIBLE = 0.7


@dataclass(frozen=True, eq=False)
class Optics:
    """The camera as it truly is."""

    camera: Pinhole
    latency: float
    noise: float  # Grey levels.
    blur: float  # Pixels.
    exposure: float
    disparity_noise: float  # Pixels.
    depth_scale: float = 1.0
    depth_holes: float = 0.0  # Share of the parts' pixels.
    readout: float = 0.0  # Of the rolling shutter, top to bottom.
    shutter: float = 0.0


@dataclass(frozen=True, eq=False)
class Mechanics:
    """The arm and its force reading as they truly are."""

    joint_offsets: Array
    stiffness: float  # N/m at the hand.
    turn_stiffness: float  # N m/rad.
    friction: float
    force_signs: Array
    force_bias: Array
    force_drift: Array  # (3, 3) N per metre moved.
    force_inertia: Array  # N per m/s².
    backlash: float = 0.0
    least_speed: float = 0.0


@dataclass(frozen=True, eq=False)
class Scene:
    """One trial's hidden truth."""

    seed: int
    condition: str
    table_height: float
    base_from_fixed: Array
    hand_from_moving: Array
    hand_from_camera: Array
    finger_shift: float  # The fingers close on the part wherever it is.
    optics: Optics
    mechanics: Mechanics
    look: Look
    redraws: int
    stop: float | None = None  # Height above the seat of an unseen stop.
    face_errors: Array | None = None  # (2 parts, 2 sides, 3 axes): how far faces are off their CAD.
    nudge: tuple[float, Array] | None = None  # At this height above entry, the fixed part shifts by this much.

    @property
    def absent(self) -> bool:
        """Whether there is no fixed part."""
        return self.condition == "absent"

    def view(self, base_from_hand: Array, time: float = 0.0) -> View:
        """The scene with the hand truly at this pose, holding its part."""
        return View(
            base_from_hand @ self.hand_from_camera,
            base_from_hand,
            base_from_hand @ self.hand_from_moving,
            None if self.absent else self.base_from_fixed,
            self.table_height,
            time,
            (self.finger_shift, self.finger_shift),
        )


def _visible_share(task: Task, points: Array, hand_from_camera: Array) -> float:
    """The share of hand-frame points that are in the image, and not behind the gripper or the held part."""
    pixels = D435_COLOR.project(apply(invert(hand_from_camera), points))
    seen = ((pixels >= 0) & (pixels < (D435_COLOR.width, D435_COLOR.height))).all(axis=1)
    eye = hand_from_camera[:3, 3]
    for box in (*task.gripper_boxes, apply(task.hand_from_moving, task.moving.bounds)):
        crossings = (box[:, None] - eye) / (points - eye)
        seen &= crossings.min(axis=0).max(axis=1) > crossings.max(axis=0).min(axis=1)
    return float(seen.mean())


def _place(task: Task, rng: np.random.Generator, table: float, hand: Array, mount: Array) -> tuple[Array, int]:
    """A pose of the fixed part that shows from neutral, and how many draws it refused."""
    points = trimesh.sample.sample_surface(task.fixed, 300, seed=0)[0]
    foot = np.append(task.fixed.bounds.mean(axis=0)[:2], task.fixed.bounds[0, 2])
    for redraws in range(200):
        stand = pose((*rng.uniform(REGION_LOW, REGION_HIGH), table), (*np.radians(rng.uniform(-0.5, 0.5, 2)), 0))
        base_from_fixed = stand @ lifted(0, rng.uniform(-np.pi, np.pi)) @ pose(-foot)
        if _visible_share(task, apply(invert(hand) @ base_from_fixed, points), mount) >= LEAST_VISIBLE:
            return base_from_fixed, redraws
    raise C2FError("From the neutral pose the camera never sees enough of the fixed part. Is it too large?")


def draw_scene(task: Task, settings: Settings, seed: int, condition: str = "nominal") -> Scene:
    """The scene of a seed. Conditions share all that they do not change."""
    if condition not in CONDITIONS:
        raise C2FError(f"Unknown condition '{condition}'. Known: {', '.join(CONDITIONS)}.")
    rng, placing, styling, extra = np.random.default_rng(seed).spawn(4)

    def within(limit: float | Array, count: int = 3) -> Array:
        return rng.uniform(-1, 1, count) * limit

    arm = load_arm(settings.arm)
    slip = pose(within(0.002), within(np.radians([0.5, 0.5, 2])))
    hand_from_camera = settings.hand_from_camera.matrix @ pose(within(0.003), within(np.radians(1)))
    focal, (dx, dy) = D435_COLOR.fx * rng.uniform(0.995, 1.005), within(2, 2)
    optics = Optics(
        camera=replace(D435_COLOR, fx=focal, fy=focal, cx=D435_COLOR.cx + dx, cy=D435_COLOR.cy + dy),
        latency=rng.uniform(0.06, 0.14),
        noise=rng.uniform(1, 4),
        blur=rng.uniform(0.4, 1),
        exposure=rng.uniform(0.7, 1.3),
        disparity_noise=rng.uniform(0.08, 0.16),
    )
    drift = rng.standard_normal((3, 3))
    mechanics = Mechanics(
        stiffness=rng.uniform(2000, 10000),
        turn_stiffness=rng.uniform(50, 300),
        friction=rng.uniform(0.2, 0.8),
        force_signs=rng.choice([-1.0, 1.0], 3),
        force_bias=within(2),
        force_drift=drift / np.linalg.norm(drift, axis=1, keepdims=True) * rng.uniform(0, 10, (3, 1)),
        force_inertia=within(1),
        joint_offsets=within(np.radians(0.1), len(arm.neutral)),
    )
    table = settings.table_height + placing.uniform(-0.005, 0.005)
    hand = arm.base_from_hand(arm.neutral + mechanics.joint_offsets)
    base_from_fixed, redraws = _place(task, placing, table, hand, hand_from_camera)
    reach = max(0.06, *(np.linalg.norm(m.vertices[:, :2], axis=1).max() for m in (task.fixed, task.moving)))
    look = draw_look(styling, condition, base_from_fixed[:2, 3], reach + 0.015)
    scene = Scene(
        seed=seed,
        condition=condition,
        table_height=table,
        base_from_fixed=base_from_fixed,
        hand_from_moving=task.hand_from_moving @ slip,
        hand_from_camera=hand_from_camera,
        finger_shift=-slip[1, 3],
        optics=optics,
        mechanics=mechanics,
        look=look,
        redraws=redraws,
    )
    return _under_condition(scene, task, extra)


def _under_condition(scene: Scene, task: Task, rng: np.random.Generator) -> Scene:
    match scene.condition:
        case "dark":
            return replace(scene, optics=replace(scene.optics, noise=6.0))
        case "blocked":
            return replace(scene, stop=rng.uniform(0.003, np.clip(task.depth, 0.003, 0.02)))
        case "nudge":
            heading = rng.uniform(0, 2 * np.pi)
            shift = 0.005 * np.array([np.cos(heading), np.sin(heading), 0])
            return replace(scene, nudge=(rng.uniform(0.002, 0.025), shift))
        case "harsh":
            scale = rng.uniform(0.98, 1.02)
            return replace(
                scene,
                optics=replace(scene.optics, depth_scale=scale, depth_holes=0.3, readout=0.025, shutter=0.01),
                mechanics=replace(scene.mechanics, backlash=0.0001, least_speed=0.001),
                face_errors=rng.uniform(-0.0001, 0.0001, (2, 2, 3)),
            )
    return scene
