"""The studies that are tested on real photos: ``randomisation`` and ``real``."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ImageOps

from c2f.bench.studies.bop import Item, object_numbers, read_instances, read_item, write_poses
from c2f.bench.studies.figures import POSE_METRICS
from c2f.bench.studies.photo_test import Method, PhotoTest
from c2f.bench.studies.plan import Choices, Result, Row, Study
from c2f.bench.studies.quality import REGRESSORS, TRAINER_NOTE
from c2f.errors import C2FError
from c2f.geometry.pose import Array, pose
from c2f.learning.course import Course, digest
from c2f.learning.pose_samples import PoseSource
from c2f.perception.photo import open_image
from c2f.sim.tabletop import Style

KINDS = {
    "plain": Style(table="plain"),
    "photos": Style(table="photos"),
    "textures": Style(table="textures"),
    "distractors": Style(distractors=True),
    "textures and distractors": Style(table="textures", distractors=True),
}
DATASET_SIZES = {"smoke": [8], "reduced": [2**9, 2**13], "full": [2**n for n in range(7, 16)]}
BEST = Style(level=5, table="textures", distractors=True, wide=True)
BEST_VERSION = 2  # Raise it when those images or their network change, so that stored work is not taken up.
# The image's side, the network's width, samples, steps and batch.
RECIPES = {"smoke": (32, 4, 8, 2, 4), "reduced": (64, 24, 30_000, 4500, 48), "full": (128, 48, 500_000, 100_000, 64)}
FITS: dict[str, Method] = {"whole": "all", "first fit": "first fit", "without the box": "no box"}
MAX_PHOTOS, PHOTO_PIXELS = 500, 384
METRICS = {"recall": "ADD recall, %", **POSE_METRICS}
_UPRIGHT = "Objects are taken to stand with the mesh's z up, seen from above by a camera rolled less than 50°."
_FRAMES = {"first": "the first half of the frames", "last": "the last half of the frames", "all": "all frames"}


def _data(choices: Choices) -> Path:
    if choices.data is None:
        raise C2FError("This study needs --data: a folder of meshes and photos in the BOP layout.")
    return choices.data


def _test(choices: Choices, method: Method, item: Item, every_frame: bool = False) -> PhotoTest:
    first, last = read_instances(_data(choices), item.number)
    scored, others = {"first": (first, last), "last": (last, first), "all": (first + last, [])}[choices.frames]
    others = others if every_frame else []
    for one in scored + others:
        open_image(one.photo)  # A damaged one is named now, and not after the training.
    return PhotoTest(method, item, scored, others)


def _backgrounds(folder: Path, data: Path) -> tuple[Array, ...]:
    """Photos, none of which is a file of the test scenes."""
    files = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in (".jpg", ".jpeg", ".png", ".webp") and not path.name.startswith(".")
    )
    if not files:
        raise C2FError(f"{folder} holds no JPEG, PNG or WebP photo.")
    files = files[:: -(-len(files) // MAX_PHOTOS)]
    photos, sizes = [], {path.stat().st_size for path in files if path.exists()}
    tested = {path.read_bytes() for path in data.glob("test/*/rgb/*") if path.stat().st_size in sizes}
    for path in files:
        image = open_image(path)
        if path.resolve().is_relative_to(data.resolve() / "test") or path.read_bytes() in tested:
            raise C2FError(f"{path} is from a test scene, so it cannot be trained on. Name another folder.")
        photos.append(np.array(ImageOps.fit(image.convert("RGB"), (PHOTO_PIXELS, PHOTO_PIXELS))))
    return tuple(photos)


def _best(choices: Choices, item: Item, count: int, steps: int, batch: int) -> Course:
    size, width = RECIPES[choices.scale][:2]
    options: dict[str, Any] = {"width": width}
    if item.symmetries:  # As they move the labelled points.
        labels_from_file = np.diag([*np.full(3, 1 / item.mesh.extents.max()), 1]) @ pose(-item.centre)
        options["symmetries"] = (
            labels_from_file @ np.array(item.symmetries) @ np.linalg.inv(labels_from_file)
        ).tolist()
    source = PoseSource(digest(item.name, BEST_VERSION), item.mesh, item.colors, BEST, size, True)
    return Course("points", ((source, count),), steps, batch, options)


def randomisation(choices: Choices) -> Study:
    """The five kinds of randomisation against dataset size, on real photos."""
    data, (size, width, _, steps, batch), rows = _data(choices), REGRESSORS[choices.scale], []
    epochs = 90 if choices.scale == "full" else 40  # At the most.
    photos = _backgrounds(choices.backgrounds, data) if choices.backgrounds else ()
    for number in choices.objects or object_numbers(data)[: None if choices.scale == "full" else 1]:
        item = read_item(data, number)
        test, group = _test(choices, "regressor", item), f"Object {number}, by training images"
        for kind, style in KINDS.items():
            own = photos if kind == "photos" else ()
            name = digest(item.name, [hashlib.sha256(photo.data).digest() for photo in own])
            source = PoseSource(name, item.mesh, item.colors, style, size, True, own)
            for count in DATASET_SIZES[choices.scale] if own or kind != "photos" else ():
                course = Course(
                    "regressor", ((source, count),), min(steps, epochs * count // batch), batch, {"width": width}
                )
                rows.append(Row(group, kind, str(count), course, test))
        ours = _best(choices, item, count, course.steps, batch)
        rows.append(Row(group, "c2f's recipe", str(count), ours, replace(test, method="all")))
    return Study(
        f"real photos: {_FRAMES[choices.frames]}, with the labelled box given",
        POSE_METRICS,
        rows,
        "Textures with distractors are best, and distractors matter more than textures for position. Plain and "
        "photo backgrounds fail. More images always help. The paper gives plots, not figures.",
        [
            TRAINER_NOTE,
            "c2f's recipe is that of the study 'real', on as many images and steps as the regressors.",
            _UPRIGHT,
            *["Photo backgrounds are left out. Name a folder of photos with --backgrounds."] * (not photos),
        ],
    )


def _write_poses(results: Sequence[Result], out: Path, _: str) -> None:
    write_poses(
        out / "poses.csv", (estimate for result in results[:: len(FITS)] for estimate in result.score["estimates"])
    )


def real(choices: Choices) -> Study:
    """c2f's best recipe, from the meshes alone to poses in real photos."""
    data, (count, steps, batch), rows = _data(choices), RECIPES[choices.scale][2:], []
    for number in choices.objects or object_numbers(data):
        item = read_item(data, number)
        course, test = _best(choices, item, count, steps, batch), _test(choices, "all", item, every_frame=True)
        for name, method in FITS.items():
            rows.append(Row("By object", name, str(number), course, replace(test, method=method)))
    return Study(
        f"real photos: {_FRAMES[choices.frames]}, with the labelled box given",
        METRICS,
        rows,
        "On Linemod-Occluded, from synthetic images and with detected boxes, GDR-Net reaches a mean recall of 48 % on "
        "ape, can, cat and duck, and 60 % with its refiner. Labelled boxes make the task easier than that.",
        [
            "poses.csv holds the 'whole' poses, for all frames. They take much of their depth from the box, which "
            "must be exact to a pixel. 'First fit' has only the network's points and the box, with no shading and "
            "no weighing of other views. 'Without the box' uses the box only to cut the crop and start the fit.",
            _UPRIGHT,
        ],
        _write_poses,
        averaged="recall",
    )
