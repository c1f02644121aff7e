"""A small dataset in the BOP layout, of a box whose origin is not at its centre."""

import json

import numpy as np
import trimesh
from PIL import Image

from c2f.geometry.camera import Pinhole
from c2f.geometry.pose import apply, invert, pose
from c2f.perception.boxed import box_of, draw_viewpoint

CAMERA = Pinhole(160, 120, 150, 150, 80, 60)
FRAMES = 3, 8, 17, 102


def write(root):
    mesh = trimesh.creation.box((100, 60, 80)).apply_translation((20, 0, 40))
    mesh.visual.vertex_colors = 200, 40, 40, 255
    scene, rng = root / "test" / "000002", np.random.default_rng(0)
    (scene / "rgb").mkdir(parents=True)
    (root / "models").mkdir()
    mesh.export(root / "models" / "obj_000007.ply")
    files = {"scene_gt": {}, "scene_gt_info": {}, "scene_camera": {}}
    for frame in FRAMES:
        at = pose(rotvec=(0.1, -0.1, 0)) @ invert(draw_viewpoint(rng, 600))
        left, top, right, bottom = box_of(CAMERA.project(apply(at, mesh.vertices))).tolist()
        label = {"obj_id": 7, "cam_R_m2c": at[:3, :3].ravel().tolist(), "cam_t_m2c": at[:3, 3].tolist()}
        files["scene_gt"][frame] = [label]
        files["scene_gt_info"][frame] = [{"bbox_obj": [left, top, right - left - 1, bottom - top - 1]}]
        files["scene_camera"][frame] = {"cam_K": [150, 0, 80, 0, 150, 60, 0, 0, 1]}
        Image.fromarray(rng.integers(256, size=(120, 160, 3), dtype="uint8")).save(scene / "rgb" / f"{frame:06}.png")
    for name, content in files.items():
        (scene / f"{name}.json").write_text(json.dumps(content))
    (root / "models" / "models_info.json").write_text(json.dumps({"7": {"diameter": 141.4}}))
    return root


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))
