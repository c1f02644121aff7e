"""A real ROS 1 master and the rospy robot on loopback, with the simulated cell behind them."""

import json
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from c2f.control.bridge import Bridge
from c2f.control.stages import LocalStages
from c2f.control.supervisor import Supervisor
from c2f.drivers.calibration.file import Calibration
from c2f.drivers.ros1.rpc import call
from c2f.drivers.sawyer.driver import Sawyer
from c2f.geometry.kinematics import load_arm
from c2f.settings import MOUNT, Settings

PATIENCE = 90  # Wall seconds. Only a broken wire takes this long.


def wait_for(condition, meanwhile=lambda: time.sleep(0.0002)):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the wire is stuck"
        meanwhile()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Peers:
    """The master and the robot, as processes."""

    def __init__(self, folder: Path, version="5.3", urdf=None):
        self.port, self._version, self._urdf = free_port(), version, urdf or load_arm("sawyer").urdf
        self.uri = f"http://127.0.0.1:{self.port}"
        # With a loopback ROS_IP, ROS 1 listens on loopback alone.
        self._env = {"ROS_MASTER_URI": self.uri, "ROS_IP": "127.0.0.1", "ROS_HOME": str(folder), "TMPDIR": str(folder)}
        self._log = (folder / "ros1.log").open("w")
        self.master = self.robot = None
        self.start_master()
        self.start_robot()

    def _run(self, *command, **pipes):
        return subprocess.Popen(["/usr/bin/python3", *command], env=self._env, stderr=self._log, text=True, **pipes)

    def start_master(self):
        """Start the master, in place of one that runs."""
        _end(self.master)
        self.master = self._run("/usr/bin/rosmaster", "--core", "-p", str(self.port), stdout=self._log)
        wait_for(self._master_answers, lambda: time.sleep(0.05))

    def start_robot(self):
        """Start the robot, in place of one that runs."""
        _end(self.robot)
        script = str(Path(__file__).with_name("robot.py"))
        self.robot = self._run(script, self._version, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.ask("configure", urdf=self._urdf, version=self._version)

    def ask(self, method, **arguments):
        print(json.dumps([method, arguments]), file=self.robot.stdin, flush=True)
        answer = self.robot.stdout.readline()
        assert answer, Path(self._log.name).read_text()
        return json.loads(answer)

    def show(self, reading, now):
        """Have the robot publish a reading of the cell."""
        arrays = {name: getattr(reading, name).tolist() for name in ("joints", "velocities", "force")}
        self.ask("sense", now=now, holding=bool(reading.holding), busy=bool(reading.gripper_busy), **arrays)

    @contextmanager
    def streaming(self, reading):
        """Have the robot publish one reading 100 times a second, by the wall clock. Ask it nothing meanwhile."""
        stop = threading.Event()

        def stream():
            while not stop.wait(0.01 - time.monotonic() % 0.01):
                self.show(reading, time.monotonic())

        thread = threading.Thread(target=stream)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def close(self):
        _end(self.robot)
        _end(self.master)
        self._log.close()

    def _master_answers(self):
        assert self.master.poll() is None, f"rosmaster did not start; run 'make setup'. See {self._log.name}"
        with suppress(OSError):
            return call(self.uri, "getPid", "/test")


def _end(process):
    if process:
        process.kill()
        with suppress(BrokenPipeError):
            process.communicate()


class Wire:
    """The Sawyer driver in lockstep with a cell, on the cell's clock, so that the machine's speed does not matter."""

    def __init__(self, peers: Peers, cell, speed=1.0, **options):
        self.peers, self.cell, self.cut = peers, cell, False
        peers.ask("set", seq=0)
        self.sawyer = Sawyer(peers.uri, speed=speed, clock=lambda: self.cell.time, **options)
        self.motors = np.zeros(7)

    def start(self, patience=PATIENCE):
        self.during(lambda: self.sawyer.start(patience))
        wait_for(
            lambda: self.sawyer.limits.count and self.sawyer.gripper.signals and self.sawyer.collision.count, self.idle
        )
        self.during(lambda: self.sawyer.start(patience))  # The limits may have come late on a busy machine.
        if not self.sawyer.passive:
            wait_for(lambda: self.peers.ask("get", name="timeout") == 0.1, self.idle)
        return self

    def during(self, job):
        """Run a job that blocks, while the robot publishes and the cell's time stands still."""
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(job)
            while not running.done():
                self.idle()
            return running.result()

    def idle(self):
        self.peers.show(self.cell.read(), self.cell.time)
        time.sleep(0.01)

    def set_cut(self, cut):
        """Pull or plug the cable. What the driver sends meanwhile is delivered afterwards, as TCP would."""
        self.cut = cut
        self.peers.ask("set", cut=cut)

    def sense(self):
        """Step the cell, and wait until the driver has heard of it."""
        self.cell.step()
        reading, sawyer = self.cell.read(), self.sawyer
        self.peers.show(reading, self.cell.time)
        streams = (sawyer.joints, sawyer.endpoint, sawyer.state, sawyer.collision)
        if not self.cut:
            wait_for(lambda: all(stream.arrived == self.cell.time for stream in streams))

    def drive(self):
        """Wait until the robot has the driver's last command, and hand what its motors do to the cell."""
        velocities, grip = self.peers.ask("drive", seq=self.sawyer.sent)
        self.motors = np.array(velocities)
        self.cell.send(self.motors)
        if grip is not None:
            self.cell.grip(grip)


class WiredRig:
    """c2f's controllers, with the wire between them and the cell's arm. Images come straight from the cell."""

    def __init__(self, wire: Wire, settings):
        self.wire, self.cell, self.stages = wire, wire.cell, LocalStages(settings, charged=True)
        self.bridge, self.supervisor = Bridge(wire.sawyer, wire.sawyer.arm, settings), Supervisor(settings, self.stages)

    def tick(self):
        self.wire.sense()
        now = self.cell.time
        self.state = self.bridge.tick(now)
        self.wire.drive()
        self.stages.tick(self.state, self.cell.take_frame())
        self.bridge.command(self.supervisor.tick(self.state, now), now)

    def run(self, goal=None, until=lambda: False):
        """Start a goal, if one is given, and tick until it ends or the condition holds."""
        if goal:
            self.supervisor.start(goal, self.cell.time)
        while self.supervisor.busy and not until():
            self.tick()
        return self.supervisor.result


def write_cell(folder: Path, master: str, speed=0.25):
    """A calibrated cell's file, for the standard mount."""
    calibration = Calibration(arm="sawyer", hand_from_camera=MOUNT)
    calibration.save(folder / "calibration.yaml")
    keys = Settings(speed=speed).model_dump(mode="json", include={"table_height", "workspace", "speed"})
    (folder / "cell.yaml").write_text(json.dumps(keys | {"sawyer": {"master": master}}))
    return folder / "cell.yaml"
