"""One simulated insertion in one process, through the same logic as the node graph."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np

from c2f.control.bridge import Bridge
from c2f.control.goal import Goal
from c2f.control.stage import Outcome, Phase
from c2f.control.stages import LocalStages, prepare
from c2f.control.supervisor import Supervisor
from c2f.geometry.kinematics import load_arm
from c2f.geometry.pose import Array
from c2f.parts.task import Task
from c2f.settings import Settings
from c2f.sim.camera import SimFrame
from c2f.sim.cell import Cell
from c2f.sim.truth import sideways_error

FORCE_LIMIT, TIME_LIMIT = 30.0, 20.0
_COASTING_TICKS = 30  # Force still counts while the arm comes to rest.


class Sample(NamedTuple):
    """The truth at one tick. Metres and newtons; NaN with no fixed part."""

    time: float
    phase: Phase
    sideways: float
    gap: float
    force: float


class Shot(NamedTuple):
    """A frame, not yet drawn, and the points that the fine stage found in it."""

    frame: SimFrame
    phase: Phase
    pixels: Array


@dataclass(frozen=True)
class Trial:
    """``outcome``, ``message``, ``searched`` and ``retries`` are the supervisor's; the rest is true."""

    seed: int
    seated: bool
    outcome: str
    seconds: float
    peak_force_n: float
    entry_error_mm: float | None
    searched: bool
    retries: int
    message: str
    trace: list[Sample] = field(default_factory=list, repr=False, compare=False)
    shots: list[Shot] = field(default_factory=list, repr=False, compare=False)

    def record(self) -> dict[str, Any]:
        """As the bench's JSON holds it."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.compare}


class Rig:
    """A cell with all its controllers."""

    def __init__(self, cell: Cell, settings: Settings, stages: LocalStages | None = None) -> None:
        self.cell, self.stages = cell, stages or LocalStages(settings, charged=True)
        self.arm = load_arm(settings.arm)
        self.bridge, self.supervisor = (
            Bridge(cell, self.arm, settings),
            Supervisor(settings, self.stages, simulated=True),
        )

    def tick(self) -> SimFrame | None:
        """Advance by 10 ms. Returns the frame that arrived, if any."""
        now, frame = self.cell.time, self.cell.take_frame()
        state = self.bridge.tick(now)
        self.stages.tick(state, frame)
        self.bridge.command(self.supervisor.tick(state, now), now)
        self.cell.step()
        return frame


def _sample(cell: Cell, phase: Phase) -> Sample:
    pose = cell.truth.fixed_from_moving
    sideways, gap = (np.nan, np.nan) if pose is None else (sideways_error(cell.task, pose), pose[2, 3])
    return Sample(cell.time, phase, sideways, gap, cell.truth.force)


def run_trial(
    task: Task | str,
    settings: Settings,
    seed: int,
    condition: str = "nominal",
    renderer: str = "raster",
    trace: bool = False,
    stages: Callable[[Cell], LocalStages] | None = None,
) -> Trial:
    """Run the trial of a seed, to the end of verify. Raises C2FError if it cannot start."""
    name = str(task.folder) if isinstance(task, Task) else task
    cell = Cell(prepare(name, settings.method, settings)[0], settings, seed, condition, renderer)
    rig = Rig(cell, settings, stages(cell) if stages else None)
    supervisor, samples, shots = rig.supervisor, [], []
    supervisor.start(Goal(name, keep_holding=True), cell.time)
    while supervisor.result is None:
        frame, phase = rig.tick(), supervisor.feedback.phase
        if trace and supervisor.busy:
            samples.append(_sample(cell, phase))
            if frame:
                fine = rig.stages.jobs.get("fine")
                shots.append(Shot(frame, phase, fine.stage.pixels if fine and fine.stage else np.empty((0, 2))))
    for _ in range(_COASTING_TICKS):
        rig.tick()
    result, truth = supervisor.result, cell.truth
    in_time = result.outcome != Outcome.TIMEOUT and result.seconds <= TIME_LIMIT / settings.speed
    return Trial(
        seed=seed,
        seated=truth.seated and in_time and truth.peak_force <= FORCE_LIMIT,
        outcome=str(result.outcome),
        seconds=round(result.seconds, 3),
        peak_force_n=round(truth.peak_force, 2),
        entry_error_mm=None if truth.entry_error is None else round(truth.entry_error * 1000, 4),
        searched=result.searched,
        retries=result.retries,
        message=result.message,
        trace=samples,
        shots=shots,
    )
