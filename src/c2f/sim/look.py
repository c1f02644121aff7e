"""How a scene looks, whichever renderer draws it."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import cv2
import numpy as np

from c2f.geometry.pose import Array

TEXTURE_PIXELS = 256
STOCK_GRAINS = 128


@dataclass(frozen=True, eq=False)
class Light:
    """A distant light."""

    direction: Array  # Unit vector along which the light travels, in the base frame.
    color: Array  # RGB, as a share of white on a facing surface.


@dataclass(frozen=True, eq=False)
class Torch:
    """A spot that sweeps over the fixed part."""

    offset: Array  # From the fixed part's origin, along the base's axes.
    sweep: Array  # Half of the stroke of the point that it aims at.
    hertz: float
    phase: float
    color: Array
    cone_deg: float = 9.0  # From the axis to the rim.

    def aim(self, time: float) -> Array:
        """The unit vector along the beam."""
        beam = self.sweep * np.sin(np.pi * self.hertz * time + self.phase) - self.offset
        return beam / np.linalg.norm(beam)


@dataclass(frozen=True, eq=False)
class Clutter:
    """An object that stands on the table."""

    shape: Literal["box", "cylinder", "ellipsoid"]
    half_size: Array
    xy: Array  # In the base frame.
    yaw: float
    color: Array


@dataclass(frozen=True, eq=False)
class Look:
    """Lights and surfaces. Colours are RGB from 0 to 1."""

    ambient: Array
    main: Light  # Casts shadows.
    second: Light
    moving: Array
    fixed: Array
    fingers: Array
    gripper: Array
    table: Array  # (TEXTURE_PIXELS, TEXTURE_PIXELS, 3) uint8.
    table_tile: float  # Metres that the texture covers before it repeats.
    gloss: float  # Of the parts, 0 to 1.
    layer_lines: float = 0.0  # Their contrast.
    torch: Torch | None = None
    clutter: tuple[Clutter, ...] = ()

    @property
    def lines(self) -> Array:
        """(8, 8, 3) uint8: the texture of one printed layer."""
        shades = 255 * (1 - self.layer_lines * np.sin(np.arange(8) * np.pi / 8) ** 2)
        return np.repeat(shades, 8 * 3).reshape(8, 8, 3).astype("uint8")


def draw_direction(rng: np.random.Generator, least_elevation_deg: float) -> Array:
    """Along which a light from above travels."""
    azimuth, elevation = rng.uniform(0, 2 * np.pi), np.radians(rng.uniform(least_elevation_deg, 80))
    return -np.array([np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)])


def _grain(rng: np.random.Generator) -> Array:
    """Blotches or streaks."""
    size, stretch = (TEXTURE_PIXELS, TEXTURE_PIXELS), rng.choice([1, 1, 4, 8])
    mix = np.zeros(size, "float32")
    for cells in (8, 16, 32, 64, 128):
        layer = rng.standard_normal((cells, cells // stretch), "float32")
        mix += cv2.resize(rng.uniform() * layer, size, interpolation=cv2.INTER_CUBIC)
    return mix


@cache
def _stock_grain(number: int) -> Array:
    return _grain(np.random.default_rng([STOCK_GRAINS, number]))


def draw_table(rng: np.random.Generator, stock: bool = False) -> Array:
    """Two colours, mixed by a new grain or, much quicker, by one from the ``stock``."""
    mix = _stock_grain(int(rng.integers(STOCK_GRAINS))) if stock else _grain(rng)
    mean, swing = rng.uniform(0.15, 0.85, 3), rng.uniform(0.01, 0.12) * rng.uniform(0.6, 1.4, 3)
    channels = zip(255 * swing / cv2.meanStdDev(mix)[1].item(), 255 * mean - 0.5, strict=True)
    return cv2.merge([cv2.addWeighted(mix, gain, mix, 0, level, dtype=cv2.CV_8U) for gain, level in channels])


def _clutter(rng: np.random.Generator, centre: Array, keep_out: float, target_color: Array) -> tuple[Clutter, ...]:
    objects: list[Clutter] = []
    count = rng.integers(5, 11)
    while len(objects) < count:
        shape = ("box", "cylinder", "ellipsoid")[rng.integers(3)]
        half = rng.uniform(0.01, 0.04, 3)
        if shape == "cylinder":
            half[1] = half[0]
        xy, radius = centre + rng.uniform(-1, 1, 2) * (keep_out + 0.15), np.hypot(*half[:2])
        taken = [(centre, keep_out), *((o.xy, np.hypot(*o.half_size[:2])) for o in objects)]
        if all(np.linalg.norm(xy - at) > radius + room for at, room in taken):
            color = rng.uniform(0.1, 0.9, 3) if objects else target_color
            objects.append(Clutter(shape, half, xy, rng.uniform(0, np.pi), color))  # type: ignore[arg-type]
    return tuple(objects)


def draw_look(rng: np.random.Generator, condition: str, centre: Array, keep_out: float, stock: bool = False) -> Look:
    """A new look. Clutter stands around the base-frame xy ``centre``, at least ``keep_out`` from it."""
    ambient, main, second = (
        (0.2 if condition == "dark" else 1.0) * rng.uniform(low, high) * rng.uniform(0.85, 1.15, 3)
        for low, high in ((0.2, 0.4), (0.35, 0.65), (0.1, 0.35))
    )
    lights = Light(draw_direction(rng, 35), main), Light(draw_direction(rng, 15), second)
    moving, fixed = rng.uniform(0.1, 0.9, (2, 3))
    fingers, gripper = rng.uniform(0.05, 0.6, (2, 1)) * rng.uniform(0.8, 1.2, (2, 3))
    table, tile, gloss = draw_table(rng, stock), rng.uniform(0.3, 0.8), rng.uniform(0, 0.3)
    torch = None
    if condition == "torch":
        heading = rng.uniform(0, 2 * np.pi)
        torch = Torch(
            offset=-0.5 * draw_direction(rng, 30),
            sweep=0.15 * np.array([np.cos(heading), np.sin(heading), 0]),
            hertz=rng.uniform(1, 2),
            phase=rng.uniform(0, 2 * np.pi),
            color=3 * (ambient + main + second).mean() * np.ones(3),
        )
    clutter = _clutter(rng, centre, keep_out, fixed) if condition == "clutter" else ()
    gloss, lines = (rng.uniform(0.7, 1), rng.uniform(0.05, 0.2)) if condition == "harsh" else (gloss, 0.0)
    return Look(ambient, *lights, moving, fixed, fingers, gripper, table, tile, gloss, lines, torch, clutter)
