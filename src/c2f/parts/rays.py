"""Ray casting against meshes."""

import numpy as np
import open3d
import trimesh
from numpy.typing import ArrayLike
from open3d.core import Tensor

from c2f.geometry.pose import Array


class Rays:
    """Some meshes to cast rays at. Distances are in lengths of each ray's direction, and infinite for a miss."""

    def __init__(self, *meshes: trimesh.Trimesh) -> None:
        self._scene = open3d.t.geometry.RaycastingScene(nthreads=1)
        for mesh in meshes:
            self._scene.add_triangles(
                Tensor.from_numpy(np.array(mesh.vertices, np.float32)),
                Tensor.from_numpy(np.array(mesh.faces, np.uint32)),
            )

    def cast(self, origins: ArrayLike, directions: ArrayLike) -> tuple[Array, Array, Array]:
        """For each ray: the distance, the index of the mesh that it hits, and the normal there."""
        rays = np.concatenate(np.broadcast_arrays(origins, directions), axis=-1).astype(np.float32)
        hits = self._scene.cast_rays(Tensor.from_numpy(rays), nthreads=1)
        return hits["t_hit"].numpy().astype(float), hits["geometry_ids"].numpy(), hits["primitive_normals"].numpy()

    def distance(self, origins: ArrayLike, directions: ArrayLike) -> Array:
        """How far each ray gets."""
        return self.cast(origins, directions)[0]
