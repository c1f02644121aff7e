"""From a task to a model: draw samples, train both networks, export."""

import fcntl
import hashlib
import math
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from c2f.errors import C2FError
from c2f.geometry.pose import Array, quaternion
from c2f.learning import expert
from c2f.learning.budget import Budget, Clock
from c2f.learning.dataset import Kind, Workshop, cores, read_samples
from c2f.learning.export import describe, to_onnx, write_model
from c2f.learning.lessons import Batch, GuessLesson, Lesson, PolicyLesson
from c2f.learning.trainer import Trainer
from c2f.parts.task import Task
from c2f.perception.card import Card, Network, Spent
from c2f.perception.crop import looking_at
from c2f.settings import Settings, Transform

WORK_FORMAT = 1  # Of the shards and checkpoints.
GUESS_SHARE = 0.2  # The initialisation network gets this many samples and steps for each of the fine one's.
# The shares of a time budget by which each phase ends. The fine network's training takes the rest.
FINE_DRAWN, WHOLE_DRAWN, GUESS_TRAINED = 0.2, 0.28, 0.45
HELD_OUT_SHARE, MAX_HELD_OUT = 0.04, 2000
EXAMPLES = 12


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
        if self.device == "cuda" and not torch.cuda.is_available():
            raise C2FError("torch finds no CUDA device. Install a CUDA build of torch, or leave out '--device cuda'.")


@contextmanager
def _workplace(out: Path, digest: str) -> Iterator[Path]:
    """A folder for work in progress, held by one run at a time, and removed once the run has succeeded."""
    if out.exists() and not out.is_dir():
        raise C2FError(f"{out} is a file; a model needs a folder.")
    root = out.with_name(f".{out.name}.training")
    try:
        (root / digest).mkdir(parents=True, exist_ok=True)
        lock = (root / "lock").open("w")
    except OSError as error:
        raise C2FError(f"Cannot write {root}: {error.strerror}.") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise C2FError(f"Another 'c2f train' is writing {out}. Wait for it, or stop it.") from None
        yield root / digest
        shutil.rmtree(root)


class _Run:
    def __init__(self, recipe: Recipe, work: Path, started: float) -> None:
        self.recipe, self.work, self.clock = recipe, work, Clock(work / "clock.json", started)
        self.limit = 60 * (recipe.budget.minutes or math.inf)
        self.losses: dict[str, list[tuple[int, float]]] = {}
        self.samples, self.steps, self.examples = 0, 0, np.empty(0)  # Of the network taught last.

    def draw(self) -> None:
        recipe = self.recipe
        with Workshop(recipe.tasks, recipe.settings, recipe.seed, self.work, self.clock) as workshop:
            workshop.draw("fine", recipe.budget.samples, FINE_DRAWN * self.limit)
            workshop.draw("whole", math.ceil(GUESS_SHARE * recipe.budget.samples), WHOLE_DRAWN * self.limit)

    def teach(self, kind: Kind, steps: int | None, deadline: float) -> tuple[bytes, Network, float]:
        """A trained network as ONNX, its entry on the card, and the seconds that review and export took."""
        recipe = self.recipe
        stored = {key: torch.from_numpy(a).to(recipe.device) for key, a in read_samples(self.work, kind).items()}
        count = len(stored["image"])
        cut = min(MAX_HELD_OUT, math.ceil(HELD_OUT_SHARE * count))
        samples = {key: values[cut:] for key, values in stored.items()}
        lesson = self._lesson(kind, samples).to(recipe.device)
        trainer = Trainer(lesson, samples, recipe.seed, recipe.budget.batch, self.work / f"{kind}.pt", self.clock)
        name = "policy" if kind == "fine" else "initialiser"
        trainer.run(f"Training the {name}", steps, deadline)
        self.losses[name], self.examples = trainer.losses, stored["image"][: min(cut, EXAMPLES)].cpu().numpy().copy()
        self.samples, self.steps, trained = count, trainer.step, self.clock.seconds
        with torch.no_grad():
            errors = lesson.review({key: values[:cut] for key, values in stored.items()})
        content = to_onnx(lesson)
        return content, describe(content, errors), self.clock.seconds - trained

    def _lesson(self, kind: Kind, samples: Batch) -> Lesson:
        task = self.recipe.tasks[0]
        torch.manual_seed(self.recipe.seed)
        if kind == "whole":
            return GuessLesson(task.symmetry.fixed)
        return PolicyLesson(samples, looking_at(expert.eye(task, self.recipe.settings), np.zeros(3))[:3, :3].T)


def train(recipe: Recipe, out: Path, command: str, started: float | None = None) -> Trained:
    """Train a model into the folder ``out``, or resume that. The budget counts from ``started`` (`time.monotonic`)."""
    recipe.check()
    task, budget, out = recipe.tasks[0], recipe.budget, out.resolve()
    torch.set_num_threads(cores() if recipe.device == "cpu" else 1)
    with _workplace(out, recipe.digest()) as work:
        run = _Run(recipe, work, started or time.monotonic())
        run.draw()
        guess_steps = budget.steps and math.ceil(GUESS_SHARE * budget.steps)
        guess, guess_entry, finishing = run.teach("whole", guess_steps, GUESS_TRAINED * run.limit)
        policy, policy_entry, _ = run.teach("fine", budget.steps, 0.99 * run.limit - 2 * finishing)
        minutes, grasp = round(run.clock.seconds / 60, 1), task.hand_from_moving
        card = Card(
            format=1,
            command=command,
            seed=recipe.seed,
            spent=Spent(
                samples=run.samples, steps=run.steps, batch=budget.batch, device=recipe.device, minutes=minutes
            ),
            hand_from_camera=recipe.settings.hand_from_camera,
            hand_from_moving=Transform(xyz=tuple(grasp[:3, 3].round(6)), xyzw=tuple(quaternion(grasp).round(6))),
            aim=expert.aim(task),
            range=expert.training_range(task),
            centre=tuple(expert.centre(task)),
            policy=policy_entry,
            guess=guess_entry,
        )
        write_model(out, card, policy, guess)
    return Trained(card, run.losses, run.examples[:, expert.MARGIN : -expert.MARGIN, expert.MARGIN : -expert.MARGIN])
