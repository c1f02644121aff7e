"""What the fine stage believes about both parts, and the interface of whatever forms that belief."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from c2f.geometry.pose import Array, invert
from c2f.perception.frame import Frame


@dataclass(frozen=True, eq=False)
class Belief:
    """Two constants that, with the arm's pose, give the one part relative to the other at any time.

    Each alone may share the calibration's error; only `fixed_from_moving` needs to be true.
    """

    stamp: float  # Of the newest frame that supports it.
    base_from_fixed: Array
    hand_from_moving: Array
    covariance: Array  # (6, 6) of ``fixed_from_moving`` as a step along the fixed part's axes.
    confidence: float  # 0 to 1.
    pixels: Array = field(default_factory=lambda: np.empty((0, 2)))  # Keypoints or edge points, to draw.
    # The held part's height above its seat in that frame, and its sigma, whatever the arm's bending.
    gap: tuple[float, float] | None = None
    rebuilt: Array | None = None  # The depth image that a network made of that frame, to draw.

    def fixed_from_moving(self, base_from_hand: Array) -> Array:
        """The held part relative to its seat."""
        return invert(self.base_from_fixed) @ base_from_hand @ self.hand_from_moving


@dataclass(frozen=True, eq=False)
class Sighting:
    """A frame, and what the arm was doing at its stamp."""

    frame: Frame
    base_from_hand: Array
    twist: Array  # Of the hand's origin, along the base's axes.
    load: float  # Contact force in N. It bends the arm by up to 0.5 mm a newton, unseen by the encoders.


class Estimator(Protocol):
    """Follows both parts through one attempt, from the start of the approach to the seat."""

    @property
    def searched(self) -> bool:
        """Whether the last update was a wide search to lock on, which takes longer than a step."""

    def update(self, sighting: Sighting) -> Belief | None:
        """The belief after this frame; None while there is no lock."""
