"""Drives a simulated cell tick by tick."""

from c2f.bench.trial import Rig
from c2f.control.stages import prepare
from c2f.settings import Settings
from c2f.sim.cell import Cell

SQUARE = "square_0.5mm"


def rig_for(task=SQUARE, seed=0, condition="nominal", **settings):
    settings = Settings(**settings)
    return Rig(Cell(prepare(task, "servo", settings)[0], settings, seed, condition), settings)


def finish(rig, goal=None, until=lambda: False):
    if goal:
        rig.supervisor.start(goal, rig.cell.time)
    while rig.supervisor.busy and not until():
        rig.tick()
    return rig.supervisor.result


def gap(rig):
    return rig.cell.truth.fixed_from_moving[2, 3]


def rest(rig, ticks=30):
    for _ in range(ticks):
        rig.tick()
