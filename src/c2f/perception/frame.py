"""One exposure of the wrist camera."""

from dataclasses import dataclass
from typing import Protocol

from c2f.geometry.camera import Pinhole, Window
from c2f.geometry.pose import Array


class Frame(Protocol):
    """Colour, and depth aligned to it. Ask for no more than you read: the simulator draws only that."""

    @property
    def stamp(self) -> float:
        """The time of capture, good to about 10 ms."""

    @property
    def camera(self) -> Pinhole:
        """The intrinsics that the camera reports."""

    def color(self, window: Window) -> Array:
        """(h, w, 3) uint8 RGB."""

    def depth(self, window: Window) -> Array | None:
        """(h, w) float32 z in metres, 0 where there is no reading; None if the frame has no depth."""


@dataclass(frozen=True, eq=False)
class ArrayFrame:
    """A frame whose pixels are in memory."""

    stamp: float
    camera: Pinhole
    rgb: Array
    depth_mm: Array | None = None

    def color(self, window: Window) -> Array:
        """See `Frame`."""
        return window.cut(self.rgb)

    def depth(self, window: Window) -> Array | None:
        """See `Frame`."""
        return None if self.depth_mm is None else window.cut(self.depth_mm).astype("float32") / 1000
