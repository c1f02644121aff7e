"""A running graph for the tests and for campaign.py: separate processes, in a ROS domain of their own."""

import os
import signal
import time
from contextlib import contextmanager
from dataclasses import dataclass

from c2f_msgs.msg import SimTruth
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter

from c2f.errors import C2FError
from c2f.nodes import decode, names
from c2f.nodes.client import Client
from c2f.nodes.domain import private_domain
from c2f.nodes.graph import Options, environment, node_list
from c2f.nodes.processes import Processes

TASK = "square_0.5mm"
HANG = 600  # Seconds. It only keeps a broken test from hanging, on however slow a machine.
PHASES = ("locate", "approach", "align", "insert", "verify", "release", "withdraw", "home")
# The phases in which each node, and the camera, has a part in control.
IN_USE = {
    "simulator": PHASES,
    "arm_bridge": PHASES,
    "supervisor": PHASES,
    "pose_estimator": ("locate",),
    "coarse_planner": ("approach", "home"),
    "fine_policy": PHASES[1:5],
    "camera": PHASES[:5],
}
# Each of the simulator's faults, and words of which the result's message must hold one.
SENSOR_FAULTS = {
    "drop": (names.COLOR,),
    "delay": ("stamped", names.COLOR),
    "repeat": (names.COLOR,),
    "black": (names.COLOR, "image", "depth"),
    "size": ("424x240",),
    "camera_clock": ("clock",),
    "nan": ("not a number",),
    "clock": ("clock",),
}


@dataclass
class Survival:
    """How a goal with a fault went. ``zero`` and ``rest`` are simulated seconds from the fault, and from zero."""

    outcome: str
    message: str
    zero: float
    rest: float
    force: float
    problems: list[str]


class Graph:
    def __init__(self, processes, client):
        self.processes, self.client, self.node = processes, client, client.node
        self.truths = []
        self.node.create_subscription(SimTruth, names.SIM_TRUTH, self.truths.append, 1000)
        self._parameters = self.node.create_client(SetParameters, "/simulator/set_parameters")

    def wait(self, done):
        deadline = time.monotonic() + HANG
        self.client.spin_until(lambda: done() or time.monotonic() > deadline)
        assert done(), "the graph hangs"

    def run(self, kind="insert", **fields):
        sent = self.client.send(kind, **fields)
        self.wait(lambda: sent.done)
        return sent.result()

    def start(self, phase, **fields):
        """Send a goal, and return it once it is in this phase or has ended."""
        phases = []
        sent = self.client.send(task=TASK, on_feedback=lambda feedback: phases.append(feedback.phase), **fields)
        self.wait(lambda: sent.done or phase in phases)
        return sent

    def now(self):
        """The simulator's time, once what it has sent so far has been read."""
        self.wait(lambda: self.truths)
        while True:
            count = len(self.truths)
            for _ in range(10):
                self.node.executor.spin_once(timeout_sec=0)
            if count == len(self.truths):
                return decode.seconds(self.truths[-1].stamp)

    def idle(self, ticks):
        count = len(self.truths)
        self.wait(lambda: len(self.truths) >= count + ticks)

    def set_fault(self, fault):
        self.wait(self._parameters.service_is_ready)
        request = SetParameters.Request(parameters=[Parameter("fault", value=fault).to_parameter_msg()])
        answer = self._parameters.call_async(request)
        self.wait(answer.done)
        assert answer.result().results[0].successful

    def survive(self, fault, target, phase):
        """Kill or freeze the node ``target`` in a phase, or break a sensor, and then take the fault away."""
        self.truths.clear()
        sent, process = self.start(phase), self.processes.running.get(target)
        assert not sent.done, sent.result().message
        if phase == "approach":
            self.wait(lambda: self.truths[-1].speed > 0.05)
        before = self.now()
        if process:
            process.send_signal(signal.SIGKILL if fault == "kill" else signal.SIGSTOP)
        else:
            self.set_fault(fault)
        began, count = self.now(), len(self.truths)
        if fault == "clock":
            self.wait(lambda: decode.seconds(self.truths[-1].stamp) > before + 50)
            began = next(decode.seconds(t.stamp) for t in self.truths if decode.seconds(t.stamp) > before + 50)
        try:
            if (fault, target) == ("freeze", "supervisor"):
                self.idle(50)
                process.send_signal(signal.SIGCONT)
            result = sent.result()
            outcome, message = result.outcome, result.message
        except C2FError as error:
            outcome, message = "FAULT", str(error)
        finally:
            if process:
                process.send_signal(signal.SIGCONT)
        if not process:
            self.set_fault("none")
        self.idle(5)
        self.wait(lambda: self.truths[-1].speed < 0.01)
        after = [(decode.seconds(truth.stamp), truth) for truth in self.truths[count:]]
        zero = max((t - began for t, truth in after if truth.commanded), default=0.0)
        rest = max((t - began - zero for t, truth in after if truth.speed > 0.01), default=0.0)
        force = max(truth.force for truth in self.truths)

        on_camera = fault in SENSOR_FAULTS and fault not in ("nan", "clock")
        in_use = phase in IN_USE["camera" if on_camera else target or "simulator"]
        words = (target, target.replace("_", " ")) if process else SENSOR_FAULTS[fault]
        checks = {
            "the force passed 30 N": force > 30,
            "a false SEATED": outcome == "SEATED" and not any(truth.seated for truth in self.truths),
            "a late stop": outcome != "SEATED" and in_use and (zero > (0.351 if on_camera else 0.121) or rest > 0.3),
            "the cause is not named": outcome != "SEATED" and not any(word in message for word in words),
        }
        return Survival(outcome, message, zero, rest, force, [problem for problem, found in checks.items() if found])


@contextmanager
def running(choose=lambda nodes: nodes, **given):
    options = Options(**{"task": TASK, "failures": "none"} | given)
    variables = environment(options) | {"ROS_PYTHON_CHECK_FIELDS": os.environ.get("ROS_PYTHON_CHECK_FIELDS", "1")}
    before = dict(os.environ)
    with private_domain() as domain:
        os.environ.update(variables, ROS_DOMAIN_ID=str(domain))
        try:
            with Processes(choose(node_list(options)), {}) as processes, Client(domain, processes.check) as client:
                yield Graph(processes, client)
        finally:
            os.environ.clear()
            os.environ.update(before)
