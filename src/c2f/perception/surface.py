"""A CAD surface as samples and a grid, so that the nearest point costs one look-up whatever the mesh."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import trimesh
from scipy import ndimage

from c2f.geometry.pose import Array, invert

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
    solid: Array  # For each voxel, whether its centre is inside the part.

    def _voxels(self, points: Array) -> Array:
        shape = self.nearest.shape
        cells = ((points - (self.bounds[0] - MARGIN)) / self.voxel).astype(np.int32)
        x, y, z = (np.clip(cells[..., i], 0, shape[i] - 1) for i in range(3))
        return (x * shape[1] + y) * shape[2] + z

    def match(self, points: Array) -> tuple[Array, Array, Array]:
        """For (..., 3) points: the nearest tangent plane's normal, the height over it, and the distance to the part."""
        index = self.nearest.take(self._voxels(points))
        normals, offsets = self.normals.take(index, axis=0), points - self.points.take(index, axis=0)
        heights = np.einsum("...i,...i", offsets, normals)
        aside = np.sqrt(np.maximum(np.einsum("...i,...i", offsets, offsets) - heights**2, 0))
        return normals, heights, np.hypot(heights, np.maximum(aside - self.voxel, 0))

    def blocks(self, points: Array, eye: Array) -> Array:
        """Whether the part lies between each of these (n, 3) points and the eye."""
        rays = eye - points
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        reach = min(np.linalg.norm(np.ptp(self.bounds, axis=0)), 2 * np.ptp(self.bounds[:, 2]) + MARGIN)
        steps = np.linspace(2 * self.voxel, reach, 24)[:, None, None]
        return self.solid.take(self._voxels(points + steps * rays)).any(axis=0)

    def seen(self, camera_from_part: Array, count: int) -> tuple[Array, Array]:
        """Those of the first ``count`` samples that face the camera and that the part does not hide, with normals."""
        eye = invert(camera_from_part)[:3, 3]
        points, normals = self.points[:count], self.normals[:count]
        rays = eye - points
        facing = np.einsum("ij,ij->i", rays, normals) > 0.15 * np.linalg.norm(rays, axis=1)
        points, normals = points[facing], normals[facing]
        clear = ~self.blocks(points + 0.7 * self.voxel * normals, eye)
        return points[clear], normals[clear]


@lru_cache(maxsize=8)
def surface_of(mesh: trimesh.Trimesh) -> Surface:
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
    centres = (np.moveaxis(np.indices(shape), 0, -1) + 0.5) * voxel + bounds[0] - MARGIN
    behind = np.einsum("...i,...i", centres - points[nearest], normals[nearest]) < -0.2 * voxel
    solid = behind & ((centres > bounds[0]) & (centres < bounds[1])).all(axis=-1)
    return Surface(points, normals, bounds, float(mesh.area * keep.mean()), voxel, nearest, solid)
