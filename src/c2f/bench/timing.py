"""What the benchmarks of single components share."""

import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from c2f.geometry.pose import Array
from c2f.perception.frame import ArrayFrame, Frame

T = TypeVar("T")


def timed(work: Callable[..., T], *arguments: object) -> tuple[T, float]:
    """The result, and the CPU milliseconds that it took."""
    start = time.process_time()
    return work(*arguments), 1000 * (time.process_time() - start)


def drawn(frame: Frame, color: bool = True) -> ArrayFrame:
    """The frame with all its pixels in memory, so that drawing them is not timed."""
    whole, z = frame.camera.whole, frame.depth(frame.camera.whole)
    rgb = frame.color(whole) if color else np.empty(0)
    return ArrayFrame(frame.stamp, frame.camera, rgb, None if z is None else np.rint(1000 * z).astype(np.uint16))


def spread(name: str, values: Array) -> str:
    """A line on a distribution."""
    return "{} median {:.2f}, 99th {:.2f}, worst {:.2f}".format(name, *np.percentile(values, [50, 99, 100]))
