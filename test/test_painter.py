"""The rasteriser of training images, beside MuJoCo's."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree

from c2f.geometry.pose import apply, from_quaternion
from c2f.learning import expert
from c2f.learning.pose_samples import PoseSource, whole_lens
from c2f.learning.samples import Studio
from c2f.parts.task import load_task
from c2f.perception.crop import fine_lens
from c2f.settings import Settings
from c2f.sim.look import draw_look
from c2f.sim.raster import Raster, creased
from c2f.sim.sketch import Sketch
from c2f.sim.tabletop import LEVELS, Style

RED = np.array([0.9, 0.1, 0.1])


@pytest.mark.parametrize("name", ["square_0.5mm", "screw_2.5mm"])
def test_it_draws_what_mujoco_does_and_leaves_mujoco_as_it_was(name):
    task, rng = load_task(name), np.random.default_rng(0)
    studio, sketch, raster = Studio(task, Settings()), Sketch(task), Raster(task, draw_look(rng, "", np.zeros(2), 0))
    for _ in range(4):
        view, distance = studio.stage(rng, expert.draw_pose(task, rng))
        look, lens = draw_look(rng, "clutter", view.base_from_fixed[:2, 3], 0.04), fine_lens(distance, 0.2, 160)
        look = replace(look, table=np.full_like(look.table, 150))  # Each lays the pattern out in its own way.
        raster.restyle(look)
        theirs, painting = raster.color(lens, view), sketch.paint(lens, view, look)
        assert np.abs(painting.color.astype(int) - theirs).mean() < 2
        # Each takes its depth at another place in the pixel.
        assert np.mean(np.abs(painting.depth - raster.depth(lens, view)) < painting.depth / lens.fx) > 0.95
        assert (raster.color(lens, view) == theirs).all()


def source(style, boxed=True):
    mesh = creased(trimesh.creation.box((0.2, 0.12, 0.1)))
    return PoseSource("", mesh, np.tile(RED, (len(mesh.vertices), 1)), style, 64, boxed)


def test_each_render_level_changes_the_image_and_not_the_label():
    drawn = [source(Style(level, "known"), False).open()(np.random.default_rng(3), 0) for level in LEVELS]
    assert len({sample["image"].tobytes() for sample in drawn}) == len(LEVELS)
    assert len({sample["position"].tobytes() for sample in drawn}) == 1


@pytest.mark.parametrize("seed", range(4))
def test_the_labelled_pose_puts_the_object_where_it_is_drawn(seed):
    drawn, lens = source(Style(1, "known"), False), whole_lens(64)
    sample = drawn.open()(np.random.default_rng(seed), 0)
    at = from_quaternion(sample["position"] * (1, 1, lens.fx / 64), sample["quaternion"])
    corners = lens.project(apply(at, drawn.mesh.vertices)).clip(0, 63)
    red = np.argwhere(sample["image"][..., 1] < 50)[:, ::-1]
    assert np.abs(np.array([red.min(0) - corners.min(0), red.max(0) - corners.max(0)])).max() < 3


def test_the_labelled_points_lie_on_the_surface_whatever_hides_it():
    drawn, rng = source(Style(5, "plain", distractors=True, wide=True)), np.random.default_rng(0)
    surface, draw = KDTree(trimesh.sample.sample_surface(drawn.mesh, 60_000, seed=0)[0]), drawn.open()
    for _ in range(10):
        sample = draw(rng, 0)
        assert surface.query(0.2 * sample["points"][sample["shown"] == 255].astype(float))[0].max() < 0.003
        v, u = np.nonzero(sample["shown"] == 255)  # And the labelled turn lays them out as the image does.
        turned = sample["points"][v, u] @ sample["turn"].T
        assert len(u) < 100 or min(np.corrcoef(turned[:, 0], u)[0, 1], np.corrcoef(turned[:, 1], v)[0, 1]) > 0.9
