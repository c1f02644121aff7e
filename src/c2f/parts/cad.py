"""Reads CAD files as users have them, and works out their unit."""

import io
import re
import struct
from pathlib import Path

import cascadio
import numpy as np
import trimesh

from c2f.errors import C2FError

FORMATS = (".stl", ".obj", ".ply", ".glb", ".gltf", ".step", ".stp")
UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
MAX_FACES = 2_500_000
MAX_BYTES, MAX_STEP_BYTES = 250_000_000, 20_000_000
MOVING_SIZES, FIXED_SIZES = (0.005, 0.2), (0.005, 0.4)  # The longest side that a unit must give to be guessed.
MAX_SIZE = 0.6
LARGE_SIZE = 0.08  # Few programs write cm. It is a rival only where inches would make the part larger than this.


def is_step(path: Path) -> bool:
    """Whether the file is STEP, which states its own unit."""
    return path.suffix.lower() in (".step", ".stp")


def read_mesh(path: Path) -> trimesh.Trimesh:
    """All bodies of a file as one mesh, in the file's unit. STEP comes in metres."""
    kind = path.suffix.lower()
    try:
        size, limit = path.stat().st_size, MAX_STEP_BYTES if is_step(path) else MAX_BYTES
        if not path.is_file() or kind not in FORMATS:
            raise C2FError(f"{path} is no CAD file that c2f reads. Export it as one of {', '.join(FORMATS)}.")
        if size > limit:
            raise C2FError(f"{path} has {size / 1e6:.0f} MB; the limit is {limit / 1e6:.0f} MB. Export it coarser.")
        data = path.read_bytes()
    except OSError as error:
        raise C2FError(f"Cannot read {path}: {error.strerror}.") from None
    if not data.strip():
        raise C2FError(f"{path} is empty.")
    _check_count(path, _stated_faces(data, kind))
    if _is_cut_off(data, kind):
        raise C2FError(f"{path} is cut off, or is no {kind[1:].upper()} file. Export or copy it again.")
    try:
        mesh = _parse(data, path)
    except Exception as error:  # trimesh has no error type of its own.
        raise C2FError(f"{path} is damaged or cut off ({error}). Export or copy it again.") from None
    _check_count(path, len(mesh.faces))
    if len(mesh.faces) < 4 or mesh.faces.max() >= len(mesh.vertices) or mesh.faces.min() < 0:
        raise C2FError(f"{path} holds no solid: it is cut off, damaged, or only points or lines.")
    if not np.isfinite(mesh.vertices).all():
        raise C2FError(f"{path} has coordinates that are not numbers.")
    if _lacks_faces(mesh, data, kind):
        raise C2FError(f"{path} is cut off: part of its faces are missing. Export or copy it again.")
    return mesh


def _parse(data: bytes, path: Path) -> trimesh.Trimesh:
    kind = path.suffix.lower()[1:]
    if is_step(path):
        data, kind = cascadio.load(data, tol_linear=0.004, tol_angular=0.3, use_parallel=False), "glb"
    if kind == "ply":  # Its header must be ASCII, but comments often are not.
        header, mark, body = data.partition(b"end_header")
        data = header.decode("ascii", "ignore").encode() + mark + body
    if kind == "stl" and _is_binary_stl(data):
        data = data[: _binary_stl_size(data)]
    stream: io.IOBase = io.BytesIO(data)
    if kind == "obj" or (kind == "stl" and not _is_binary_stl(data)):
        lines = data.decode("utf-8-sig", "replace").splitlines()
        stream = io.StringIO("\n".join(" ".join(line.partition("#")[0].split()) for line in lines) + "\n")
    resolver = trimesh.resolvers.FilePathResolver(str(path))
    return trimesh.load_scene(stream, kind, resolver, process=False, skip_materials=True).to_mesh()


def _check_count(path: Path, faces: int) -> None:
    if faces > MAX_FACES:
        raise C2FError(f"{path} has {faces:,} faces; the limit is {MAX_FACES:,}. Export it coarser.")


def _is_binary_stl(data: bytes) -> bool:
    """Some programs pad the end."""
    return len(data) >= 84 and 0 <= len(data) - _binary_stl_size(data) < 512


def _binary_stl_size(data: bytes) -> int:
    return 84 + 50 * struct.unpack_from("<I", data, 80)[0]


def _stated_faces(data: bytes, kind: str) -> int:
    """The count of faces, as far as it shows without parsing."""
    if kind == ".ply" and (found := re.search(rb"element\s+face\s+(\d{1,15})", data[:65536])):
        return int(found[1])
    if kind == ".stl" and _is_binary_stl(data):
        return (_binary_stl_size(data) - 84) // 50
    return data.count(b"\nf ") if kind == ".obj" else 0


def _is_cut_off(data: bytes, kind: str) -> bool:
    tail = data[-4096:].lower()
    if kind == ".stl":
        return not _is_binary_stl(data) and tail.rfind(b"endsolid") <= tail.rfind(b"endfacet")
    return kind in (".step", ".stp") and b"end-iso-10303" not in tail


def _lacks_faces(mesh: trimesh.Trimesh, data: bytes, kind: str) -> bool:
    """OBJ has no end mark: a cut leaves an open surface, with unused vertices or an unfinished last line."""
    if kind != ".obj":
        return len(mesh.faces) < _stated_faces(data, kind)
    unused = np.count_nonzero(mesh.referenced_vertices) < 0.95 * data.count(b"\nv ")
    last = data[-4096:].rpartition(b"\n")[2].split()
    if not unused and last[:1] != [b"f"]:
        return False
    whole = mesh.copy()
    whole.merge_vertices(merge_tex=True, merge_norm=True)
    last_is_loose = len(last) < 4 or (whole.face_adjacency == len(whole.faces) - 1).sum() < 3
    return not whole.is_watertight and bool(unused or last_is_loose)


def guess_unit(moving: trimesh.Trimesh | None, fixed: trimesh.Trimesh | None) -> str:
    """The one of m, mm and in that gives parts of a size to handle. ``None`` is a part whose unit is known."""
    sizes = [(m.extents.max(), span) for m, span in ((moving, MOVING_SIZES), (fixed, FIXED_SIZES)) if m is not None]
    likely = [u for u in ("m", "mm", "in") if all(low <= size * UNITS[u] <= high for size, (low, high) in sizes)]
    if likely == ["in"] and sizes[0][0] * UNITS["in"] > LARGE_SIZE:
        likely.append("cm")
    if len(likely) == 1:
        return likely[0]
    doubt = f"could be {' or '.join(likely)}" if likely else "is a likely size in none of m, mm and in"
    across = " and ".join(f"{size:.4g}" for size, _ in sizes)
    raise C2FError(
        f"The unit is ambiguous: {across} units across {doubt}. Export both parts in one unit and name it with --units."
    )
