"""The expert, the samples and ``c2f train``."""

import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from c2f.cli import main
from c2f.errors import C2FError
from c2f.geometry.pose import apply, invert, lifted, pose, wrap_yaw, yaw_of
from c2f.learning import expert
from c2f.learning.budget import Clock
from c2f.learning.dataset import Dataset, Samples, draw
from c2f.learning.samples import StudioSource
from c2f.parts.task import BUILTIN_DIR, load_task
from c2f.perception.crop import DEPTH_SIZE, FINE_SIZE
from c2f.perception.model import load_model
from c2f.settings import Settings
from c2f.workers import Workers

torch = pytest.importorskip("torch", reason="training needs the 'train' extra")

from c2f.learning.lessons import PolicyLesson, on_device  # noqa: E402
from c2f.learning.trainer import Trainer  # noqa: E402

TASKS = {name: load_task(name) for name in ("round_5mm", "screw_2.5mm", "square_0.5mm")}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    draw([Dataset(StudioSource([TASKS["square_0.5mm"]], Settings(), "fine"), folder, 24, (0,))], Workers(1), "")
    return Samples(folder)


@pytest.fixture
def samples(stored):
    return on_device(stored.take(), "cpu")


def trainer(stored, folder):
    torch.manual_seed(0)
    lesson = PolicyLesson(on_device(stored.take(), "cpu"), np.eye(3))
    return lesson, Trainer(lesson, stored, 0, 4, folder / "fine.pt", Clock(folder / "clock.json", time.monotonic()))


@given(st.sampled_from(list(TASKS)), st.integers(0, 9999))
def test_the_experts_move_ends_at_a_pose_that_fits(name, seed):
    task, rng = TASKS[name], np.random.default_rng(seed)
    entry_from_moving = expert.draw_turn(task.symmetry.fit, rng) @ expert.draw_pose(task, rng)
    *xyz, yaw = expert.action(task, entry_from_moving)
    end = entry_from_moving @ pose(xyz) @ lifted(0, yaw)
    assert np.allclose(end[:3, 3], 0, atol=1e-9)
    assert abs(wrap_yaw(yaw_of(end), task.symmetry.fit)) < 1e-3
    assert abs(yaw) <= np.pi / max(task.symmetry.fit, 1)


@given(st.sampled_from(list(TASKS)), st.integers(0, 9999))
def test_the_expert_goes_below_the_entry_only_where_it_fits(name, seed):
    task = TASKS[name]
    xyz = expert.draw_pose(task, np.random.default_rng(seed))[:3, 3]
    assert -task.depth <= xyz[2] <= expert.training_range(task).above
    assert xyz[2] >= 0 or np.abs(xyz[:2]).max() <= task.clearance


def test_the_screws_landmarks_are_corners_of_the_mesh_as_the_part_enters():
    task = TASKS["screw_2.5mm"]
    vertices = apply(invert(lifted(task.depth, -task.twist)), task.fixed.vertices)
    points = expert.landmarks(task)[0]
    assert len(np.unique(points, axis=0)) == expert.FIXED_LANDMARKS
    assert np.linalg.norm(points[:, None] - vertices, axis=2).min(axis=1).max() < 1e-9


def test_labels_agree_with_the_rendered_depth(monkeypatch):
    """Just above the ring's front lower edge, found from the landmarks alone, the depth is the ring's."""
    monkeypatch.setattr("c2f.learning.samples.MOUNT_SIGMA", 0)  # So the camera's distance is known.
    task, rng = TASKS["square_0.5mm"], np.random.default_rng(0)
    draw_one = StudioSource([task], Settings(), "fine").open()
    drawn = [draw_one(rng, 0) for _ in range(24)]
    samples = {key: torch.from_numpy(np.stack([sample[key] for sample in drawn])) for key in drawn[0]}
    moving = expert.landmarks(task)[1]
    front = (moving[:, 0] > 0.029) & (moving[:, 2] < 0.001)
    assert front.sum() == 2
    eye, target = expert.eye(task, Settings()), np.array(expert.aim(task).target)
    forward = (target - eye) / np.linalg.norm(target - eye)
    pixels = samples["landmarks"][:, expert.FIXED_LANDMARKS :][:, front].mean(1) - torch.tensor([0, 4])
    u, v = (pixels * DEPTH_SIZE / FINE_SIZE).long().T
    depths = samples["depth"][torch.arange(len(u)), v, u].float()
    assert (depths - (moving[front].mean(0) - target) @ forward).abs().max() < 0.009


