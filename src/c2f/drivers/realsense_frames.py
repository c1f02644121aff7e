"""The frames that realsense2_camera publishes, with their nominal offsets. They are good to about a millimetre."""

from typing import Literal

from c2f.geometry.pose import Array, from_quaternion, invert, pose

CameraModel = Literal["d435", "d405"]
PROFILE = "848x480x30"
_BODY_FROM_OPTICAL = from_quaternion((0, 0, 0), (-0.5, 0.5, -0.5, 0.5))
_ALONG_Y = {"d435": {"color": 0.015, "infra2": -0.05}, "d405": {"color": 0.0, "infra2": -0.018}}


def link_from_frames(model: CameraModel) -> dict[str, Array]:
    """``camera_link``'s pose for each frame, by its name without the camera's prefix."""
    frames = {"link": pose()}
    for stream, y in {"depth": 0.0, "infra1": 0.0, **_ALONG_Y[model]}.items():
        frames[f"{stream}_frame"] = pose((0, y, 0))
        frames[f"{stream}_optical_frame"] = pose((0, y, 0)) @ _BODY_FROM_OPTICAL
    if model == "d435":
        frames["bottom_screw_frame"] = invert(pose((0.0106, 0.0175, 0.0125)))
    return frames


LINK_FROM_COLOR = link_from_frames("d435")["color_optical_frame"]
