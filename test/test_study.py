"""``c2f study``."""

import csv
import json
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import bop_data
import numpy as np
import pytest
from click.testing import CliRunner

from c2f.bench.studies import bop, report
from c2f.bench.studies.engine import Work
from c2f.bench.studies.figures import pose_figures
from c2f.bench.studies.photo_test import add_error
from c2f.bench.studies.plan import Choices
from c2f.bench.studies.quality import COSTS
from c2f.bench.studies.run import STUDIES
from c2f.cli import main
from c2f.cli.study import TAKES
from c2f.files import held
from c2f.geometry.pose import apply, lifted, pose
from c2f.learning.course import digest
from c2f.perception.boxed import box_of
from c2f.workers import Workers

torch = pytest.importorskip("torch", reason="studies need the 'train' extra")

from c2f.learning.cloning import CloningLesson  # noqa: E402
from c2f.learning.pose_lessons import PointsLesson  # noqa: E402

GT = "test/000002/scene_gt.json"


@pytest.fixture
def data(tmp_path):
    return bop_data.write(tmp_path / "my dätä")


def study(*words):
    return CliRunner().invoke(main, ["study", *map(str, words)])


def poses(out):
    with (out / "poses.csv").open() as file:
        return [{key: value for key, value in row.items() if key != "time"} for row in csv.DictReader(file)]


def test_real_resumes_after_a_kill_and_its_poses_owe_nothing_to_the_labelled_ones(data, tmp_path, monkeypatch):
    monkeypatch.setattr("c2f.bench.studies.photo_test.LOOSE_BOX", np.inf)  # To an untrained network, any box is.
    out = tmp_path / "out"
    words = ["real", "--scale", "smoke", "--data", str(data), "--objects", "7", "--out", str(out), "--jobs", "1"]
    with subprocess.Popen([sys.executable, "-m", "c2f", "study", *words], stderr=subprocess.DEVNULL) as first:
        while not (shards := list(out.glob("work/samples/*/00002.npy"))):
            assert first.poll() is None
            time.sleep(0.02)
        first.kill()
    drawn = shards[0].stat().st_mtime_ns
    result = study(*words)
    assert result.exit_code == 0 and "Mean recall" in result.output and shards[0].stat().st_mtime_ns == drawn

    found, written = json.loads((out / "real.json").read_text()), poses(out)
    assert [e["frame"] for e in found["rows"][0]["estimates"] if "add" in e] == [17, 102]
    assert [(row["scene_id"], int(row["im_id"]), row["obj_id"]) for row in written] == [
        ("2", frame, "7") for frame in bop_data.FRAMES
    ]
    mesh, (early, late) = bop.read_mesh(data / "models/obj_000007.ply"), bop.read_instances(data, 7)
    for row, instance in zip(written, early + late, strict=True):  # Untrained, it still aims the mesh at its box.
        at = bop.as_pose(
            np.column_stack([np.reshape(row["R"].split(), (3, 3)), row["t"].split()]).astype(float).ravel()
        )
        off = box_of(bop_data.CAMERA.project(apply(at, mesh.vertices))) - instance.box
        assert np.abs(off[:2] + off[2:]).max() / 2 < 1.5 and 0 < float(row["score"]) < 0.2
        assert np.abs(off).max() < 0.3 * np.ptp(instance.box[::2])  # Its view is a guess, so its distance is a mean.
    for estimate, instance in zip(found["rows"][1]["estimates"], late, strict=True):  # And the first fit fills it.
        corners = apply(bop.as_pose(estimate["pose"]), mesh.vertices / 1000)
        assert box_of(bop_data.CAMERA.project(corners)) == pytest.approx(instance.box, abs=3)
    assert "the networks learn nothing" in (out / "real.html").read_text()

    bop_data.edit(data / GT, lambda labels: labels.update({frame: [{"obj_id": 7}] for frame in labels}))
    shutil.rmtree(out / "work" / "samples")
    assert study(*words).exit_code == 0 and poses(out) == written
    assert not (out / "work" / "samples").exists()

    monkeypatch.undo()
    score = STUDIES["real"](Choices("smoke", data=data)).rows[0].test(next(out.glob("work/networks/*/network.onnx")))
    assert "edges are not fitted" in score["notes"][0] and "not scored" in score["notes"][1]


