"""Finds the way in which the moving part comes out of the fixed one."""

import numpy as np
import trimesh

from c2f.errors import C2FError
from c2f.geometry.pose import Array
from c2f.parts.rays import Rays

AXES = {sign + name: way * np.eye(3)["xyz".index(name)] for sign, way in (("+", 1), ("-", -1)) for name in "zyx"}
SAMPLES = 20_000
SKIN = 3e-5  # Points start this far under the surface, so that faces which only touch do not block.
GUIDED = 0.02  # A part is guided if it cannot move this far to either side.
SEATED = 0.001
SUNK = 2.5e-4  # How far the moving part may reach under the fixed part's base.


def part_from_file(up: Array) -> Array:
    """The rotation (4, 4) that takes ``up`` to +z and keeps x where it can."""
    x = np.eye(3)[0 if abs(up[0]) < 0.9 else 1]
    y = np.cross(up, x) / np.linalg.norm(np.cross(up, x))
    out = np.eye(4)
    out[:3, :3] = np.cross(y, up), y, up
    return out


def name_of(up: Array) -> str:
    """A direction as users write it."""
    return next((name for name, axis in AXES.items() if axis @ up > 1 - 1e-9), str(np.round(up, 3).tolist()))


def _candidates(moving: trimesh.Trimesh, fixed: trimesh.Trimesh) -> list[Array]:
    """The file's axes, then the normals of the largest flats and the axes along which most faces run."""
    found = list(AXES.values())
    for mesh in (fixed, moving):
        normals, areas = mesh.face_normals, mesh.area_faces
        _, index = trimesh.grouping.unique_rows(normals, digits=3)
        flats = [areas[index == i] @ normals[index == i] for i in np.argsort(-np.bincount(index, areas))[:6]]
        for way in (*flats, *np.linalg.eigh(normals.T * areas @ normals)[1].T):
            way = way / max(np.linalg.norm(way), 1e-30)
            if way @ way > 0.5 and np.abs(np.array(found) @ way).max() < 1 - 1e-6:
                found += [way, -way]
    return found


def ways_out(moving: trimesh.Trimesh, fixed: trimesh.Trimesh) -> list[Array]:
    """The directions that look free and guided, the likeliest first. Sampled, so each needs an exact check."""
    casts = []
    for mesh, other, sign in ((moving, fixed, 1), (fixed, moving, -1)):
        points, faces = trimesh.sample.sample_surface(mesh, SAMPLES, seed=0)[:2]
        casts.append((Rays(other), points - SKIN * mesh.face_normals[faces], sign))

    def travel(way: Array) -> float:
        return min(rays.distance(points, sign * way).min() for rays, points, sign in casts)

    free = [up for up in _candidates(moving, fixed) if travel(up) == np.inf]
    guided = [
        up for up in free if any(max(travel(side), travel(-side)) < GUIDED for side in part_from_file(up)[:2, :3])
    ]
    if free and not guided:
        raise C2FError(
            "Neither part lies in or around the other. Export both in their assembled pose, or state the moving "
            "part's shift into it with --offset."
        )

    def squareness(up: Array) -> float:
        """The area of faces along or across a direction. A loose fit also comes out at a slant, where it is low."""
        slants = [(np.abs(mesh.face_normals @ up), mesh.area_faces) for mesh in (moving, fixed)]
        return sum(areas[(slant < 0.002) | (slant > 1 - 2e-6)].sum() for slant, areas in slants)

    squarest = max(map(squareness, guided), default=0.0)

    def doubt(up: Array) -> tuple[bool, bool, bool]:
        over_table = (moving.vertices @ up).min() - (fixed.vertices @ up).min()
        on_table = over_table < SEATED and up.min() > -0.999  # No part stands on its head for that alone.
        return squareness(up) < squarest / 2, over_table < -SUNK, travel(-up) > SEATED and not on_table

    return sorted(guided, key=doubt)
