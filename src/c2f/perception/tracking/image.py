"""The edges in a window of a colour image: how well a whole outline fits, and where each of its points lies."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from c2f.geometry.camera import Window
from c2f.geometry.pose import Array
from c2f.perception.frame import Frame

KERNEL_PX, GRAIN = (0.8, 1.2), 12.0
LEAN = 0.75
REACH_PX, STEP_PX = 3.5, 0.5  # Of the profile across each edge.
ALONG_PX = np.array([-1.6, 0.0, 1.6])
CANDIDATES = 2
WEAKEST = 3.2  # An edge's slope must be this many times that of the noise.
MOST_SHIFT_PX = 48
_FLANK, _PAD = 4, 3  # Steps from a crest to its feet, and those that the kernel needs beyond.
_SAMPLES = STEP_PX * np.arange(-(_END := round(REACH_PX / STEP_PX) + _FLANK + _PAD), _END + 1)
_CHANNELS = np.ones(3, np.float32)
_SLOPES = _SAMPLES[_PAD:-_PAD]


class Crossings(NamedTuple):
    """(n, CANDIDATES): the strongest edges across each of n points."""

    offsets: Array  # Pixels along the normal; inf where there is none.
    sigmas: Array  # Pixels, from image noise alone.
    leans: Array  # 0 for a lone, even edge; towards 1 as another merges with it.
    contrasts: Array  # -1 to 1; positive where the normal points to the brighter side.


class Picture:
    """One window of a frame. All pixels are those of the whole image."""

    def __init__(self, frame: Frame, window: Window) -> None:
        self._frame, self._window = frame, window
        self._corner = np.array(window[:2])
        self._color = frame.color(window).astype(np.float32)
        # In grey levels, from the smaller differences between pixels: most of any window is free of edges.
        differences = np.abs(self._color[::7, 2::7] - self._color[::7, :-2:7])
        self._noise = max(0.7, 1.05 * float(differences[differences <= 3 * np.median(differences) + 1].mean()))
        # A narrow kernel tells near edges apart; a wide one sees through noise.
        self._kernel_px = float(np.clip(GRAIN * self._noise / (self._color[::7, ::7].mean() + 1), *KERNEL_PX))

    @cached_property
    def _depth(self) -> Array | None:
        return self._frame.depth(self._window)

    def depths(self, pixels: Array) -> Array:
        """The readings at whole pixels (n, 2); 0 where there is none."""
        out = np.zeros(len(pixels))
        local = pixels - self._corner
        inside = ((local >= 0) & (local < self._window[2:])).all(axis=1)
        if self._depth is not None:
            out[inside] = self._depth[local[inside, 1], local[inside, 0]]
        return out

    @cached_property
    def _directions(self) -> Array:
        """(h, w, 2), padded: the cosine and sine of twice the gradient's angle, fading out where it is weak."""
        smooth = cv2.GaussianBlur(self._color, (3, 3), 0.8)
        dx, dy = (cv2.Sobel(smooth, -1, *order, scale=0.125) for order in ((1, 0), (0, 1)))
        ones = np.ones((1, 3), np.float32)
        xx, yy, xy = (cv2.transform(a * b, ones) for a, b in ((dx, dx), (dy, dy), (dx, dy)))
        energy = xx + yy
        # Weak edges count nearly as much as strong ones, but the flanks of an edge count less than its crest.
        floor = 0.5 * cv2.dilate(energy, np.ones((3, 3), np.uint8)) + np.float32(0.35 * self._noise**2 + 0.3)
        scale = 1 / (0.5 * energy + floor)
        pad = 2 * MOST_SHIFT_PX
        return cv2.copyMakeBorder(
            cv2.merge([(xx - yy) * scale, 2 * xy * scale]), pad, pad, pad, pad, cv2.BORDER_CONSTANT
        )

    def votes(self, pixels: Array, normals: Array, reach: int) -> Array:
        """(2 reach + 1, 2 reach + 1): the mean agreement, up to 1, of an outline moved by each (down, right)."""
        side = 2 * reach + 1
        local = np.clip(np.rint(pixels) - self._corner, -MOST_SHIFT_PX, np.add(self._window[2:], MOST_SHIFT_PX - 1))
        x, y = (local.astype(int) + 2 * MOST_SHIFT_PX - reach).T
        views = sliding_window_view(self._directions, (side, side, 2))[y, x, 0].reshape(len(x), 2 * side * side)
        nx, ny = normals.T
        sums = (np.array([nx * nx - ny * ny, 2 * nx * ny], np.float32) @ views).reshape(2, side, side, 2)
        return (sums[0, ..., 0] + sums[1, ..., 1]) / max(len(x), 1)

    def crossings(self, pixels: Array, normals: Array) -> Crossings:
        """Search along the normal of each point for the steepest changes of colour."""
        count = len(pixels)
        if count == 0:
            return Crossings(*np.empty((4, 0, CANDIDATES)))
        centres = pixels - self._corner + ALONG_PX[:, None, None] * normals[:, ::-1] * (1, -1)
        x, y = (
            (centres[:, None, :, i].astype("f") + np.outer(_SAMPLES, normals[:, i]).astype("f")).reshape(-1, count)
            for i in (0, 1)
        )
        lines = cv2.remap(self._color, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        profile = lines.reshape(len(ALONG_PX), len(_SAMPLES), 3 * count).mean(axis=0)
        # A smooth kernel: plain differences would pull every edge towards a pixel's centre.
        width = self._kernel_px
        apart = _SAMPLES - _SLOPES[:, None]
        kernel = apart * np.exp(-0.5 * (apart / width) ** 2)
        kernel -= np.abs(kernel) * (kernel.sum(axis=1) / np.abs(kernel).sum(axis=1))[:, None]
        kernel /= (kernel * apart).sum(axis=1, keepdims=True)
        change = (kernel.astype("f") @ profile).reshape(-1, count, 3)
        slope = np.sqrt(np.square(change) @ _CHANNELS).T
        noise = 0.18 * self._noise / width**1.5

        middle = slope[:, _FLANK:-_FLANK]
        crest = (middle > slope[:, _FLANK - 1 : -_FLANK - 1]) & (middle >= slope[:, _FLANK + 1 : 1 - _FLANK])
        peaks = np.where(crest & (middle > WEAKEST * noise), middle, 0)
        row, best = np.arange(count)[:, None], np.argsort(-peaks, axis=1)[:, :CANDIDATES] + _FLANK
        found = peaks[row, best - _FLANK] > 0
        foot, before, top, after, other_foot = (slope[row, best + i] + 1e-6 for i in (-_FLANK, -1, 0, 1, _FLANK))
        shift = np.clip(0.5 * (after - before) / np.maximum(2 * top - before - after, 1e-6), -0.5, 0.5)
        # A second edge nearby, such as a shadow's, makes the crest lopsided and pulls it aside.
        lean = (other_foot - foot) / top - LEAN * shift * (foot + other_foot) / top
        brightness = profile.reshape(-1, count, 3) @ _CHANNELS
        dark, light = (brightness[best + _PAD + i, row] for i in (-_FLANK, _FLANK))
        return Crossings(
            np.where(found, _SLOPES[best] + STEP_PX * shift, np.inf),
            1.5 * width * noise / top,
            np.abs(lean),
            (light - dark) / (light + dark + 1),
        )
