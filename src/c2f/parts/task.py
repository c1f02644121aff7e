"""A task: two meshes, and the file that says how they go together.

Both meshes are stored assembled, in the *part frame*. Its +z is the way out. Its origin is on the insertion
axis, level with the moving part's lowest point. The fingers close along y and the camera looks from +x.
So ``fixed_from_moving`` is the identity when the part is seated.
"""

import hashlib
import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import trimesh
from pydantic import Field

from c2f.errors import C2FError
from c2f.files import CONFIG_DIR, Schema, expanded, load_yaml
from c2f.geometry.pose import Array, lifted, pose

TASK_FILE = "task.yaml"
BUILTIN_DIR = CONFIG_DIR / "tasks"
PALM = 0.06062  # From the hand's origin to the root of the fingers.
PALM_SIZE = (0.05, 0.09)  # The gripper's body along the hand's x and y.


class Symmetry(Schema):
    """How many turns about z look or fit the same. 0 means round."""

    fit: int = Field(1, ge=0, le=360)
    fixed: int = Field(1, ge=0, le=360)
    moving: int = Field(1, ge=0, le=360)


class Grasp(Schema):
    """Where the fingers hold the moving part: the middle between their tips, and their opening."""

    x_mm: float = Field(0.0, ge=-200, le=200)
    y_mm: float = Field(0.0, ge=-200, le=200)
    height_mm: float = Field(ge=0, le=300)
    width_mm: float = Field(gt=0, le=200)


class Fingers(Schema):
    """Each finger, as a box."""

    length_mm: float = Field(75.0, ge=10, le=200)
    width_mm: float = Field(12.0, gt=0, le=60)
    thickness_mm: float = Field(6.0, gt=0, le=40)


class TaskFile(Schema):
    """The keys of ``task.yaml``."""

    format: Literal[1]
    clearance_mm: float = Field(gt=0, le=20)
    depth_mm: float = Field(gt=0, le=300)
    bottleneck_mm: float = Field(30.0, ge=15, le=100)
    twist_deg: float = Field(0.0, ge=-90, le=90)
    symmetry: Symmetry = Symmetry()
    grasp: Grasp
    fingers: Fingers = Fingers()
    force_limit_n: float = Field(25.0, ge=10, le=30)
    model: str | None = Field(None, pattern=r"^[\w-]+$")


@dataclass(frozen=True, eq=False)
class Task:
    """A loaded task, in metres and radians."""

    folder: Path
    file: TaskFile
    moving: trimesh.Trimesh
    fixed: trimesh.Trimesh

    @property
    def name(self) -> str:
        """The folder's name."""
        return self.folder.name

    @property
    def clearance(self) -> float:
        """The largest sideways offset that still goes in."""
        return self.file.clearance_mm / 1000

    @property
    def depth(self) -> float:
        """The travel from the entry plane to the seat."""
        return self.file.depth_mm / 1000

    @property
    def twist(self) -> float:
        """The turn about +z, made on the seat, that locks the part. It goes in at a yaw of ``-twist``."""
        return math.radians(self.file.twist_deg)

    @property
    def symmetry(self) -> Symmetry:
        """The orders of symmetry about z."""
        return self.file.symmetry

    @property
    def fixed_from_bottleneck(self) -> Array:
        """The moving part's pose where the fine stage takes over."""
        return lifted(self.depth + self.file.bottleneck_mm / 1000, -self.twist)

    @cached_property
    def hand_from_moving(self) -> Array:
        """The grasp as planned. The real one is a few millimetres off."""
        grasp = self.file.grasp
        reach = PALM + (self.file.fingers.length_mm + grasp.height_mm) / 1000
        return pose((-grasp.x_mm / 1000, grasp.y_mm / 1000, reach), (np.pi, 0, 0))

    @cached_property
    def gripper_boxes(self) -> Array:
        """(3, 2, 3): the low and high corners, in the hand's frame, of two fingers and the gripper's body."""
        fingers, inner = self.file.fingers, self.file.grasp.width_mm / 2000
        x, outer, tip = fingers.width_mm / 2000, inner + fingers.thickness_mm / 1000, PALM + fingers.length_mm / 1000
        body_x, body_y = PALM_SIZE[0] / 2, max(PALM_SIZE[1] / 2, outer)
        return np.array(
            [
                [(-x, inner, PALM), (x, outer, tip)],
                [(-x, -outer, PALM), (x, -inner, tip)],
                [(-body_x, -body_y, 0), (body_x, body_y, PALM)],
            ]
        )


def _load_mesh(path: Path) -> trimesh.Trimesh:
    if not path.is_file():
        raise C2FError(f"{path} is missing. Make the task again with 'c2f new'.")
    try:
        mesh = trimesh.load_mesh(path)
    except Exception as error:  # trimesh has no error type of its own.
        raise C2FError(f"{path} is damaged ({error}). Make the task again with 'c2f new'.") from None
    if len(mesh.faces) == 0:
        raise C2FError(f"{path} is empty or cut off. Make the task again with 'c2f new'.")
    return mesh.apply_scale(0.001)


def task_names(task_dirs: Iterable[Path] = ()) -> dict[str, Path]:
    """Each task that is served by name. A user's task hides a built-in one of the same name."""
    return {p.parent.name: p.parent for root in (BUILTIN_DIR, *task_dirs) for p in sorted(root.glob(f"*/{TASK_FILE}"))}


def find_task(task: str | Path, task_dirs: Iterable[Path] = ()) -> Path:
    """The folder of a task that is given by its name, or by its path."""
    known, folder = task_names(task_dirs), expanded(task)
    local = bool(str(task)) and os.path.isfile(folder / TASK_FILE)
    named = known.get(task) if isinstance(task, str) else None
    if named and local and not named.samefile(folder):
        raise C2FError(f"'{task}' is both a folder here and the name of {named}. Write ./{task}, or that path.")
    if not named and not local:
        raise C2FError(f"Unknown task '{task}': it is no folder with a {TASK_FILE}, nor one of {', '.join(known)}.")
    return named or folder


def portable_name(folder: Path) -> str:
    """What finds this task from any working folder, and a built-in one in any installation."""
    folder = folder.resolve()
    return folder.name if folder.parent == BUILTIN_DIR.resolve() else str(folder)


def task_files(folder: Path) -> list[Path]:
    """The files that define a task."""
    return [folder / name for name in ("fixed.stl", "moving.stl", TASK_FILE)]


def task_digest(task: Task) -> str:
    """Changes with any of the task's files."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in task_files(task.folder))).hexdigest()


def load_task(task: str | Path, task_dirs: Iterable[Path] = ()) -> Task:
    """Load a task by name or by its folder. It holds ``task.yaml``, ``moving.stl`` and ``fixed.stl`` (in mm)."""
    folder = find_task(task, task_dirs)
    file = load_yaml(TaskFile, folder / TASK_FILE)
    return Task(folder.resolve(), file, _load_mesh(folder / "moving.stl"), _load_mesh(folder / "fixed.stl"))
