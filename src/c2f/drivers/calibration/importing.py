"""Turns another tool's transform, between whichever frames its user chose, into c2f's calibration."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

from c2f.drivers.calibration.file import Calibration, as_fields
from c2f.drivers.calibration.foreign import read_foreign
from c2f.drivers.realsense_frames import CameraModel, link_from_frames
from c2f.errors import C2FError
from c2f.files import CONFIG_DIR, validate
from c2f.geometry.kinematics import Arm, ArmFile, load_arm, parse_arm
from c2f.geometry.pose import Array, invert

_FIXED_FRAMES = ("base", "base_link", "world", "map", "right_arm_base_link")


@cache
def hand_from_links(arm: Arm) -> dict[str, Array]:
    """The pose in the hand of each link that is fixed to it."""
    links, base_from_hand = {}, arm.base_from_hand(arm.neutral)
    for link in (element.attrib["name"] for element in ElementTree.fromstring(arm.urdf).findall("link")):
        ends = ArmFile(base=arm.base, hand=link, neutral=tuple(arm.neutral), max_acceleration=tuple(arm.max_speed))
        with suppress(C2FError):  # Links nearer the base have fewer joints.
            links[link] = invert(base_from_hand) @ parse_arm(arm.urdf, ends).base_from_hand(arm.neutral)
    return links


def _link_from(frame: str, model: CameraModel) -> Array | None:
    """A camera frame's pose in ``camera_link``. Any camera name will do, but an arm's ``..._link`` is no camera."""
    for suffix, link_from_frame in link_from_frames(model).items():
        prefix = r".*(cam|realsense|d4\d\d)\w*_" if suffix == "link" else r"(.*[_/])?"
        if re.fullmatch(prefix + suffix, frame):
            return link_from_frame
    return None


def import_calibration(path: Path, model: CameraModel = "d435") -> tuple[Calibration, str]:
    """The calibration in another tool's file, and a line that says how it was read."""
    found = read_foreign(path)
    robot, camera, robot_from_camera = found.parent, found.child, found.parent_from_child
    if _link_from(robot, model) is not None:
        robot, camera, robot_from_camera = camera, robot, invert(robot_from_camera)
    if robot in _FIXED_FRAMES:
        raise C2FError(f"{path} ties the camera to '{robot}', so it is for a fixed camera. c2f needs it on the wrist.")
    arms = {file.stem: hand_from_links(load_arm(file.stem)) for file in sorted((CONFIG_DIR / "arms").glob("*.yaml"))}
    arm = next((name for name, links in arms.items() if robot in links), None)
    if arm is None:
        known = ", ".join(link for links in arms.values() for link in links)
        raise C2FError(f"{path} names the unknown robot frame '{robot}'. Frames fixed to a hand: {known}.")
    link_from_camera, frames = _link_from(camera, model), link_from_frames(model)
    if link_from_camera is None:
        known = ", ".join(f"camera_{suffix}" for suffix in frames)
        raise C2FError(f"{path} names the unknown camera frame '{camera}'. Known: {known}.")
    hand_from_camera = arms[arm][robot] @ robot_from_camera @ invert(link_from_camera) @ frames["color_optical_frame"]
    note = f"Read {found.parent} -> {found.child}."
    if not camera.endswith(("color_frame", "color_optical_frame")):
        note += f" Moved it to the colour imager by a {model.upper()}'s nominal offsets."
    if robot == "right_gripper_tip":
        note += " Took the tip to be that of the stock fingers, 135.6 mm from the hand."
    return validate(Calibration, {"arm": arm, "hand_from_camera": as_fields(hand_from_camera)}, path), note
