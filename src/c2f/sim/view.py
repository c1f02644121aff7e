"""Where everything truly is at one instant, and the interface of whatever draws that."""

from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from c2f.geometry.camera import Pinhole
from c2f.geometry.pose import Array, invert, stepped

LAYER_HEIGHT = 0.0004  # Of a printed part's lines.


@dataclass(frozen=True, eq=False)
class View:
    """True poses. A part that is not there has None."""

    base_from_camera: Array
    base_from_hand: Array
    base_from_moving: Array | None
    base_from_fixed: Array | None
    table_height: float
    time: float = 0.0
    finger_shift: tuple[float, float] = (0.0, 0.0)  # Of each finger's box along the hand's y.
    twist: Array = field(default_factory=lambda: np.zeros(6))  # Of the hand's origin.

    def after(self, seconds: float) -> "View":
        """The view a moment later, if the hand keeps its speed."""
        hand = stepped(self.base_from_hand, self.twist * seconds)
        move = hand @ invert(self.base_from_hand)
        moving = None if self.base_from_moving is None else move @ self.base_from_moving
        camera, time = move @ self.base_from_camera, self.time + seconds
        return replace(self, base_from_camera=camera, base_from_hand=hand, base_from_moving=moving, time=time)


class Renderer(Protocol):
    """Draws clean images, with no sensor noise, through any pinhole."""

    def color(self, camera: Pinhole, view: View) -> Array:
        """(h, w, 3) uint8 RGB."""

    def depth(self, camera: Pinhole, view: View) -> Array:
        """(h, w) float32 z in metres."""
