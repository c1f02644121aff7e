"""The edges in a window of a colour image: how well a whole outline fits, and where each of its points lies."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from c2f.geometry.camera import Window
from c2f.geometry.pose import Array
from c2f.perception.frame import Frame

SMOOTHING_PX = 0.7
REACH_PX, STEP_PX = 4.0, 0.5  # Of the profile across each edge.
ALONG_PX = np.array([-1.5, 0.0, 1.5], np.float32)
CANDIDATES = 2
WEAKEST = 3.2  # An edge's slope must be this many times that of the noise.
MOST_SHIFT_PX = 48


class Crossings(NamedTuple):
    """(n, CANDIDATES): the strongest edges across each of n points."""

    offsets: Array  # Pixels along the normal; inf where there is none.
    sigmas: Array  # Pixels, from image noise alone.
    contrasts: Array  # -1 to 1; positive where the normal points to the brighter side.


class Picture:
    """One window of a frame. All pixels are those of the whole image."""

    def __init__(self, frame: Frame, window: Window) -> None:
        self._frame, self._window = frame, window
        self._corner = np.array(window[:2])
        self._color = cv2.GaussianBlur(frame.color(window).astype(np.float32), (5, 5), SMOOTHING_PX)
        # The slope that noise gives in one channel. Most of any window is free of edges.
        self._noise = max(0.15, 1.48 * float(np.median(np.abs(self._color[::5, 2::5] - self._color[::5, :-2:5]))) / 2)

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
        dx, dy = (cv2.Sobel(self._color, -1, *order, scale=0.125) for order in ((1, 0), (0, 1)))
        ones = np.ones((1, 3), np.float32)
        xx, yy, xy = (cv2.transform(a * b, ones) for a, b in ((dx, dx), (dy, dy), (dx, dy)))
        energy = xx + yy
        # Weak edges count nearly as much as strong ones, but the flanks of an edge count less than its crest.
        floor = 0.5 * cv2.dilate(energy, np.ones((3, 3), np.uint8)) + np.float32(6 * self._noise**2 + 0.3)
        scale = 1 / (0.5 * energy + floor)
        return cv2.copyMakeBorder(
            cv2.merge([(xx - yy) * scale, 2 * xy * scale]), *[2 * MOST_SHIFT_PX] * 4, cv2.BORDER_CONSTANT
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
            return Crossings(*np.empty((3, 0, CANDIDATES)))
        across = np.arange(-REACH_PX - 1, REACH_PX + 1.01, STEP_PX, dtype=np.float32)
        normals = normals.astype(np.float32)
        centres = (pixels - self._corner).astype(np.float32) + ALONG_PX[:, None, None] * normals[:, ::-1] * (1, -1)
        x, y = ((centres[..., i, None] + normals[:, i, None] * across).astype(np.float32) for i in (0, 1))
        lines = cv2.remap(
            self._color,
            x.reshape(3 * count, -1),
            y.reshape(3 * count, -1),
            cv2.INTER_LINEAR,
            None,
            cv2.BORDER_REPLICATE,
        ).reshape(3, count, -1, 3)
        profile = (lines[0] + lines[1] + lines[2]) / 3
        change = (profile[:, 4:] - profile[:, :-4]) / (4 * STEP_PX)
        slope = np.sqrt(np.einsum("nsc,nsc->ns", change, change))
        noise = 0.62 * self._noise  # Less, for the three lines.

        middle = slope[:, 1:-1]
        peaks = np.where((middle > slope[:, :-2]) & (middle >= slope[:, 2:]) & (middle > WEAKEST * noise), middle, 0)
        row, best = np.arange(count)[:, None], np.argsort(-peaks, axis=1)[:, :CANDIDATES] + 1
        found = peaks[row, best - 1] > 0
        before, top, after = (slope[row, best + i] for i in (-1, 0, 1))
        bend = np.maximum(2 * top - before - after, 1e-6)
        offsets = across[best + 2] + 0.5 * STEP_PX * (after - before) / bend
        dark, light = (profile[row, best + i].sum(axis=-1) for i in (0, 4))
        return Crossings(
            np.where(found, offsets, np.inf), 1.3 * noise / np.maximum(top, 1e-6), (light - dark) / (light + dark + 1)
        )
