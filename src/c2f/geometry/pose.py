"""Rigid transforms as (4, 4) arrays, named ``a_from_b``. Metres and radians.

A *step* is a 6-vector: a translation, then a rotation vector. A *twist* is a step a second.
"""

import math

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

Array = np.ndarray


def pose(xyz: ArrayLike = (0, 0, 0), rotvec: ArrayLike | None = None) -> Array:
    """The transform with this translation and rotation vector."""
    out = np.eye(4)
    out[:3, 3] = xyz
    if rotvec is not None:
        out[:3, :3] = cv2.Rodrigues(np.array(rotvec, float))[0]
    return out


def from_quaternion(xyz: ArrayLike, xyzw: ArrayLike) -> Array:
    """The transform with this translation and quaternion."""
    return pose(xyz, Rotation.from_quat(np.array(xyzw, float)).as_rotvec())


def quaternion(a_from_b: Array) -> Array:
    """The rotation as x, y, z, w."""
    return Rotation.from_matrix(a_from_b[:3, :3]).as_quat()


def lifted(height: float, yaw: float = 0.0) -> Array:
    """A move along z and a turn about it."""
    c, s = np.cos(yaw), np.sin(yaw)
    return np.array([[c, -s, 0, 0], [s, c, 0, 0], [0, 0, 1, height], [0, 0, 0, 1]])


def yaw_of(a_from_b: Array) -> float:
    """The turn about z of a transform with little tilt."""
    return float(np.arctan2(a_from_b[1, 0] - a_from_b[0, 1], a_from_b[0, 0] + a_from_b[1, 1]))


def levelled(a_from_b: Array) -> Array:
    """The transform with its tilt taken out."""
    return pose(a_from_b[:3, 3]) @ lifted(0, yaw_of(a_from_b))


def wrap_yaw(yaw: float, order: int) -> float:
    """The smallest angle that equals ``yaw`` under an ``order``-fold symmetry (0 is round)."""
    if order == 0:
        return 0.0
    period = 2 * np.pi / order
    return float((yaw + period / 2) % period - period / 2)


def invert(a_from_b: Array) -> Array:
    """Return ``b_from_a``."""
    out = np.eye(4)
    out[:3, :3] = a_from_b[:3, :3].T
    out[:3, 3] = -out[:3, :3] @ a_from_b[:3, 3]
    return out


def apply(a_from_b: Array, points: Array) -> Array:
    """Map (..., 3) points of frame b into frame a."""
    return points @ a_from_b[:3, :3].T + a_from_b[:3, 3]


def cross_matrix(v: Array) -> Array:
    """The matrix with ``cross_matrix(v) @ w == v x w``."""
    return np.array([[0, -v[2], v[1]], [v[2], 0, -v[0]], [-v[1], v[0], 0]])


def step_between(start: Array, end: Array) -> Array:
    """The step from one pose to another, along the axes of their common parent."""
    r = end[:3, :3] @ start[:3, :3].T
    turn, cosine = np.array([r[2, 1] - r[1, 2], r[0, 2] - r[2, 0], r[1, 0] - r[0, 1]]) / 2, (r.trace() - 1) / 2
    if cosine < -0.9:  # SciPy is exact near half a turn, but too slow to call on every tick.
        turn = Rotation.from_matrix(r).as_rotvec()
    elif sine := math.hypot(*turn):
        turn *= math.atan2(sine, cosine) / sine
    return np.concatenate([end[:3, 3] - start[:3, 3], turn])


def stepped(start: Array, step: Array) -> Array:
    """The inverse of `step_between`: move the origin, and turn about it."""
    out = pose(start[:3, 3] + step[:3], step[3:])
    out[:3, :3] = out[:3, :3] @ start[:3, :3]
    return out
