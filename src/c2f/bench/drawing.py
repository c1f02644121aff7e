"""``python -m c2f.bench.drawing``: the speed of training images, beside a plain MuJoCo loop, and their memory."""

import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
import numpy as np

from c2f.geometry.camera import Pinhole
from c2f.geometry.pose import Array
from c2f.learning.dataset import Dataset, Samples, draw
from c2f.learning.samples import Studio, StudioSource
from c2f.parts.task import Task, load_task
from c2f.perception.crop import OVERSAMPLING
from c2f.settings import Settings
from c2f.sim.look import Look, draw_look
from c2f.sim.raster import Raster
from c2f.sim.view import View
from c2f.workers import Workers

TURN, WARM_UP = 100, 2  # The first turns compile the shaders, and are not counted.


class _PlainStudio(Studio):
    """The same scenes, looks, labels and camera effects. But MuJoCo renders: two passes, as `mujoco.Renderer` does."""

    def __init__(self, task: Task, settings: Settings) -> None:
        super().__init__(task, settings)
        self._raster = Raster(task, draw_look(np.random.default_rng(0), "nominal", np.zeros(2), 0))

    def shoot(self, lens: Pinhole, view: View, look: Look) -> tuple[Array, Array]:
        self._raster.restyle(look)
        large = lens.resized(OVERSAMPLING * lens.width, OVERSAMPLING * lens.height)
        color, depth = self._raster.color(large, view), self._raster.depth(large, view)
        return color, np.ascontiguousarray(depth[1::OVERSAMPLING, 1::OVERSAMPLING])


def _peak_megabytes(task: str, count: int) -> float:
    """Of a process that draws a dataset, and then reads all of it in shuffled batches, as training does."""
    with tempfile.TemporaryDirectory() as folder:
        draw([Dataset(StudioSource([load_task(task)], Settings(), "fine"), Path(folder), count, (0,))], Workers(1), "")
        samples = Samples(Path(folder))
        for rows in np.array_split(np.random.default_rng(0).permutation(count), count // 32):
            samples[rows].take()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


@click.command()
@click.argument("tasks", nargs=-1)
@click.option("--turns", default=4, show_default=True, help=f"Of {TURN} images each.")
@click.option("--memory", default=0, help="Also measure the memory of a dataset of this size, and of ten times that.")
def main(tasks: tuple[str, ...], turns: int, memory: int) -> None:
    """Time the policy's samples on one core, taking turns between the two ways."""
    tasks = tasks or ("square_0.5mm", "round_5mm", "screw_2.5mm")
    for name in tasks:
        studios = [kind(load_task(name), Settings()) for kind in (Studio, _PlainStudio)]
        seconds = np.zeros((WARM_UP + turns, 2))
        for turn, way in np.ndindex(seconds.shape):
            rng, started = np.random.default_rng(turn), time.process_time()
            for _ in range(TURN):
                studios[way].fine(rng)
            seconds[turn, way] = time.process_time() - started
        ours, plain = 1000 * seconds[WARM_UP:].mean(axis=0) / TURN
        click.echo(f"{name}: {ours:.1f} ms an image, against {plain:.1f} ms: {plain / ours:.2f} times as fast")
    for count in (memory, 10 * memory) if memory else ():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            click.echo(f"{count} images: at most {fresh.submit(_peak_megabytes, tasks[0], count).result():.0f} MB")


if __name__ == "__main__":
    main()
