"""Reads a photo as users have it: colour, depth and a camera file."""

import re
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, field_validator, model_validator

from c2f.errors import C2FError
from c2f.files import read_yaml, validate
from c2f.geometry.camera import Pinhole
from c2f.geometry.pose import Array
from c2f.perception.cloud import Depth

MAX_PIXELS = 50_000_000
WORKING_SIDE = 1280  # A larger photo is shrunk to this.
USUAL_DEPTHS = 0.05, 10.0  # Metres. A median outside this is taken for a wrong unit.
_DISTORTION = "D", "d", "distortion_coefficients", "coeffs", "dist_coeff", "dist_coeffs", "distortion"
_READ = *_DISTORTION, "distortion_model", "depth_scale_m"
_MODELS = "plumb_bob", "rational_polynomial", "", "brown_conrady", "distortion.brown_conrady"


def _field(*names: str, **limits: Any) -> Any:
    return Field(None, validation_alias=AliasChoices(*names), **limits)


class CameraFile(BaseModel):
    """ROS ``camera_info``, a matrix ``K``, or ``fx``, ``fy``, ``cx`` and ``cy``. Other keys are ignored."""

    model_config = ConfigDict(allow_inf_nan=False)

    width: int | None = _field("width", "image_width", gt=0)
    height: int | None = _field("height", "image_height", gt=0)
    fx: float | None = None
    fy: float | None = None
    cx: float | None = _field("cx", "ppx")
    cy: float | None = _field("cy", "ppy")
    matrix: list[float] | None = _field("K", "k", "camera_matrix", "cam_K", min_length=9, max_length=9)
    distortion: list[float] | None = _field(*_DISTORTION)
    distortion_model: str = Field("plumb_bob", validation_alias=AliasChoices("distortion_model", "model"))
    depth_scale_m: float | None = Field(None, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _nothing_that_counts_is_dropped(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            millimetres = key == "depth_scale" and data[key] in (1, 0.001)  # As BOP and librealsense write it.
            if (
                key not in _READ
                and not millimetres
                and re.search(r"dist|^[kp]\d$|depth_(scale|unit)", str(key), re.IGNORECASE)
            ):
                raise ValueError(
                    f"'{key}' is not read. Give the distortion as 'D: [k1, k2, p1, p2, k3]', and the depth's unit "
                    "as depth_scale_m"
                )
        return data

    @field_validator("matrix", "distortion", mode="before")
    @classmethod
    def _flat(cls, value: Any) -> Any:
        value = value.get("data", value) if isinstance(value, dict) else value
        nested = isinstance(value, list) and all(isinstance(row, list) for row in value)
        return [number for row in value for number in row] if nested else value

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.matrix is not None:
            if self.matrix[6:] != [0, 0, 1]:
                raise ValueError("the camera matrix must be given row by row, and end in 0, 0, 1")
            self.fx, self.cx, self.fy, self.cy = (self.matrix[i] for i in (0, 2, 4, 5))
        if missing := [key for key in ("fx", "fy", "cx", "cy") if getattr(self, key) is None]:
            raise ValueError(f"no {', '.join(missing)}: give fx, fy, cx and cy, or a 3x3 K or camera_matrix")
        if min(self.fx or 0, self.fy or 0) < 50:
            raise ValueError(
                f"the focal length is {self.fx:g} by {self.fy:g}; it must be in pixels, from a calibration"
            )
        if any(self.distortion or ()) and (
            self.distortion_model not in _MODELS or len(self.distortion or ()) not in (4, 5, 8, 12, 14)
        ):
            raise ValueError("the distortion must be plumb_bob or rational_polynomial, with all its coefficients")
        return self

    def pinhole(self, width: int, height: int, source: Path) -> Pinhole:
        """The intrinsics, if they are those of an image of this size."""
        camera = Pinhole(width, height, *(float(x or 0) for x in (self.fx, self.fy, self.cx, self.cy)))
        if (self.width or width, self.height or height) != (width, height):
            raise C2FError(f"{source} is for images of {self.width}x{self.height}, but the photo is {width}x{height}.")
        if self.width is None and max(abs(camera.cx / width - 0.5), abs(camera.cy / height - 0.5)) > 0.1:
            raise C2FError(
                f"{source}: the centre ({camera.cx:g}, {camera.cy:g}) is far from that of a {width}x{height} photo. "
                "If that is right, add width and height."
            )
        return camera


def open_image(path: Path) -> Image.Image:
    """An image file, decoded."""
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS or min(image.size) < 64:
                raise C2FError(f"{path} is {image.width}x{image.height}; the limits are 64 pixels a side and 50 MP.")
            return image.copy()
    except UnidentifiedImageError:
        raise C2FError(f"{path} is empty or no image. Give a PNG, JPEG or TIFF.") from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise C2FError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


def _read_depth(path: Path, size: tuple[int, int], scale: float | None) -> Array:
    image = open_image(path)
    if image.mode[0] not in "IF":
        raise C2FError(f"{path} has 8 bits a channel, so it is no depth image. Give a 16-bit PNG or a float TIFF.")
    if image.size != size:
        raise C2FError(
            f"{path} is {image.width}x{image.height}, but the photo is {size[0]}x{size[1]}. Align depth to colour."
        )
    z = np.asarray(image, np.float32) * np.float32(scale or (1 if image.mode == "F" else 0.001))
    z = np.where(np.isfinite(z) & (z > 0), z, 0)
    if not z.any():
        raise C2FError(f"{path} has no reading at all. Leave out --depth to work from colour alone.")
    if not USUAL_DEPTHS[0] < (median := np.median(z[z > 0])) < USUAL_DEPTHS[1]:
        raise C2FError(f"The median depth in {path} would be {median:.3g} m. Give its unit with --depth-scale.")
    return z


def read_photo(color: Path, depth: Path | None, camera_file: Path, depth_scale: float | None) -> tuple[Array, Depth]:
    """RGB, and depth in metres (all 0 if there is none), undistorted and at most `WORKING_SIDE` pixels a side."""
    file = validate(CameraFile, read_yaml(camera_file), camera_file)
    image = open_image(color)
    if image.mode[0] in "IF":
        raise C2FError(f"{color} looks like a depth image. Are --color and --depth swapped?")
    camera, rgb = file.pinhole(*image.size, camera_file), np.array(image.convert("RGB"))
    z: Array = np.zeros(rgb.shape[:2], np.float32)
    if depth is not None:
        z = _read_depth(depth, image.size, depth_scale or file.depth_scale_m)
    if (shrink := WORKING_SIDE / max(image.size)) < 1:
        size = round(image.width * shrink), round(image.height * shrink)
        camera, rgb = camera.resized(*size), cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
        z = cv2.resize(z, size, interpolation=cv2.INTER_NEAREST_EXACT)
    if any(file.distortion or ()):
        k = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
        x, y = cv2.initUndistortRectifyMap(k, np.array(file.distortion), np.eye(3), k, z.shape[::-1], cv2.CV_32FC1)
        rgb, z = cv2.remap(rgb, x, y, cv2.INTER_LINEAR), cv2.remap(z, x, y, cv2.INTER_NEAREST)
    return rgb, Depth(camera, z)
