"""Plays a Sawyer's controller with the real rospy. Runs under the system's Python, and shares no code with c2f.

It reads one JSON request a line and answers each with one line. The arm itself is on the other side of that pipe.
"""

import json
import sys
import threading
import time

import rospy
from genpy.dynamic import generate_dynamic
from geometry_msgs.msg import Point, Pose, Quaternion, Twist, Vector3, Wrench
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Empty, Float64, Header

LIMB = "/robot/limb/right"
JOINTS = [f"right_j{i}" for i in range(7)]
ASSEMBLY = (
    "bool ready;bool enabled;bool stopped;bool error;bool lowVoltage;uint8 estop_button;uint8 estop_source;"
    "uint8 ESTOP_BUTTON_UNPRESSED=0;uint8 ESTOP_BUTTON_PRESSED=1;uint8 ESTOP_BUTTON_UNKNOWN=2;"
    "uint8 ESTOP_BUTTON_RELEASED=3;uint8 ESTOP_SOURCE_NONE=0;uint8 ESTOP_SOURCE_USER=1;uint8 ESTOP_SOURCE_UNKNOWN=2;"
    "uint8 ESTOP_SOURCE_FAULT=3;uint8 ESTOP_SOURCE_{}=4"
)
TYPES = {
    "JointCommand": "Header header;int32 mode;string[] names;float64[] position;float64[] velocity;"
    "float64[] acceleration;float64[] effort;int32 POSITION_MODE=1;int32 VELOCITY_MODE=2;int32 TORQUE_MODE=3;"
    "int32 TRAJECTORY_MODE=4",
    "EndpointState": "Header header;geometry_msgs/Pose pose;geometry_msgs/Twist twist;geometry_msgs/Wrench wrench;"
    "bool valid",
    "RobotAssemblyState": "bool homed;" + ASSEMBLY.format("ENGINE"),
    "AssemblyState": ASSEMBLY.format("BRAIN"),
    "JointLimits": "string[] joint_names;float64[] position_lower;float64[] position_upper;float64[] velocity;"
    "float64[] accel;float64[] effort",
    "CollisionDetectionState": "std_msgs/Header header;bool collision_state",
    "IOComponentCommand": "time time;string op;string args",
    "IOStatus": "string tag;string id;string detail;string DOWN=down;string READY=ready;string BUSY=busy;"
    "string UNREADY=unready;string ERROR=error",
    "IOComponentStatus": "string name;IOStatus status",
    "IODataStatus": "string name;string format;string data;IOStatus status",
    "IODeviceStatus": "time time;IOComponentStatus device;IODataStatus[] ports;IODataStatus[] signals;"
    "time[] commands;string[] responses",
}


def intera(name, *uses):
    """Compile a type with genpy. Returns it and the Intera types that it uses, by name."""
    parts = [TYPES[name].replace(";", "\n")]
    for used in uses:
        if isinstance(used, str):
            parts.append(f"MSG: intera_core_msgs/{used}\n" + TYPES[used].replace(";", "\n"))
        else:
            parts.append(f"MSG: {used._type}\n" + used._full_text.split("=" * 80)[0])
    return generate_dynamic(f"intera_core_msgs/{name}", ("\n" + "=" * 80 + "\n").join(parts))


def kind(name, *uses):
    return intera(name, *uses)[f"intera_core_msgs/{name}"]


