"""The pinhole camera. Optical axes: x right, y down, z forward. Pixel centres are whole numbers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from c2f.geometry.pose import Array


class Window(NamedTuple):
    """A rectangle of pixels."""

    x: int
    y: int
    width: int
    height: int

    def cut(self, image: Array) -> Array:
        """This part of a whole image."""
        return image[self.y : self.y + self.height, self.x : self.x + self.width]


@dataclass(frozen=True)
class Pinhole:
    """Intrinsics of an image with no distortion, in pixels."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    @property
    def whole(self) -> Window:
        """The window that covers the image."""
        return Window(0, 0, self.width, self.height)

    def project(self, points: Array) -> Array:
        """Pixels (..., 2) of camera-frame points (..., 3)."""
        return points[..., :2] / points[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)

    def lift(self, pixels: Array, depth: Array) -> Array:
        """Camera-frame points (..., 3) of pixels (..., 2) at these z (...)."""
        z = np.asarray(depth)[..., None]
        return np.concatenate([(pixels - (self.cx, self.cy)) / (self.fx, self.fy) * z, z], axis=-1)

    def window_around(self, centre: Array, width: int, height: int) -> Window:
        """The window of this size nearest to the pixel ``centre`` that lies inside the image."""
        width, height = min(width, self.width), min(height, self.height)
        x = int(np.clip(round(centre[0] - width / 2), 0, self.width - width))
        y = int(np.clip(round(centre[1] - height / 2), 0, self.height - height))
        return Window(x, y, width, height)

    def cropped(self, window: Window) -> "Pinhole":
        """The intrinsics of a window's pixels."""
        return Pinhole(window.width, window.height, self.fx, self.fy, self.cx - window.x, self.cy - window.y)

    def resized(self, width: int, height: int) -> "Pinhole":
        """The intrinsics after resizing the image."""
        sx, sy = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * sx - 0.5, (self.cy + 0.5) * sy - 0.5
        return Pinhole(width, height, self.fx * sx, self.fy * sy, cx, cy)


D435_COLOR = Pinhole(848, 480, 612.0, 612.0, 423.5, 239.5)
D435_INFRARED = Pinhole(848, 480, 425.0, 425.0, 423.5, 239.5)
