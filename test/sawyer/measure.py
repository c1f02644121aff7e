"""Measures the ROS 1 wire against the rospy robot, on loopback. Run it with --help."""

import signal
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import click
import numpy as np
from wire import Peers, Wire, WiredRig, wait_for, write_cell

from c2f.bench.trial import FORCE_LIMIT, TIME_LIMIT
from c2f.control.goal import Goal
from c2f.parts.task import load_task
from c2f.settings import Settings
from c2f.sim.cell import Cell


@click.group()
def main():
    """Measure the ROS 1 wire."""


@main.command()
@click.option("--task", default="square_0.5mm")
@click.option("--trials", default=20)
@click.option("--seed", default=0)
def insertions(task, trials, seed):
    """Insert through the wire, in lockstep with the simulated cell."""
    seated, settings, loaded = 0, Settings(), load_task(task)
    with tempfile.TemporaryDirectory() as folder:
        for trial in range(seed, seed + trials):
            with closing(Peers(Path(folder))) as peers:
                wire = Wire(peers, Cell(loaded, settings, trial))
                with closing(wire.sawyer):
                    result, truth = WiredRig(wire.start(), settings).run(Goal(task, keep_holding=True)), wire.cell.truth
            seated += truth.seated and truth.peak_force <= FORCE_LIMIT and result.seconds <= TIME_LIMIT
            click.echo(
                f"{trial}: {result.outcome}, seated {truth.seated}, {result.seconds:.1f} s, {truth.peak_force:.1f} N"
            )
    click.echo(f"{seated} of {trials} seated.")


@main.command()
@click.option("--seconds", default=300.0)
def gaps(seconds):
    """Time the bridge node's commands as the robot receives them. Source install/setup.bash first."""
    reading = Cell(load_task("square_0.5mm"), Settings(), 0).read()
    with tempfile.TemporaryDirectory() as folder, closing(Peers(Path(folder))) as peers:
        parameter = f"hardware:={write_cell(Path(folder), peers.uri)}"
        node = subprocess.Popen([sys.executable, "-m", "c2f.nodes.sawyer_bridge", "--ros-args", "-p", parameter])
        try:
            wait_for(lambda: peers.ask("get", name="seq") > 100, lambda: (peers.show(reading, 0), time.sleep(0.01)))
            start = time.monotonic()
            with peers.streaming(reading):
                time.sleep(seconds)
        finally:
            node.send_signal(signal.SIGINT)
            node.wait()
        arrivals = np.array(peers.ask("get", name="arrivals"))
    spans = np.diff([start, *arrivals[(arrivals > start) & (arrivals < start + seconds)], start + seconds]) * 1000
    click.echo(
        f"{len(spans) / seconds:.1f} Hz for {seconds:.0f} s; {(spans < 20).mean():.3%} of gaps under 20 ms; "
        f"99.9th percentile {np.percentile(spans, 99.9):.1f} ms; longest {spans.max():.1f} ms."
    )


if __name__ == "__main__":
    main()
