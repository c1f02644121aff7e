"""The Intera SDK's message types. The constants, and their order, enter the MD5 sums."""

from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from c2f.drivers.ros1.tcpros import MessageType

_store = get_typestore(Stores.ROS1_NOETIC)


def _intera(name: str, fields: str) -> MessageType:
    name = f"intera_core_msgs/msg/{name}"
    _store.register(get_types_from_msg("\n".join(field.strip() for field in fields.split(";")), name))
    return MessageType(_store, name)


def _constants(kind: str, pattern: str, names: str, first: int = 0) -> str:
    return ";".join(f"{kind} {pattern.format(name)}={i}" for i, name in enumerate(names.split(), first))


def _assembly(last_source: str) -> str:
    return (
        "bool ready; bool enabled; bool stopped; bool error; bool lowVoltage; uint8 estop_button; uint8 estop_source;"
        f"{_constants('uint8', 'ESTOP_BUTTON_{}', 'UNPRESSED PRESSED UNKNOWN RELEASED')};"
        f"{_constants('uint8', 'ESTOP_SOURCE_{}', f'NONE USER UNKNOWN FAULT {last_source}')}"
    )


VELOCITY_MODE = 2
ESTOP_PRESSED = 1

Bool = MessageType(_store, "std_msgs/msg/Bool")
Float64 = MessageType(_store, "std_msgs/msg/Float64")
Header = MessageType(_store, "std_msgs/msg/Header")
JointState = MessageType(_store, "sensor_msgs/msg/JointState")
JointCommand = _intera(
    "JointCommand",
    "Header header; int32 mode; string[] names; float64[] position; float64[] velocity; float64[] acceleration;"
    f"float64[] effort; {_constants('int32', '{}_MODE', 'POSITION VELOCITY TORQUE TRAJECTORY', 1)}",
)
EndpointState = _intera(
    "EndpointState",
    "Header header; geometry_msgs/Pose pose; geometry_msgs/Twist twist; geometry_msgs/Wrench wrench; bool valid",
)
RobotAssemblyState = _intera("RobotAssemblyState", f"bool homed; {_assembly('ENGINE')}")
AssemblyState = _intera("AssemblyState", _assembly("BRAIN"))  # Intera 5.2.
JointLimits = _intera(
    "JointLimits",
    "string[] joint_names; float64[] position_lower; float64[] position_upper; float64[] velocity; float64[] accel;"
    "float64[] effort",
)
CollisionDetectionState = _intera("CollisionDetectionState", "std_msgs/Header header; bool collision_state")
IOComponentCommand = _intera("IOComponentCommand", "time time; string op; string args")
IOStatus = _intera(
    "IOStatus",
    "string tag; string id; string detail;"
    + ";".join(f"string {tag.upper()}={tag}" for tag in ("down", "ready", "busy", "unready", "error")),
)
IOComponentStatus = _intera("IOComponentStatus", "string name; IOStatus status")
IODataStatus = _intera("IODataStatus", "string name; string format; string data; IOStatus status")
IODeviceStatus = _intera(
    "IODeviceStatus",
    "time time; IOComponentStatus device; IODataStatus[] ports; IODataStatus[] signals; time[] commands;"
    "string[] responses",
)
IONodeStatus = _intera(
    "IONodeStatus", "time time; IOComponentStatus node; IOComponentStatus[] devices; time[] commands"
)


def to_time(seconds: float) -> Any:
    """A ROS 1 time."""
    whole, nanoseconds = divmod(max(round(seconds * 1e9), 0), 10**9)
    return MessageType(_store, "builtin_interfaces/msg/Time")(sec=whole, nanosec=nanoseconds)


def to_seconds(time: Any) -> float:
    """The inverse of `to_time`."""
    return time.sec + time.nanosec * 1e-9
