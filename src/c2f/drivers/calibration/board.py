"""The ChArUco board: its picture, and its corners in a frame.

The board's frame has its origin at the top left corner, x to the right, y down and z into the table.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw

from c2f.files import replacing
from c2f.geometry.camera import Pinhole
from c2f.geometry.pose import Array, pose
from c2f.perception.frame import Frame

SQUARES, SQUARE, MARKER = (10, 7), 0.025, 0.018
SIZE = np.array(SQUARES) * SQUARE
CENTRE = np.append(SIZE / 2, 0)
LEAST_CORNERS = 15
_PAGE_MM = (279, 210)  # Fits both A4 and Letter.


@dataclass(frozen=True, eq=False)
class Corners:
    """The board as one frame shows it."""

    camera: Pinhole
    points: Array  # (n, 3) in the board's frame.
    pixels: Array  # (n, 2)
    camera_from_board: Array


@cache
def _board() -> cv2.aruco.CharucoBoard:
    return cv2.aruco.CharucoBoard(SQUARES, SQUARE, MARKER, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50))


def picture(pixels_a_mm: int) -> Array:
    """The board, edge to edge, in grey levels."""
    return _board().generateImage(np.rint(SIZE * 1000 * pixels_a_mm).astype(int).tolist())


def write_pdf(path: Path) -> None:
    """Write the page to print."""
    scale = 10
    page, board = Image.new("L", (_PAGE_MM[0] * scale, _PAGE_MM[1] * scale), 255), Image.fromarray(picture(scale))
    left, top = (page.width - board.width) // 2, (page.height - board.height) // 2
    page.paste(board, (left, top))
    caption = f"c2f calibration board. Print at 100 %: each square is {SQUARE * 1000:.0f} mm. Tape it down flat."
    ImageDraw.Draw(page).text((left, top + board.height + 4 * scale), caption, fill=0, font_size=4 * scale)
    with replacing(path) as scratch:
        page.convert("1", dither=Image.Dither.NONE).save(scratch, "PDF", resolution=scale * 25.4)


def find_corners(frame: Frame) -> Corners | None:
    """The board's corners, or None if too few show."""
    camera = frame.camera
    grey = cv2.cvtColor(frame.color(camera.whole), cv2.COLOR_RGB2GRAY)
    pixels, ids, _, _ = cv2.aruco.CharucoDetector(_board()).detectBoard(grey)
    if ids is None or len(ids) < LEAST_CORNERS:
        return None
    points = np.array(_board().getChessboardCorners(), float)[ids.ravel().astype(int)]
    pixels = pixels.reshape(-1, 2).astype(float)
    matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    solved, turn, shift = cv2.solvePnP(points, pixels, matrix, np.zeros(5))
    return Corners(camera, points, pixels, pose(shift.ravel(), turn.ravel())) if solved else None
