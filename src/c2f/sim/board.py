"""A printed sheet on the table, as the simulated camera sees it. Nothing hides it, and it casts no shadow."""

from dataclasses import dataclass

import cv2
import numpy as np

from c2f.geometry.camera import D435_COLOR, Pinhole, Window
from c2f.geometry.pose import Array, invert
from c2f.sim.noise import noisy_color
from c2f.sim.scene import Optics

_OVERSAMPLING = 2
_INK, _PAPER = 30, 190


@dataclass(frozen=True, eq=False)
class Sheet:
    """A grey picture whose frame has its origin at the top left corner, x to the right and y down."""

    picture: Array
    metres_a_pixel: float
    base_from_sheet: Array


@dataclass(frozen=True, eq=False)
class SheetFrame:
    """A `Frame` with no depth."""

    stamp: float
    sheet: Sheet
    base_from_camera: Array
    optics: Optics
    camera: Pinhole = D435_COLOR

    def color(self, window: Window) -> Array:
        """See `Frame`."""
        lens = self.optics.camera.cropped(window).resized(window.width * _OVERSAMPLING, window.height * _OVERSAMPLING)
        project = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
        pitch = self.sheet.metres_a_pixel
        sheet_from_pixel = np.array([[pitch, 0, pitch / 2], [0, pitch, pitch / 2], [0, 0, 0], [0, 0, 1]])
        warp = project @ (invert(self.base_from_camera) @ self.sheet.base_from_sheet)[:3] @ sheet_from_pixel
        large = cv2.warpPerspective(self.sheet.picture, warp, (lens.width, lens.height), borderValue=(255,))
        grey = cv2.resize(large, (window.width, window.height), interpolation=cv2.INTER_AREA)
        clean = cv2.cvtColor(cv2.convertScaleAbs(grey, None, (_PAPER - _INK) / 255, _INK), cv2.COLOR_GRAY2RGB)
        return noisy_color(clean, window, self.optics, np.random.default_rng(abs(round(self.stamp * 1e4))))

    def depth(self, window: Window) -> None:
        """See `Frame`."""
