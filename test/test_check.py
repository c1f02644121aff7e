"""``c2f check``, and the Python API."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from pairs import box, export, pair, prism
from PIL import Image

import c2f
from c2f.cli import main
from c2f.geometry.pose import lifted, quaternion
from c2f.parts.task import Fingers, task_names
from c2f.settings import MOUNT, Settings, Transform


def edited(tmp_path, old, new):
    folder = shutil.copytree(c2f.load_task("square_0.5mm").folder, tmp_path / "task")
    text = (folder / "task.yaml").read_text()
    assert old in text
    (folder / "task.yaml").write_text(text.replace(old, new))
    return folder


@pytest.mark.parametrize("name", task_names())
def test_every_built_in_task_can_be_done(name):
    verdict = c2f.check(name)
    assert (verdict.problems, verdict.warnings) == ([], [])
    assert verdict.clearance_mm == pytest.approx(c2f.load_task(name).file.clearance_mm, abs=0.02)


def test_the_command_writes_its_findings_and_a_picture(tmp_path):
    words = ["check", "square_0.5mm", "--json", str(tmp_path / "a.json"), "--picture", str(tmp_path / "a.png")]
    assert CliRunner().invoke(main, words).exit_code == 0
    found = json.loads((tmp_path / "a.json").read_text())
    assert (found["feasible"], found["clearance_mm"]) == (True, 0.5)
    red, _, blue = np.asarray(Image.open(tmp_path / "a.png").convert("RGB"), int).T
    assert (red > blue + 50).mean() > 0.02  # The moving part is orange, and the fixed one blue.
    assert (blue > red + 50).mean() > 0.02


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("clearance_mm: 0.5", "clearance_mm: 2", "but the meshes have 0.5"),
        ("depth_mm: 40", "depth_mm: 20", "but the meshes have 40"),
        ("fit: 4", "fit: 0", "symmetry.fit"),
        ("height_mm: 4", "height_mm: 0", "A finger would hit the fixed part"),
        ("height_mm: 4", "height_mm: 20", "no hold"),
        ("width_mm: 60", "width_mm: 50", "grasp.width_mm 60"),
        ("length_mm: 75", "length_mm: 20", "body would hit the fixed part"),
        ("twist_deg: 0", "twist_deg: 30", "overlap"),
    ],
)
def test_a_wrong_edit_is_named(old, new, cause, tmp_path):
    verdict = c2f.check(edited(tmp_path, old, new))
    assert not verdict.feasible
    assert cause in " ".join(verdict.problems)


def test_an_impossible_task_fails_the_command_and_is_still_drawn(tmp_path):
    folder = edited(tmp_path, "twist_deg: 0", "twist_deg: 30")
    result = CliRunner().invoke(main, ["check", str(folder), "--picture", str(tmp_path / "a.png")])
    assert result.exit_code == 1
    assert "cannot be done" in result.output
    assert (tmp_path / "a.png").exists()


def test_a_mistyped_key_is_named(tmp_path):
    with pytest.raises(c2f.C2FError, match="did you mean 'force_limit_n'"):
        c2f.check(edited(tmp_path, "force_limit_n", "force_limt_n"))


def test_a_part_too_small_for_the_camera(tmp_path):
    pin = pair(prism(box(1, 1), 2, 14), prism(box(30, 30), 0, 5) - prism(box(1.4, 1.4), 2, 6), 0.2, 3, 4)
    task = c2f.new_task(tmp_path / "task", *export(pin, tmp_path)).task
    assert "too small for the camera" in " ".join(c2f.check(task).problems)


def test_a_part_hidden_by_the_fingers(made_task):
    task = made_task("small_dowel")
    beside = lifted(0, np.pi / 2) @ MOUNT.matrix  # A camera that looks along the fingers' travel.
    beside = Settings(hand_from_camera=Transform(xyz=beside[:3, 3].tolist(), xyzw=quaternion(beside).tolist()))
    assert c2f.check(task, settings=beside).feasible
    grasp = task.file.grasp.model_copy(update={"height_mm": 1})
    wide = replace(task, file=task.file.model_copy(update={"grasp": grasp, "fingers": Fingers(width_mm=40)}))
    assert "hidden by the fingers" in " ".join(c2f.check(wide, settings=beside).problems)


def test_a_new_task_is_inserted_through_the_api(made_task):
    trial = c2f.run(made_task("connector"), seed=1)
    assert (trial.seated, trial.outcome) == (True, "SEATED")


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, c2f; assert not {'numpy', 'trimesh', 'mujoco', 'torch'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
