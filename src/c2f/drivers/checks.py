"""The checks behind ``c2f doctor``. None of them moves or enables anything."""

import os
import time
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from c2f.control.guard import trespass
from c2f.control.sight import MAX_FRAME_AGE
from c2f.control.stages import prepare
from c2f.drivers.calibration.file import Calibration
from c2f.drivers.hardware import Hardware
from c2f.drivers.live import Camera
from c2f.drivers.sawyer.driver import Sawyer
from c2f.drivers.sensing import Clock, Latest
from c2f.errors import C2FError
from c2f.files import load_yaml
from c2f.geometry.kinematics import load_arm
from c2f.perception.model import load_model
from c2f.settings import Settings

WATCH = 2.0  # Seconds over which rates are counted.
LEAST_ARM_RATE, LEAST_FRAME_RATE = 80.0, 24.0


class Finding(NamedTuple):
    """One line of the report. Unless it is ok, ``text`` says what to do."""

    level: Literal["ok", "note", "FAIL"]
    topic: str
    text: str


def judged(topic: str, problem: str, fine: str) -> Finding:
    """A failure if there is a problem."""
    return Finding("FAIL", topic, problem) if problem else Finding("ok", topic, fine)


def attempted(topic: str, check: Callable[[], str]) -> Finding:
    """What a check returns, or raises."""
    try:
        return Finding("ok", topic, check())
    except C2FError as error:
        return Finding("FAIL", topic, str(error))


def check_calibration(cell: Hardware) -> str:
    """Raises unless the cell is calibrated."""
    cell.settings()
    return load_yaml(Calibration, cell.calibration).describe()


def check_task(task: str, settings: Settings) -> str:
    """Raises unless the task loads, its model suits the mount, and every goal's first pose is in bounds."""
    loaded = prepare(task, settings.method, settings)[0]
    if model := load_model(loaded):
        model.check_mount(settings)
    arm = load_arm(settings.arm)
    distance, what = trespass(settings, loaded, arm.base_from_hand(arm.neutral))
    if distance > 0:
        raise C2FError(f"Each goal starts at home, which would {what} by {distance:.2f} m. Mend the cell's file.")
    if settings.workspace.low[2] > settings.table_height - loaded.fixed.bounds[0, 2]:
        raise C2FError("The workspace box ends above the seat. Lower it to 1 cm under the table's top.")
    return f"{loaded.name}: " + ("its model suits the mount." if model else "no model, which 'servo' does not need.")


def check_discovery() -> Finding:
    """Whether this shell's ``ros2`` commands stay on this machine, as the nodes do."""
    if os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST":
        return Finding("ok", "discovery", "ROS 2 stays on this machine.")
    return Finding(
        "note",
        "discovery",
        "c2f's nodes stay on this machine. To keep this shell's too: export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST",
    )


def check_rates(streams: list[Latest], wait: Callable[[float], None] = time.sleep) -> Iterator[Finding]:
    """Count the messages of the arm's fast topics."""
    before = [stream.count for stream in streams]
    wait(WATCH)
    for stream, rate in [(s, (s.count - count) / WATCH) for s, count in zip(streams, before, strict=True)]:
        text = f"{stream.topic} comes at {rate:.0f} Hz."
        yield judged("arm rate", f"{text} c2f needs 100 Hz: use a cable, not Wi-Fi." * (rate < LEAST_ARM_RATE), text)


def check_sawyer(sawyer: Sawyer) -> Iterator[Finding]:
    """The state of a robot whose link has started."""
    yield Finding("ok", "network", f"Intera {sawyer.version} answers, and has connected back to {sawyer.node.address}.")
    enabled = "enabled" if sawyer.state.message.enabled else "disabled; c2f enables it when it starts"
    yield judged("robot state", sawyer.state_problem(), f"No stop and no error. The robot is {enabled}.")
    yield judged("gripper", sawyer.gripper.problem, f"It holds {'a part' if sawyer.gripper.holding else 'nothing'}.")
    if sawyer.urdf and sawyer.limits.message:
        yield Finding("ok", "description", "The robot serves its own URDF and limits.")
    else:
        yield Finding("note", "description", "The robot serves no URDF or no limits; nominal ones stand in.")
    offset = sawyer.clock_offset()
    advice = " c2f works all the same, but give the robot an NTP server." * (abs(offset) > 1)
    yield Finding("note" if advice else "ok", "robot clock", f"It is {offset:+.2f} s off this machine's.{advice}")


def check_camera(camera: Camera, clock: Clock = time.time) -> Iterator[Finding]:
    """Watch a camera's rate, delay, light and depth."""
    frame = camera.take_frame(5.0)
    start, ages = clock(), []
    while clock() - start < WATCH:
        if newer := camera.take_frame(0.1):
            frame = newer
            ages.append(clock() - frame.stamp)
    if frame is None or not ages:
        yield Finding("FAIL", "camera", "It opens but sends no frames. Plug it in again, into another USB 3 port.")
        return
    rate, age = len(ages) / WATCH, float(np.median(ages))
    text = f"{frame.camera.width}x{frame.camera.height} at {rate:.0f} Hz."
    yield judged(
        "camera", f"{text} c2f needs 30 Hz: use USB 3, and close other programs." * (rate < LEAST_FRAME_RATE), text
    )
    text, late = f"Frames are {age * 1000:.0f} ms old on arrival.", not -0.02 < age < 0.7 * MAX_FRAME_AGE
    yield judged("camera clock", f"{text} Plug the camera in again, and update its firmware." * late, text)
    level = float(frame.rgb.mean())
    text = f"The image's mean level is {level:.0f} of 255."
    yield judged("light", f"{text} Uncover the lens, and light the table evenly." * (not 15 < level < 240), text)
    share = 0.0 if frame.depth_mm is None else float((frame.depth_mm > 0).mean())
    text = f"{share:.0%} of the pixels have depth."
    yield judged("depth", f"{text} Aim the camera at the table, from 0.2 m or more." * (share < 0.3), text)
