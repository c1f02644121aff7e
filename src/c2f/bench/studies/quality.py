"""The ``quality`` study: render levels, tested on primitive shapes in the path tracer."""

from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

import numpy as np
import trimesh

from c2f.bench.studies.figures import POSE_METRICS, pose_figures
from c2f.bench.studies.photo_test import regressed
from c2f.bench.studies.plan import Choices, Row, Score, Study
from c2f.geometry.pose import invert
from c2f.learning.course import Course
from c2f.learning.pose_samples import PoseSource, draw_whole_view, whole_lens
from c2f.perception.model import session
from c2f.sim.raster import creased
from c2f.sim.tabletop import Style

# The image's side, VGG's first width, samples, steps and batch.
REGRESSORS = {"smoke": (32, 2, 8, 2, 4), "reduced": (64, 8, 8192, 1200, 32), "full": (224, 64, 30_000, 85_000, 32)}
LEVELS = {"smoke": [1, 8], "reduced": [1, 2, 4, 8], "full": [1, 2, 3, 4, 5, 6, 7, 8]}
SHARES = {"smoke": [0.25], "reduced": [0, 0.25, 1], "full": [0, 0.1, 0.25, 0.5, 0.75, 1]}
# The time of an image at level 8 over one at level 1, as measured at each size. It is fixed so that runs repeat.
COSTS = {"smoke": 2.6, "reduced": 2.6, "full": 7.1}
TRAINER_NOTE = "The regressors learn with c2f's trainer (Muon, batch norm), not with the paper's Adam schedule."
COLOR = np.array([0.85, 0.35, 0.15])
PAPER = {
    1: (4.37, 12.46, 13.0),
    2: (1.44, 3.44, 4.57),
    3: (1.40, 3.22, 4.14),
    4: (0.83, 2.73, 3.52),
    5: (0.70, 2.67, 3.34),
    6: (0.63, 2.50, 3.26),
    7: (0.61, 2.43, 3.20),
    8: (0.53, 2.38, 3.08),
}
SHAPES = {  # The corners of each. No shape looks the same twice within the turns drawn.
    "cuboid": [(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)],
    "pyramid": [(x, y, -1) for x in (-1, 1) for y in (-1, 1)] + [(0, 0, 1)],
    "prism": [(x, *yz) for x in (-1, 1) for yz in ((-1, -1), (1, -1), (0, 1))],
    "cylinder": [(x, np.cos(a), np.sin(a)) for x in (-1, 1) for a in np.arange(32) * np.pi / 16],
}
HALF_SIZE = 0.1, 0.06, 0.05


def _mesh(shape: str) -> trimesh.Trimesh:
    return creased(trimesh.PointCloud(np.multiply(SHAPES[shape], HALF_SIZE)).convex_hull)


@dataclass(frozen=True)
class TracedTest:
    """A `Test` on path-traced images, from the same range of views and lights."""

    shape: str
    size: int
    images: int

    def __call__(self, network: Path | None) -> Score:
        assert network is not None
        trace = import_module("c2f.sim.path").trace_tabletop  # Mitsuba is optional.
        opened, mesh, estimates, truths = session(network.read_bytes()), _mesh(self.shape), [], []
        for i in range(self.images):
            rng = np.random.default_rng([8, 8, 8, i])
            lens, camera = draw_whole_view(rng, self.size)
            estimates.append(regressed(opened, trace(rng, mesh, COLOR, lens, camera), whole_lens(self.size)))
            truths.append(invert(camera))
        return {"figures": pose_figures(estimates, truths)}


def quality(choices: Choices) -> Study:
    """The render levels, and mixes of the lowest and highest in a fixed rendering time."""
    (size, width, count, steps, batch), rows = REGRESSORS[choices.scale], []
    for shape in list(SHAPES)[: None if choices.scale == "full" else 1]:
        mesh, test = _mesh(shape), TracedTest(shape, size, 3 if choices.scale == "smoke" else 100)
        colors = np.tile(COLOR, (len(mesh.vertices), 1))
        sources = {level: PoseSource(shape, mesh, colors, Style(level, "known"), size, False) for level in PAPER}
        course = Course("regressor", (), steps, batch, {"width": width})
        for level in LEVELS[choices.scale]:
            alone, paper = (
                replace(course, data=((sources[level], count),)),
                zip(POSE_METRICS, PAPER[level], strict=True),
            )
            rows.append(Row("By render level", shape, str(level), alone, test, dict(paper)))
        for share in SHARES[choices.scale]:
            total = count / (1 - share + share * COSTS[choices.scale])
            data = tuple((sources[level], round(n)) for level, n in ((1, (1 - share) * total), (8, share * total)) if n)
            group = "By share of level 8 among level 1, in the same rendering time"
            rows.append(Row(group, shape, f"{100 * share:g} %", replace(course, data=data), test))
    return Study(
        "the second renderer: path-traced images of an uncluttered shape",
        POSE_METRICS,
        rows,
        "Each level lowers the errors, and lights do so most. A quarter of level 8 gives most of its gain. "
        "The paper's figures are from real photos at 224 px.",
        [TRAINER_NOTE, f"An image at level 8 counts as {COSTS[choices.scale]:g} at level 1."],
    )
