"""A printable bracket that holds a D435 at `MOUNT`. Millimetres, in the hand's frame.

A saddle and a bar clamp the gripper's body with two M4 bolts. Two struts rise from the saddle, pass behind the camera
and end in a pad that takes its 1/4-20 tripod screw. The camera's back rests on them, so it cannot swivel.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import trimesh
from manifold3d import Manifold

from c2f.drivers.realsense_frames import link_from_frames
from c2f.files import replacing
from c2f.geometry.pose import Array, invert
from c2f.settings import MOUNT

WALL, PAD, STRUT = 6.0, 6.0, 12.0
BAND = (16.0, 30.0)  # The clamp's extent along z: under the tool plate, and out of the camera's sight.
PINCH = 1.5  # Left between saddle and bar, so that the bolts press on the body.
M4, TRIPOD = 4.4, 6.6
CAMERA_BACK, CAMERA_TOP = -10.2, 25.0  # From the tripod screw.
KNEE = (49.0, 0.0), (60.0, 11.0)  # Corners, in x and z, of the bend between the wrist and the camera's view.


def hand_from_screw() -> Array:
    """The camera's tripod screw: x forward, y left, z up into the camera."""
    frames = link_from_frames("d435")
    out = MOUNT.matrix @ invert(frames["color_optical_frame"]) @ frames["bottom_screw_frame"]
    out[:3, 3] *= 1000
    return out


def box(low: Sequence[float], high: Sequence[float]) -> Manifold:
    """The box between two corners."""
    return Manifold.cube(np.subtract(high, low)).translate(np.array(low))


def _rod(diameter: float) -> Manifold:
    return Manifold.cylinder(400, diameter / 2, -1, 32, True)


def wrist_mount(body_x: float, body_y: float) -> tuple[Manifold, Manifold]:
    """The bracket and its bar, in place on a gripper body of this size."""
    x, y, (top, bottom) = body_x / 2, body_y / 2 + 0.3, BAND
    ear, on_camera = y + WALL + 12, hand_from_screw()[:3]
    front, behind = max(x + WALL, 40.0), CAMERA_BACK - 10
    saddle = box((-x + PINCH, -y - WALL, top), (front, y + WALL, bottom))
    saddle += box((-x + PINCH, -ear, top), (-x + PINCH + WALL, ear, bottom))
    bar = box((-x - WALL, -ear, top), (-x, ear, bottom))
    pad = box((behind, -12, -PAD), (10, 45, 0)) + box((behind, -12, -PAD), (CAMERA_BACK, 45, 6))
    bracket = saddle + pad.transform(on_camera)
    for side in (6, 45 - STRUT):
        rail = box((behind, side, -1), (CAMERA_BACK, side + STRUT, CAMERA_TOP + 12)).transform(on_camera)
        head = box((behind, side, CAMERA_TOP + 0.5), (CAMERA_BACK, side + STRUT, CAMERA_TOP + 12)).transform(on_camera)
        near, far = head.bounding_box()[1::3]
        knee = box((KNEE[0][0], near, KNEE[0][1]), (KNEE[1][0], far, KNEE[1][1]))
        foot = box((front - 4, near, top + 1), (front - 1, far, bottom - 1))
        bracket += rail + (head + knee).hull() + (knee + foot).hull()
    bracket -= box((-x - 1, -y, -1), (x, y, bottom + 1))
    bracket -= (_rod(TRIPOD) ^ box((-9, -9, -PAD - 1), (9, 9, 1))).transform(on_camera)
    for side in (-1, 1):
        hole = _rod(M4).rotate((0, 90, 0)).translate((0, side * (ear - 6), (top + bottom) / 2))
        bracket, bar = bracket - hole, bar - hole
    return bracket, bar


def write_stl(path: Path, body_x: float, body_y: float) -> None:
    """Write both pieces, standing on the clamp's face, ready to slice."""
    bracket, bar = wrist_mount(body_x, body_y)
    mesh = (bracket + bar.translate((-10, 0, 0))).translate((0, 0, -BAND[1])).rotate((180, 0, 0)).to_mesh()
    with replacing(path) as scratch:
        trimesh.Trimesh(np.array(mesh.vert_properties)[:, :3], np.array(mesh.tri_verts)).export(scratch, "stl")