def test_training_lowers_the_loss(stored, samples, tmp_path):
    lesson, teacher = trainer(stored, tmp_path)
    few = {key: values[:8] for key, values in samples.items()}
    before = lesson.loss(few, 0).item()
    teacher.run("", 40, np.inf)
    assert lesson.train().loss(few, 0).item() < 0.8 * before


def test_a_resumed_run_ends_on_the_same_weights(stored, tmp_path, monkeypatch):
    whole, teacher = trainer(stored, tmp_path / "whole")
    teacher.run("", 4, np.inf)

    monkeypatch.setattr("c2f.learning.trainer.SAVE_SECONDS", 0)
    lesson, teacher = trainer(stored, tmp_path / "cut")
    lesson.network.register_forward_pre_hook(lambda *_: sys.exit() if teacher.step == 2 else None)
    with pytest.raises(SystemExit):
        teacher.run("", 4, np.inf)
    resumed, teacher = trainer(stored, tmp_path / "cut")
    assert teacher.step == 2
    teacher.run("", 4, np.inf)
    assert all(torch.equal(value, resumed.state_dict()[key]) for key, value in whole.state_dict().items())


def test_a_deadline_that_has_passed_ends_training(stored, tmp_path):
    _, teacher = trainer(stored, tmp_path)
    teacher.run("", None, 0.0)
    assert teacher.step == 1


def test_a_damaged_checkpoint_is_named(stored, tmp_path):
    (tmp_path / "fine.pt").write_bytes(b"PK\x03\x04 cut off")
    with pytest.raises(C2FError, match=r"fine\.pt is damaged"):
        trainer(stored, tmp_path)


def test_train_resumes_after_a_kill_and_its_model_comes_first(tmp_path):
    folder = shutil.copytree(BUILTIN_DIR / "screw_2.5mm", tmp_path / "my scréw")
    arguments = ["train", str(folder), "--samples", "12", "--steps", "2", "--batch", "2", "--seed", "7"]
    arguments += ["--report", str(tmp_path / "report.html")]
    with subprocess.Popen([sys.executable, "-m", "c2f", *arguments], stderr=subprocess.DEVNULL) as first:
        while not list(folder.glob(".model.training/*/whole/0*.npy")):
            assert first.poll() is None
            time.sleep(0.02)
        first.send_signal(signal.SIGKILL)
    assert not (folder / "model").exists()

    second = subprocess.run([sys.executable, "-m", "c2f", *arguments], capture_output=True, text=True, check=True)
    assert " 0/12 " not in second.stderr and " 12/12 " in second.stderr
    assert not (folder / ".model.training").exists()
    assert "Loss of the policy" in (tmp_path / "report.html").read_text()
    model = load_model(load_task(folder))
    assert (model.card.seed, model.card.spent.samples, model.card.spent.steps) == (7, 12, 2)
    step = model.step(np.zeros((FINE_SIZE, FINE_SIZE, 3), "uint8"))
    assert (np.linalg.eigvalsh(step.covariance) > 0).all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["no_such_task"], "Unknown task"),
        (["round_5mm", "--minutes", "0"], "--minutes"),
        (["round_5mm", "--minutes", "nan"], "--minutes"),
        (["round_5mm", "--steps", "5"], "both --samples and --steps"),
        (["round_5mm", "--also", "square_0.5mm"], "more than clearance"),
        (["round_5mm", "--out", __file__], "is a file"),
    ],
)
def test_train_refuses_bad_input(arguments, cause):
    result = CliRunner().invoke(main, ["train", *arguments])
    assert result.exit_code != 0
    assert cause in result.output
