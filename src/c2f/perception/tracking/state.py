"""The Kalman filter's state: both parts as the camera sees them, and every error that would pass for their pose.

Poses are corrected by steps along their own axes. The fixed part is held in the camera's frame, so the hand-eye
error enters only through the arm's motion, and the relative pose stays well conditioned.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from c2f.geometry.camera import Pinhole
from c2f.geometry.pose import Array, cross_matrix, invert, pose, step_between
from c2f.perception.belief import Sighting
from c2f.perception.tracking.model import GROUPS

_SIZES = (6, 6, 6, 6, 1, 1, 3, 1, 2, 2, 3, 2 * GROUPS)
(
    FIXED_POSE,  # camera_from_fixed, were the hand where its encoders say.
    MOVING_POSE,  # camera_from_moving.
    MOUNT,  # hand_from_camera.
    SWAY,  # Where the camera truly is in this one frame: bending, backlash and the stamp's jitter.
    CLOCK,  # The steady error of the stamps, in seconds.
    READOUT,  # The time that a rolling shutter takes from the top row to the bottom.
    LENS,  # The focal length's relative error, and the principal point's in pixels.
    BLOOM,  # Pixels by which a bright side spreads over a black one.
    SWELL,  # How far each part's faces lie outside their CAD.
    ROUNDING,  # The radius of each part's edges.
    DEPTH,  # The depth's relative error, and its offset on each part.
    EDGES,  # Pixels by which each group of edges is off, from shading and shadows.
) = (slice(a, b) for a, b in pairwise((0, *accumulate(_SIZES))))
SIZE = EDGES.stop
POSES = (FIXED_POSE, MOVING_POSE)

STAMP_SIGMA = 0.006
EDGE_SIGMA_PX = 0.06  # At the least; the images tell how much more.
EDGE_MEMORY_S, EDGE_MEMORY_M = 5.0, (0.08, 0.3)  # An edge's error is new after this time, or this travel by part.
FIXED_SIGMA = (0.006, 0.006, 0.006, 0.02, 0.02, 0.035)  # Of a located part, with the calibration's share.
GRASP_SIGMA = (0.0015, 0.0015, 0.0015, 0.007, 0.007, 0.025)
MOUNT_SIGMA = (0.002, 0.002, 0.002, 0.011, 0.011, 0.011)
BLOOM_SIGMA_PX = 0.3
SWELL_SIGMA, ROUNDING_SIGMA = 4e-5, 1.5e-4
DEPTH_SIGMAS = (0.012, 1.2e-4, 1.2e-4)
LENS_SIGMAS = (0.003, 1.2, 1.2)
SLIP_LOAD = 15.0


def adjoint(a_from_b: Array) -> Array:
    """(6, 6): turns a small step along b's axes, about its origin, into the same motion as a step of a."""
    out = np.zeros((6, 6))
    out[:3, :3] = out[3:, 3:] = a_from_b[:3, :3]
    out[:3, 3:] = cross_matrix(a_from_b[:3, 3]) @ a_from_b[:3, :3]
    return out


def _step(step: Array) -> Array:
    return pose(step[:3], step[3:])


