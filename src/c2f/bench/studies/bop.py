"""Reads a dataset in the BOP layout, and writes poses in its results format. Its files are in millimetres."""

import csv
import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import trimesh
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from scipy.spatial import KDTree

from c2f.errors import C2FError
from c2f.files import replacing
from c2f.geometry.pose import Array, pose
from c2f.parts.cad import read_mesh
from c2f.sim.raster import creased

MAX_JSON_BYTES = 200 * 10**6
MAX_FACES = 4000  # A finer mesh is simplified for drawing.
DIAMETERS = 0.005, 2.0  # Metres.
TURNS = 36  # Stand for a continuous symmetry.
Nine = Annotated[tuple[float, ...], Field(min_length=9, max_length=9)]


class _Entry(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _Label(_Entry):
    obj_id: int
    cam_R_m2c: Nine | None = None
    cam_t_m2c: tuple[float, float, float] | None = None


class _Extent(_Entry):
    bbox_obj: tuple[float, float, float, float]
    visib_fract: float = 1.0


class _Camera(_Entry):
    cam_K: Nine


class _Target(_Entry):
    scene_id: int
    im_id: int
    obj_id: int
    inst_count: int = 1


class _Axis(_Entry):
    axis: tuple[float, float, float]
    offset: tuple[float, float, float]


class _Facts(_Entry):
    diameter: float = Field(gt=0)
    symmetries_discrete: list[Annotated[list[float], Field(min_length=16, max_length=16)]] = Field([], max_length=60)
    symmetries_continuous: list[_Axis] = Field([], max_length=3)

    def symmetries(self) -> list[Array]:
        """Each move but the identity that leaves the object looking the same, in metres."""
        flips, turns = [np.eye(4), *np.reshape(self.symmetries_discrete, (-1, 4, 4))], [np.eye(4)]
        for line in self.symmetries_continuous:
            step = 2 * np.pi / TURNS * np.array(line.axis) / max(float(np.linalg.norm(line.axis)), 1e-9)
            turns += [pose(line.offset, i * step) @ pose(np.negative(line.offset)) for i in range(1, TURNS)]
        metres = np.diag([0.001, 0.001, 0.001, 1])
        return [metres @ turn @ flip @ np.linalg.inv(metres) for turn in turns for flip in flips][1:]


class Instance(NamedTuple):
    """One object in one photo."""

    scene: int
    frame: int
    photo: Path
    intrinsics: tuple[float, ...]  # fx, fy, cx and cy.
    box: tuple[float, ...]  # As `c2f.perception.boxed` takes it.
    truth: tuple[float, ...] | None  # The top three rows of ``camera_from_object``. For scoring alone.


class Item(NamedTuple):
    """An object. Its mesh has been moved so that its box's centre is the origin."""

    number: int
    name: str  # Changes with its file.
    mesh: trimesh.Trimesh
    colors: Array
    centre: Array  # Where that lay in the file.
    points: Array  # To score on, in the file's frame.
    diameter: float
    symmetries: list[Array]  # In the file's frame, without the identity.


def _read(kind: Any, path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_JSON_BYTES:
            raise C2FError(f"{path} is larger than the limit of {MAX_JSON_BYTES // 10**6} MB.")
        return TypeAdapter(kind).validate_json(path.read_text("utf-8-sig"))
    except OSError as error:
        raise C2FError(f"Cannot read {path}: {error.strerror}. --data takes a folder in the BOP layout.") from None
    except UnicodeError:
        raise C2FError(f"{path} is not UTF-8 text.") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise C2FError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}".replace(": : ", ": ")) from None


def object_numbers(root: Path) -> list[int]:
    """Every object of the dataset."""
    return sorted(_read(dict[int, _Facts], root / "models" / "models_info.json"))


def _simplified(mesh: trimesh.Trimesh, colors: Array) -> tuple[trimesh.Trimesh, Array]:
    if len(mesh.faces) <= MAX_FACES:  # From CAD, with edges that must shade as edges.
        sharp = creased(mesh)
        return sharp, colors[KDTree(mesh.vertices).query(sharp.vertices)[1]]
    import open3d

    vectors = open3d.utility
    fine = open3d.geometry.TriangleMesh(
        vectors.Vector3dVector(np.array(mesh.vertices)), vectors.Vector3iVector(np.array(mesh.faces))
    )
    fine.vertex_colors = vectors.Vector3dVector(colors)
    coarse = fine.remove_duplicated_vertices().simplify_quadric_decimation(MAX_FACES).remove_unreferenced_vertices()
    simple = trimesh.Trimesh(np.array(coarse.vertices), np.array(coarse.triangles), process=False)
    return simple, np.array(coarse.vertex_colors)


def read_item(root: Path, number: int) -> Item:
    """An object's mesh and facts."""
    facts, file = _read(dict[int, _Facts], root / "models" / "models_info.json"), f"obj_{number:06}.ply"
    if number not in facts:
        raise C2FError(f"{root} has no object {number}. It has: {', '.join(map(str, sorted(facts)))}.")
    path, diameter = root / "models" / file, facts[number].diameter / 1000
    mesh = read_mesh(path)
    if not (DIAMETERS[0] < diameter < DIAMETERS[1] and 0.5 < mesh.extents.max() / 1000 / diameter < 1.1):
        raise C2FError(
            f"{path} is {mesh.extents.max():g} across, and models_info.json says {1000 * diameter:g}. "
            "Give both in millimetres."
        )
    if mesh.visual is None or mesh.visual.kind not in ("vertex", "face"):
        raise C2FError(f"{path} has no vertex colours, which training needs. Export it with them.")
    resampled = root / "models_eval" / file
    points = np.array((read_mesh(resampled) if resampled.exists() else mesh).vertices) / 1000
    centre = mesh.bounds.mean(axis=0) / 1000
    mesh, colors = _simplified(mesh, np.array(mesh.visual.vertex_colors[:, :3]) / 255)  # type: ignore[union-attr]
    mesh.vertices = mesh.vertices / 1000 - centre
    name = hashlib.sha256(path.read_bytes()).hexdigest()
    return Item(number, name, mesh, colors, centre, points, diameter, facts[number].symmetries())


def _truth(label: _Label) -> tuple[float, ...] | None:
    if label.cam_R_m2c is None or label.cam_t_m2c is None:
        return None
    return tuple(
        np.column_stack([np.reshape(label.cam_R_m2c, (3, 3)), np.divide(label.cam_t_m2c, 1000)]).ravel().tolist()
    )


def _scene(
    folder: Path, number: int, targets: dict[tuple[int, int, int], int] | None
) -> Iterable[tuple[Instance, bool]]:
    """Each instance, and whether it is in the first half of the scene's frames."""
    scene, labels = int(folder.name), _read(dict[int, list[_Label]], folder / "scene_gt.json")
    extents = _read(dict[int, list[_Extent]], folder / "scene_gt_info.json")
    cameras = _read(dict[int, _Camera], folder / "scene_camera.json")
    photos = {int(path.stem): path for path in sorted(folder.glob("rgb/*")) if path.stem.isdecimal()}
    for rank, frame in enumerate(sorted(labels)):
        if frame not in cameras or len(extents.get(frame, ())) != len(labels[frame]):
            raise C2FError(f"In {folder}, the three JSON files do not agree on frame {frame}.")
        own = [pair for pair in zip(labels[frame], extents[frame], strict=True) if pair[0].obj_id == number]
        own.sort(key=lambda pair: -pair[1].visib_fract)
        visible = sum(extent.visib_fract >= 0.1 for _, extent in own)
        for label, extent in own[: visible if targets is None else targets.get((scene, frame, number), 0)]:
            (x, y, width, height), k = extent.bbox_obj, cameras[frame].cam_K
            if min(width, height) < 0:
                continue
            if frame not in photos:
                raise C2FError(f"{folder / 'rgb'} has no photo of frame {frame}.")
            if min(k[0], k[4]) <= 0 or k[6:] != (0, 0, 1):
                raise C2FError(f"{folder / 'scene_camera.json'}: frame {frame}: cam_K is no camera matrix, row by row.")
            box = x, y, x + width + 1, y + height + 1  # The file's runs from the first pixel to the last.
            instance = Instance(scene, frame, photos[frame], (k[0], k[4], k[2], k[5]), box, _truth(label))
            yield instance, rank < len(labels) // 2


def read_instances(root: Path, number: int) -> tuple[list[Instance], list[Instance]]:
    """Those of an object that are visible enough to score: in the first half of each scene's frames, and the last."""
    listing, targets = root / "test_targets_bop19.json", None
    if listing.exists():
        targets = {(t.scene_id, t.im_id, t.obj_id): t.inst_count for t in _read(list[_Target], listing)}
    scenes = [folder for folder in sorted(root.resolve().glob("test/*")) if folder.name.isdecimal()]
    found = [pair for folder in scenes for pair in _scene(folder, number, targets)]
    if not found:
        raise C2FError(f"No photo under {root / 'test'} shows object {number}.")
    return [one for one, first in found if first], [one for one, first in found if not first]


def as_pose(rows: Iterable[float]) -> Array:
    """The (4, 4) pose with these top three rows."""
    out = pose()
    out[:3] = np.reshape(list(rows), (3, 4))
    return out


def write_poses(path: Path, estimates: Iterable[dict[str, Any]]) -> None:
    """The results file. BOP wants the same time on every line of an image, so each has the image's sum."""
    rows = sorted(estimates, key=lambda e: (e["scene"], e["frame"], e["object"]))
    seconds: dict[tuple[int, int], float] = {}
    for e in rows:
        seconds[e["scene"], e["frame"]] = seconds.get((e["scene"], e["frame"]), 0) + e["seconds"]
    with replacing(path) as scratch, scratch.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["scene_id", "im_id", "obj_id", "score", "R", "t", "time"])
        for e in rows:
            at = as_pose(e["pose"])
            turn, shift = (" ".join(f"{v:.9g}" for v in part) for part in (at[:3, :3].ravel(), 1000 * at[:3, 3]))
            time = round(seconds[e["scene"], e["frame"]], 4)
            table.writerow([e["scene"], e["frame"], e["object"], e["score"], turn, shift, time])
