"""From c2f's own types to messages.

Every number goes through ``float``: rclpy checks no field, and sends an int or a float32 as garbage.
"""

import array
from collections.abc import Callable

import numpy as np
from builtin_interfaces.msg import Time
from c2f_msgs.action import RunStage
from c2f_msgs.msg import ArmCommand, ArmState, SimReading, StageReport
from geometry_msgs.msg import (
    Point,
    Pose,
    PoseWithCovarianceStamped,
    Quaternion,
    Transform,
    TransformStamped,
    Twist,
    Vector3,
)
from sensor_msgs.msg import CameraInfo, Image, PointCloud2, PointField
from std_msgs.msg import Header

from c2f.control import signals
from c2f.control.stage import Report, StageGoal
from c2f.geometry.camera import Pinhole
from c2f.geometry.pose import Array, quaternion
from c2f.nodes.decode import GRIPS

ToStamp = Callable[[float], Time]


def stamp(seconds: float) -> Time:
    """A time of the ROS clock."""
    sec, nanosec = divmod(round(seconds * 1e9), 10**9)
    return Time(sec=sec, nanosec=nanosec)


def floats(values: Array) -> list[float]:
    """A float64[]."""
    return [float(value) for value in values]


def vector(v: Array) -> Vector3:
    """A Vector3."""
    return Vector3(x=float(v[0]), y=float(v[1]), z=float(v[2]))


def point(p: Array) -> Point:
    """A Point."""
    return Point(x=float(p[0]), y=float(p[1]), z=float(p[2]))


def _rotation(a_from_b: Array) -> Quaternion:
    try:
        x, y, z, w = floats(quaternion(a_from_b))
    except ValueError:  # Not a rotation. The receiver's guard must see that, so it is passed on.
        x = y = z = w = float("nan")
    return Quaternion(x=x, y=y, z=z, w=w)


def pose(a_from_b: Array) -> Pose:
    """A Pose."""
    return Pose(position=point(a_from_b[:3, 3]), orientation=_rotation(a_from_b))


def transform(time: Time, parent: str, child: str, parent_from_child: Array) -> TransformStamped:
    """One edge of the tf tree."""
    edge = Transform(translation=vector(parent_from_child[:3, 3]), rotation=_rotation(parent_from_child))
    return TransformStamped(header=Header(stamp=time, frame_id=parent), child_frame_id=child, transform=edge)


def twist(t: Array) -> Twist:
    """A Twist."""
    return Twist(linear=vector(t[:3]), angular=vector(t[3:]))


def reading(r: signals.Reading, time: Time) -> SimReading:
    """A SimReading."""
    return SimReading(
        stamp=time,
        joints=floats(r.joints),
        velocities=floats(r.velocities),
        force=vector(r.force),
        holding=bool(r.holding),
        gripper_busy=bool(r.gripper_busy),
        fault=r.fault,
    )


def arm_state(state: signals.ArmState, base: str, to_stamp: ToStamp = stamp) -> ArmState:
    """An ArmState."""
    return ArmState(
        header=Header(stamp=to_stamp(state.stamp), frame_id=base),
        joints=floats(state.joints),
        hand=pose(state.base_from_hand),
        twist=twist(state.twist),
        force=vector(state.force),
        holding=bool(state.holding),
        gripper_busy=bool(state.gripper_busy),
        fault=state.fault,
    )


def command(c: signals.Command, to_stamp: ToStamp = stamp) -> ArmCommand:
    """An ArmCommand."""
    return ArmCommand(stamp=to_stamp(c.stamp), twist=twist(c.twist), grip=GRIPS.index(c.grip))


def uncertain_pose(a_from_b: Array, covariance: Array, header: Header) -> PoseWithCovarianceStamped:
    """``covariance`` is (6, 6) along b's axes; the message's is along a's."""
    msg, turn = PoseWithCovarianceStamped(header=header), np.kron(np.eye(2), a_from_b[:3, :3])
    msg.pose.pose, msg.pose.covariance = pose(a_from_b), floats((turn @ covariance @ turn.T).ravel())
    return msg


def report(r: Report, run: int, to_stamp: ToStamp = stamp) -> StageReport:
    """A StageReport."""
    return StageReport(
        stamp=to_stamp(r.stamp),
        run=run,
        phase=r.phase.value,
        twist=[] if r.twist is None else [twist(r.twist)],
        error=float(r.error),
        confidence=float(r.confidence),
        fixed=[] if r.base_from_fixed is None else [pose(r.base_from_fixed)],
        gap=[] if r.gap is None else [float(r.gap)],
        searched=bool(r.searched),
        outcome=r.outcome.value if r.outcome else "",
        message=r.message,
    )


def stage_goal(goal: StageGoal, run: int, time: Time) -> RunStage.Goal:
    """A RunStage goal."""
    return RunStage.Goal(
        run=run, stamp=time, task=goal.task, method=goal.method, speed=float(goal.speed), pose=pose(goal.pose)
    )


def image(pixels: Array, header: Header) -> Image:
    """An Image of (h, w, 3) RGB bytes, (h, w) grey bytes or (h, w) 16-bit millimetres."""
    encoding = "rgb8" if pixels.ndim == 3 else {1: "mono8", 2: "16UC1"}[pixels.itemsize]
    height, width = pixels.shape[:2]
    data = array.array("B", pixels.tobytes())
    return Image(header=header, height=height, width=width, encoding=encoding, step=len(data) // height, data=data)


def cloud(camera: Pinhole, rgb: Array, depth_mm: Array, header: Header, stride: int = 4) -> PointCloud2:
    """A coloured cloud of every few pixels that have depth."""
    rows, columns = (stride * index for index in np.nonzero(depth_mm[::stride, ::stride]))
    points = np.zeros((len(rows), 4), "<f4")
    points[:, :3] = camera.lift(np.stack([columns, rows], axis=1), depth_mm[rows, columns] / 1000)
    points.view(np.uint8)[:, 12:15] = rgb[rows, columns, ::-1]
    keys = enumerate(("x", "y", "z", "rgb"))
    return PointCloud2(
        header=header,
        height=1,
        width=len(points),
        fields=[PointField(name=key, offset=4 * i, datatype=PointField.FLOAT32, count=1) for i, key in keys],
        point_step=16,
        row_step=points.nbytes,
        data=array.array("B", points.tobytes()),
        is_dense=True,
    )


def camera_info(camera: Pinhole, header: Header, baseline: float = 0.0) -> CameraInfo:
    """The CameraInfo of an image with no distortion. ``baseline`` is for the right image of a stereo pair."""
    fx, fy, cx, cy = map(float, (camera.fx, camera.fy, camera.cx, camera.cy))
    return CameraInfo(
        header=header,
        height=camera.height,
        width=camera.width,
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=[fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0],
        r=[1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0],
        p=[fx, 0.0, cx, -fx * baseline, 0.0, fy, cy, 0.0, 0.0, 0.0, 1.0, 0.0],
    )
