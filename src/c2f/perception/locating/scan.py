"""Rough poses from colour and the table's plane alone, for parts that give little depth.

The image is cut into tiles. In each, the part's outline at each yaw is slid over maps of edge direction.
"""

from functools import lru_cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from c2f.geometry.pose import Array, invert, lifted, pose
from c2f.perception.locating.evidence import Shot
from c2f.perception.locating.outline import Outline, Picture, outline_of
from c2f.perception.surface import Surface

DIRECTIONS = 8
TILE = 32  # Cells.
PAD = 96  # Cells around the maps, for outlines that leave the image.
PART_CELLS = 36  # A cell is as many pixels as makes the part about this wide.
VIEW_STEP = np.radians(15)


@lru_cache(maxsize=4)
def _direction_maps(picture: Picture, cell: int) -> Array:
    """(DIRECTIONS, h, w) uint8, padded: whether each cell has an edge of this direction, less what is usual there."""
    shrink = max(cell // 2, 1)
    height, width = (n // cell * cell for n in picture.rgb.shape[:2])
    image = cv2.resize(picture.rgb[:height, :width], None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
    image = cv2.GaussianBlur(image.astype(np.float32), (7, 7), 0.2 + picture.blur / shrink)
    dx, dy = (cv2.Sobel(image, -1, *order, scale=0.125) for order in ((1, 0), (0, 1)))
    xx, yy, xy = (cv2.transform(a * b, np.ones((1, 3), np.float32)) for a, b in ((dx, dx), (dy, dy), (dx, dy)))
    scale = 1 / (xx + yy + np.float32(0.5 * picture.floor**2))
    size = width // cell, height // cell
    cos, sin = (cv2.resize(m * scale, size, interpolation=cv2.INTER_AREA) for m in (xx - yy, 2 * xy))
    maps = []
    for angle in np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS:
        along = np.maximum(cos * np.float32(np.cos(angle)) + sin * np.float32(np.sin(angle)), 0)
        along = (along + cv2.dilate(along, np.ones((3, 3), np.uint8))) / 2
        maps.append(np.pad(np.clip(255 * (along - 0.5 * cv2.blur(along, (15, 15))), 0, 255).astype(np.uint8), PAD))
    return np.array(maps)


@lru_cache(maxsize=1024)
def _view(surface: Surface, azimuth: int, tilt: int) -> Outline:
    """The outline from one direction, counted in `VIEW_STEP`."""
    size = np.linalg.norm(np.ptp(surface.bounds, axis=0))
    part_from_camera = pose(surface.bounds.mean(axis=0)) @ lifted(0, azimuth * VIEW_STEP)
    part_from_camera = part_from_camera @ pose(rotvec=(0, np.pi + tilt * VIEW_STEP, 0)) @ lifted(-0.3 - 2 * size)
    return outline_of(surface, invert(part_from_camera), size / 60, 130)


def _open_cells(shot: Shot, cell: int, height: float) -> Array:
    """The cells where depth leaves room for the part: it has no reading there, or one that the part could give."""
    camera = shot.depth.camera
    rows, columns = np.indices((camera.height // cell, camera.width // cell)) * cell + cell // 2
    z = shot.depth.z[rows, columns]
    heights = shot.heights(camera.lift(np.stack([columns, rows], axis=-1), z))
    possible = (z == 0) | (heights > 0.4 * height) & (heights < height + 0.01)
    return cv2.blur(possible.astype(np.float32), (5, 5)) > 0.4


def scan(surface: Surface, order: int, shot: Shot) -> list[Array]:
    """Likely ``camera_from_part``, best first. ``order`` is the part's symmetry."""
    camera, table_from_camera = shot.picture.camera, invert(shot.camera_from_table)
    size, middle, eye = np.ptp(surface.bounds, axis=0), surface.bounds.mean(axis=0), table_from_camera[:3, 3]
    across = camera.fx * np.linalg.norm(size) * max(-table_from_camera[2, 2], 0.3) / max(eye[2], 0.01)
    cell = int(np.clip(round(across / PART_CELLS), 2, 12))
    maps, open_cells = _direction_maps(shot.picture, cell), _open_cells(shot, cell, size[2])
    windows = sliding_window_view(maps, (TILE, TILE), axis=(1, 2))
    yaws = np.linspace(0, 2 * np.pi / max(order, 1), -(-24 // order) if order else 1, endpoint=False)

    def standing_at(pixel: Array, yaw: float) -> Array:
        ray = table_from_camera[:3, :3] @ camera.lift(pixel, np.ones(()))
        return (
            shot.camera_from_table @ pose(eye + ray * (size[2] / 2 - eye[2]) / ray[2]) @ lifted(0, yaw) @ pose(-middle)
        )

    found = []
    for top, left in np.ndindex(*(-(-n // TILE) for n in open_cells.shape)):
        allowed = open_cells[top * TILE : (top + 1) * TILE, left * TILE : (left + 1) * TILE]
        if allowed.sum() < 12:
            continue
        corner, anchor = np.array([left, top]) * TILE, np.argwhere(allowed).mean(axis=0)[::-1].round()
        pixel = (corner + anchor + 0.5) * cell - 0.5
        ray = table_from_camera[:3, :3] @ camera.lift(pixel, np.ones(()))
        if ray[2] > -0.15 or eye[2] < size[2] + 0.05:
            continue
        tilt, azimuth = np.arctan2(np.hypot(*ray[:2]), -ray[2]), np.arctan2(-ray[1], -ray[0])
        centre = standing_at(pixel, 0) @ pose(middle)
        for yaw in yaws:
            outline = _view(surface, round((azimuth - yaw) / VIEW_STEP) % 24, round(tilt / VIEW_STEP))
            pixels, normals = outline.project(camera, centre @ lifted(0, yaw) @ pose(-middle))
            direction = np.rint(np.arctan2(normals[:, 1], normals[:, 0]) / np.pi * DIRECTIONS).astype(int) % DIRECTIONS
            x, y = (np.clip(np.rint((pixels - pixel) / cell), TILE - PAD, PAD - TILE).astype(int) + corner + PAD).T
            votes = windows[direction, y, x].sum(axis=0, dtype=np.uint16)[: allowed.shape[0], : allowed.shape[1]]
            row, column = np.unravel_index((votes * allowed).argmax(), allowed.shape)
            found.append((votes[row, column] / 255 / (len(x) + 10), corner + np.array([column, row]), yaw))

    kept: list[tuple[float, Array, float]] = []
    for share, at, yaw in sorted(found, key=lambda f: -f[0])[:200]:
        alike = sum(np.abs(at - other).max() < PART_CELLS / 4 for _, other, _ in kept)
        if len(kept) < 12 and alike < 4 and share > 0.5 * (kept[0][0] if kept else 0.25):
            kept.append((share, at, yaw))
    return [standing_at((at + 0.5) * cell - 0.5, yaw) for _, at, yaw in kept]
