"""The simulator node: the cell's arm, its camera and the clock. It advances when the graph has answered."""

import math
import time
from dataclasses import replace

import numpy as np
from c2f_msgs.msg import SimDrive, SimReading, SimTruth, Status
from c2f_msgs.srv import Expose, LoadTask
from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock

from c2f.control.signals import TICK
from c2f.errors import C2FError
from c2f.nodes import decode, encode, names, sim_camera
from c2f.nodes.base import STREAM, GraphNode, run
from c2f.nodes.lockstep import Barrier
from c2f.parts.task import Task, load_task
from c2f.sim.cell import Cell

FAULTS = ("none", "nan", "clock", *sim_camera.FAULTS)
IDLE_PERIOD = 0.1  # Between ticks, on the steady clock, while there is no goal and the arm rests.
COMMAND_TIMEOUT = 0.1  # Like a Sawyer, the arm stops by itself when its bridge falls silent.


class SimulatorNode(GraphNode):
    """Never runs faster than real time. The parameter ``fault`` breaks a sensor on purpose."""

    def __init__(self) -> None:
        super().__init__(names.SIMULATOR)
        self._trial = self.option("seed", 0), self.option("condition", "nominal"), self.option("renderer", "raster")
        self._cell = self._new_cell(load_task(self.option("task", "square_0.5mm"), self.settings.task_dirs))
        self._epoch = float(math.ceil(time.monotonic()))  # So that time goes on forwards after a restart.
        self._untouched, self._fresh, self._goal_runs = True, True, False
        self._answered = self._driven = -math.inf
        self._command = self._cell.read().velocities
        self._next_tick = 0.0
        self._fault = "none"
        self.add_on_set_parameters_callback(self._on_parameters)
        self.option("fault", "none")

        self._barrier = Barrier(self, absent=(names.BRIDGE,))
        self._camera = sim_camera.CameraTopics(self)
        self._readings = self.create_publisher(SimReading, names.SIM_READING, 10)
        self._truths = self.create_publisher(SimTruth, names.SIM_TRUTH, 100)
        self._time = self.create_publisher(Clock, "/clock", 1)
        self.create_subscription(SimDrive, names.SIM_DRIVE, self._on_drive, 10)
        self.create_subscription(Status, names.STATUS, self._on_status, STREAM)
        self.create_service(LoadTask, names.SIM_LOAD, self._on_load)
        self.create_service(Expose, names.SIM_EXPOSE, lambda *_: Expose.Response(image=self._camera.expose()))
        self._timer = self.every(TICK, self._tick)

    def _new_cell(self, task: Task) -> Cell:
        return Cell(task, self.settings, *self._trial)

    def _tick(self) -> None:
        self._timer.cancel()
        began, cell = time.monotonic(), self._cell
        if self.clock.now() - self._driven >= COMMAND_TIMEOUT:
            self._command = np.zeros_like(cell.read().velocities)
        cell.send(self._command)
        if not self._fresh:
            cell.step()
        self._fresh = False
        stamp, reading = encode.stamp(self._epoch + cell.time), cell.read()
        self.clock.advance(stamp)
        self._time.publish(Clock(clock=stamp))
        self._camera.offer(cell.take_frame(), self._epoch, self._fault)
        speed = float(abs(reading.velocities).max())
        if self._truths.get_subscription_count():
            pose, commanded = cell.truth.fixed_from_moving, float(abs(self._command).max())
            truth = SimTruth(stamp=stamp, seated=cell.truth.seated, commanded=commanded, speed=speed)
            truth.gap, truth.force = math.nan if pose is None else float(pose[2, 3]), float(cell.truth.force)
            self._truths.publish(truth)
        idle = not self._goal_runs and speed < 1e-3 and not reading.gripper_busy
        self._next_tick = began + (IDLE_PERIOD if idle else TICK)
        if self._fault == "nan":
            reading = replace(reading, force=reading.force * np.nan)
        self._readings.publish(encode.reading(reading, stamp))
        now = self.clock.now()
        self._barrier.hold(lambda: set() if self._answered == now else {names.BRIDGE}, self._schedule)

    def _schedule(self) -> None:
        self._timer.timer_period_ns = max(1, round((self._next_tick - time.monotonic()) * 1e9))
        self._timer.reset()

    def _on_drive(self, msg: SimDrive) -> None:
        self._answered = decode.seconds(msg.stamp)
        if self._answered > self.clock.now() - COMMAND_TIMEOUT or self.waiting:
            self._untouched &= not (any(msg.velocities) or any(close != self._holding for close in msg.close))
            if len(msg.velocities):
                self._driven, self._command = self._answered, np.array(msg.velocities)
            for close in msg.close:
                self._cell.grip(close)
        self._barrier.heard(names.BRIDGE)

    @property
    def _holding(self) -> bool:
        return self._cell.read().holding

    def _on_status(self, msg: Status) -> None:
        self._goal_runs = not msg.outcome

    def _on_load(self, request: LoadTask.Request, response: LoadTask.Response) -> LoadTask.Response:
        try:
            task = load_task(request.task, self.settings.task_dirs)
            if self._untouched:  # The first goal meets the very trial that 'c2f run' does with this seed.
                self._cell, self._epoch, self._fresh = self._new_cell(task), self.clock.now() + TICK, True
            elif (task.folder, task.file) != (self._cell.task.folder, self._cell.task.file):
                if not self._cell.at_home:
                    raise C2FError(f"The simulator changes parts only at home. Send /c2f/home, then {task.name}.")
                holding = self._holding
                self._cell.reload(task)
                self._cell.grip(holding)
        except C2FError as error:
            response.error = str(error)
        return response

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        for parameter in parameters:
            if parameter.name != "fault" or parameter.value not in FAULTS:
                return SetParametersResult(successful=False, reason=f"Only 'fault' can change, to one of {FAULTS}.")
            self._fault = parameter.value
            self._epoch += sim_camera.CLOCK_JUMP * (self._fault == "clock")
        return SetParametersResult(successful=True)


if __name__ == "__main__":
    run(SimulatorNode)
