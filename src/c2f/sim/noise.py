"""What a D435 does to a clean image."""

from functools import cache

import cv2
import numpy as np

from c2f.geometry.camera import D435_INFRARED, Window
from c2f.geometry.pose import Array
from c2f.sim.scene import Optics

MIN_DEPTH = 0.195
# Along the colour frame's x.
LEFT_IMAGER, EMITTER, RIGHT_IMAGER = 0.015, 0.044, 0.065
IMAGERS = LEFT_IMAGER, RIGHT_IMAGER
_FIELD = 1024, 1536


@cache
def _field(smoothing: float, channels: int) -> Array:
    """Unit Gaussian noise that varies over this many pixels."""
    noise: Array = np.random.default_rng(int(smoothing)).standard_normal((*_FIELD, channels), "float32")
    if smoothing:
        coarse = noise[:: int(smoothing), :: int(smoothing)]
        noise = cv2.resize(coarse, _FIELD[::-1], interpolation=cv2.INTER_CUBIC).reshape(*_FIELD, channels)
    return noise / noise.std()


def _noise(rng: np.random.Generator, window: Window, smoothing: float, channels: int = 1) -> Array:
    """A random patch of a noise field. With the same ``rng``, a pixel gets the same value in any window."""
    y, x = rng.integers(32, 480, 2)
    patch = _field(smoothing, channels)[y + window.y :, x + window.x :][: window.height, : window.width]
    return patch if channels > 1 else patch[..., 0]


def noisy_color(clean: Array, window: Window, optics: Optics, rng: np.random.Generator) -> Array:
    """Blur, expose and add grain to the (h, w, 3) pixels of ``window``."""
    blurred = cv2.GaussianBlur(clean.astype("float32"), (7, 7), optics.blur)
    return cv2.addWeighted(blurred, optics.exposure, _noise(rng, window, 0, 3), optics.noise, 0, dtype=cv2.CV_8U)


def _stereo_shadow(z: Array, focal: float) -> Array:
    """Pixels that the emitter or an imager cannot see. All three lie to the right, along the image's rows."""
    hidden = np.zeros(z.shape, bool)
    for offset in (LEFT_IMAGER, EMITTER, RIGHT_IMAGER):
        column = np.arange(z.shape[1], dtype="float32") - np.float32(focal * offset) / z
        hidden |= column > np.minimum.accumulate(column[:, ::-1], axis=1)[:, ::-1] + 0.5
    return hidden.view("uint8")


def noisy_depth(z: Array, window: Window, optics: Optics, rng: np.random.Generator, on_parts: Array | None) -> Array:
    """The uint16 millimetres that the camera gives for the true ``z`` of ``window``."""
    opening, dilation, median = rng.integers(1, 4), rng.choice([1, 3]), rng.choice([3, 5])
    opened = cv2.morphologyEx(_stereo_shadow(z, optics.camera.fx), cv2.MORPH_OPEN, np.ones((opening, opening)))
    hidden: Array = cv2.medianBlur(cv2.dilate(opened, np.ones((dilation, dilation))), median)
    hidden |= z < MIN_DEPTH
    patches = _noise(rng, window, 8)
    if on_parts is not None:
        hidden |= on_parts & (patches < np.quantile(_field(8, 1)[::16, ::16], optics.depth_holes))

    sigma = z * z * np.float32(optics.disparity_noise / (D435_INFRARED.fx * (RIGHT_IMAGER - LEFT_IMAGER)))
    valid = 1 - hidden.astype("float32")
    layers = cv2.merge([(z + sigma * _noise(rng, window, 4)) * valid, valid])
    warp = _noise(rng, window, 16, 2) * np.float32(rng.uniform(0.3, 0.8))
    warp += np.indices(z.shape, "float32")[::-1].transpose(1, 2, 0)
    layers = cv2.remap(layers, warp, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    smooth = cv2.GaussianBlur(layers, (5, 5), rng.uniform(0.5, 1))
    kept = (layers[..., 1] > 0) & (_noise(rng, window, 0) > -3.09)  # One pixel in a thousand drops out.
    millimetres = smooth[..., 0] / np.maximum(smooth[..., 1], 1e-6) * np.float32(1000 * optics.depth_scale)
    return np.rint(millimetres * kept).astype("uint16")
