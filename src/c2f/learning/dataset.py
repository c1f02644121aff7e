"""Draws samples on every core into shards on disk, and reads them back. A shard depends on its seed alone."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from functools import lru_cache
from pathlib import Path
from typing import Literal
from zipfile import BadZipFile

import cv2
import numpy as np
from tqdm import tqdm

from c2f.errors import C2FError
from c2f.files import replacing
from c2f.learning.budget import Clock
from c2f.learning.samples import Sample, Studio
from c2f.parts.task import Task
from c2f.settings import Settings

Kind = Literal["fine", "whole"]
SHARD = 100
SHARDS_A_TURN = 3  # Tasks that share a model take turns.
_studio: Callable[[int], Studio]  # Of a worker process.


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0))


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _start_worker(tasks: list[Task], settings: Settings) -> None:
    global _studio
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    cv2.setNumThreads(0)
    _studio = lru_cache(maxsize=1)(lambda task: Studio(tasks[task], settings, tasks[0]))


def _draw_shard(path: Path, kind: Kind, seed: int, index: int, count: int, task: int) -> None:
    rng = np.random.default_rng([seed, kind == "fine", index])
    samples = [getattr(_studio(task), kind)(rng) for _ in range(count)]
    with replacing(path) as scratch:
        np.savez(scratch, allow_pickle=False, **{key: np.stack([s[key] for s in samples]) for key in samples[0]})


class Workshop:
    """A process a core that draws samples, of each task in turn. Use it in a ``with`` block."""

    def __init__(self, tasks: list[Task], settings: Settings, seed: int, folder: Path, clock: Clock) -> None:
        self._tasks, self._seed, self._folder, self._clock = len(tasks), seed, folder, clock
        self._pool = ProcessPoolExecutor(
            cores(), multiprocessing.get_context("spawn"), _start_worker, (tasks, settings)
        )

    def __enter__(self) -> "Workshop":
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def draw(self, kind: Kind, count: int, deadline: float) -> None:
        """Draw the missing shards of ``count`` samples, until the clock reaches ``deadline``; one at the least."""
        sizes = {i: min(SHARD, count - start) for i, start in enumerate(range(0, count, SHARD))}
        missing = [i for i in sizes if not (self._folder / f"{kind}-{i:05}.npz").exists()]
        running: dict[Future[None], int] = {}
        done = count - sum(sizes[i] for i in missing)
        total = count if deadline == np.inf else None
        with tqdm(desc=f"Drawing {kind} images", total=total, initial=done, unit=" images", mininterval=1) as bar:
            while True:
                while missing and len(running) <= cores() and (missing[0] == 0 or self._clock.seconds < deadline):
                    i = missing.pop(0)
                    path, task = self._folder / f"{kind}-{i:05}.npz", i // SHARDS_A_TURN % self._tasks
                    running[self._pool.submit(_draw_shard, path, kind, self._seed, i, sizes[i], task)] = sizes[i]
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    try:
                        future.result()
                    except BrokenProcessPool:
                        raise C2FError("A rendering process died. Run the same command again to resume.") from None
                    bar.update(running.pop(future))
                self._clock.save()


def read_samples(folder: Path, kind: Kind) -> Sample:
    """Every stored sample of a kind, stacked."""
    paths = sorted(folder.glob(f"{kind}-*.npz"))
    stacked: Sample = {}
    count = 0
    for path in paths:
        try:
            with np.load(path) as shard:
                arrays = dict(shard)
        except (OSError, EOFError, ValueError, BadZipFile) as error:
            raise C2FError(f"{path} is damaged ({error}). Delete it and run the same command again.") from None
        for key, array in arrays.items():
            if key not in stacked:
                stacked[key] = np.empty((len(paths) * SHARD, *array.shape[1:]), array.dtype)
            stacked[key][count : count + len(array)] = array
        count += len(arrays["image"])
    return {key: array[:count] for key, array in stacked.items()}
