"""The settings of one cell, with each default held once."""

import math
import os
from pathlib import Path
from typing import Literal, Self, TypeVar

from pydantic import Field, field_validator, model_validator

from c2f.errors import C2FError
from c2f.files import Schema, expanded, load_yaml
from c2f.geometry.pose import Array, from_quaternion

Method = Literal["servo", "policy", "icp", "spiral", "end_to_end"]
CONDITIONS = ("nominal", "torch", "clutter", "dark", "harsh", "nudge", "absent", "blocked")
RENDERERS = ("raster", "path")
Xyz = tuple[float, float, float]

_MOUNT_PITCH = math.radians(28)  # From straight down towards the fingers.
_S, _C = math.sin(_MOUNT_PITCH / 2) / math.sqrt(2), math.cos(_MOUNT_PITCH / 2) / math.sqrt(2)


class Transform(Schema):
    """A pose as files hold it."""

    xyz: Xyz
    xyzw: tuple[float, float, float, float]

    @model_validator(mode="after")
    def _unit_quaternion(self) -> Self:
        if abs(math.hypot(*self.xyzw) - 1) > 0.01:
            raise ValueError(f"xyzw has length {math.hypot(*self.xyzw):.3f}, not 1")
        return self

    @property
    def matrix(self) -> Array:
        """The (4, 4) transform."""
        return from_quaternion(self.xyz, self.xyzw)


# The colour optical frame on the wrist mount: 145 mm beside and 195 mm above the stock fingers' tips.
MOUNT = Transform(xyz=(0.145, 0.0, -0.05938), xyzw=(_S, -_S, -_C, _C))


class Box(Schema):
    """A box along the base's axes."""

    low: Xyz
    high: Xyz

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if any(a >= b for a, b in zip(self.low, self.high, strict=True)):
            raise ValueError("each number of 'low' must be under that of 'high'")
        return self


class Settings(Schema):
    """What the controllers know of their cell. Metres and seconds, in the arm's base frame."""

    format: Literal[1] = 1
    arm: str = "sawyer"
    method: Method = "servo"
    speed: float = Field(1.0, ge=0.05, le=1.0, description="Share of full speed.")
    hand_from_camera: Transform = MOUNT
    camera_delay: float = Field(0.0, ge=-0.5, le=0.5, description="By which image stamps are later than capture.")
    table_height: float = -0.20
    workspace: Box = Field(
        Box(low=(0.15, -0.25, -0.21), high=(0.75, 0.40, 0.30)), description="Where the held part may go."
    )
    time_limit: float = Field(20.0, gt=0, le=600, description="From goal to verified, at full speed.")
    retries: int = Field(2, ge=0, le=10)
    task_dirs: tuple[Path, ...] = Field((), description="Folders whose task folders are served by name.")

    @field_validator("task_dirs", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    @model_validator(mode="after")
    def _in_metres(self) -> Self:
        lengths = {
            "table_height": (self.table_height,),
            "workspace": (*self.workspace.low, *self.workspace.high),
            "hand_from_camera": self.hand_from_camera.xyz,
        }
        for key, values in lengths.items():
            if max(map(abs, values)) > 2:
                raise ValueError(f"{key}: a length is over 2 m. Is it in millimetres?")
        return self


S = TypeVar("S", bound=Settings)


def read_settings(schema: type[S], path: Path) -> S:
    """A file's settings. Its task folders start from its own."""
    settings = load_yaml(schema, path)
    folders = tuple(path.resolve().parent / expanded(folder) for folder in settings.task_dirs)
    if missing := [folder for folder in folders if not os.path.isdir(folder)]:
        raise C2FError(f"{path}: task_dirs: {missing[0]} is no folder.")
    return settings.model_copy(update={"task_dirs": folders})


def load_settings(path: Path | None) -> Settings:
    """The settings in a file, or the simulated cell's."""
    return Settings() if path is None else read_settings(Settings, path)
