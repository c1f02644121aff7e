"""``c2f new``: what it finds, on files as users have them, and what it refuses."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest
import trimesh
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from pairs import PAIRS, PUBLIC, box, cone, disc, export, mesh, pair, prism
from trimesh.transformations import rotation_matrix

import c2f
from c2f.cli import main
from c2f.parts import cad

DATA = Path(__file__).parent / "data"


def slotted():
    """A light pair with no symmetry."""
    outline = box(16, 10) - box(6, 6, (8, 5))
    socket = prism(box(44, 30), 0, 20) - prism(outline.buffer(0.3, join_style="mitre"), 3, 21)
    return pair(prism(outline, 3, 45), socket, 0.3, 17, 1)


def changed(change):
    made = slotted()
    return made._replace(moving=change(made.moving), fixed=change(made.fixed))


def new(folder, made, suffix=".stl", **options):
    return c2f.new_task(folder / "task", *export(made, folder, suffix), **options)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return new(tmp_path_factory.mktemp("clean"), slotted()).task


def assert_same(task, clean):
    assert task.file == clean.file
    for a, b in ((task.moving, clean.moving), (task.fixed, clean.fixed)):
        assert np.allclose(a.bounds, b.bounds, atol=2e-6)
        assert a.is_watertight
        assert a.volume == pytest.approx(b.volume, rel=1e-3)
        assert np.allclose(a.center_mass, b.center_mass, atol=2e-6)


@pytest.mark.parametrize("name", PAIRS)
def test_awkward_pairs_are_measured(name, made_task):
    task, truth = made_task(name), PAIRS[name]()
    assert task.file.clearance_mm == pytest.approx(truth.clearance, abs=0.005)
    assert task.file.depth_mm == pytest.approx(truth.depth, abs=0.05)
    assert task.symmetry.fit == truth.fit
    assert task.moving.bounds[0, 2] == pytest.approx(0, abs=1e-6)
    verdict = c2f.check(task)
    assert verdict.problems == []
    assert any("open edges" in text for text in verdict.warnings) == (name == "leaky")


@pytest.mark.parametrize("name", PUBLIC)
def test_public_pairs_match_their_published_gap(name, made_task, shared_data):
    truth, task = json.loads((shared_data / "parts" / name / "pair.json").read_text()), made_task(name)
    verdict = c2f.check(task)
    assert verdict.feasible
    for clearance in (verdict.clearance_mm, task.file.clearance_mm):
        assert clearance == pytest.approx(truth["min_gap_per_side_m"] * 1000, abs=0.03)
    assert task.depth == pytest.approx(truth["insertion_depth_m"], abs=1e-4)
    assert len(task.moving.faces) + len(task.fixed.faces) < 12_000


def soup(part):
    return trimesh.Trimesh(part.triangles.reshape(-1, 3), np.arange(3 * len(part.faces)).reshape(-1, 3), process=False)


def flipped(part, step):
    faces = part.faces.copy()
    faces[::step] = faces[::step, ::-1]
    return trimesh.Trimesh(part.vertices, faces, process=False)


def cracked(part):
    """Each flat is meshed by itself, finer or coarser than its neighbours, and lies a few microns off."""
    flats = part.submesh(part.facets)
    flats = [flat.subdivide() if i % 2 else flat for i, flat in enumerate(flats)]
    return trimesh.util.concatenate([flat.apply_translation([4e-4 * i] * 3) for i, flat in enumerate(flats)])


CHANGES = {
    "metres": lambda m: m.apply_scale(0.001),
    "inches": lambda m: m.apply_scale(1 / 25.4),
    "y up": lambda m: m.apply_transform(rotation_matrix(-np.pi / 2, (1, 0, 0))),
    "far origin": lambda m: m.apply_translation((1200, -830, 410)),
    "inside out": lambda m: flipped(m, 1),
    "some faces flipped": lambda m: flipped(m, 3),
    "duplicate vertices": soup,
    "duplicate faces": lambda m: m + m,
    "two-sided": lambda m: m + flipped(m, 1),
    "dense": lambda m: m.subdivide().subdivide().subdivide(),
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_state_of_a_mesh_does_not_change_the_task(change, clean, tmp_path):
    assert_same(new(tmp_path, changed(CHANGES[change])).task, clean)


@pytest.mark.parametrize("suffix", [".STL", ".obj", ".ply", ".glb"])
def test_the_format_and_the_path_do_not_change_the_task(suffix, clean, tmp_path):
    assert_same(new(tmp_path / "pièces de l'été", slotted(), suffix).task, clean)


def test_text_files_from_windows(clean, tmp_path):
    made, files = slotted(), (tmp_path / "a.stl", tmp_path / "b.obj")
    files[0].write_text(made.moving.export(file_type="stl_ascii").upper(), encoding="utf-8-sig", newline="\r\n")
    text = "# pièce\nmtllib lost.mtl\n" + made.fixed.export(file_type="obj").replace(" ", "\t")
    files[1].write_text(text, encoding="cp1252", newline="\r\n")
    assert_same(c2f.new_task(tmp_path / "task", *files).task, clean)


def test_gltf_with_its_buffers_and_a_placed_node(clean, tmp_path):
    made, shift = slotted(), np.array([0.3, 0, 0.1])
    scene = trimesh.Scene()
    scene.add_geometry(
        made.moving.apply_scale(0.001).apply_translation(-shift),
        transform=trimesh.transformations.translation_matrix(shift),
    )
    for name, content in scene.export(file_type="gltf").items():
        (tmp_path / name).write_bytes(content)
    made.fixed.apply_scale(0.001).export(tmp_path / "b.glb")
    assert_same(c2f.new_task(tmp_path / "task", tmp_path / "model.gltf", tmp_path / "b.glb").task, clean)


@pytest.mark.parametrize("sunk", [0, 1])
def test_several_bodies_are_one_part(sunk, clean, tmp_path):
    made = slotted()
    outline = (box(16, 10) - box(6, 6, (8, 5))).buffer(0.3, join_style="mitre")
    bodies = mesh(prism(box(44, 30), 0, 3)) + mesh(prism(box(44, 30) - outline, 3 - sunk, 20))
    task = new(tmp_path, made._replace(fixed=bodies)).task
    assert task.file == clean.file
    assert task.fixed.volume == pytest.approx(clean.fixed.volume, rel=1e-3)


def test_an_assembly_at_any_angle(clean, tmp_path):
    task = new(tmp_path, changed(lambda m: m.apply_transform(rotation_matrix(0.9, (1, 2, 0.5))))).task
    assert (task.file.clearance_mm, task.file.depth_mm) == pytest.approx((0.3, 17), abs=0.005)
    assert task.fixed.extents[2] == pytest.approx(clean.fixed.extents[2], abs=1e-5)


def test_a_loose_fit_is_not_taken_out_at_a_slant(tmp_path):
    loose = pair(prism(box(12, 12), 3, 30), prism(box(40, 30), 0, 11) - prism(box(15, 15), 3, 12), 1.5, 8, 4)
    for part in loose[:2]:
        part.apply_transform(rotation_matrix(0.05, (1, 1, 0)))
    assert new(tmp_path, loose).task.file.clearance_mm == 1.5


def test_an_offset_assembles_the_parts(clean, tmp_path):
    made = slotted()
    made.moving.apply_translation((70, 0, -3))
    with pytest.raises(c2f.C2FError, match="--offset"):
        new(tmp_path, made)
    assert_same(new(tmp_path, made, offset=(-70, 0, 3)).task, clean)


def test_step_files_state_their_own_units(tmp_path):
    """The ring's file is in inches and the post's in millimetres."""
    file = c2f.new_task(tmp_path / "task", DATA / "ring.step", DATA / "post.step").task.file
    assert (file.clearance_mm, file.depth_mm, file.grasp.width_mm) == pytest.approx((0.2, 24, 40), abs=0.015)
    assert (file.symmetry.fit, file.symmetry.fixed, file.symmetry.moving) == (0, 0, 0)


@pytest.mark.parametrize("name", ["square_0.05mm", "screw_2.5mm"])
def test_a_built_in_task_is_found_again_from_its_meshes(name, tmp_path):
    known = c2f.load_task(name)
    files = known.folder / "moving.stl", known.folder / "fixed.stl"
    task = c2f.new_task(tmp_path / "task", *files, twist=known.file.twist_deg).task
    assert (task.clearance, task.depth) == pytest.approx((known.clearance, known.depth), abs=2e-5)
    assert task.symmetry == known.symmetry
    assert c2f.check(task).problems == []


def test_cracks_are_sewn(tmp_path):
    task = new(tmp_path, changed(cracked)).task
    assert task.moving.is_watertight
    assert task.fixed.is_watertight
    assert task.file.clearance_mm == pytest.approx(0.3, abs=0.01)


def test_a_turn_that_misses_the_pins_is_no_fit(tmp_path):
    pins = disc(4, (-18, 0)) | disc(4, (18, 0))
    link = pair(prism(box(56, 16) - pins.buffer(0.25), 6, 16), prism(box(70, 30), 0, 6) + prism(pins, 1, 20), 0, 0, 0)
    assert new(tmp_path, link).task.symmetry.fit == 2


@pytest.mark.parametrize("base", [0, 4])
def test_a_part_that_floats_is_lowered_to_where_it_rests(base, tmp_path):
    post = prism(box(14, 14), 0, 40)
    post = post + prism(box(30, 30), 0, base) if base else post
    made = new(tmp_path, pair(prism(box(26, 26) - box(15, 15), 30, 40), post, 0, 0, 0))
    assert (made.direction, made.lowered_mm) == ("+z", 30 - base)
    assert made.task.file.depth_mm == pytest.approx(40 - base, abs=0.02)
    assert c2f.check(made.task).problems == []


def test_a_conical_seat_is_not_taken_for_the_clearance(tmp_path):
    screw = cone(8, 8, 4, 16) + cone(8, 16, 16, 20) + cone(16, 16, 20, 36)
    block = prism(box(40, 30), 0, 20) - cone(8.6, 8.6, 2, 21) - cone(8, 16, 16, 20)
    file = new(tmp_path, pair(screw, block, 0.3, 16, 0)).task.file
    assert file.clearance_mm == pytest.approx(0.3, abs=0.005)


def test_the_camera_looks_past_a_wall(tmp_path):
    block = prism(box(70, 70), 0, 10) + prism(box(6, 70, (26, 0)), 1, 62) - prism(disc(10.6), 2, 11)
    task = new(tmp_path, pair(prism(disc(10), 2, 40), block, 0.3, 8, 0)).task
    assert task.depth == pytest.approx(0.008, abs=5e-5)
    assert task.fixed_from_bottleneck[2, 3] > task.fixed.bounds[1, 2]
    assert c2f.check(task).problems == []


def test_an_ambiguous_unit_must_be_named(tmp_path):
    small = changed(lambda m: m.apply_scale(0.15))
    with pytest.raises(c2f.C2FError, match=r"could be mm or in.*--units"):
        new(tmp_path, small)
    assert new(tmp_path, changed(lambda m: m.apply_scale(0.1)), units="cm").task.file.clearance_mm == 0.3


PLATE, POST = prism(box(60, 60), 0, 5), prism(box(20, 20), 1, 30)
REFUSED = {
    "overlap": pair(prism(box(40, 40) - box(19.6, 19.6), 5, 15), PLATE + POST, 0, 0, 0),
    "no clearance": pair(prism(box(40, 40) - box(20, 20), 5, 15), PLATE + POST, 0, 0, 0),
    "no straight way in": pair(
        prism(box(40, 40) - box(21, 21), 5, 15), PLATE + POST + prism(box(30, 30), 25, 30), 0, 0, 0
    ),
    "swapped": pair(PLATE + POST, prism(box(40, 40) - box(21, 21), 5, 15), 0, 0, 0),
    "cannot be held": pair(prism(box(10, 10), 2, 31), PLATE + POST - prism(box(11, 11), 2, 31), 0, 0, 0),
    "same mesh": pair(POST, POST, 0, 0, 0),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_an_impossible_pair_is_refused_with_its_cause(cause, tmp_path):
    with pytest.raises(c2f.C2FError, match=cause):
        new(tmp_path, REFUSED[cause])
    assert not (tmp_path / "task").exists()


@pytest.mark.parametrize("name", ["leaky", "hex_cap", "small_dowel"])
def test_swapped_files_are_noticed(name, tmp_path):
    with pytest.raises(c2f.C2FError, match="swapped"):
        c2f.new_task(tmp_path / "task", *export(PAIRS[name](), tmp_path)[::-1])


@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "obj", "ply", "glb", "step"])
@pytest.mark.parametrize("share", [0, 0.02, 0.3, 0.6, 0.8, 0.95])
def test_an_empty_or_cut_off_file_is_named(kind, share, tmp_path):
    data = (DATA / "ring.step").read_text() if kind == "step" else PAIRS["keyway"]().moving.export(file_type=kind)
    data = data.encode() if isinstance(data, str) else data
    path = tmp_path / f"part.{kind.removesuffix('_ascii')}"
    kept = data[: int(share * len(data))]
    path.write_bytes(kept.rpartition(b" ")[0] if kind == "obj" else kept)  # Whole lines of OBJ earn only a warning.
    with pytest.raises(c2f.C2FError, match=rf"{path.name} .*({'cut off' if share else 'empty'})"):
        cad.read_mesh(path)


@settings(max_examples=6)
@given(st.integers(0, 10**6), st.integers(4, 60), st.sampled_from([2, 3, 30]))
def test_a_heap_of_triangles_is_refused_with_a_message(tmp_path_factory, seed, faces, steps):
    corners = np.random.default_rng(seed).integers(0, steps, (faces * 3, 3)) * 40 / steps
    heap = trimesh.Trimesh(corners, np.arange(faces * 3).reshape(-1, 3), process=False)
    made = slotted()._replace(moving=heap)
    with pytest.raises(c2f.C2FError):
        new(tmp_path_factory.mktemp("heap"), made, units="mm")


def test_a_file_past_the_limits_is_refused_unparsed(tmp_path):
    with (tmp_path / "a.stl").open("wb") as file:
        file.write(bytes(80) + struct.pack("<I", cad.MAX_FACES + 1))
        file.truncate(84 + 50 * (cad.MAX_FACES + 1))
    with (tmp_path / "a.obj").open("wb") as file:
        file.truncate(cad.MAX_BYTES + 1)
    for name in ("a.stl", "a.obj"):
        with pytest.raises(c2f.C2FError, match="the limit is"):
            cad.read_mesh(tmp_path / name)


def test_a_folder_is_replaced_only_when_asked(tmp_path):
    moving, fixed = export(slotted(), tmp_path)
    folder = tmp_path / "task"
    words = ["new", str(folder), "--moving", str(moving), "--fixed", str(fixed)]
    assert CliRunner().invoke(main, words).exit_code == 0
    (folder / "model").mkdir()
    before = (folder / "task.yaml").read_text()
    words += ["--fingers", "60", "8", "4", "--force-limit", "15"]
    refused = CliRunner().invoke(main, words)
    assert refused.exit_code == 1
    assert "--force" in refused.output
    assert (folder / "task.yaml").read_text() == before

    assert CliRunner().invoke(main, [*words, "--force"]).exit_code == 0
    file = c2f.load_task(folder).file
    assert (file.fingers.length_mm, file.force_limit_n) == (60, 15)
    with pytest.raises(c2f.C2FError, match="would replace your CAD files"):
        c2f.new_task(folder, folder / "moving.stl", fixed, overwrite=True)


def test_a_model_of_other_parts_is_set_aside(tmp_path):
    folder = new(tmp_path, slotted()).task.folder
    (folder / "model").mkdir()
    new(tmp_path, slotted(), overwrite=True)
    assert (folder / "model").exists()
    new(tmp_path, PAIRS["leaky"](), overwrite=True)
    assert not (folder / "model").exists()
    assert (folder / "model.old1").exists()
