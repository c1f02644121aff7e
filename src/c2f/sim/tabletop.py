"""One object on a table, under the render levels and kinds of randomisation of Alghonaim and Johns (2021)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
import trimesh

from c2f.geometry.camera import Pinhole
from c2f.geometry.pose import Array, invert, lifted, pose
from c2f.sim.look import draw_direction
from c2f.sim.painter import FAR, Body, Lamp, Painter, Painting
from c2f.sim.patterns import any_color, draw_pattern
from c2f.sim.raster import creased
from c2f.sim.sketch import SHEET, stretched, unit_shapes

PATTERNS = 200
KNOWN_TABLE = np.array([0.55, 0.55, 0.5])


class Quality(NamedTuple):
    """What a render level draws."""

    lights: bool = True
    shadows: int = 0  # The shadow map's side, in sides of the image.
    oversampling: int = 1
    multisample: bool = False
    dither: bool = False


LEVELS = {
    1: Quality(lights=False),
    2: Quality(),
    3: Quality(shadows=1),
    4: Quality(shadows=2),
    5: Quality(shadows=2, oversampling=2),
    6: Quality(shadows=6, oversampling=2),
    7: Quality(shadows=6, oversampling=2, multisample=True),
    8: Quality(shadows=6, oversampling=2, multisample=True, dither=True),
}


@dataclass(frozen=True)
class Style:
    """What is randomised besides the camera, the lights and, by a tenth, the object's colour."""

    level: int = 8
    table: Literal["known", "plain", "photos", "textures"] = "plain"
    distractors: bool = False
    wide: bool = False  # c2f's additions: things that hang in the way, gloss, tinted light and a camera's flaws.


def draw_lights(rng: np.random.Generator, tint: float) -> tuple[Array, list[tuple[Array, Array]]]:
    """The ambient light, and the direction and colour of up to three distant ones."""
    count = rng.integers(4)
    tints = rng.uniform(1 - tint, 1 + tint, (1 + count, 3))
    lights = [(draw_direction(rng, 10), rng.uniform(0, 0.9 / np.sqrt(count)) * color) for color in tints[1:]]
    return rng.uniform(0.2, 0.65) * tints[0], lights


