"""The ``path`` renderer: the scene as one mesh, lit by `path_light`. No shipped model trains on it."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import trimesh

from c2f.geometry.camera import Pinhole
from c2f.geometry.pose import Array, apply, lifted, pose
from c2f.parts.task import Task
from c2f.sim.look import Clutter, Look, draw_look
from c2f.sim.path_light import Lamp, Tracer
from c2f.sim.raster import Raster, creased
from c2f.sim.sketch import SHEET
from c2f.sim.tabletop import KNOWN_TABLE, draw_lights
from c2f.sim.view import View

SAMPLES = 16  # A pixel. Half as many take half the time, but leave more noise than the sensor adds.
_DISTANT = 1000.0  # Metres to the room's lamps.
_MAIN_RADIUS, _SECOND_RADIUS, _TORCH_RADIUS = 60.0, 200.0, 0.01  # These make the shadows soft.
_AWAY = pose((0, 0, -5))  # Under the table.


def _table(half_side: float) -> trimesh.Trimesh:
    return SHEET.copy().apply_scale(half_side)


def _clutter_mesh(thing: Clutter) -> trimesh.Trimesh:
    if thing.shape == "box":
        return trimesh.creation.box(2 * thing.half_size)
    unit = trimesh.creation.cylinder(1, 2, 32) if thing.shape == "cylinder" else trimesh.creation.icosphere(3)
    return unit.apply_scale(thing.half_size)


class PathTracer:
    """A `Renderer` with rough plastic, soft shadows and bounce light.

    The same view always gives the same image, and a crop shows what the whole does.
    """

    def __init__(self, task: Task, look: Look, samples: int = SAMPLES) -> None:
        self._task, self._look = task, look
        boxes = [trimesh.creation.box(bounds=box) for box in task.gripper_boxes]
        meshes = [_table(1.2), task.moving, task.fixed, *boxes, *map(_clutter_mesh, look.clutter)]
        self._meshes = [creased(mesh) for mesh in meshes]
        colors = [look.table.mean(axis=(0, 1)) / 255, look.moving, look.fixed, look.fingers, look.fingers, look.gripper]
        colors += [thing.color for thing in look.clutter]
        self._tracer = Tracer(self._meshes, np.array(colors), look, samples)

    def color(self, camera: Pinhole, view: View) -> Array:
        """See `Renderer`."""
        placed = list(zip(self._poses(view), self._meshes, strict=True))
        self._tracer.move(
            np.concatenate([apply(at, mesh.vertices) for at, mesh in placed]),
            np.concatenate([mesh.vertex_normals @ at[:3, :3].T for at, mesh in placed]),
        )
        return self._tracer.render(camera, view.base_from_camera, self._lamps(view), round(view.time * 1000))

    def depth(self, camera: Pinhole, view: View) -> Array:
        """See `Renderer`. Depth is geometry alone, so it is the raster's."""
        return self._raster.depth(camera, view)

    @cached_property
    def _raster(self) -> Raster:
        return Raster(self._task, self._look)

    def _poses(self, view: View) -> list[Array]:
        return [
            pose((0.45, 0.1, view.table_height)),
            *(_AWAY if part is None else part for part in (view.base_from_moving, view.base_from_fixed)),
            *(view.base_from_hand @ pose((0, shift, 0)) for shift in (*view.finger_shift, 0)),
            *(pose((*o.xy, view.table_height)) @ lifted(o.half_size[2], o.yaw) for o in self._look.clutter),
        ]

    def _lamps(self, view: View) -> list[Lamp]:
        look = self._look
        centre = (view.base_from_hand if view.base_from_fixed is None else view.base_from_fixed)[:3, 3]
        lamps = [
            Lamp(centre - _DISTANT * light.direction, light.direction, radius, light.color, _DISTANT, 60.0)
            for light, radius in ((look.main, _MAIN_RADIUS), (look.second, _SECOND_RADIUS))
        ]
        if torch := look.torch:
            reach = float(np.linalg.norm(torch.offset))
            lamps.append(
                Lamp(centre + torch.offset, torch.aim(view.time), _TORCH_RADIUS, torch.color, reach, torch.cone_deg)
            )
        return lamps


def trace_tabletop(
    rng: np.random.Generator, mesh: trimesh.Trimesh, color: Array, lens: Pinhole, base_from_camera: Array
) -> Array:
    """An image of a mesh on the bare table of `c2f.sim.tabletop`, under newly drawn lights."""
    ambient, lights = draw_lights(rng, 0)
    colors = np.array([KNOWN_TABLE, color, color]) * rng.uniform(0.9, 1.1, (3, 3))
    table = np.tile(255 * colors[0], (2, 2, 1)).astype("uint8")
    look = replace(draw_look(rng, "nominal", np.zeros(2), 0), ambient=ambient, table=table)
    meshes = [_table(10).apply_translation((0, 0, mesh.bounds[0, 2])), mesh, mesh.copy().apply_transform(_AWAY)]
    tracer = Tracer(meshes, colors, look, SAMPLES)
    tracer.move(*(np.concatenate([getattr(m, key) for m in meshes]) for key in ("vertices", "vertex_normals")))
    lamps = [Lamp(-_DISTANT * way, way, _MAIN_RADIUS, glow, _DISTANT, 60.0) for way, glow in lights]
    return tracer.render(lens, base_from_camera, lamps, int(rng.integers(2**31)))