@pytest.mark.parametrize(("name", "metric", "row"), [("stress", "seated", 1), ("quality", "angle_deg", 2)])
def test_a_row_is_trained_tested_and_reported(tmp_path, name, metric, row):
    if name == "quality":
        pytest.importorskip("mitsuba", reason="needs the 'path' extra")
    declared = STUDIES[name](Choices("smoke"))
    rows = [declared.rows[row]._replace(series="<b>$x")]
    with held(tmp_path, ""):
        results = Work(tmp_path, 0, "cpu", 4).run(rows, Workers(1))
    found = report.record(declared, results, {"study": name, "scale": "smoke", "seed": 0, "command": "c2f"})
    value, low, high = found["rows"][0]["figures"][metric]
    assert low <= value <= high and low < high
    assert found["rows"][0]["training"]["samples"] == sum(count for _, count in rows[0].course.data)
    report.write(found, tmp_path)
    assert "&lt;b&gt;$x" in (tmp_path / f"{name}.html").read_text()


def test_studies_share_their_runs():
    networks = {
        name: {digest(row.course) for row in STUDIES[name](Choices()).rows if row.course}
        for name in ("baselines", "stress", "inputs", "architectures")
    }
    assert networks["stress"] < networks["baselines"]
    assert len(networks["inputs"]) == len(networks["architectures"]) == 4
    assert len(networks["inputs"] & networks["architectures"] & networks["baselines"]) == 1
    assert list(TAKES) == list(STUDIES)


@pytest.mark.parametrize("scale", ["reduced", "full"])
def test_the_architectures_are_within_five_per_cent_in_parameters(scale):
    sizes = []
    for row in STUDIES["architectures"](Choices(scale, ("round_5mm",))).rows:
        image = torch.zeros((2, row.course.data[0][0].size, row.course.data[0][0].size, 3))
        lesson = CloningLesson({"image": image}, **row.course.options)
        lesson.loss({"image": image, "action": torch.ones(2, 4), "depth": torch.ones(2, 32, 32)}, 0).backward()
        sizes.append(sum(p.numel() for p in lesson.parameters() if p.grad is not None))
    assert len(sizes) == 4 and max(sizes) < 1.05 * min(sizes)


def test_every_mix_of_levels_takes_the_same_rendering_time():
    rows = [row for row in STUDIES["quality"](Choices("full")).rows if "%" in row.setting]
    times = [sum(n * (COSTS["full"] if s.style.level == 8 else 1) for s, n in row.course.data) for row in rows]
    assert times == pytest.approx([30_000] * 24, abs=3)


def test_the_metrics_of_known_errors(data):
    item, truth = bop.read_item(data, 7), pose((0, 0, 1))
    assert add_error(item, pose((0.003, 0.004, 1)), truth) == pytest.approx(0.005)
    turned = truth @ pose(item.centre) @ lifted(0, np.pi) @ pose(-item.centre)
    assert add_error(item, turned, truth) > 0.1 > 1e-6 > add_error(item._replace(symmetries=[turned]), turned, truth)
    figures = pose_figures([pose((0.03, 0.04, 1.02), (0, 0.1, 0)), truth], [truth, truth])
    assert [f[0] for f in figures.values()] == pytest.approx([5 / 2**0.5, 2 / 2**0.5, np.degrees(0.05)], abs=0.001)


def test_the_public_photos_boxes_are_read_as_their_poses_project(shared_data):
    item, (first, last) = bop.read_item(shared_data / "lmo", 1), bop.read_instances(shared_data / "lmo", 1)
    assert max(one.frame for one in first) < min(one.frame for one in last) and len(first) > 30
    for one in first:
        camera = replace(bop_data.CAMERA, **dict(zip(("fx", "fy", "cx", "cy"), one.intrinsics, strict=True)))
        points = apply(bop.as_pose(one.truth), item.mesh.vertices + item.centre)
        assert box_of(camera.project(points)) == pytest.approx(one.box, abs=0.9)


def in_metres(data):
    path = data / "models/obj_000007.ply"
    bop.read_mesh(path).apply_scale(0.001).export(path)


