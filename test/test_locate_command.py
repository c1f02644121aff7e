"""``c2f locate``, and the files that it reads."""

import json
from pathlib import Path

import numpy as np
import pytest
import trimesh
from click.testing import CliRunner
from PIL import Image

from c2f.bench.locating import pose_error
from c2f.cli import main
from c2f.geometry.camera import D435_COLOR
from c2f.geometry.pose import invert
from c2f.parts.task import load_task
from c2f.parts.writer import write_task
from c2f.perception.photo import read_photo
from c2f.settings import Settings
from c2f.sim.still import Still

TASK = load_task("square_0.5mm")
SIMPLE = "fx: 612\nfy: 612\ncx: 423.5\ncy: 239.5\n"
K = [612, 0, 423.5, 0, 612, 239.5, 0, 0, 1]


@pytest.fixture(scope="module")
def photo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("phötos here")
    still = Still(TASK, Settings(), 2, "clutter")
    sighting, view = still.neutral()
    depth = sighting.frame.depth_mm(D435_COLOR.whole)
    Image.fromarray(sighting.frame.color(D435_COLOR.whole)).save(folder / "color.png")
    Image.fromarray(depth).save(folder / "depth.png")
    Image.fromarray(depth.astype("float32") / 1000).save(folder / "metres.tiff")
    Image.fromarray(depth.astype("float32")).save(folder / "mm.tiff")
    Image.fromarray(depth[::2, ::2]).save(folder / "small.png")
    (folder / "cut.png").write_bytes((folder / "color.png").read_bytes()[:5000])
    (folder / "camera.yaml").write_text(SIMPLE)
    return folder, invert(view.base_from_camera) @ still.scene.base_from_fixed


def locate(task, out, **files):
    files = {"json": out / "pose.json", "overlay": out / "overlay.png"} | files
    words = [word for key, path in files.items() if path for word in (f"--{key}", str(path))]
    result = CliRunner().invoke(main, ["locate", str(task), *words], catch_exceptions=False)
    return result, json.loads(files["json"].read_text()) if files["json"].exists() else None


def inputs(folder, color="color.png", depth="depth.png", camera="camera.yaml"):
    return {"color": folder / color, "depth": depth and folder / depth, "camera": folder / camera}


@pytest.mark.parametrize("depth", ["depth.png", "metres.tiff"])
def test_it_prints_the_pose_and_draws_it(photo, tmp_path, depth):
    result, found = locate(TASK.name, tmp_path, **inputs(photo[0], depth=depth))
    assert result.exit_code == 0 and "camera_from_fixed" in result.output and found["sure"]
    mm, degrees = pose_error(TASK, photo[1], np.array(found["camera_from_fixed"]))
    assert mm < 3 and degrees < 2
    changed = np.array(Image.open(tmp_path / "overlay.png")) != np.array(Image.open(photo[0] / "color.png"))
    x, y = D435_COLOR.project(photo[1][:3, 3]).astype(int)
    assert changed[y - 40 : y + 40, x - 40 : x + 40].any()


def test_with_no_depth_it_is_close_but_not_sure(photo, tmp_path):
    _, found = locate(TASK.name, tmp_path, **inputs(photo[0], depth=None))
    mm, degrees = pose_error(TASK, photo[1], np.array(found["camera_from_fixed"]))
    assert not found["sure"] and mm < 15 and degrees < 5


@pytest.mark.parametrize(
    "text",
    [
        SIMPLE,
        json.dumps({"width": 848, "height": 480, "K": np.reshape(K, (3, 3)).tolist()}),
        f"image_width: 848\nimage_height: 480\ncamera_matrix: {{rows: 3, cols: 3, data: {K}}}\n"
        "distortion_model: plumb_bob\ndistortion_coefficients: {rows: 1, cols: 5, data: [0, 0, 0, 0, 0]}\n",
        f"header: {{frame_id: camera}}\nheight: 480\nwidth: 848\nd: []\nk: {K}\n---\n",
    ],
)
def test_camera_files_as_users_have_them(photo, tmp_path, text):
    (tmp_path / "camera").write_text(text)
    assert read_photo(photo[0] / "color.png", None, tmp_path / "camera", None)[1].camera == D435_COLOR


def test_distortion_is_undone(tmp_path):
    image = np.zeros((480, 848), np.uint8)
    x = 0.5 * (1 - 0.2 * 0.5**2)
    image[:, round(423.5 + 612 * x)] = 255
    Image.fromarray(image).save(tmp_path / "line.png")
    (tmp_path / "camera").write_text(SIMPLE + "D: [-0.2, 0, 0, 0, 0]")
    rgb, _ = read_photo(tmp_path / "line.png", None, tmp_path / "camera", None)
    assert abs(rgb[240, :, 0].argmax() - (423.5 + 612 * 0.5)) <= 1


@pytest.mark.parametrize(
    ("files", "camera", "cause"),
    [
        ({"color": "depth.png", "depth": "color.png"}, SIMPLE, "swapped"),
        ({"color": "none.png"}, SIMPLE, "No such file"),
        ({"color": "cut.png"}, SIMPLE, "truncated"),
        ({"color": "camera.yaml"}, SIMPLE, "no image"),
        ({"depth": "color.png"}, SIMPLE, "8 bits"),
        ({"depth": "small.png"}, SIMPLE, "Align depth"),
        ({"depth": "mm.tiff"}, SIMPLE, "--depth-scale"),
        ({}, "fx: 612\nfy: 612\n", "no cx, cy"),
        ({}, SIMPLE + "width: 640\nheight: 480", "640x480"),
        ({}, SIMPLE.replace("612", "1.93"), "in pixels"),
        ({}, SIMPLE + "distortion_model: equidistant\nD: [0.1, 0, 0, 0]", "plumb_bob"),
    ],
)
def test_bad_input_is_named(photo, tmp_path, files, camera, cause):
    (tmp_path / "camera").write_text(camera)
    result, found = locate(TASK.name, tmp_path, **inputs(photo[0], camera=tmp_path / "camera", **files))
    assert result.exit_code == 1 and cause in result.output and found is None


def test_it_never_overwrites_the_photo(photo, tmp_path):
    result, _ = locate(TASK.name, tmp_path, **inputs(photo[0]), overlay=photo[0] / "color.png")
    assert "one of the inputs" in result.output


@pytest.mark.parametrize("frame", [0, 24, 48])
def test_real_photos(shared_data: Path, tmp_path, frame):
    visp, name = shared_data / "visp", f"{frame:06d}.png"
    write_task(tmp_path / "cube", TASK.file, TASK.moving, trimesh.load_mesh(visp / "models" / "cube.obj"))
    files = inputs(visp, f"rgb/{name}", f"depth/{name}", "camera.json")
    label = np.array(json.loads((visp / "poses.json").read_text())[str(frame)]["cube"]["T_cam_obj"])
    _, found = locate(tmp_path / "cube", tmp_path, **files)
    assert found["sure"] and np.linalg.norm(found["xyz"] - label[:3, 3]) < 0.015
    assert not locate(TASK.name, tmp_path, **files)[1]["sure"]
