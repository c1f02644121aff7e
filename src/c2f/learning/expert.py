"""The scripted expert, derived from the task file: the poses that it visits, and its move from each.

It centres the part, comes down to the entry, rests there lightly and slides until the part drops in, pushes it
to the seat and twists. Its action is the move that remains to the aligned entry; below the entry that points
back up, and so says how far in the part is.
"""

import math

import numpy as np

from c2f.geometry.pose import Array, apply, invert, lifted, pose, wrap_yaw, yaw_of
from c2f.parts.task import Task
from c2f.perception.card import Aim, Range
from c2f.perception.crop import looking_at
from c2f.settings import Settings

FIXED_LANDMARKS, MOVING_LANDMARKS = 12, 8
LANDMARKS = FIXED_LANDMARKS + MOVING_LANDMARKS
MARGIN = 4  # Pixels stored around a crop, so that training can shift it.
TILT_SIGMA = math.radians(0.6)
START_YAW = 0.45  # The paper's.


def training_range(task: Task) -> Range:
    """Twice the hand-over's error, and no more yaw than the fit's symmetry can tell apart."""
    order = task.symmetry.fit
    yaw = min(START_YAW, 0.8 * math.pi / order) if order else 0.0
    return Range(sideways=0.024, above=task.file.bottleneck_mm / 1000 + 0.02, yaw=yaw)


def aim(task: Task) -> Aim:
    """A crop that holds the moving part's lower end and, from the bottleneck down, the entry."""
    span = float(np.clip(1.9 * task.moving.extents[:2].max(), 0.075, 0.16))
    span = max(span, 2 * task.file.bottleneck_mm / 1000)
    return Aim(target=(0.0, 0.0, round(-0.2 * span, 4)), span=round(span, 4))


def eye(task: Task, settings: Settings) -> Array:
    """Where the camera is, in the moving part's frame."""
    return (invert(task.hand_from_moving) @ settings.hand_from_camera.matrix)[:3, 3]


def centre(task: Task) -> Array:
    """The point of the fixed part that the initialisation network finds. Its symmetry must not move it."""
    middle = task.fixed.bounds.mean(axis=0)
    return np.round(middle if task.symmetry.fixed == 1 else middle * (0, 0, 1), 5) + 0.0


def fixed_from_entry(task: Task) -> Array:
    """The moving part, aligned, as it starts to go in."""
    return lifted(task.depth, -task.twist)


def _spread(vertices: Array, count: int, reach: float) -> Array:
    """Vertices near the origin that lie far apart, in height above all. That makes them corners."""
    distance = np.linalg.norm(vertices, axis=1)
    points = vertices[distance <= max(reach, np.sort(distance)[:count][-1])]
    chosen = [int(np.argmax(np.linalg.norm(points[:, :2], axis=1) + points[:, 2]))]
    nearest = np.full(len(points), np.inf)
    while len(chosen) < count:
        nearest = np.minimum(nearest, np.linalg.norm((points - points[chosen[-1]]) * (1, 1, 3), axis=1))
        chosen.append(int(np.argmax(nearest.round(6))))
    return points[chosen]


def landmarks(task: Task) -> tuple[Array, Array]:
    """The points that supervise the keypoints: of the fixed part in the entry's frame, and of the moving part."""
    reach, vertices = 0.7 * aim(task).span, np.asarray(task.fixed.vertices)
    fixed = apply(invert(fixed_from_entry(task)), vertices[vertices[:, 2] > vertices[:, 2].min() + 1e-6])
    return _spread(fixed, FIXED_LANDMARKS, reach), _spread(np.asarray(task.moving.vertices), MOVING_LANDMARKS, reach)


def draw_pose(task: Task, rng: np.random.Generator) -> Array:
    """``entry_from_moving`` somewhere on a noisy run of the expert. Most lie near the entry, where precision counts."""
    limits, tilt = training_range(task), rng.normal(0, TILT_SIGMA, 2)
    shares = [0.2, 0.2, 0.25, 0.08, 0.11, 0.16] if task.twist else [0.2, 0.2, 0.35, 0.1, 0.11, 0.04]
    phase = rng.choice(["start", "descend", "hover", "rest", "push", "twist"], p=shares)
    if phase in ("push", "twist"):
        play = task.clearance * rng.uniform(-1, 1, 3) * rng.uniform()
        xy, yaw = play[:2], play[2] / task.moving.extents[:2].max() * 2
        height = -task.depth * (rng.uniform() ** 1.5 if phase == "push" else rng.uniform(0.98, 1))
        yaw += task.twist * rng.uniform(0, 1.1) if phase == "twist" else 0
    else:
        wide = phase == "start" or rng.uniform() < 0.1
        sigma = 0.006 if phase == "descend" else 0.003
        xy = rng.uniform(-1, 1, 2) * limits.sideways if wide else rng.normal(0, sigma, 2)
        yaw = limits.yaw * (rng.uniform(-1, 1) if wide and rng.uniform() < 0.5 else rng.normal(0, 0.12))
        heights = {"start": limits.above * math.sqrt(rng.uniform()), "descend": limits.above * rng.uniform(0, 0.9)}
        height = heights.get(phase, abs(rng.normal(0, 0.007)) if phase == "hover" else rng.uniform(0, 0.0003))
    return pose((*xy, height), (*tilt, 0)) @ lifted(0, yaw if task.symmetry.fit else 0)


def draw_slip(task: Task, entry_from_moving: Array, rng: np.random.Generator) -> Array:
    """How much further the hand has turned than the part. A twist that meets a stop slips in the fingers."""
    slipped = task.twist and entry_from_moving[2, 3] < -0.97 * task.depth and rng.uniform() < 0.5
    return lifted(0, rng.uniform() * (1.1 * task.twist - yaw_of(entry_from_moving)) if slipped else 0)


def draw_turn(order: int, rng: np.random.Generator) -> Array:
    """A turn about z that a symmetry of this order allows."""
    return lifted(0, 2 * np.pi * (rng.integers(order) / order if order else rng.uniform()))


def action(task: Task, entry_from_moving: Array) -> Array:
    """The remaining move: x, y and z along the moving part's axes, and the least yaw that fits."""
    moving_from_entry = invert(entry_from_moving)
    return np.array([*moving_from_entry[:3, 3], wrap_yaw(yaw_of(moving_from_entry), task.symmetry.fit)])


def ray_axes(task: Task, settings: Settings) -> Array:
    """Rows in the moving part's frame: across the viewing ray twice, and along it."""
    return looking_at(eye(task, settings), np.zeros(3))[:3, :3].T
