"""Draws a mesh alone and unlit, for a fit to a photo."""

import numpy as np
import trimesh

from c2f.geometry.camera import Pinhole
from c2f.geometry.pose import Array
from c2f.perception.shading import Surface
from c2f.sim.painter import Body, Painter


class Portrait:
    """A `Draw`. ``colors`` are the vertices'."""

    def __init__(self, mesh: trimesh.Trimesh, colors: Array) -> None:
        self._painter = Painter()
        shapes = (self._painter.shape(mesh, values) for values in (colors, np.array(mesh.vertex_normals) / 2 + 0.5))
        self._bodies = [Body(shape, np.eye(4), np.ones(3), marked=True) for shape in shapes]

    def __call__(self, lens: Pinhole, object_from_camera: Array) -> Surface:
        colors, normals = (
            self._painter.paint(lens, object_from_camera, [body], np.ones(3), [], 0, False) for body in self._bodies
        )
        shown = (colors.marked > 0).astype("float32")
        facing = normals.color * np.float32(2 / 255) - shown[..., None]
        return Surface(colors.color * np.float32(1 / 255), facing, colors.depth * shown)
