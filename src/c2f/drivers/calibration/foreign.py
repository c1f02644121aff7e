"""Reads the hand-eye files of easy_handeye2, easy_handeye and MoveIt Calibration. Nothing in them is executed."""

import ast
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from c2f.errors import C2FError
from c2f.files import MAX_YAML_BYTES, read_yaml
from c2f.geometry.pose import Array, from_quaternion

PUBLISHER = "static_transform_publisher"
_KEYS = ("x", "y", "z", "qx", "qy", "qz", "qw")
# These tools write many digits and a line end, so few digits and no line end may be a number cut short.
_OPEN_END = re.compile(r"\bq?[xyzw]: +(?!1\.0\Z)-?\d*\.?\d{0,3}\Z")


@dataclass(frozen=True, eq=False)
class Foreign:
    """A transform as another tool saved it."""

    parent: str
    child: str
    parent_from_child: Array


class _Unusable(Exception):
    """Ends the sentence that starts with the file's name."""


def read_foreign(path: Path) -> Foreign:
    """The wrist camera's transform in a file. The format is told from the content."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_YAML_BYTES + 1)
    except OSError as error:
        raise C2FError(f"Cannot read {path}: {error.strerror}.") from None
    try:
        if len(data) > MAX_YAML_BYTES:
            raise _Unusable(f"is larger than the limit of {MAX_YAML_BYTES // 1024} KiB")
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", errors="replace")
        _require_wrist("EYE-TO-HAND" not in text)
        if text.lstrip().startswith("<"):
            return _from_xml(text.lstrip())
        if "generate_launch_description" in text or text.lstrip().startswith('"""'):
            return _from_python(text)
        if _OPEN_END.search(text):
            raise _Unusable("ends inside a short number, so it may be cut off. If it is whole, add a line end")
        return _from_yaml(_yaml(path))
    except _Unusable as error:
        raise C2FError(f"{path} {error}.") from None


def _yaml(path: Path) -> Any:
    try:
        return read_yaml(path)
    except C2FError as error:
        raise C2FError(f"{error}\nIs the file cut off? Save it again from the tool that made it.") from None


def _require_wrist(on_wrist: bool) -> None:
    if not on_wrist:
        raise _Unusable("is for a fixed camera (eye on base). c2f needs the camera on the wrist (eye in hand)")


def _get(data: Any, *keys: str) -> Any:
    for key in keys:
        if not isinstance(data, dict) or data.get(key) is None:
            raise _Unusable(f"has no '{'.'.join(keys)}': it is cut off or incomplete")
        data = data[key]
    return data


def _numbers(names: tuple[str, ...], values: list[Any]) -> list[float]:
    numbers = []
    for name, value in zip(names, values, strict=True):
        try:
            numbers.append(float(str(value)))
        except ValueError:
            numbers.append(math.nan)
        if not math.isfinite(numbers[-1]):
            raise _Unusable(f"gives {name} as '{value}', which is not a finite number")
    return numbers


def _transform(parent: Any, child: Any, values: list[Any]) -> Foreign:
    numbers = _numbers(_KEYS, values)
    if abs((length := math.hypot(*numbers[3:])) - 1) > 0.005:
        raise _Unusable(f"has a quaternion of length {length:.3f}, not 1: it is damaged or cut off")
    return Foreign(str(parent).strip("/ "), str(child).strip("/ "), from_quaternion(numbers[:3], numbers[3:]))


def _from_yaml(data: Any) -> Foreign:
    if isinstance(data, dict) and isinstance(data.get("launch"), list):
        nodes = [entry.get("node") for entry in data["launch"] if isinstance(entry, dict)]
        publishers = [node for node in nodes if isinstance(node, dict) and node.get("exec") == PUBLISHER]
        return _from_publishers([str(_get(node, "args")).split() for node in publishers])
    about = data.get("parameters", data) if isinstance(data, dict) else None
    if isinstance(about, dict) and "calibration_type" in about:
        if about["calibration_type"] not in ("eye_in_hand", "eye_on_base"):
            raise _Unusable(f"has the unknown calibration_type '{about['calibration_type']}'")
        _require_wrist(about["calibration_type"] == "eye_in_hand")
        values = [_get(data, "transform", "translation", key) for key in "xyz"]
        values += [_get(data, "transform", "rotation", key) for key in "xyzw"]
    elif isinstance(about, dict) and "eye_on_hand" in about:
        _require_wrist(str(_get(about, "eye_on_hand")).lower() in ("true", "yes", "1"))
        values = [_get(data, "transformation", key) for key in _KEYS]
    else:
        raise _Unusable("is cut off, or is no file of easy_handeye2, easy_handeye or MoveIt Calibration")
    return _transform(_get(about, "robot_effector_frame"), _get(about, "tracking_base_frame"), values)


def _from_xml(text: str) -> Foreign:
    try:
        nodes = ElementTree.fromstring(text).iter("node")
    except ElementTree.ParseError as error:
        raise _Unusable(f"is cut off or is not valid XML ({error})") from None
    return _from_publishers([n.get("args", "").split() for n in nodes if PUBLISHER in (n.get("type"), n.get("exec"))])


def _from_python(text: str) -> Foreign:
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise _Unusable(f"is cut off or is not valid Python ({error})") from None
    publishers = []
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        named = {keyword.arg: keyword.value for keyword in call.keywords}
        if getattr(named.get("executable"), "value", None) == PUBLISHER:
            try:
                publishers.append([str(word) for word in ast.literal_eval(named["arguments"])])
            except (KeyError, ValueError, TypeError):
                raise _Unusable("computes its arguments. c2f runs no file: write them as plain strings") from None
    return _from_publishers(publishers)


def _from_publishers(publishers: list[list[str]]) -> Foreign:
    if len(publishers) != 1:
        raise _Unusable(f"has {len(publishers)} {PUBLISHER} nodes, not one: it is cut off or holds other transforms")
    (words,) = publishers
    if any(word.startswith("--") for word in words):
        names, values = [word.removeprefix("--") for word in words[::2]], words[1::2]
        if len(set(names)) != len(names):
            raise _Unusable("gives an argument twice")
        flags = dict(zip(names, values, strict=False))
        return _transform(_get(flags, "frame-id"), _get(flags, "child-frame-id"), [_get(flags, key) for key in _KEYS])
    words = words[:-1] if words and words[-1].isdigit() else words  # ROS 1's tf ends with a period.
    if len(words) != 9:
        raise _Unusable(f"has {len(words)} arguments, not 'x y z qx qy qz qw parent child'")
    return _transform(words[7], words[8], words[:7])
