"""Randomisation of how a sample looks, well beyond the simulated cell's own, so that the networks carry over.

The rasteriser has hard shadows and no bounce light, lens or tone curve. `develop` paints stand-ins for these on.
"""

from dataclasses import replace

import cv2
import numpy as np

from c2f.geometry.pose import Array
from c2f.sim.look import TEXTURE_PIXELS, Look, draw_look


def wide_look(rng: np.random.Generator, centre: Array, keep_out: float, clutter: float) -> Look:
    """A look of the cell, pushed further. ``clutter`` is the chance of objects around the base-frame ``centre``."""
    look = draw_look(rng, "clutter" if rng.uniform() < clutter else "nominal", centre, keep_out, stock=True)
    if rng.uniform() < 0.12:
        look = replace(look, torch=draw_look(rng, "torch", centre, keep_out, stock=True).torch)
    if rng.uniform() < 0.3:
        return look
    ambient, main, second = rng.uniform((0.3, 0.0, 0.0), (2.2, 1.5, 2.2))
    table = look.table.copy()
    for _ in range(rng.choice([0, 0, 8, 40])):  # Joints, stains and markings.
        start, end = rng.integers(TEXTURE_PIXELS, size=(2, 2)).tolist()
        cv2.line(table, start, end, rng.integers(256, size=3).tolist(), int(rng.integers(1, 12)))
    moving, fixed, fingers = (
        np.full(3, rng.uniform(0.05, 1)) if rng.uniform() < 0.15 else color
        for color in (look.moving, look.fixed, look.fingers)
    )
    return replace(
        look,
        ambient=look.ambient * ambient,
        main=replace(look.main, color=look.main.color * main),
        second=replace(look.second, color=look.second.color * second),
        moving=moving,
        fixed=moving if rng.uniform() < 0.05 else fixed,
        fingers=fingers,
        table=table,
        table_tile=look.table_tile * rng.uniform(0.2, 1.2),
        gloss=rng.uniform() ** 2,
        layer_lines=rng.uniform(0, 0.2) if rng.uniform() < 0.1 else 0.0,
    )


def _blotches(rng: np.random.Generator, shape: tuple[int, ...], cells: int) -> Array:
    """Unit noise that varies over about ``cells`` patches a side."""
    coarse = rng.standard_normal(rng.integers(cells // 2 + 1, cells + 2, 2), "float32")
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def _shading(rng: np.random.Generator, depth: Array) -> Array:
    """A gain for each pixel: dark corners, soft shadows, uneven light and grey texture."""
    gain = np.ones_like(depth)
    if rng.uniform() < 0.6:
        # What lies behind its surroundings gets less of the sky. Inverse depth is flat over any plane.
        nearness = 1 / depth
        for radius in rng.uniform((1.5, 6), (5, 16)):
            side = 2 * int(radius) + 1
            behind = (cv2.blur(cv2.blur(nearness, (side, side)), (side, side)) - nearness) * depth * depth
            gain *= 1 - rng.uniform(0, 0.6) * np.clip(behind / (rng.uniform(0.0003, 0.001) * radius), 0, 1)
        # Smeared and shifted, or the networks would read the parts' true edges off it.
        gain = np.roll(cv2.GaussianBlur(gain, (0, 0), rng.uniform(0.7, 2.5)), rng.integers(-2, 3, 2), (0, 1))
    if rng.uniform() < 0.5:
        edge = rng.uniform(0.5, 5) * (_blotches(rng, depth.shape, 4) - rng.uniform(-0.3, 1))
        gain *= 1 - rng.uniform(0.1, 0.55) * np.clip(edge, 0, 1)
    for cells, strongest in ((3, 0.2), (12, 0.08), (64, 0.06)):
        gain *= 1 + strongest * rng.uniform() ** 2 * _blotches(rng, depth.shape, cells)
    return np.maximum(gain, 0.1)


def develop(rng: np.random.Generator, clean: Array, depth: Array, blur: float, gamma: float = 0.42) -> Array:
    """The uint8 image, of ``depth``'s size, that some camera makes of the larger ``clean`` render.

    ``blur`` is the largest sigma, in its pixels, and ``gamma`` the least exponent of the tone curve. Grain and colour
    are left to training, which draws them anew.
    """
    image = cv2.GaussianBlur(clean, (0, 0), rng.uniform(0.25, 1) * blur, sigmaY=rng.uniform(0.25, 1) * blur)
    image = cv2.resize(image, depth.shape[::-1], interpolation=cv2.INTER_AREA).astype("float32") / 255
    if rng.uniform() < 0.75:
        image *= _shading(rng, depth)[..., None]
        image *= 1 + rng.uniform(0, 1) ** 2 * cv2.blur(image, (21, 21))  # Bounce light takes its neighbours' colour.
        image = cv2.pow(image, rng.uniform(gamma, 1.3))
    if rng.uniform() < 0.15:
        image += rng.uniform(0, 1) * (image - cv2.blur(image, (3, 3)))  # Cameras sharpen.
    # Mostly exposed to fill the bytes, as training dims it again; at times so bright that it clips.
    exposure = rng.uniform(0.85, 1.3) / max(float(np.quantile(image[::4, ::4], 0.99)), 0.05)
    return cv2.convertScaleAbs(np.maximum(image, 0), alpha=255 * exposure)