def uncoloured(data):
    bop_data.trimesh.creation.box((100, 60, 80)).export(data / "models/obj_000007.ply")


def transposed_camera(data):
    bop_data.edit(
        data / "test/000002/scene_camera.json", lambda c: c["8"].update(cam_K=[150, 0, 0, 0, 150, 0, 80, 60, 1])
    )


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: shutil.rmtree(data / "models"), "BOP layout"),
        (lambda data: shutil.rmtree(data / "test"), "No photo"),
        (lambda data: (data / "test/000002/rgb/000017.png").unlink(), "no photo of frame 17"),
        (lambda data: (data / "test/000002/rgb/000017.png").write_text("x"), "000017.png"),
        (lambda data: (data / GT).write_text("{"), "scene_gt.json"),
        (lambda data: bop_data.edit(data / GT, lambda labels: labels["8"].clear()), "do not agree on frame 8"),
        (in_metres, "millimetres"),
        (uncoloured, "no vertex colours"),
        (transposed_camera, "no camera matrix"),
    ],
)
def test_bad_data_is_named_before_any_work(data, tmp_path, spoil, cause):
    spoil(data)
    result = study("real", "--data", data, "--out", tmp_path / "out")
    assert result.exit_code == 1 and cause in result.output and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["real"], "needs --data"),
        (["real", "--data", "DATA", "--objects", "3"], "no object 3. It has: 7"),
        (["real", "--data", "DATA", "--objects", "ape"], "no list of numbers"),
        (["real", "--data", "DATA", "--task", "round_5mm"], "takes no --task"),
        (["inputs", "--task", "nope"], "Unknown task"),
        (["randomisation", "--data", "DATA", "--backgrounds", "DATA"], "from a test scene"),
        (["randomisation", "--data", "DATA", "--backgrounds", "COPIES"], "from a test scene"),
        (["randomisation", "--data", "DATA", "--backgrounds", "MODELS"], "holds no JPEG"),
    ],
)
def test_bad_options_are_named(data, tmp_path, words, cause):
    copies = shutil.copytree(data / "test/000002/rgb", tmp_path / "copies")
    places = {"DATA": data, "COPIES": copies, "MODELS": data / "models"}
    result = study(*(places.get(word, word) for word in words), "--out", tmp_path / "out")
    assert result.exit_code != 0 and cause in result.output


def test_two_studies_cannot_write_one_folder(tmp_path):
    with held(tmp_path / "work", ""):
        assert "Another 'c2f study'" in study("stress", "--out", tmp_path).output


def test_of_several_instances_the_listed_number_of_most_visible_ones_count(data):
    bop_data.edit(data / GT, lambda labels: labels["17"].insert(0, {"obj_id": 7}))
    hidden = {"bbox_obj": [1, 1, 9, 9], "visib_fract": 0.3}
    bop_data.edit(data / "test/000002/scene_gt_info.json", lambda extents: extents["17"].insert(0, hidden))
    assert [one.frame for one in bop.read_instances(data, 7)[1]] == [17, 17, 102]
    (data / "test_targets_bop19.json").write_text('[{"scene_id": 2, "im_id": 17, "obj_id": 7, "inst_count": 1}]')
    (only,) = bop.read_instances(data, 7)[1]
    assert only.truth is not None


def test_a_symmetric_objects_twin_pose_is_no_error_in_training(data):
    half_turn = pose((20, 0, 0)) @ lifted(0, np.pi) @ pose((-20, 0, 0))
    listed = {"symmetries_discrete": [half_turn.ravel().tolist()]}
    bop_data.edit(data / "models/models_info.json", lambda facts: facts["7"].update(listed))
    course = STUDIES["real"](Choices("smoke", data=data)).rows[0].course
    labels = {"image": torch.zeros(2, 32, 32, 3), "points": torch.rand(2, 4, 4, 3), "shown": torch.full((2, 4, 4), 255)}
    answers = labels["points"] * torch.tensor([[1, 1, 1], [-1, -1, 1]])[:, None, None]
    lesson = PointsLesson(labels, **course.options)
    lesson.forward = lambda _: (answers,)
    assert lesson.review(labels)["point_percent"] < 0.001
    lesson.forward = lambda _: (-answers,)
    assert lesson.review(labels)["point_percent"] > 10
