"""What a network is shown: a frame, redrawn as a small virtual camera at the same place would see it.

So a model serves any lens and resolution, and a mount that is turned a little.
"""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from c2f.geometry.camera import D435_COLOR, Pinhole, Window
from c2f.geometry.pose import Array, apply, invert, pose
from c2f.perception.frame import Frame

FINE_SIZE = 128
DEPTH_SIZE = 32  # Of the depth image that the decoder rebuilds.
DEPTH_REACH = 0.1  # The rebuilt depth covers this much before and behind the point aimed at.
OVERSAMPLING = 2


def _matrix(lens: Pinhole) -> Array:
    return np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])


def looking_at(eye: Array, target: Array) -> Array:
    """The pose of an upright camera at ``eye``, in a frame whose z is up."""
    forward = (target - eye) / np.linalg.norm(target - eye)
    right = np.cross(forward, (0, 0, 1))
    right /= np.linalg.norm(right)
    out = pose(eye)
    out[:3, :3] = np.column_stack([right, np.cross(forward, right), forward])
    return out


def fine_lens(distance: float, span: float, size: int = FINE_SIZE) -> Pinhole:
    """The square lens that takes in ``span`` metres at ``distance``."""
    focal, centre = size * distance / span, (size - 1) / 2
    return Pinhole(size, size, focal, focal, centre, centre)


@dataclass(frozen=True, eq=False)
class Crop:
    """A virtual camera that shares the real one's centre."""

    lens: Pinhole
    camera_from_crop: Array

    @classmethod
    def around_hand(cls, moving_from_camera: Array, target: Array, span: float) -> "Crop":
        """The fine network's view, centred on a point of the moving part's frame."""
        eye = moving_from_camera[:3, 3]
        lens = fine_lens(float(np.linalg.norm(target - eye)), span)
        return cls(lens, invert(moving_from_camera) @ looking_at(eye, target))

    def to_frame(self, pixels: Array, camera: Pinhole) -> Array:
        """Pixels (n, 2) of the crop, as pixels of the real camera."""
        return camera.project(apply(self.camera_from_crop, self.lens.lift(pixels, np.ones(len(pixels)))))

    def color(self, frame: Frame) -> Array:
        """(h, w, 3) uint8. Black where the real camera does not see."""
        # Sampled at about the frame's own pitch, then averaged, so nothing aliases.
        factor = max(OVERSAMPLING, round(frame.camera.fx / self.lens.fx))
        size = factor * self.lens.width, factor * self.lens.height
        window, homography = _mapping(self, frame.camera, size)
        image = cv2.warpPerspective(
            frame.color(window), homography, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        )
        return cv2.resize(image, (self.lens.width, self.lens.height), interpolation=cv2.INTER_AREA)

    def depth(self, frame: Frame, side: int = DEPTH_SIZE) -> Array | None:
        """(side, side) z along the crop's axis, 0 where there is no reading; None with no depth."""
        size = side, side
        window, homography = _mapping(self, frame.camera, size)
        depth = frame.depth(window)
        if depth is None:
            return None
        slant = np.tensordot(homography[2, 1::-1], np.indices(size), 1) + homography[2, 2]  # The real z, per crop's z.
        return cv2.warpPerspective(depth, homography, size, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP) / slant


@lru_cache(maxsize=8)
def _mapping(crop: Crop, camera: Pinhole, size: tuple[int, int]) -> tuple[Window, Array]:
    """The window of the real image that a crop needs, and the homography to it from the crop at this size."""
    right, bottom = crop.lens.width - 0.5, crop.lens.height - 0.5
    corners = crop.to_frame(np.array([(-0.5, -0.5), (right, -0.5), (-0.5, bottom), (right, bottom)]), camera)
    low, high = corners.min(axis=0), corners.max(axis=0)
    window = camera.window_around((low + high) / 2, *(int(side) + 4 for side in high - low))
    to_rays = np.linalg.inv(_matrix(crop.lens.resized(*size)))
    return window, _matrix(camera.cropped(window)) @ crop.camera_from_crop[:3, :3] @ to_rays


def whole_view(width: int, height: int) -> Crop:
    """All that a D435 sees."""
    focal = D435_COLOR.fx * width / D435_COLOR.width
    return Crop(Pinhole(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2), np.eye(4))


WHOLE = whole_view(160, 96)  # The initialisation network's, in as many pixels as 128 x 128.
