"""The simulated wrist camera. A frame draws only the pixels that are asked of it."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from importlib import import_module

import cv2
import numpy as np

from c2f.errors import C2FError
from c2f.geometry.camera import D435_COLOR, D435_INFRARED, Pinhole, Window
from c2f.geometry.pose import Array, pose
from c2f.parts.task import Task
from c2f.settings import RENDERERS
from c2f.sim.flaws import as_printed
from c2f.sim.look import Look
from c2f.sim.noise import IMAGERS, noisy_color, noisy_depth
from c2f.sim.raster import Raster
from c2f.sim.scene import Scene
from c2f.sim.view import Renderer, View

_MARGIN = 4  # Pixels drawn around a window, for the blur.
SHADOW_MARGIN = 96  # Pixels drawn to the right of a depth window, for what shadows it.


@lru_cache(maxsize=1)
def _rasters(task: Task) -> list[Raster]:
    """Holds the last task's renderer, since making one takes as long as a dozen frames."""
    return []


class SimCamera:
    """Turns true poses into frames."""

    def __init__(self, task: Task, scene: Scene, renderer: str = "raster") -> None:
        if renderer not in RENDERERS:
            raise C2FError(f"Unknown renderer '{renderer}'. Known: {', '.join(RENDERERS)}.")
        self.scene = scene
        self._task = task if scene.face_errors is None else as_printed(task, scene.face_errors)
        self._path: Renderer | None = None
        if renderer == "path":  # Mitsuba is optional.
            self._path = import_module("c2f.sim.path").PathTracer(self._task, scene.look)

    @property
    def raster(self) -> Raster:
        """MuJoCo's renderer in this scene's look. Depth is geometry alone, so it always comes from here."""
        look: Look = self.scene.look
        held = _rasters(self._task)
        if not held:
            held.append(Raster(self._task, look))
        if held[0].look is not look:
            held[0].restyle(look)
        return held[0]

    @property
    def renderer(self) -> Renderer:
        """What draws colour."""
        return self._path or self.raster

    def expose(self, view: View, stamp: float) -> "SimFrame":
        """The frame of this instant."""
        return SimFrame(stamp, view, self)


def _grown(window: Window, right: int = _MARGIN) -> Window:
    return Window(window.x - _MARGIN, window.y - _MARGIN, window.width + _MARGIN + right, window.height + 2 * _MARGIN)


@dataclass(frozen=True, eq=False)
class SimFrame:
    """A `Frame`. ``view`` is the truth, for labels and scoring alone."""

    stamp: float
    view: View
    source: SimCamera
    camera: Pinhole = D435_COLOR
    _drawn: dict[str, list[tuple[Window, Array]]] = field(default_factory=lambda: {"color": [], "depth": []})

    def color(self, window: Window) -> Array:
        """See `Frame`."""
        return self._pixels("color", window)

    def depth(self, window: Window) -> Array:
        """See `Frame`."""
        return self.depth_mm(window).astype("float32") / 1000

    def depth_mm(self, window: Window) -> Array:
        """The uint16 image that the camera sends."""
        return self._pixels("depth", window)

    def infrared(self) -> Array:
        """(2, h, w) uint8: the left and right imagers' whole images."""
        return np.array([self.imager(index).color(D435_INFRARED.whole)[..., 0] for index in (0, 1)])

    def imager(self, index: int) -> "Infrared":
        """The frame of the left or the right infrared imager."""
        return Infrared(self, index)

    def rng(self, stream: int) -> np.random.Generator:
        """The source of one stream's noise."""
        return np.random.default_rng([self.source.scene.seed, round(self.view.time * 1000) % 2**32, stream])

    def _pixels(self, stream: str, window: Window) -> Array:
        for held, image in self._drawn[stream]:
            x, y = window.x - held.x, window.y - held.y
            if 0 <= x <= held.width - window.width and 0 <= y <= held.height - window.height:
                return Window(x, y, window.width, window.height).cut(image)
        grown = self._draw_color(_grown(window)) if stream == "color" else self._draw_depth(window)
        image = np.ascontiguousarray(Window(_MARGIN, _MARGIN, window.width, window.height).cut(grown))
        self._drawn[stream].append((window, image))
        return image

    def _draw_color(self, window: Window) -> Array:
        optics, renderer = self.source.scene.optics, self.source.renderer
        camera = optics.camera.cropped(window)
        # Each row is open for the shutter's time, around its own instant.
        rows = (np.arange(window.height) + window.y - optics.camera.cy) / optics.camera.height * optics.readout
        first, last = rows[0] - optics.shutter / 2, rows[-1] + optics.shutter / 2
        pixels_a_second = camera.fx * (np.linalg.norm(self.view.twist[:3]) / 0.25 + np.linalg.norm(self.view.twist[3:]))
        count = min(8, int(np.ceil((last - first) * pixels_a_second / 1.5)))
        if count <= 1:
            clean = renderer.color(camera, self.view.after((first + last) / 2) if count else self.view)
        else:
            times = np.linspace(first, last, count)
            samples = rows[:, None, None] + np.linspace(-0.5, 0.5, 9)[:, None] * optics.shutter
            weights = np.maximum(0, 1 - abs(samples - times) / (times[1] - times[0])).mean(axis=1, dtype="float32")
            images = np.array([renderer.color(camera, self.view.after(time)) for time in times])
            clean = np.einsum("yt,tyxc->yxc", weights, images)
        return noisy_color(clean, window, optics, self.rng(0))

    def _draw_depth(self, window: Window) -> Array:
        optics, window = self.source.scene.optics, _grown(window, SHADOW_MARGIN)
        camera = optics.camera.cropped(window)
        z = self.source.raster.depth(camera, self.view)
        on_parts = None
        if optics.depth_holes:
            points = camera.lift(np.indices(z.shape)[::-1].transpose(1, 2, 0), z)
            on_parts = points @ self.view.base_from_camera[2, :3] + self.view.base_from_camera[2, 3]
            on_parts = on_parts > self.view.table_height + 0.001
        return noisy_depth(z, window, optics, self.rng(1), on_parts)


@dataclass(frozen=True, eq=False)
class Infrared:
    """A `Frame` of one imager, with the emitter off. Its three channels are equal."""

    frame: SimFrame
    index: int
    camera: Pinhole = D435_INFRARED

    @property
    def stamp(self) -> float:
        """See `Frame`."""
        return self.frame.stamp

    def color(self, window: Window) -> Array:
        """See `Frame`."""
        view, source = self.frame.view, self.frame.source
        view = replace(view, base_from_camera=view.base_from_camera @ pose((IMAGERS[self.index], 0, 0)))
        clean = source.renderer.color(self.camera.cropped(window), view)
        noisy = noisy_color(clean, window, source.scene.optics, self.frame.rng(2 + self.index))
        return cv2.cvtColor(cv2.cvtColor(noisy, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)

    def depth(self, window: Window) -> None:
        """See `Frame`."""