@dataclass(frozen=True, eq=False)
class State:
    """The estimate at one sighting."""

    sighting: Sighting
    poses: tuple[Array, Array, Array]  # Of FIXED_POSE, MOVING_POSE and MOUNT.
    values: Array  # (SIZE,): all that is not a pose.
    covariance: Array
    scatter: Array  # (2,): the variance of each part's EDGES, as the images have shown it.

    @classmethod
    def prior(cls, sighting: Sighting, base_from_fixed: Array, hand_from_moving: Array, mount: Array) -> "State":
        """What is known before any pixel is read."""
        fixed, moving = invert(sighting.base_from_hand @ mount) @ base_from_fixed, invert(mount) @ hand_from_moving
        sigma = np.zeros(SIZE)
        sigma[FIXED_POSE], sigma[MOVING_POSE], sigma[MOUNT] = FIXED_SIGMA, GRASP_SIGMA, MOUNT_SIGMA
        sigma[CLOCK], sigma[READOUT], sigma[LENS] = STAMP_SIGMA, 0.02, LENS_SIGMAS
        sigma[BLOOM], sigma[SWELL], sigma[DEPTH], sigma[EDGES] = (
            BLOOM_SIGMA_PX,
            SWELL_SIGMA,
            DEPTH_SIGMAS,
            EDGE_SIGMA_PX,
        )
        sigma[ROUNDING] = ROUNDING_SIGMA
        mixing = np.eye(SIZE)
        mixing[MOVING_POSE, MOUNT] = -adjoint(invert(moving))
        state = cls(
            sighting, (fixed, moving, mount), np.zeros(SIZE), mixing * sigma**2 @ mixing.T, np.full(2, EDGE_SIGMA_PX**2)
        )
        return state.at(sighting)

    def at(self, sighting: Sighting) -> "State":
        """The prediction for a later sighting."""
        fixed, moving, mount = self.poses
        hand, before = sighting.base_from_hand, self.sighting.base_from_hand
        moved = invert(hand @ mount) @ before @ mount @ fixed
        travel, turn = np.linalg.norm(step_between(before, hand).reshape(2, 3), axis=1)
        elapsed = abs(sighting.frame.stamp - self.sighting.frame.stamp)

        kept = np.ones(SIZE)
        kept[SWAY] = 0
        kept[EDGES] = np.repeat(np.exp(-elapsed / EDGE_MEMORY_S - travel / np.array(EDGE_MEMORY_M)), GROUPS)
        transition = np.diag(kept)
        transition[FIXED_POSE, MOUNT] = adjoint(invert(fixed)) - adjoint(invert(moved))
        drift = np.zeros(SIZE)  # Variances. Errors in the arm's kinematics grow with its motion.
        drift[FIXED_POSE] = np.repeat([1.5e-7, 1e-6], 3) * (travel + 0.2 * turn) + np.repeat([1e-10, 1e-8], 3) * elapsed
        drift[MOVING_POSE] = np.repeat([1e-10, 1e-8], 3) * elapsed * (1 + 1e3 * max(0, sighting.load - SLIP_LOAD))
        drift[EDGES] = np.repeat(self.scatter, GROUPS) * (1 - kept[EDGES] ** 2)
        covariance = transition @ self.covariance @ transition.T + np.diag(drift)

        state = State(sighting, (moved, moving, mount), kept * self.values, covariance, self.scatter)
        bending = np.repeat([5e-5 + 3e-4 * sighting.load, 1e-4 + 5e-4 * sighting.load], 3)
        camera_from_hand, jitter = adjoint(invert(mount)), STAMP_SIGMA * state.twist
        covariance[SWAY, SWAY] = camera_from_hand * bending**2 @ camera_from_hand.T + np.outer(jitter, jitter)
        return state

    @cached_property
    def twist(self) -> Array:
        """The camera's twist along its own axes."""
        of_hand = (self.sighting.twist.reshape(2, 3) @ self.sighting.base_from_hand[:3, :3]).ravel()
        return adjoint(invert(self.poses[2])) @ of_hand

    @cached_property
    def seen(self) -> tuple[Array, Array]:
        """Both parts' true poses in the camera's frame, at the moment of the exposure."""
        return invert(_step(self.values[SWAY] + self.values[CLOCK] * self.twist)) @ self.poses[0], self.poses[1]

    def seen_jacobian(self, part: int) -> Array:
        """(6, SIZE): how a part's `seen` pose depends on the state."""
        out = np.zeros((6, SIZE))
        out[:, POSES[part]] = np.eye(6)
        if part == 0:
            out[:, SWAY] = -adjoint(invert(self.poses[0]))
            out[:, CLOCK.start] = out[:, SWAY] @ self.twist
        return out

    @cached_property
    def camera(self) -> Pinhole:
        """The intrinsics, corrected."""
        told, (zoom, dx, dy) = self.sighting.frame.camera, self.values[LENS]
        return replace(told, fx=told.fx * (1 + zoom), fy=told.fy * (1 + zoom), cx=told.cx + dx, cy=told.cy + dy)

    def corrected(self, change: Array, covariance: Array | None = None) -> "State":
        """The state moved by (SIZE,) ``change``."""
        fixed, moving, mount = (p @ _step(change[s]) for p, s in zip(self.poses, (*POSES, MOUNT), strict=True))
        values = self.values + change
        values[: MOUNT.stop] = 0
        covariance = self.covariance if covariance is None else covariance
        return State(self.sighting, (fixed, moving, mount), values, covariance, self.scatter)

    def scattered(self, scatter: Array) -> "State":
        """The state with a new `scatter`. A rise counts at once; a fall, as the edges' errors renew."""
        scatter, covariance = np.maximum(scatter, EDGE_SIGMA_PX**2), self.covariance.copy()
        covariance[EDGES, EDGES] += np.diag(np.repeat(np.maximum(0, scatter - self.scatter), GROUPS))
        return replace(self, covariance=covariance, scatter=scatter)

    def loosened(self, part: int, sigma: tuple[float, ...]) -> "State":
        """The state after a part may have been moved by this much."""
        covariance = self.covariance.copy()
        covariance[POSES[part], POSES[part]] += np.diag(np.square(sigma))
        return replace(self, covariance=covariance)

    def relative(self, seen: bool) -> tuple[Array, Array]:
        """``fixed_from_moving`` and its covariance as a step: as in this frame, or with the arm unbent."""
        fixed = self.seen[0] if seen else self.poses[0]
        relative = invert(fixed) @ self.poses[1]
        by_fixed = -np.eye(6)
        by_fixed[:3, 3:] = cross_matrix(relative[:3, 3])
        jacobian = by_fixed @ (self.seen_jacobian(0) if seen else np.eye(6, SIZE))
        jacobian[:, MOVING_POSE] = adjoint(relative * (1, 1, 1, 0))
        return relative, jacobian @ self.covariance @ jacobian.T
