"""The cell, drawn by the `Painter`: what training sees in place of the ``raster`` renderer's image."""

import numpy as np
import trimesh

from c2f.geometry.camera import Pinhole
from c2f.geometry.pose import Array, lifted, pose
from c2f.parts.task import Task
from c2f.sim.look import Look
from c2f.sim.painter import Body, Lamp, Painter, Painting, Shape
from c2f.sim.raster import SHADOW_PIXELS, SHADOW_REACH, creased
from c2f.sim.view import LAYER_HEIGHT, View

SHEET = trimesh.Trimesh([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], [(0, 1, 2), (0, 2, 3)])


def unit_shapes(painter: Painter) -> dict[str, Shape]:
    """The shapes of clutter, from -1 to 1 along each axis."""
    return {
        "box": painter.shape(creased(trimesh.creation.box((2, 2, 2)))),
        "cylinder": painter.shape(creased(trimesh.creation.cylinder(1, 2, 24))),
        "ellipsoid": painter.shape(trimesh.creation.icosphere(2)),
    }


def stretched(at: Array, half_size: Array) -> Array:
    """Where a unit shape goes, to have this pose and size."""
    return at * (*half_size, 1)


class Sketch:
    """Draws one task's cell in any look."""

    def __init__(self, task: Task, shadow_pixels: int = SHADOW_PIXELS) -> None:
        painter = self._painter = Painter()
        self._parts = [painter.shape(creased(mesh)) for mesh in (task.moving, task.fixed)]
        self._shapes, self._sheet, self._boxes = unit_shapes(painter), painter.shape(SHEET), task.gripper_boxes
        self._look: Look | None = None
        self._table, self._lines, self._shadow_pixels = 0, 0, shadow_pixels

    def paint(self, camera: Pinhole, view: View, look: Look, smooth: bool = True) -> Painting:
        """Colour and depth. ``smooth`` takes four samples a pixel."""
        if look is not self._look:
            self._look, self._table = look, self._painter.texture(look.table, self._table)
            if look.layer_lines:
                self._lines = self._painter.texture(look.lines, self._lines)
        centre = (view.base_from_hand if view.base_from_fixed is None else view.base_from_fixed)[:3, 3]
        lamps = [
            Lamp(centre - 0.7 * light.direction, light.direction, light.color, reach)
            for light, reach in ((look.main, SHADOW_REACH), (look.second, 0))
        ]
        if torch := look.torch:
            lamps.append(Lamp(centre + torch.offset, torch.aim(view.time), torch.color, 1, torch.cone_deg))
        bodies = self._bodies(view, look)
        return self._painter.paint(
            camera, view.base_from_camera, bodies, look.ambient, lamps, self._shadow_pixels, smooth
        )

    def _bodies(self, view: View, look: Look) -> list[Body]:
        centres = self._boxes.mean(axis=1) + np.outer((*view.finger_shift, 0), (0, 1, 0))
        halves, colors = np.diff(self._boxes, axis=1)[:, 0] / 2, (look.fingers, look.fingers, look.gripper)
        bodies = [
            Body(self._shapes["box"], stretched(view.base_from_hand @ pose(centre), half), color, 0.5)
            for centre, half, color in zip(centres, halves, colors, strict=True)
        ]
        finish = look.gloss, 128 * (0.1 + 0.3 * look.gloss), self._lines if look.layer_lines else 0
        layers = np.eye(4)[[0, 2]] / LAYER_HEIGHT
        for i, (at, color) in enumerate(((view.base_from_moving, look.moving), (view.base_from_fixed, look.fixed))):
            if at is not None:
                bodies.append(Body(self._parts[i], at, color, *finish, layers))
        for thing in look.clutter:
            at = pose((*thing.xy, view.table_height)) @ lifted(thing.half_size[2], thing.yaw)
            bodies.append(Body(self._shapes[thing.shape], stretched(at, thing.half_size), thing.color, 0.5))
        at = stretched(pose((0.45, 0.1, view.table_height)), np.array([1.2, 1.2, 1]))
        chart = np.array([[1.2 / look.table_tile, 0, 0, -0.5], [0, -1.2 / look.table_tile, 0, -0.5]])
        return [*bodies, Body(self._sheet, at, np.ones(3), texture=self._table, chart=chart, casts=False)]
