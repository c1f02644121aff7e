"""Draws samples into shards on disk, and reads them back by row. A shard depends on its source and seed alone."""

import copy
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Protocol

import numpy as np
from tqdm import tqdm

from c2f.errors import C2FError
from c2f.files import replacing
from c2f.geometry.pose import Array
from c2f.workers import Workers

Sample = dict[str, Array]
Drawer = Callable[[np.random.Generator, int], Sample]  # Its second argument is the shard's number.
SHARD = 100


class Source(Protocol):
    """Describes samples. It pickles."""

    def open(self) -> Drawer:
        """Set up whatever draws them."""


@dataclass(frozen=True)
class Dataset:
    """The first ``count`` samples of a source, in a folder of their own."""

    source: Source
    folder: Path
    count: int
    seed: tuple[int, ...]
    shard: int = SHARD

    def path(self, index: int) -> Path:
        """Of a shard."""
        return self.folder / f"{index:05}.npy"

    def missing(self) -> dict[int, int]:
        """The number and size of each shard that is not on disk yet."""
        sizes = (min(self.shard, self.count - start) for start in range(0, self.count, self.shard))
        return {i: size for i, size in enumerate(sizes) if not self.path(i).exists()}


class _Draw:
    def __init__(self, datasets: Sequence[Dataset]) -> None:
        self._datasets = datasets
        self._open: dict[int, Drawer] = {}

    def __call__(self, job: tuple[int, int, int]) -> Array:
        which, index, count = job
        dataset = self._datasets[which]
        if which not in self._open:
            self._open = {which: dataset.source.open()}
        rng = np.random.default_rng([*dataset.seed, index])
        samples = [self._open[which](rng, index) for _ in range(count)]
        layout = [(key, value.dtype, value.shape) for key, value in samples[0].items()]
        return np.array([tuple(sample.values()) for sample in samples], layout)


def draw(datasets: Sequence[Dataset], workers: Workers, title: str, go_on: Callable[[], bool] | None = None) -> None:
    """Draw the missing shards; with ``go_on``, only while that holds, but the first in any case."""
    jobs = [(which, *shard) for which, dataset in enumerate(datasets) for shard in dataset.missing().items()]
    total = sum(dataset.count for dataset in datasets)
    done = total - sum(size for *_, size in jobs)
    wanted: Iterator[tuple[int, int, int]] = takewhile(lambda job: go_on is None or go_on() or job[1] == 0, jobs)
    with tqdm(desc=title, total=total, initial=done, unit=" images", mininterval=1) as bar:
        for (which, index, size), shard in workers.map(_Draw(datasets), wanted):
            with replacing(datasets[which].path(index)) as scratch:
                np.save(scratch, shard, allow_pickle=False)
            bar.update(size)
            done += size
            needed, free = (total - done) * shard.itemsize, shutil.disk_usage(datasets[which].folder).free
            if go_on is None and needed > free:
                raise C2FError(
                    f"The images need {needed / 1e9:.0f} GB more at {datasets[which].folder}. Free the disk."
                )


class Samples:
    """The stored samples of some folders, one after the other. They stay on disk until they are taken."""

    def __init__(self, *folders: Path) -> None:
        self._paths = [path for folder in folders for path in sorted(folder.glob("[0-9]*.npy"))]
        places = []
        for i, path in enumerate(self._paths):
            try:
                shard = np.lib.format.open_memmap(path, "r")
            except (OSError, EOFError, ValueError) as error:
                raise C2FError(f"{path} is damaged ({error}). Delete it and run the same command again.") from None
            self._layout = shard.dtype
            places.append(
                np.column_stack([np.full(len(shard), i), shard.offset + np.arange(len(shard)) * shard.itemsize])
            )
        self._places = np.concatenate(places)  # The shard of each, and where it starts in that.

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, rows: slice | Array) -> "Samples":
        some = copy.copy(self)
        some._places = self._places[rows]
        return some

    def __add__(self, other: "Samples") -> "Samples":
        both = copy.copy(self)
        both._paths = self._paths + other._paths
        both._places = np.vstack([self._places, other._places + np.array([len(self._paths), 0])])
        return both

    def take(self, *keys: str) -> Sample:
        """These samples in memory, stacked; only these ``keys`` if any are given."""
        stacked = {key: np.empty(len(self), self._layout[key]) for key in keys or self._layout.names or ()}
        for row, (shard, start) in enumerate(self._places):
            stored = np.fromfile(self._paths[shard], self._layout, 1, offset=start)[0]
            for key, array in stacked.items():
                array[row] = stored[key]
        return stacked
