"""What the tracker needs of a mesh: the edges that can show in an image, and a scene to cast rays at."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import open3d as o3d
import trimesh
from scipy.spatial import KDTree

from c2f.geometry.pose import Array, apply, invert
from c2f.parts.task import Task

GROUPS = 28  # A part's edges fall into this many groups. The points of one group share an error.
CREASE = np.radians(28)  # Faces that meet at more than this differ in shade.
FLAT = np.radians(0.2)
GRASP_PLAY = (0.0025, 0.0, 0.0025)  # How far the fingers may be from their place on the part; they close along y.


class EdgePoints(NamedTuple):
    """Points on a part's edges, in the part frame."""

    points: Array  # (n, 3)
    tangents: Array  # (n, 3)
    outward: Array  # (n, 3): how each moves if every face moves outward by one unit.
    groups: Array  # (n,)


def _dot(a: Array, b: Array) -> Array:
    return np.einsum("ij,ij->i", a, b)


class PartModel:
    """One part. ``blinds`` are bodies that move with it and hide things, but are not tracked."""

    def __init__(self, mesh: trimesh.Trimesh, round_: bool, blinds: tuple[trimesh.Trimesh, ...] = ()) -> None:
        self.round = round_
        self.corners = np.array(trimesh.bounds.corners(mesh.bounds))
        self.centre = self.corners.mean(axis=0)
        self.radius = float(np.linalg.norm(mesh.extents) / 2)
        self._scene = o3d.t.geometry.RaycastingScene(nthreads=1)
        for body in (mesh, *blinds):
            arrays = np.array(body.vertices, np.float32), np.array(body.faces, np.uint32)
            self._scene.add_triangles(*map(o3d.core.Tensor.from_numpy, arrays))

        normals = np.array(mesh.face_normals)[mesh.face_adjacency]
        cosine = _dot(normals[:, 0], normals[:, 1])
        sharp, convex = cosine < np.cos(CREASE), np.array(mesh.face_adjacency_convex)
        ends = np.array(mesh.vertices)[mesh.face_adjacency_edges]
        length = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
        solid = normals.any(axis=2).all(axis=1) & (length > 0) & (cosine > -0.99)  # No sliver, no fold.
        keep = solid & (sharp | convex & (cosine < np.cos(FLAT)))
        normals, ends, cosine = normals[keep], ends[keep], cosine[keep]
        self._sharp, self._convex, self._length = sharp[keep], convex[keep], length[keep]
        self._start, self._tangent = ends[:, 0], (ends[:, 1] - ends[:, 0]) / self._length[:, None]
        self._outward = normals.sum(axis=1) / np.maximum(1 + cosine, 0.5)[:, None]
        # (2, 4, n): the planes of each edge's two faces.
        offsets = -np.einsum("nfi,ni->nf", normals, self._start)[..., None]
        self._planes = np.ascontiguousarray(np.concatenate([normals, offsets], axis=2).transpose(1, 2, 0), np.float32)
        features = np.hstack([2 * ends.mean(axis=1) / self.radius, 0.5 * self._outward, np.abs(self._tangent)])
        anchors = _spread_out(features)
        self._groups = KDTree(features[anchors]).query(features)[1]
        # A group's edges all run one way, so that one shift across them means the same for each.
        self._heading = (
            self._tangent * np.copysign(1, _dot(self._tangent, self._tangent[anchors][self._groups]))[:, None]
        )

    def edge_points(self, eye: Array, spacing: float, most: int) -> EdgePoints:
        """Evenly spaced points on the creases and silhouettes that face ``eye``. Some may be hidden."""
        first, second = np.append(eye, 1).astype(np.float32) @ self._planes > 0
        edges = np.flatnonzero(self._sharp & first & second | self._convex & (first != second))
        reach = np.cumsum(self._length[edges])
        total = reach[-1] if len(edges) else 0.0
        count = min(most, int(total / spacing))
        along = (np.arange(count) + 0.5) * total / max(count, 1)
        index = np.searchsorted(reach, along)
        edges = edges[index]
        tangents, outward = self._heading[edges], self._outward[edges]
        points = self._start[edges] + self._tangent[edges] * (reach[index] - along)[:, None]
        # On a finely meshed curved face the silhouette zigzags; its true course is across the normal.
        zigzag = ~self._sharp[edges] & (self._length[edges] < spacing)
        if zigzag.any():
            across = np.cross(outward[zigzag], points[zigzag] - eye)
            tangents[zigzag] = across / np.linalg.norm(across, axis=1, keepdims=True)
        return EdgePoints(points, tangents, outward, self._groups[edges])

    def cast(self, camera_from_part: Array, rays: Array) -> tuple[Array, Array, Array]:
        """For camera rays (n, 3) with z = 1: depth (inf on a miss), camera-frame normal, and if a blind was hit."""
        rotation = camera_from_part[:3, :3]
        packed = np.empty((len(rays), 6), np.float32)
        packed[:, :3], packed[:, 3:] = -camera_from_part[:3, 3] @ rotation, rays @ rotation
        hit = self._scene.cast_rays(o3d.core.Tensor.from_numpy(packed), nthreads=1)
        return hit["t_hit"].numpy(), hit["primitive_normals"].numpy() @ rotation.T, hit["geometry_ids"].numpy() != 0


def _spread_out(features: Array) -> Array:
    """The indices of `GROUPS` rows that lie far apart."""
    every = 1 + len(features) // 5000
    pool = features[::every]
    picked, distance = [], np.full(len(pool), np.inf)
    for _ in range(GROUPS if len(pool) else 0):
        picked.append(distance.argmax())
        distance = np.minimum(distance, np.linalg.norm(pool - pool[picked[-1]], axis=1))
    return every * np.array(picked, int)


@lru_cache(maxsize=4)
def part_models(task: Task) -> tuple[PartModel, PartModel]:
    """The fixed part, and the moving part with the gripper that holds it."""
    blinds = []
    for box in task.gripper_boxes:
        corners = np.sort(apply(invert(task.hand_from_moving), box), axis=0)
        blinds.append(trimesh.creation.box(bounds=corners + np.outer((-1, 1), GRASP_PLAY)))
    return (
        PartModel(task.fixed, task.symmetry.fixed == 0),
        PartModel(task.moving, task.symmetry.moving == 0, tuple(blinds)),
    )
