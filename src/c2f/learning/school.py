"""Trains the network of a `Course`."""

import json
import time
from collections.abc import Callable
from pathlib import Path

import torch

from c2f.files import replacing
from c2f.learning.budget import Clock
from c2f.learning.cloning import CloningLesson
from c2f.learning.course import Course
from c2f.learning.dataset import Samples
from c2f.learning.export import to_onnx
from c2f.learning.lessons import Lesson, on_device
from c2f.learning.pose_lessons import PointsLesson, RegressorLesson
from c2f.learning.trainer import Trainer
from c2f.workers import code_digest

LESSONS: dict[str, Callable[..., Lesson]] = {
    "cloning": CloningLesson,
    "regressor": RegressorLesson,
    "points": PointsLesson,
}
PRIMER = 256  # The samples that a lesson takes its shapes and scales from.


def teach(course: Course, samples: Samples, held_out: Samples, seed: int, device: str, folder: Path) -> None:
    """Write ``network.onnx`` and then ``facts.json`` into the folder, or resume that. It uses one core."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    primer = on_device(samples[:: -(-len(samples) // PRIMER)].take(), "cpu")
    lesson = LESSONS[course.lesson](primer, **course.options).to(device)
    clock, checkpoint = Clock(folder / "clock.json", time.monotonic()), folder / "checkpoint.pt"
    Trainer(lesson, samples, seed, course.batch, checkpoint, clock).run(None, course.steps, 0)
    with torch.no_grad():
        errors = lesson.review(on_device(held_out.take(), device))
    with replacing(folder / "network.onnx") as scratch:
        scratch.write_bytes(to_onnx(lesson))
    facts = {
        "samples": len(samples),
        "steps": course.steps,
        "batch": course.batch,
        "device": device,
        "code": code_digest(),
        "parameters": sum(p.numel() for p in lesson.parameters()),
        "minutes": round(clock.seconds / 60, 2),
        "held_out": {name: round(error, 3) for name, error in errors.items()},
    }
    with replacing(folder / "facts.json") as scratch:
        scratch.write_text(json.dumps(facts))
    checkpoint.unlink(missing_ok=True)
