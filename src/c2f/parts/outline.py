"""Where the two parts run along one another."""

from functools import lru_cache

import numpy as np
import shapely
import trimesh

from c2f.geometry.pose import Array, lifted
from c2f.parts.task import Task


@lru_cache(maxsize=4)
def mating_outline(task: Task) -> Array:
    """(n, 3): the points of the moving part that run along the fixed one, level with its lowest point."""
    points, distances = [], []
    lowest, highest = max(task.moving.bounds[0, 2], task.fixed.bounds[0, 2]), task.fixed.bounds[1, 2]
    for lift in (0.0, task.depth / 2, 0.9 * task.depth):
        moving = task.moving.copy().apply_transform(lifted(lift, -task.twist))
        for z in np.linspace(lowest + lift, min(highest, moving.bounds[1, 2]), 7)[1:-1]:
            ours, theirs = (trimesh.intersections.mesh_plane(m, (0, 0, 1), (0, 0, z)) for m in (moving, task.fixed))
            if len(ours) and len(theirs):
                points.append(ours[:, 0] * (1, 1, 0))
                distances.append(shapely.distance(shapely.points(ours[:, 0]), shapely.multilinestrings(theirs)))
    distance = np.concatenate(distances)
    return np.concatenate(points)[distance < 1.5 * max(task.clearance, distance.min()) + 0.0002]
