"""The calibration file."""

import math
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, field_validator
from ruamel.yaml import YAML

from c2f.errors import C2FError
from c2f.files import Schema, load_yaml, replacing
from c2f.geometry.pose import Array, quaternion, step_between
from c2f.settings import MOUNT, Transform

NEAREST, FURTHEST = 0.02, 0.5  # The camera's distance from the hand's origin.


class Calibration(Schema):
    """What `c2f calibrate` writes. Metres and seconds."""

    format: Literal[1] = 1
    arm: str
    hand_from_camera: Transform = Field(description="Of the colour optical frame.")
    camera_delay: float = Field(0.0, ge=-0.5, le=0.5, description="By how much stamps are later than capture.")
    table_height: float | None = Field(None, ge=-2, le=2)
    simulated: bool | None = Field(None, description="A rehearsal's result, which no real cell takes.")

    @field_validator("hand_from_camera")
    @classmethod
    def _on_the_wrist(cls, value: Transform) -> Transform:
        offset = math.hypot(*value.xyz)
        if offset > FURTHEST:
            hint = "Is it in millimetres" if offset > 5 else "Is the camera fixed, or did the calibration fail"
            raise ValueError(f"an offset of {offset:.4g} m from the hand is impossible (limit {FURTHEST} m). {hint}?")
        if offset < NEAREST:
            raise ValueError(f"an offset of {offset * 1000:.1f} mm is impossible: the camera would be inside the wrist")
        return value

    def describe(self) -> str:
        """The result in words, for a check against the real mount with a ruler."""
        matrix = self.hand_from_camera.matrix
        (x, y, z), axis = matrix[:3, 3] * 1000, matrix[:3, 2]
        distance, angle = apart(matrix, MOUNT.matrix)
        return (
            f"hand -> colour optical frame ({self.arm}): x {x:+.1f}, y {y:+.1f}, z {z:+.1f} mm\n"
            f"It looks along ({axis[0]:+.2f}, {axis[1]:+.2f}, {axis[2]:+.2f}), "
            f"{math.degrees(math.acos(np.clip(axis[2], -1, 1))):.0f}° from the fingers' direction.\n"
            f"That is {distance * 1000:.0f} mm and {math.degrees(angle):.1f}° from the standard mount."
        )

    def save(self, path: Path) -> None:
        """Write the file."""
        yaml = YAML(typ="safe", pure=True)
        yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
        with replacing(path) as scratch:
            yaml.dump(self.model_dump(mode="json", exclude_none=True), scratch)


def check_replaceable(path: Path, simulated: bool) -> None:
    """Raise unless a new calibration may take this path. Nothing but a calibration gives way to it."""
    if not path.exists() or not path.stat().st_size:
        return
    try:
        old = load_yaml(Calibration, path)
    except C2FError:
        raise C2FError(f"{path} exists and is no calibration. Remove it, or name another with --out.") from None
    if simulated and not old.simulated:
        raise C2FError(f"{path} is a real cell's calibration, and this is the simulator. Did you mean --hardware?")


def as_fields(a_from_b: Array) -> dict[str, list[float]]:
    """A pose as the fields of a `Transform`."""
    return {"xyz": (a_from_b[:3, 3].round(6) + 0).tolist(), "xyzw": (quaternion(a_from_b).round(7) + 0).tolist()}


def apart(a: Array, b: Array) -> tuple[float, float]:
    """The distance and the angle between two poses."""
    step = step_between(a, b)
    return float(np.linalg.norm(step[:3])), float(np.linalg.norm(step[3:]))
