"""Turns camera frames into a small looping animation."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from c2f.errors import C2FError
from c2f.files import replacing
from c2f.geometry.pose import Array

MAX_FRAMES = 80
MAX_WIDTH = 640
_HOLD = 1.0  # Seconds that the last frame stays.
_OPTIONS: dict[str, dict[str, int]] = {"webp": {"quality": 60, "method": 2}, "gif": {}}


def spread(count: int, most: int = MAX_FRAMES) -> list[int]:
    """At most ``most`` evenly spread indices under ``count``, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()


def encode(frames: Sequence[Array], times: Sequence[float] | None = None, kind: str = "webp") -> bytes:
    """An animation of (h, w, 3) uint8 RGB frames, each shown at its time in seconds (or ten a second).

    Frames past `MAX_FRAMES` are thinned out, and all take the size of the first, shrunk to `MAX_WIDTH`.
    """
    if len(frames) == 0:
        raise C2FError("There are no frames to animate.")
    kept = spread(len(frames))
    stamps = np.array(kept) / 10 if times is None else np.asarray(times)[kept]
    # Browsers slow down frames that are shorter than 20 ms.
    milliseconds = np.clip(1000 * np.append(np.diff(stamps), _HOLD), 20, 10_000).round().astype(int).tolist()
    height, width = frames[0].shape[:2]
    size = min(width, MAX_WIDTH), max(1, round(height * min(1, MAX_WIDTH / width)))
    first, *rest = (Image.fromarray(frames[i]).resize(size, Image.Resampling.BILINEAR) for i in kept)
    stream, duration = BytesIO(), milliseconds if rest else milliseconds[0]
    first.save(stream, kind, save_all=True, append_images=rest, duration=duration, loop=0, **_OPTIONS[kind])
    return stream.getvalue()


def kind_of(path: Path) -> str:
    """The type of animation that a file's name asks for."""
    kind = path.suffix.lower().removeprefix(".")
    if kind not in _OPTIONS:
        raise C2FError(f"Cannot make an animation of type '{kind}'. Known: {', '.join(_OPTIONS)}.")
    return kind


def save(path: Path, frames: Sequence[Array], times: Sequence[float] | None = None) -> None:
    """Write `encode`'s animation as ``.webp`` or ``.gif``. With a camera's grain, a GIF is many times larger."""
    data = encode(frames, times, kind_of(path))
    with replacing(path) as scratch:
        scratch.write_bytes(data)