class Robot:
    def __init__(self, version):
        self.now, self.clock_offset = 0.0, 0.0
        self.enabled = self.stopped = self.pressed = self.collision = self.deaf_gripper = False
        self.calibrated = True
        self.cut, self.backlog = False, []
        self.timeout, self.velocity, self.commanded_at, self.stamp = 0.2, [0.0] * 7, -1e9, 0.0
        self.seq, self.resets, self.arrivals = 0, 0, []
        self.grips, self.acknowledged, self.gripper_log, self.last_gripper = [], [], [], None
        self.changed = threading.Condition()
        io = intera("IODeviceStatus", "IOComponentStatus", "IODataStatus", "IOStatus")
        self.signal = io["intera_core_msgs/IODataStatus"]

        def publisher(topic, data_class, latch=False):  # With no queue, rospy writes before `publish` returns.
            return rospy.Publisher(topic, data_class, latch=latch, tcp_nodelay=True)

        self.joints = publisher("/robot/joint_states", JointState)
        endpoint = kind("EndpointState", Header, Pose, Point, Quaternion, Twist, Vector3, Wrench)
        self.endpoint = publisher(f"{LIMB}/endpoint_state", endpoint)
        self.state = publisher("/robot/state", kind("AssemblyState" if version == "5.2" else "RobotAssemblyState"))
        self.collisions = publisher(f"{LIMB}/collision_detection_state", kind("CollisionDetectionState", Header))
        self.gripper = publisher("/io/end_effector/right_gripper/state", io["intera_core_msgs/IODeviceStatus"], True)
        self.limits = publisher("/robot/joint_limits", kind("JointLimits"), True)
        speeds = [1.6, 1.328, 1.957, 1.957, 3.485, 3.485, 4.545]  # The first is tighter than the URDF's.
        self.limits.publish(JOINTS, [-3.8] * 6 + [-4.7], [3.0] * 6 + [4.7], speeds, [8.0] * 7, [9.0] * 7)
        self.commands = rospy.Subscriber(f"{LIMB}/joint_command", kind("JointCommand", Header), self.on_command)
        rospy.Subscriber(f"{LIMB}/joint_command_timeout", Float64, lambda m: setattr(self, "timeout", m.data))
        rospy.Subscriber("/robot/set_super_enable", Bool, self.on_enable)
        rospy.Subscriber("/robot/set_super_reset", Empty, lambda _: setattr(self, "resets", self.resets + 1))
        rospy.Subscriber("/io/end_effector/right_gripper/command", kind("IOComponentCommand"), self.on_gripper)

    def on_enable(self, message):
        self.enabled = message.data and not self.stopped

    def on_command(self, message):
        self.arrivals.append(time.monotonic())
        with self.changed:
            if self.cut:
                self.backlog.append(message)
            else:
                self.obey(message)
            self.seq = message.header.seq
            self.changed.notify_all()

    def obey(self, message):
        assert message.mode == message.VELOCITY_MODE and not message.position
        by_name = dict(zip(message.names, message.velocity, strict=True))
        self.velocity, self.commanded_at = [by_name[name] for name in JOINTS], self.now
        self.stamp = message.header.stamp.to_sec()

    def on_gripper(self, message):
        if self.deaf_gripper or message.time in self.acknowledged or message.op != "set":
            return
        ((name, signal),) = json.loads(message.args)["signals"].items()
        self.gripper_log.append([name, signal["format"]["type"], *signal["data"]])
        if name == "calibrate":
            self.calibrated = True
        elif self.calibrated:
            self.grips.append(signal["data"][0] < 0.02)
        self.acknowledged = [*self.acknowledged, message.time]

    def sense(self, now, joints, velocities, force, holding, busy):
        self.now = now
        if self.cut:
            return
        stamp = Header(stamp=rospy.Time.from_sec(time.time() + self.clock_offset))
        self.joints.publish(JointState(stamp, ["right_gripper_l_finger_joint"], [0.02], [0.0], [0.0]))
        names = ["head_pan", *JOINTS, "torso_t0"]
        self.joints.publish(JointState(stamp, names, [0.0, *joints, 0.0], [0.0, *velocities, 0.0], [0.0] * 9))
        endpoint = self.endpoint.data_class(valid=True)
        endpoint.wrench.force.x, endpoint.wrench.force.y, endpoint.wrench.force.z = force
        self.endpoint.publish(endpoint)
        self.state.publish(enabled=self.enabled, stopped=self.stopped, estop_button=int(self.pressed))
        self.collisions.publish(collision_state=self.collision)
        signals = {"is_gripping": holding, "is_moving": busy, "is_calibrated": self.calibrated, "has_error": False}
        if (signals, self.acknowledged) != self.last_gripper and not self.grips:
            self.last_gripper = signals, self.acknowledged
            listed = [self.signal(name=k, format='{"type": "bool"}', data=json.dumps([v])) for k, v in signals.items()]
            self.gripper.publish(signals=listed, commands=self.acknowledged)

    def drive(self, seq):
        """What the motors do, once command ``seq`` has arrived."""
        with self.changed:
            assert self.changed.wait_for(lambda: self.seq >= seq, 60), f"command {seq} never arrived"
            while self.backlog and not self.cut:
                self.obey(self.backlog.pop(0))
        moving = self.enabled and self.now - self.commanded_at < self.timeout
        return (self.velocity if moving else [0.0] * 7), (self.grips.pop(0) if self.grips else None)

    def set(self, **values):
        vars(self).update(values)

    def get(self, name):
        return getattr(self, name)

    def sums(self):
        publishers = (self.endpoint, self.state, self.collisions, self.gripper, self.limits, self.commands)
        return {topic.data_class._type: topic.data_class._md5sum for topic in publishers}

    def configure(self, urdf, version):
        rospy.set_param("/robot_description", urdf)
        rospy.set_param("/manifest/robot_software/version/HLR_VERSION_STRING", version)


if __name__ == "__main__":
    rospy.init_node("realtime_loop", disable_signals=True, disable_rosout=True, disable_rostime=True)
    robot = Robot(sys.argv[1])
    for line in sys.stdin:
        method, arguments = json.loads(line)
        print(json.dumps(getattr(robot, method)(**arguments)), flush=True)
