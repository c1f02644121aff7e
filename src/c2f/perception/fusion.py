"""A Kalman filter that fuses the keypoint network's answers.

From one viewpoint a network makes much the same error in every frame, so averaging cannot remove it. The filter
keeps that error as a state, which fades as the hand moves. A touch on the rim tells the height, and so most of it.
"""

import numpy as np

from c2f.geometry.pose import Array
from c2f.perception.belief import Sighting

SHARED = 0.8  # Of a frame's error variance, the part that the next frame repeats.
FADE_TRAVEL, FADE_SECONDS = 0.03, 10.0  # Over which that part becomes a new one.
SKEW = 0.015  # Radians between the axes that the camera measures along and those that the arm moves along.
BEND = 0.0003  # Metres a newton; the encoders do not see it.
CREEP = np.array([0.0001, 0.0001, 0.0001, 0.001])  # Of the entry, per root second.
TOUCH_SIGMA = 0.00015
SURPRISE = 30.0  # A squared Mahalanobis distance that means the part has moved, or the old frames were wrong.


class Fusion:
    """Estimates the aligned entry pose as x, y, z and yaw. It starts at zero, with these sigmas."""

    def __init__(self, sigmas: Array) -> None:
        self._state = np.zeros(8)  # The entry, then the shared error in units of its sigma.
        self._variance = np.diag([*sigmas**2, 1, 1, 1, 1])

    @property
    def entry(self) -> Array:
        """The estimate."""
        return self._state[:4]

    @property
    def covariance(self) -> Array:
        """(4, 4) of the estimate."""
        return self._variance[:4, :4]

    def wander(self, last: Sighting, now: Sighting) -> None:
        """Allow for the time, the travel and the change of load between two frames."""
        seconds = abs(now.frame.stamp - last.frame.stamp)
        travel = np.linalg.norm(now.base_from_hand[:3, 3] - last.base_from_hand[:3, 3])
        kept = np.repeat([1, np.exp(-travel / FADE_TRAVEL - seconds / FADE_SECONDS)], 4)
        shift = SKEW**2 * travel * FADE_TRAVEL + (BEND * (now.load - last.load)) ** 2
        added = 1 - kept**2
        added[:4] = CREEP**2 * seconds + (shift, shift, shift, 0)
        self._state = kept * self._state
        self._variance = self._variance * np.outer(kept, kept) + np.diag(added)

    def see(self, measured: Array, error: Array, noise: Array) -> None:
        """Fuse one frame. ``error`` is the network's own covariance; ``noise`` is new in each frame."""
        variances, directions = np.linalg.eigh(error)
        reads = np.hstack([np.eye(4), directions * np.sqrt(SHARED * variances.clip(0)) @ directions.T])
        innovation, noise = measured - reads @ self._state, noise + (1 - SHARED) * error
        if innovation @ np.linalg.solve(reads @ self._variance @ reads.T + noise, innovation) > SURPRISE:
            self._variance[:4, :4] += np.outer(innovation, innovation)
        self._correct(reads, innovation, noise)

    def touch(self, height: float) -> None:
        """The part is in contact at this z. If that may well be the entry's, it rests on the rim."""
        innovation = height - self._state[2]
        if innovation**2 < 2.5**2 * (self._variance[2, 2] + TOUCH_SIGMA**2):
            self._correct(np.eye(8)[2:3], np.array([innovation]), np.array([[TOUCH_SIGMA**2]]))

    def _correct(self, reads: Array, innovation: Array, noise: Array) -> None:
        gain = np.linalg.solve(reads @ self._variance @ reads.T + noise, reads @ self._variance).T
        rest = np.eye(8) - gain @ reads
        self._state = self._state + gain @ innovation
        self._variance = rest @ self._variance @ rest.T + gain @ noise @ gain.T
