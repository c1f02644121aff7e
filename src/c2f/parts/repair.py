"""Makes an exported mesh fit for use: welded, wound outwards, in one body and light."""

import manifold3d
import numpy as np
import trimesh
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from c2f.geometry.pose import Array

WELD = 1e-6  # Metres. Vertices nearer than this are one.
CRACK = 2e-5  # Open edges nearer than this are sewn together.
MAX_SEWN = 50_000  # Open edges.


def repaired(mesh: trimesh.Trimesh, tolerance: float) -> trimesh.Trimesh:
    """The same surface within about ``tolerance``. Holes in it stay."""
    vertices, faces = _welded(np.asarray(mesh.vertices), np.asarray(mesh.faces))
    if len(faces) < 4:
        return trimesh.Trimesh()
    faces = _wound(vertices, _sewn(vertices, _distinct(faces)))
    return simplified(trimesh.Trimesh(vertices, faces, process=False), tolerance)


def simplified(mesh: trimesh.Trimesh, tolerance: float) -> trimesh.Trimesh:
    """A mesh with fewer faces. Closed bodies that overlap become one."""
    vertices, faces = np.asarray(mesh.vertices), np.asarray(mesh.faces)
    # Manifold takes only closed surfaces, so each hole is capped by a tent to one far point, which is then cut off.
    rim, size = _open_edges(faces), float(np.linalg.norm(mesh.extents))
    centre = mesh.bounds.mean(0)
    if len(rim):
        faces = np.vstack([faces, np.column_stack([rim[:, ::-1], np.full(len(rim), len(vertices))])])
        vertices = np.vstack([vertices, centre + size * np.array([2.3, 3.1, 4.7])])
    solid = manifold3d.Manifold(manifold3d.Mesh64(np.array(vertices, order="C"), np.array(faces, np.uint64, order="C")))
    if not len(rim):
        solid = manifold3d.Manifold.batch_boolean(solid.decompose(), manifold3d.OpType.Add)
    made = solid.as_original().simplify(tolerance).to_mesh64()
    out = trimesh.Trimesh(np.array(made.vert_properties[:, :3]), np.array(made.tri_verts), process=False)
    out.update_faces((np.linalg.norm(out.vertices - centre, axis=1) < size)[out.faces].all(1))
    out.remove_unreferenced_vertices()
    return out


def open_length(mesh: trimesh.Trimesh) -> float:
    """The length of the rims of all holes in a surface."""
    ends = mesh.vertices[_open_edges(np.asarray(mesh.faces))]
    return float(np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1).sum())


def _groups(count: int, a: Array, b: Array) -> Array:
    """A label for each of ``count`` things, shared by those that the pairs (a, b) link."""
    return connected_components(coo_array((np.ones(len(a), bool), (a, b)), (count, count)), directed=False)[1]


def _welded(vertices: Array, faces: Array) -> tuple[Array, Array]:
    order = np.lexsort(vertices.T)
    new = np.r_[True, (np.diff(vertices[order], axis=0) != 0).any(1)]
    index = np.empty(len(order), int)
    index[order] = np.cumsum(new) - 1
    vertices = vertices[order[new]]
    labels = _groups(len(vertices), *KDTree(vertices).query_pairs(WELD, output_type="ndarray").T)
    faces = labels[index[faces]]
    return vertices[np.unique(labels, return_index=True)[1]], faces[(faces != np.roll(faces, 1, 1)).all(1)]


def _distinct(faces: Array) -> Array:
    """Each face once. Faces that lie back to back, between two bodies, go, unless the whole mesh is two-sided."""
    first, index = trimesh.grouping.unique_rows(np.sort(faces, axis=1))
    walls = np.bincount(index, np.where((faces < np.roll(faces, -1, 1)).sum(1) == 2, 1, -1)) == 0
    return faces[first if walls.mean() > 0.5 else first[~walls]]


