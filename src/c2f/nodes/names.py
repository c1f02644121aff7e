"""The graph's node names, topics and frames. Imports no ROS."""

from c2f.control.stage import StageName

SIMULATOR = "simulator"
BRIDGE = "arm_bridge"
SUPERVISOR = "supervisor"
RECORDER = "recorder"
STAGE_NODES: dict[StageName, str] = {"locate": "pose_estimator", "move": "coarse_planner", "fine": "fine_policy"}

INSERT = "/c2f/insert"
ARM_STATE = "/c2f/arm/state"
ARM_COMMAND = "/c2f/arm/command"
WRENCH = "/c2f/arm/wrench"
STATUS = "/c2f/status"
PULSE = "/c2f/pulse"

DEBUG_IMAGE = "/c2f/debug/image"
DEBUG_CLOUD = "/c2f/debug/cloud"
DEBUG_BELIEF = "/c2f/debug/belief"
MARKERS = "/c2f/debug/markers"

SIM_READING = "/c2f/sim/reading"
SIM_DRIVE = "/c2f/sim/drive"
SIM_TRUTH = "/c2f/sim/truth"
SIM_LOAD = "/c2f/sim/load"
SIM_EXPOSE = "/c2f/sim/expose"

COLOR = "/camera/camera/color/image_raw"
DEPTH = "/camera/camera/aligned_depth_to_color/image_raw"
INFRARED = ("/camera/camera/infra1/image_rect_raw", "/camera/camera/infra2/image_rect_raw")

CAMERA_LINK = "camera_link"
COLOR_FRAME = "camera_color_optical_frame"


def info_of(image_topic: str) -> str:
    """The ``camera_info`` topic beside an image topic."""
    return image_topic.rsplit("/", 1)[0] + "/camera_info"


def action_of(stage: StageName) -> str:
    """The action that runs a stage."""
    return f"/c2f/{STAGE_NODES[stage]}/run"


def report_of(stage: StageName) -> str:
    """The topic on which a stage answers each arm state."""
    return f"/c2f/{STAGE_NODES[stage]}/report"
