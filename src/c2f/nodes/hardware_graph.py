"""The node list of a real cell. Imports no ROS."""

import hashlib
from pathlib import Path

from c2f.drivers.hardware import CameraEntry, load_hardware
from c2f.drivers.realsense_frames import PROFILE
from c2f.files import replacing
from c2f.nodes import names
from c2f.nodes.graph import NodeSpec, Parameters, control_nodes
from c2f.settings import Settings


def _camera_node(camera: CameraEntry) -> NodeSpec:
    serial = f"_{camera.serial}" if camera.serial else ""
    if camera.driver == "pyrealsense2":
        return NodeSpec("realsense_camera", {"model": camera.model, "serial": serial})
    color = "depth_module.color_profile" if camera.model == "d405" else "rgb_camera.color_profile"
    parameters: Parameters = {
        "serial_no": serial,
        "depth_module.depth_profile": PROFILE,
        color: PROFILE,
        "align_depth.enable": True,
        "enable_sync": True,
        "enable_infra1": False,
        "enable_infra2": False,
    }
    # Some versions give the D405's colour another name.
    remappings = ((names.COLOR.replace("image_raw", "image_rect_raw"), names.COLOR),)
    return NodeSpec("realsense2_camera_node", parameters, "realsense2_camera", "camera", "camera", remappings)


def _written(settings: Settings) -> Path:
    """A settings file for the nodes, named for its content so that a restarted node reads what the others did."""
    text = settings.model_dump_json(indent=2)
    path = Path.home() / ".ros" / "c2f" / f"settings-{hashlib.sha256(text.encode()).hexdigest()[:12]}.json"
    with replacing(path) as scratch:
        scratch.write_text(text)
    return path


def hardware_nodes(path: Path, patience: float = 5.0) -> list[NodeSpec]:
    """Every process for the cell that this file names. Refuses a cell with no calibration."""
    cell = load_hardware(path)
    nodes = control_nodes(_written(cell.settings()), patience=patience)
    shared: Parameters = {**nodes[0].parameters, "hardware": str(path.resolve())}
    if cell.moveit:
        nodes = [NodeSpec("moveit_planner", shared) if n.executable == names.STAGE_NODES["move"] else n for n in nodes]
    # Starting the bridge enables the arm, so only a person restarts it.
    bridge = NodeSpec("sawyer_bridge" if cell.sawyer else "servo_bridge", shared, respawn=False)
    return [bridge, _camera_node(cell.camera), *nodes]
