"""Names, settings and outputs as users type them: nothing is misread, and nothing of theirs is replaced."""

import shutil

import pytest
from click.testing import CliRunner
from pairs import PAIRS, export

import c2f
from c2f.bench.batch import Case
from c2f.cli import main
from c2f.control.stages import prepare
from c2f.drivers.calibration.file import Calibration, check_replaceable
from c2f.drivers.hardware import load_hardware
from c2f.files import validate
from c2f.parts.cad import read_mesh
from c2f.parts.task import BUILTIN_DIR
from c2f.perception.photo import CameraFile
from c2f.settings import MOUNT, load_settings

LENS = {"fx": 600, "fy": 600, "cx": 320, "cy": 240}


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """A copy of a built-in task, in the working folder."""
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(BUILTIN_DIR / "square_0.5mm", tmp_path / "mine")


def edit(task, old, new):
    (task / "task.yaml").write_text((task / "task.yaml").read_text().replace(old, new))


def test_a_folder_that_has_a_built_in_name_is_not_passed_over(mine):
    folder = mine.rename("square_0.1mm")
    with pytest.raises(c2f.C2FError, match=r"both a folder here.*\./square_0\.1mm"):
        c2f.load_task("square_0.1mm")
    assert c2f.load_task("./square_0.1mm").clearance == c2f.load_task(folder).clearance == 0.0005


def test_only_the_policy_needs_a_model_that_fits(mine):
    edit(mine, "length_mm: 75", "length_mm: 90")
    assert prepare("mine", "servo", c2f.Settings())[1] is None
    assert "model is not used" in c2f.check("mine").warnings[0]
    with pytest.raises(c2f.C2FError, match="15 mm"):
        prepare("mine", "policy", c2f.Settings())
    edit(mine, "model: square", "model: sqare")
    assert "sqare" in c2f.check("mine").problems[0]


def test_results_in_a_task_folder_do_not_change_the_case(mine):
    before = Case("mine", c2f.Settings()).fingerprint()
    (mine / "results.json").write_text("{}")
    assert Case("mine", c2f.Settings()).fingerprint() == before
    edit(mine, "force_limit_n: 25", "force_limit_n: 20")
    assert Case("mine", c2f.Settings()).fingerprint() != before


@pytest.mark.parametrize("folders", ["[..]", "..", '["~"]'])
def test_task_folders_start_from_the_settings_file(mine, monkeypatch, folders):
    monkeypatch.setenv("HOME", str(mine.parent))
    (mine / "cell.yaml").write_text(f"task_dirs: {folders}")
    monkeypatch.chdir("/")
    assert c2f.load_task("mine", load_settings(mine / "cell.yaml").task_dirs).folder == mine


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("task_dirs: [nowhere]", "nowhere is no folder"),
        ("table_height: -200", "table_height.*millimetres"),
        ("hand_from_camera: {xyz: [145, 0, -59], xyzw: [0, 0, 0, 1]}", "hand_from_camera.*millimetres"),
    ],
)
def test_bad_settings_are_named(tmp_path, text, cause):
    (tmp_path / "s.yaml").write_text(text)
    with pytest.raises(c2f.C2FError, match=cause):
        load_settings(tmp_path / "s.yaml")


def test_a_rehearsed_calibration_neither_replaces_nor_passes_for_a_real_one(tmp_path):
    cell, file = tmp_path / "cell.yaml", tmp_path / "calibration.yaml"
    cell.write_text("{sawyer: {master: localhost}, table_height: 0, workspace: {low: [0, 0, 0], high: [1, 1, 1]}}")
    Calibration(arm="sawyer", hand_from_camera=MOUNT).save(file)
    assert "--hardware" in CliRunner().invoke(main, ["calibrate", "--out", str(file)]).stderr
    assert load_hardware(cell).settings().hand_from_camera == MOUNT
    Calibration(arm="sawyer", hand_from_camera=MOUNT, simulated=True).save(file)
    with pytest.raises(c2f.C2FError, match="from the simulator"):
        load_hardware(cell).settings()
    with pytest.raises(c2f.C2FError, match="no calibration"):
        check_replaceable(cell, simulated=False)


@pytest.mark.parametrize(
    "words", ["check mine --json mine/task.yaml", "calibrate --dry-run board --out mine/task.yaml"]
)
def test_an_output_does_not_replace_a_task(mine, words):
    assert CliRunner().invoke(main, words.split()).exit_code == 2
    assert c2f.load_task("mine").clearance == 0.0005


@pytest.mark.parametrize("key", ["D", "dist_coeff", "distortion"])
def test_distortion_is_read_under_its_usual_names(key):
    assert validate(CameraFile, LENS | {key: [[-0.3, 0.1, 0, 0, 0]]}, "camera").distortion[0] == -0.3


@pytest.mark.parametrize(
    "extra", [{"k1": -0.3}, {"depth_scale": 0.0001}, {"model": "distortion.kannala_brandt4", "coeffs": [0.1] * 5}]
)
def test_camera_keys_that_count_are_not_dropped(extra):
    with pytest.raises(c2f.C2FError, match="distortion"):
        validate(CameraFile, LENS | extra, "camera")


def test_centimetres_are_not_taken_for_inches(tmp_path):
    pair = PAIRS["keyway"]()
    files = export([mesh.apply_scale(0.1) for mesh in pair[:2]], tmp_path)
    with pytest.raises(c2f.C2FError, match=r"in or cm.*--units"):
        c2f.new_task(tmp_path / "task", *files)


def test_a_padded_or_oddly_named_stl_is_whole(tmp_path):
    mesh = PAIRS["keyway"]().moving
    text = mesh.export(file_type="stl_ascii").replace("endsolid", "endsolid vertex_hub")
    for content in (mesh.export(file_type="stl") + b"\r\n", text.encode()):
        (tmp_path / "part.stl").write_bytes(content)
        assert len(read_mesh(tmp_path / "part.stl").faces) == len(mesh.faces)
