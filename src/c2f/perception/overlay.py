"""Draws what perception saw onto the image that it saw it in."""

import cv2
import numpy as np

from c2f.geometry.pose import Array

GREEN = (40, 255, 90)
_FEW = 40  # Up to this many points are keypoints, and get a ring each. More are edge points, and get a dot.
_SUBPIXEL_BITS = 4
_BAR = 20  # The caption's height in pixels.


def inset(rgb: Array, depth: Array) -> Array:
    """A copy of the image with a small depth image in its lower left corner, near things bright."""
    side, image = len(rgb) // 3, np.array(rgb, "uint8")
    grey = np.interp(depth, (depth.min(), depth.max()), (255, 0)).astype("uint8")
    image[-side:, :side] = cv2.resize(grey, (side, side), interpolation=cv2.INTER_NEAREST)[..., None]
    return image


def draw(rgb: Array, pixels: Array | None, caption: str = "", color: tuple[int, int, int] = GREEN) -> Array:
    """A copy of the (h, w, 3) uint8 image with the (n, 2) ``pixels`` marked and a caption along its top.

    Points that are outside the image, or not finite, are left out.
    """
    image = np.array(rgb, "uint8", order="C")
    height, width = image.shape[:2]
    points = np.reshape(() if pixels is None else pixels, (-1, 2))
    radius, thickness = (3, 1) if len(points) <= _FEW else (1, cv2.FILLED)
    inside = ((points >= -0.5) & (points < (width - 0.5, height - 0.5))).all(axis=1)
    centres = np.rint(points[inside] * 2**_SUBPIXEL_BITS).astype(int).tolist()
    for size, ink in ((radius + 1, (0, 0, 0)), (radius, color)):  # A dark rim shows on any background.
        for centre in centres:
            cv2.circle(image, centre, size << _SUBPIXEL_BITS, ink, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
    if caption:
        image[:_BAR] //= 4
        full_width = cv2.getTextSize(caption, cv2.FONT_HERSHEY_SIMPLEX, 0.45, 1)[0][0]
        scale = 0.45 * min(1, max(0.6, (width - 10) / max(full_width, 1)))
        cv2.putText(image, caption, (5, _BAR - 6), cv2.FONT_HERSHEY_SIMPLEX, scale, (255, 255, 255), 1, cv2.LINE_AA)
    return image