class Tabletop:
    """The base frame is the mesh's own, whose z is up. ``colors`` are its vertices'."""

    def __init__(self, mesh: trimesh.Trimesh, colors: Array, style: Style, photos: Sequence[Array] = ()) -> None:
        painter = self._painter = Painter()
        self._style, self._quality = style, LEVELS[style.level]
        self._object, self._sheet = painter.shape(mesh, colors), painter.shape(SHEET)
        ring = trimesh.creation.torus(0.8, 0.2, 16, 6).apply_scale((1, 1, 2))
        cone = creased(trimesh.creation.cone(1, 2, 16).apply_translation((0, 0, -1)))
        self._shapes = [*unit_shapes(painter).values(), painter.shape(ring), painter.shape(cone)]
        self._centre, self._floor, self._color = mesh.bounds.mean(axis=0), mesh.bounds[0, 2], colors.mean(axis=0)
        self._half, self._radius = mesh.extents / 2, float(np.linalg.norm(mesh.vertices - self._centre, axis=1).max())
        rng = np.random.default_rng(0)
        images = [draw_pattern(rng) for _ in range(PATTERNS)] if style.table == "textures" else photos
        self._textures = [painter.texture(image) for image in images]

    def paint(self, rng: np.random.Generator, lens: Pinhole, base_from_camera: Array) -> Painting:
        """A new scene, as many times larger than the lens as the level oversamples. The object is marked."""
        style, quality = self._style, self._quality
        ambient, lights = draw_lights(rng, 0.1 * style.wide)
        if style.wide:  # A room's own light, from overhead.
            ambient, overhead = (
                0.7 * ambient,
                (draw_direction(rng, 50), rng.uniform(0.1, 0.6) * ambient / ambient.mean()),
            )
            lights = [overhead, *((direction, 0.7 * color) for direction, color in lights[:2])]
        if not quality.lights:
            ambient, lights = np.ones(3), []
        reach = 3 * self._radius
        lamps = [
            Lamp(self._centre - 4 * reach * direction, direction, color, reach * (quality.shadows > 0))
            for direction, color in lights
        ]
        finish = (0.8 * rng.uniform() ** 2, rng.uniform(5, 80)) if style.wide else ()
        bodies = [Body(self._object, np.eye(4), rng.uniform(0.9, 1.1, 3), *finish, marked=True)]  # type: ignore[arg-type,misc]
        if style.wide:
            for _ in range(rng.choice([0, 0, 1, 1, 1, 2, 2])):
                bodies += self._in_the_way(rng, base_from_camera)
        if style.distractors:
            bodies += [self._standing(rng, base_from_camera) for _ in range(rng.integers(1, 8))]
        bodies.append(self._table(rng, base_from_camera))
        large = lens.resized(quality.oversampling * lens.width, quality.oversampling * lens.height)
        shadows = quality.shadows * lens.width
        painting = self._painter.paint(large, base_from_camera, bodies, ambient, lamps, shadows, quality.multisample)
        if style.table == "known":  # Only whole images reach the horizon. The sky is the ambient light.
            painting.color[painting.depth > FAR - 1] = np.minimum(255 * ambient, 255)
        return painting

    def _table(self, rng: np.random.Generator, base_from_camera: Array) -> Body:
        kind, size = self._style.table, 100 * self._radius
        at = stretched(lifted(self._floor), np.array([size, size, 1]))
        if kind in ("known", "plain"):
            color = KNOWN_TABLE * rng.uniform(0.9, 1.1, 3) if kind == "known" else rng.uniform(size=3)
            return Body(self._sheet, at, color, casts=False)
        # A photo faces the camera, as a backdrop does. A pattern mostly lies flat.
        upright = kind == "photos" or (self._style.wide and rng.uniform() < 0.3)
        plane = invert(base_from_camera) if upright else lifted(0, rng.uniform(0, 2 * np.pi))
        chart = (plane @ at)[:2] / (self._radius * 2 ** rng.uniform(1.5, 4))
        chart[:, 3] = rng.uniform(size=2)
        color = np.ones(3) if kind == "photos" else rng.uniform(0.7, 1.2) * rng.uniform(0.85, 1.15, 3)
        return Body(self._sheet, at, color, texture=int(rng.choice(self._textures)), chart=chart, casts=False)

    def _thing(self, rng: np.random.Generator, at: Array, half: Array) -> Body:
        shape, style = self._shapes[rng.integers(len(self._shapes))], self._style
        color = any_color(rng)[0] if style.wide else rng.uniform(size=3)
        if style.wide and rng.uniform() < 0.04:
            color = self._color * rng.uniform(0.6, 1.3, 3)
        gloss = rng.uniform() if style.wide and rng.uniform() < 0.5 else 0
        if style.table != "textures" or rng.uniform() < 0.6:
            return Body(shape, stretched(at, half), color, gloss)
        chart = rng.normal(0, 0.15, (2, 4))
        return Body(shape, stretched(at, half), np.ones(3), 0, texture=int(rng.choice(self._textures)), chart=chart)

    def _standing(self, rng: np.random.Generator, base_from_camera: Array) -> Body:
        """On the table beside the object. Those in front are lower, or most images would show nothing else."""
        angle, half = rng.uniform(0, 2 * np.pi), self._radius * rng.uniform(0.15, 0.9, 3)
        way = np.array([np.cos(angle), np.sin(angle)])
        half[2] *= 1.5 if way @ base_from_camera[:2, 2] > -0.3 else 0.5
        distance = np.linalg.norm(self._half[:2] * way) + half[:2].max() + self._radius * rng.uniform(0, 1.2)
        at = pose((*(self._centre[:2] + distance * way), self._floor)) @ lifted(half[2], rng.uniform(0, np.pi))
        return self._thing(rng, at, half)

    def _in_the_way(self, rng: np.random.Generator, base_from_camera: Array) -> list[Body]:
        """A thing of several pieces, mostly of one colour, as tools and housings are."""
        middle = np.array([*rng.normal(0, 0.6, 2), -rng.uniform(2, 3)])
        pieces: list[Body] = []
        for _ in range(rng.choice([1, 2, 3, 5])):
            half = np.array([rng.uniform(0.3, 1.4), *rng.uniform(0.2, 0.8) ** 2 * rng.uniform(0.6, 1.4, 2)])
            offset = self._radius * base_from_camera[:3, :3] @ (middle + rng.normal(0, 0.25, 3))
            piece = self._thing(rng, pose(self._centre + offset, rng.normal(0, 2, 3)), self._radius * half)
            alike = pieces and rng.uniform() < 0.7
            pieces.append(
                replace(pieces[0], shape=piece.shape, base_from_body=piece.base_from_body) if alike else piece
            )
        return pieces
