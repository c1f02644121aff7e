"""Awkward pairs of parts, drawn in millimetres and assembled, with what is true of each."""

from typing import NamedTuple

import shapely
import trimesh
from manifold3d import CrossSection, Manifold
from shapely import affinity


class Pair(NamedTuple):
    moving: trimesh.Trimesh
    fixed: trimesh.Trimesh
    clearance: float
    depth: float
    fit: int


def box(x, y, at=(0, 0)):
    return affinity.translate(shapely.box(-x / 2, -y / 2, x / 2, y / 2), *at)


def disc(diameter, at=(0, 0), quad_segs=16):
    return shapely.Point(at).buffer(diameter / 2, quad_segs=quad_segs)


def grown(outline, gap):
    return outline.buffer(gap, join_style="mitre")


def prism(outline, bottom, top):
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(outline)))
    return Manifold.extrude(CrossSection([r.coords[:-1] for r in rings]), top - bottom).translate((0, 0, bottom))


def cone(low_diameter, high_diameter, bottom, top):
    return Manifold.cylinder(top - bottom, low_diameter / 2, high_diameter / 2, 64).translate((0, 0, bottom))


def mesh(solid):
    made = solid.to_mesh64()
    return trimesh.Trimesh(made.vert_properties[:, :3].copy(), made.tri_verts.copy(), process=False)


def pair(moving, fixed, clearance, depth, fit):
    return Pair(mesh(moving), mesh(fixed), clearance, depth, fit)


def thin_pins():
    pins = disc(2, (-6, 0)) | disc(2, (6, 0))
    plug = prism(box(22, 12), 12, 30) + prism(pins, 4, 13)
    return pair(plug, prism(box(40, 28), 0, 12) - prism(grown(pins, 0.2), 2, 13), 0.2, 8, 2)


def d_shaft():
    shaft = disc(10) - box(10, 12, (8.5, 0))
    knob = prism(disc(28) - grown(shaft, 0.15), 6, 20)
    return pair(knob, prism(box(44, 44), 0, 6) + prism(shaft, 1, 26), 0.15, 20, 1)


def keyway():
    shaft = disc(20) | box(6, 5, (10, 0))
    hub = prism(disc(44) - grown(shaft, 0.25), 8, 22)
    return pair(hub, prism(disc(60), 0, 8) + prism(shaft, 1, 36), 0.25, 28, 1)


def connector():
    shell = shapely.Polygon([(-11, 3), (-9.5, -3), (9.5, -3), (11, 3)]).buffer(1.5, quad_segs=4)
    pins = shapely.union_all([disc(1.2, (x, 0), 4) for x in (-6, -3, 0, 3, 6)])
    plug = prism(box(32, 14), 14, 34) + prism(shell, 7, 15) - prism(grown(pins, 0.4), 6, 13.5)
    socket = prism(box(50, 30), 0, 4) + prism(grown(shell, 2), 1, 14) - prism(grown(shell, 0.3), 6.5, 15)
    return pair(plug, socket + prism(pins, 5, 12), 0.3, 7, 1)


def third_shaft():
    """A spacer onto the shortest of three shafts, next to a taller one."""
    base = prism(box(100, 40, (-20, 0)), 0, 6)
    shafts = prism(disc(8), 1, 24) + prism(disc(8, (-28, 0)), 1, 34) + prism(disc(12, (-54, 0)), 1, 28)
    return pair(prism(disc(20) - grown(disc(8), 0.4), 6, 22), base + shafts, 0.4, 18, 0)


def small_dowel():
    """An 8 mm dowel with a tight fit, chamfered as is its hole."""
    dowel = cone(7, 8, 4, 4.5) + cone(8, 8, 4.5, 40)
    return pair(dowel, prism(box(30, 24), 0, 18) - cone(8.2, 8.2, 4, 19) - cone(8.2, 9.8, 17.2, 18), 0.1, 14, 0)


def hex_cap():
    """A 60 mm cap with a blind hole, which hides its post."""
    post = shapely.Point(0, 0).buffer(18, quad_segs=3).exterior.coords[::2]
    hexagon = shapely.Polygon(post)
    cap = prism(disc(60), 10, 32) - prism(grown(hexagon, 1.6), 9, 26)
    return pair(cap, prism(box(70, 70), 0, 6) + prism(hexagon, 1, 26), 1.6, 16, 6)


def leaky():
    """Neither is watertight: the fixed part has no base, and both lack some faces of their walls."""
    whole = pair(prism(box(16, 10), 3, 45), prism(box(40, 30), 0, 20) - prism(box(17, 11), 3, 21), 0.5, 17, 2)
    moving, fixed = (m.subdivide().subdivide() for m in whole[:2])
    fixed.update_faces(fixed.triangles_center[:, 2] > 0)
    for part in (moving, fixed):
        part.update_faces([i % 37 != 5 for i in range(len(part.faces))])
    return whole._replace(moving=moving, fixed=fixed)


PAIRS = {f.__name__: f for f in (thin_pins, d_shaft, keyway, connector, third_shaft, small_dowel, hex_cap, leaky)}
PUBLIC = (
    "automate_00186",
    "automate_00553",
    "industreal_gear_medium",
    "industreal_rectangular_peg_12mm",
    "industreal_round_peg_16mm",
)


def export(made, folder, suffix=".stl"):
    """Write a pair's two files, and return their paths."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = folder / f"part{suffix}", folder / f"base{suffix}"
    for part, path in zip(made[:2], paths, strict=True):
        part.export(path)
    return paths
