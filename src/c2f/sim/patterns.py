"""Made-up textures. None comes from a photo."""

import string

import cv2
import numpy as np

from c2f.geometry.pose import Array
from c2f.sim.look import TEXTURE_PIXELS, draw_table


def any_color(rng: np.random.Generator, count: int = 1) -> Array:
    """(count, 3) RGB from 0 to 1. As in a room, many are dull, dark or white."""
    brightness = rng.choice([0.08, 0.25, 0.5, 0.8, 1.0], (count, 1)) * rng.uniform(0.7, 1.1, (count, 1))
    hues = rng.uniform(size=(count, 3)) ** 2
    hues /= hues.max(axis=1, keepdims=True)
    return np.minimum(1, brightness * (1 + rng.uniform(size=(count, 1)) ** 1.3 * (hues - 1)))


def _leaves(rng: np.random.Generator, image: Array, palette: list[list[int]]) -> None:
    """Shapes of every size, one over the other, which gives the edge statistics of photos."""
    smallest, count = rng.uniform(2, 12), rng.choice([40, 200, 1000])
    for size in np.minimum(smallest / rng.uniform(size=count) ** 0.6, 70):
        centre, color = rng.uniform(0, TEXTURE_PIXELS, 2), palette[rng.integers(len(palette))]
        if rng.uniform() < 0.4:
            axes = (size * rng.uniform(0.3, 1, 2)).astype(int).tolist()
            cv2.ellipse(image, centre.astype(int).tolist(), axes, rng.uniform(0, 180), 0, 360, color, -1)
        else:
            corners = cv2.boxPoints(
                (centre.tolist(), (3 * size * rng.uniform(0.05, 1, 2)).tolist(), rng.uniform(0, 180))
            )
            cv2.fillConvexPoly(image, corners[: rng.integers(3, 5)].astype("int32"), color)


def _tiles(rng: np.random.Generator, image: Array, palette: list[list[int]]) -> None:
    choices = rng.integers(rng.choice([2, len(palette)]), size=rng.choice([1, 8, 16, 16, 32], 2))
    image[:] = cv2.resize(np.array(palette, "uint8")[choices], image.shape[:2], interpolation=cv2.INTER_NEAREST)


def _print(rng: np.random.Generator, image: Array, palette: list[list[int]]) -> None:
    for _ in range(rng.integers(10, 60)):
        words, scale = "".join(rng.choice(list(string.ascii_letters), 12)), rng.uniform(0.3, 1.2)
        place, color = rng.integers(-40, TEXTURE_PIXELS, 2).tolist(), palette[rng.integers(len(palette))]
        cv2.putText(image, words, place, cv2.FONT_HERSHEY_SIMPLEX, scale, color, 1 + int(scale * rng.uniform(0, 3)))


def draw_pattern(rng: np.random.Generator) -> Array:
    """(TEXTURE_PIXELS, TEXTURE_PIXELS, 3) uint8: grain, under up to three layers of shapes, tiles or print."""
    image = draw_table(rng)
    for layer, chance in ((_tiles, 0.35), (_leaves, 0.7), (_print, 0.3)):
        if rng.uniform() < chance:
            layer(rng, image, (255 * any_color(rng, rng.choice([3, 6, 40]))).astype(int).tolist())
    grain = draw_table(rng)[..., :1].astype("float32")
    return cv2.convertScaleAbs(cv2.GaussianBlur(image, (3, 3), 0.7) * (grain / grain.mean()))
