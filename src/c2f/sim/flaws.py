"""Parts as a printer makes them, not as their CAD says."""

from dataclasses import replace
from functools import lru_cache

import manifold3d
import numpy as np
import trimesh

from c2f.geometry.pose import Array
from c2f.parts.task import Task

EDGE_RADIUS_MM = 0.3
MAX_FACES_TO_ROUND = 600  # Minkowski sums take minutes on more.


def off_cad(vertices: Array, errors: Array) -> Array:
    """Shift the faces on each side of each axis by its own of the (2, 3) ``errors``."""
    return vertices + np.where(vertices > 0, errors[0], errors[1]) * np.tanh(vertices / 0.002)


@lru_cache(maxsize=4)
def _rounded(mesh: trimesh.Trimesh) -> trimesh.Trimesh:
    """What a small ball can reach from inside. A mesh that is no solid, or too intricate, keeps its edges."""
    solid = manifold3d.Manifold(manifold3d.Mesh(np.float32(mesh.vertices * 1000), np.uint32(mesh.faces)))
    solid = solid.simplify(0.02)
    if solid.num_tri() > MAX_FACES_TO_ROUND:
        return mesh
    ball = manifold3d.Manifold.sphere(EDGE_RADIUS_MM, 8)
    opened = solid.minkowski_difference(ball).minkowski_sum(ball).simplify(0.005).to_mesh()
    return trimesh.Trimesh(opened.vert_properties[:, :3] / 1000, opened.tri_verts) if len(opened.tri_verts) else mesh


def as_printed(task: Task, face_errors: Array) -> Task:
    """The task with rounded edges and shifted faces, to draw."""
    moving, fixed = (
        trimesh.Trimesh(off_cad(mesh.vertices, errors), mesh.faces)
        for mesh, errors in zip(map(_rounded, (task.moving, task.fixed)), face_errors, strict=True)
    )
    return replace(task, moving=moving, fixed=fixed)
