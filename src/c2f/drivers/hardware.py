"""The file that names a real cell. Nothing real moves without one."""

from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, StringConstraints, field_validator, model_validator

from c2f.drivers.calibration.file import Calibration
from c2f.drivers.realsense_frames import CameraModel
from c2f.errors import C2FError
from c2f.files import Schema, expanded, load_yaml, read_yaml
from c2f.geometry.kinematics import load_arm
from c2f.settings import Box, Settings, load_settings, read_settings

RosName = Annotated[str, StringConstraints(pattern=r"^/?[A-Za-z]\w*(/[A-Za-z]\w*)*$")]


class SawyerEntry(Schema):
    """How to reach a Sawyer."""

    master: str = Field(description="As in ROS_MASTER_URI. A bare host name will do.")
    address: str | None = Field(
        None, pattern=r"^[\w.-]+$", description="Where the robot calls back. By default, the address that faces it."
    )

    @field_validator("master")
    @classmethod
    def _uri(cls, value: str) -> str:
        parts = urlsplit(value if "//" in value else f"http://{value}")
        if parts.scheme != "http" or not parts.hostname:
            raise ValueError("write it as http://HOST:11311")
        return f"http://{parts.hostname}:{parts.port or 11311}"


class ServoEntry(Schema):
    """An arm behind MoveIt Servo, with a gripper behind a ``GripperCommand`` action."""

    node: RosName = "/servo_node"
    wrench_topic: RosName = "/force_torque_sensor_broadcaster/wrench"
    gripper_action: RosName
    gripper_open: float
    gripper_closed: float
    gripper_effort: float = Field(40.0, gt=0)


class MoveItEntry(Schema):
    """Plans the approach and the way home around the planning scene's obstacles."""

    robot: str = Field(description="As MoveItConfigsBuilder takes it.")
    package: str = Field(description="The robot's MoveIt configuration package.")
    group: str


class CameraEntry(Schema):
    """The wrist camera."""

    driver: Literal["pyrealsense2", "realsense2_camera"] = "pyrealsense2"
    model: CameraModel = "d435"
    serial: str = Field("", pattern=r"^\d*$", description="In quotes. Needed only among several cameras.")


class Hardware(Settings):
    """`Settings` with a real cell's defaults. Here ``hand_from_camera`` is only where calibration starts."""

    speed: float = Field(0.25, ge=0.05, le=1.0, description="Share of full speed.")
    workspace: Box = Field(description="Where the held part may go.")
    table_height: float = Field(description="By tape measure; calibration refines it.")
    calibration: Path = Path("calibration.yaml")
    camera: CameraEntry = CameraEntry()
    sawyer: SawyerEntry | None = None
    servo: ServoEntry | None = None
    moveit: MoveItEntry | None = None

    @model_validator(mode="after")
    def _one_arm(self) -> Self:
        if (self.sawyer is None) == (self.servo is None):
            raise ValueError("name the arm's link with either 'sawyer' or 'servo'")
        if self.sawyer and self.arm != "sawyer":
            raise ValueError(f"'sawyer' cannot drive the arm '{self.arm}'")
        return self

    def uncalibrated(self) -> Settings:
        """The settings as the file gives them: enough to calibrate with, and not to insert."""
        return Settings(**{key: getattr(self, key) for key in Settings.model_fields})

    def settings(self) -> Settings:
        """The settings to insert with. Refuses a cell that has no calibration."""
        if not self.calibration.is_file():
            raise C2FError(
                f"The cell is not calibrated: {self.calibration} is missing. "
                "Run 'c2f calibrate --hardware FILE', or 'c2f calibrate import'."
            )
        measured = load_yaml(Calibration, self.calibration)
        if measured.simulated:
            raise C2FError(f"{self.calibration} is from the simulator. Run 'c2f calibrate --hardware FILE'.")
        if measured.arm != self.arm:
            raise C2FError(f"{self.calibration} is for the arm '{measured.arm}', not '{self.arm}'. Calibrate again.")
        known = {key: getattr(measured, key) for key in ("hand_from_camera", "camera_delay", "table_height")}
        return self.uncalibrated().model_copy(update={key: value for key, value in known.items() if value is not None})


def load_hardware(path: Path) -> Hardware:
    """Read a cell's file. Paths in it start from its folder."""
    cell = read_settings(Hardware, path)
    load_arm(cell.arm)
    return cell.model_copy(update={"calibration": path.resolve().parent / expanded(cell.calibration)})


def load_any_settings(path: Path | None) -> Settings:
    """Like `load_settings`, but a real cell's file will do too, so that one can train and rehearse for that cell."""
    keys = None if path is None else read_yaml(path)
    if path and isinstance(keys, dict) and keys.keys() & {"sawyer", "servo"}:
        return load_hardware(path).settings()
    return load_settings(path)
