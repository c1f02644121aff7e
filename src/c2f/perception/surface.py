"""A CAD surface as samples and a grid, so that the nearest point costs one look-up whatever the mesh."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import trimesh
from scipy import ndimage

from c2f.geometry.pose import Array, apply, invert
from c2f.parts.task import Task
from c2f.perception.tracking.model import PartModel, part_models

SAMPLES = 60_000
VOXELS = 250_000
MARGIN = 0.012  # The grid reaches this far past the part.


@dataclass(frozen=True, eq=False)
class Surface:
    """Evenly spread points of a mesh, in random order, in the mesh's frame."""

    points: Array  # (n, 3)
    normals: Array  # (n, 3), outwards.
    bounds: Array  # (2, 3)
    area: float
    voxel: float
    nearest: Array  # For each voxel, the index of the nearest sample.
    model: PartModel

    def _voxels(self, points: Array) -> Array:
        shape = self.nearest.shape
        cells = ((points - (self.bounds[0] - MARGIN)) / self.voxel).astype(np.int32)
        x, y, z = (np.minimum(np.maximum(cells[..., i], 0), shape[i] - 1) for i in range(3))
        return (x * shape[1] + y) * shape[2] + z

    def match(self, points: Array) -> tuple[Array, Array, Array]:
        """For (..., 3) points: the nearest tangent plane's normal, the height over it, and the distance to the part."""
        index = self.nearest.take(self._voxels(points))
        normals, offsets = self.normals.take(index, axis=0), points - self.points.take(index, axis=0)
        heights = np.einsum("...i,...i", offsets, normals)
        aside = np.sqrt(np.maximum(np.einsum("...i,...i", offsets, offsets) - heights**2, 0))
        return normals, heights, np.hypot(heights, np.maximum(aside - self.voxel, 0))

    def shows(self, camera_from_part: Array, points: Array) -> Array:
        """Whether the part leaves each of its own (n, 3) points in the camera's sight."""
        points = apply(camera_from_part, points)
        z, _, gripper = self.model.cast(camera_from_part, points / points[:, 2:])
        return gripper | (z > points[:, 2] - 0.0007)

    def seen(self, camera_from_part: Array, count: int) -> tuple[Array, Array]:
        """Those of the first ``count`` samples that face the camera and that the part does not hide, with normals."""
        eye = invert(camera_from_part)[:3, 3]
        points, normals = self.points[:count], self.normals[:count]
        rays = eye - points
        facing = np.einsum("ij,ij->i", rays, normals) > 0.15 * np.linalg.norm(rays, axis=1)
        points, normals = points[facing], normals[facing]
        clear = self.shows(camera_from_part, points)
        return points[clear], normals[clear]


def _sample(mesh: trimesh.Trimesh, model: PartModel) -> Surface:
    """Sample a mesh. The face that it stands on is left out: no camera sees it."""
    points, faces = trimesh.sample.sample_surface(mesh, SAMPLES, seed=0)
    points, normals, bounds = np.asarray(points), mesh.face_normals[faces], np.array(mesh.bounds)
    size = np.ptp(bounds, axis=0) + 2 * MARGIN
    voxel = float(np.cbrt(size.prod() / VOXELS))
    shape = tuple(np.ceil(size / voxel).astype(int))
    keep = (normals[:, 2] > -0.9) | (points[:, 2] > bounds[0, 2] + 1e-4)
    points, normals = points[keep], normals[keep]

    owner = np.full(shape, -1, np.int32)
    owner[tuple(((points - bounds[0] + MARGIN) / voxel).astype(int).T)] = np.arange(len(points))
    nearest = owner[tuple(ndimage.distance_transform_edt(owner < 0, return_distances=False, return_indices=True))]
    return Surface(points, normals, bounds, float(mesh.area * keep.mean()), voxel, nearest, model)


@lru_cache(maxsize=4)
def fixed_surface(task: Task) -> Surface:
    """The fixed part."""
    return _sample(task.fixed, part_models(task)[0])


@lru_cache(maxsize=4)
def moving_surface(task: Task) -> Surface:
    """The moving part."""
    return _sample(task.moving, part_models(task)[1])