def _edges(faces: Array) -> tuple[Array, Array, Array]:
    """The distinct edges (n, 2); for each side of each face, its edge, and +1 or -1 for the way it runs."""
    a, b, base = faces.ravel(), np.roll(faces, -1, 1).ravel(), faces.max() + 1
    keys, index = np.unique(np.minimum(a, b) * base + np.maximum(a, b), return_inverse=True)
    return np.column_stack(np.divmod(keys, base)), index, np.where(a < b, 1, -1)


def _open_edges(faces: Array) -> Array:
    edges, index, way = _edges(faces)
    surplus = np.bincount(index, way).astype(int)
    return np.vstack([edges.repeat(surplus.clip(0), 0), edges[:, ::-1].repeat((-surplus).clip(0), 0)])


def _loose_sides(faces: Array) -> Array:
    """The sides, counted three to a face, that no other face shares."""
    index = _edges(faces)[1]
    return np.flatnonzero(np.bincount(index)[index] == 1)


def _sewn(vertices: Array, faces: Array) -> Array:
    """Close the cracks that exporters leave between surfaces which they mesh one by one."""
    sides = _loose_sides(faces)
    if not 0 < len(sides) <= MAX_SEWN:
        return faces
    rim, index = np.unique(faces.flat[sides]), np.arange(len(vertices))
    labels = _groups(len(rim), *KDTree(vertices[rim]).query_pairs(CRACK, output_type="ndarray").T)
    index[rim] = rim[np.unique(labels, return_index=True)[1]][labels]
    faces, rim = index[faces], np.unique(index[rim])
    faces, tree = faces[(faces != np.roll(faces, 1, 1)).all(1)], KDTree(vertices[rim])
    for _ in range(3):  # Split each loose side at the vertices that lie on it, one side of a face at a time.
        fans: dict[int, Array] = {}
        for face, corner in zip(*np.divmod(_loose_sides(faces), 3), strict=True):
            a, b, c = np.roll(faces[face], -corner)
            side = vertices[b] - vertices[a]
            length = np.linalg.norm(side)
            near = rim[tree.query_ball_point(vertices[a] + side / 2, max(length / 2 - CRACK, 0))]
            near = near[
                (np.linalg.norm(np.cross(vertices[near] - vertices[a], side), axis=1) < CRACK * length) & (near != c)
            ]
            if len(near):
                chain = np.r_[a, near[np.argsort(vertices[near] @ side)], b]
                fans[face] = np.column_stack([chain[:-1], chain[1:], np.full(len(near) + 1, c)])
        if not fans:
            break
        faces = np.vstack([np.delete(faces, list(fans), 0), *fans.values()])
    return faces


def _wound(vertices: Array, faces: Array) -> Array:
    """Faces wound like their neighbours, and outwards."""
    faces, count = faces.astype(np.int64), len(faces)
    _, index, way = _edges(faces)
    shared = np.bincount(index)[index]
    sides = np.flatnonzero(shared == 2)
    a, b = sides[np.argsort(index[sides], kind="stable")].reshape(-1, 2).T
    # Each face is two nodes, as it is and flipped; neighbours link the nodes that agree.
    clash = (way[a] == way[b]) * count
    labels = _groups(2 * count, np.r_[a // 3, a // 3 + count], np.r_[b // 3 + clash, b // 3 + count - clash])
    sign = np.where(labels[:count] <= labels[count:], 1, -1)
    patch = np.minimum(labels[:count], labels[count:])
    corners = (vertices - vertices.mean(0))[faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    volumes = np.einsum("ij,ij->i", normals, corners[:, 0])
    # A closed patch faces outwards if its volume is positive. An open one keeps the side that most of it has.
    closed = np.bincount(patch, (shared != 2).reshape(-1, 3).any(1))[patch] == 0
    votes = np.where(closed, volumes, np.linalg.norm(normals, axis=1))
    sign *= np.where(np.bincount(patch, sign * votes)[patch] < 0, -1, 1)
    if (sign * volumes)[~closed].sum() < 0:
        sign[~closed] *= -1
    return np.where(sign[:, None] > 0, faces, faces[:, ::-1])
