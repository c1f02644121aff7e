"""From a task to a model: draw samples, train both networks, export."""

import hashlib
import math
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import torch

from c2f.errors import C2FError
from c2f.files import held
from c2f.geometry.pose import Array
from c2f.learning import expert
from c2f.learning.budget import Budget, Clock
from c2f.learning.dataset import Dataset, Samples, draw
from c2f.learning.export import to_onnx
from c2f.learning.lessons import GuessLesson, Lesson, PolicyLesson, on_device
from c2f.learning.model_folder import describe, planned_grasp, write_model
from c2f.learning.samples import StudioSource
from c2f.learning.trainer import Trainer, check_device
from c2f.parts.task import Task
from c2f.perception.card import Card, Network, Spent
from c2f.settings import Settings
from c2f.workers import Workers, cores

WORK_FORMAT = 2  # Of the shards and checkpoints.
GUESS_SHARE = 0.2  # The initialisation network gets this many samples and steps for each of the fine one's.
# The shares of a time budget by which each phase ends. The fine network's training takes the rest.
FINE_DRAWN, WHOLE_DRAWN, GUESS_TRAINED = 0.2, 0.28, 0.45
HELD_OUT_SHARE, MAX_HELD_OUT = 0.04, 500
EXAMPLES = 12
PRIMER = 20_000  # The samples that the policy's head is first fitted to.
Kind = Literal["fine", "whole"]


class Trained(NamedTuple):
    """How a run went."""

    card: Card
    losses: dict[str, list[tuple[int, float]]]  # Of each network, by step.
    examples: Array  # Held-out crops.


@dataclass(frozen=True)
class Recipe:
    """All that decides a model."""

    tasks: list[Task]  # The first, and any that differ from it in clearance alone.
    settings: Settings
    budget: Budget
    seed: int = 0
    device: str = "cpu"

    def digest(self) -> str:
        """Names the work in progress, so only the same recipe resumes it."""
        parts = [(t.file, t.moving.vertices.tobytes(), t.fixed.vertices.tobytes()) for t in self.tasks]
        cell = self.settings.arm, self.settings.hand_from_camera, self.settings.table_height
        text = repr((WORK_FORMAT, parts, cell, self.budget, self.seed, self.device))
        return hashlib.sha256(text.encode()).hexdigest()[:12]

    def check(self) -> None:
        """Raise for what cannot be trained."""
        first = self.tasks[0]
        for task in self.tasks[1:]:
            alike = task.file.model_copy(update={"clearance_mm": first.file.clearance_mm}) == first.file
            if not alike or not np.allclose(task.fixed.bounds, first.fixed.bounds, atol=1e-4):
                raise C2FError(
                    f"'{task.name}' differs from '{first.name}' in more than clearance, so needs its own model."
                )
        check_device(self.device)


@contextmanager
def _workplace(out: Path, digest: str) -> Iterator[Path]:
    """A folder for work in progress, held by one run at a time, and removed once the run has succeeded."""
    if out.exists() and not out.is_dir():
        raise C2FError(f"{out} is a file; a model needs a folder.")
    root = out.with_name(f".{out.name}.training")
    with held(root, f"Another 'c2f train' is writing {out}. Wait for it, or stop it."):
        yield root / digest
        shutil.rmtree(root)


class _Run:
    def __init__(self, recipe: Recipe, work: Path, started: float) -> None:
        self.recipe, self.work, self.clock = recipe, work, Clock(work / "clock.json", started)
        self.limit = 60 * (recipe.budget.minutes or math.inf)
        self.losses: dict[str, list[tuple[int, float]]] = {}
        self.samples, self.steps, self.examples = 0, 0, np.empty(0)  # Of the network taught last.

    def draw(self, workers: Workers) -> None:
        recipe, wanted = self.recipe, self.recipe.budget.samples
        shares: dict[Kind, tuple[float, float]] = {"fine": (1, FINE_DRAWN), "whole": (GUESS_SHARE, WHOLE_DRAWN)}
        for kind, (share, by) in shares.items():
            source = StudioSource(recipe.tasks, recipe.settings, kind)
            dataset = Dataset(source, self.work / kind, math.ceil(share * wanted), (recipe.seed, kind == "fine"))
            draw([dataset], workers, f"Drawing {kind} images", partial(self._before, by * self.limit))

    def _before(self, deadline: float) -> bool:
        self.clock.save()
        return self.clock.seconds < deadline

    def teach(self, kind: Kind, steps: int | None, deadline: float) -> tuple[bytes, Network, float]:
        """A trained network as ONNX, its entry on the card, and the seconds that review and export took."""
        recipe = self.recipe
        stored = Samples(self.work / kind)
        count = len(stored)
        cut = min(MAX_HELD_OUT, math.ceil(HELD_OUT_SHARE * count))
        samples = stored[cut:]
        lesson = self._lesson(kind, samples).to(recipe.device)
        trainer = Trainer(lesson, samples, recipe.seed, recipe.budget.batch, self.work / f"{kind}.pt", self.clock)
        name = "policy" if kind == "fine" else "initialiser"
        trainer.run(f"Training the {name}", steps, deadline)
        self.losses[name], self.examples = trainer.losses, stored[: min(cut, EXAMPLES)].take()["image"]
        self.samples, self.steps, trained = count, trainer.step, self.clock.seconds
        with torch.no_grad():
            errors = lesson.review(on_device(stored[:cut].take(), recipe.device))
        content = to_onnx(lesson)
        return content, describe(content, errors), self.clock.seconds - trained

    def _lesson(self, kind: Kind, samples: Samples) -> Lesson:
        task = self.recipe.tasks[0]
        torch.manual_seed(self.recipe.seed)
        if kind == "whole":
            return GuessLesson(task.symmetry.fixed)
        return PolicyLesson(
            on_device(samples[:PRIMER].take("landmarks", "action"), "cpu"), expert.ray_axes(task, self.recipe.settings)
        )


def train(recipe: Recipe, out: Path, command: str, started: float | None = None, ray: str | None = None) -> Trained:
    """Train a model into the folder ``out``, or resume that. The budget counts from ``started`` (`time.monotonic`)."""
    recipe.check()
    task, budget, out = recipe.tasks[0], recipe.budget, out.resolve()
    torch.set_num_threads(cores() if recipe.device == "cpu" else 1)
    with _workplace(out, recipe.digest()) as work:
        run = _Run(recipe, work, started or time.monotonic())
        run.draw(Workers(ray=ray))
        guess_steps = budget.steps and math.ceil(GUESS_SHARE * budget.steps)
        guess, guess_entry, finishing = run.teach("whole", guess_steps, GUESS_TRAINED * run.limit)
        policy, policy_entry, _ = run.teach("fine", budget.steps, 0.99 * run.limit - 2 * finishing)
        minutes = round(run.clock.seconds / 60, 1)
        card = Card(
            format=1,
            command=command,
            seed=recipe.seed,
            spent=Spent(
                samples=run.samples, steps=run.steps, batch=budget.batch, device=recipe.device, minutes=minutes
            ),
            hand_from_camera=recipe.settings.hand_from_camera,
            hand_from_moving=planned_grasp(task),
            aim=expert.aim(task),
            range=expert.training_range(task),
            centre=tuple(expert.centre(task)),
            policy=policy_entry,
            guess=guess_entry,
        )
        write_model(out, card, {"policy": policy, "guess": guess})
    return Trained(card, run.losses, run.examples[:, expert.MARGIN : -expert.MARGIN, expert.MARGIN : -expert.MARGIN])
