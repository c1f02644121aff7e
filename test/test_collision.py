"""Simulated contact is true to the CAD."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pairs import PAIRS, PUBLIC, box, disc, export, mesh, pair, prism

import c2f
from c2f.parts.check import fit_of
from c2f.parts.sections import Sections
from c2f.parts.task import load_task, task_names
from c2f.sim.collision import collision_pieces, convex_cells
from c2f.sim.physics import push_straight_down

SHAPES = st.lists(
    st.tuples(st.booleans(), st.integers(2, 12), st.integers(-9, 9), st.integers(-9, 9)), min_size=1, max_size=5
)


def holed(shapes):
    holes = [disc(size, at, 4) if is_round else box(size, size / 2, at) for is_round, size, *at in shapes]
    return box(24.5, 20.5) - shapely.union_all(holes)


@pytest.mark.parametrize("name", [*task_names(), *PAIRS, *PUBLIC])
def test_a_part_enters_at_0_8_of_its_clearance_and_is_stopped_at_1_2(name, made_task):
    task = load_task(name) if name in task_names() else made_task(name)
    way = fit_of(task).tightest[1]
    offset = way / np.linalg.norm(way) * task.clearance
    assert push_straight_down(task, 0.8 * offset) < 0.001
    assert push_straight_down(task, -0.8 * offset[::-1]) < 0.001
    assert push_straight_down(task, 1.2 * offset) > task.depth - 0.002  # A chamfer lets it in a little.


def test_a_shallow_notch_stays_open_all_the_way_in(tmp_path):
    outline = disc(22) | box(6, 6, (9.5, 0))
    block = prism(box(60, 55), 0, 24) - prism(outline.buffer(0.3), 3, 25)
    files = export(pair(prism(outline, 3, 46), block, 0.3, 21, 1), tmp_path)
    assert push_straight_down(c2f.new_task(tmp_path / "task", *files).task, (0, 0)) < 0.001


def test_plain_parts_take_few_pieces():
    assert [len(pieces) for pieces in collision_pieces(load_task("square_0.5mm"))] == [4, 2]


@given(SHAPES)
def test_cells_are_convex_and_tile_their_outline(shapes):
    outline = holed(shapes)
    cells = convex_cells(outline)
    assert sum(cell.convex_hull.area for cell in cells) == pytest.approx(outline.area)
    assert (shapely.union_all(cells) ^ outline).area < 1e-9


@given(SHAPES, st.integers(0, 1000))
def test_a_section_is_exact_even_with_a_face_missing(shapes, lost):
    outline = holed(shapes)
    part = mesh(prism(outline, 0, 10)).apply_scale(0.001)
    part.update_faces(np.arange(len(part.faces)) != lost % len(part.faces))
    section = shapely.transform(Sections(part).at(0.004), lambda xy: xy * 1000)
    assert (section ^ outline).area < 0.05
