"""``c2f train``"""

import math
import os
import shlex
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from c2f.cli._options import ray_option
from c2f.cli._report import leave, report_options
from c2f.errors import C2FError
from c2f.learning.budget import BATCH, DEFAULT_MINUTES, MAX_SAMPLES, Budget

if TYPE_CHECKING:
    from c2f.learning.train import Trained
    from c2f.parts.task import Task


def _write_report(path: Path, task: "Task", folder: Path, trained: "Trained") -> None:
    from c2f.bench.report import write_training
    from c2f.perception.model import read_model
    from c2f.perception.overlay import draw

    model, card = read_model(task, folder), trained.card
    facts = {"Command": card.command, **{key.capitalize(): str(value) for key, value in card.spent}}
    for name, network in (("Policy", card.policy), ("Initialiser", card.guess)):
        facts[f"{name}, on held-out images"] = ", ".join(f"{key} {value:g}" for key, value in network.errors.items())
    curves = {f"Loss of the {name}": tuple(zip(*points, strict=True)) for name, points in trained.losses.items()}
    frames = [draw(crop.repeat(3, 0).repeat(3, 1), 3 * model.step(crop).keypoints + 1) for crop in trained.examples]
    write_training(path, task.name, facts, curves, frames)  # type: ignore[arg-type]


@click.command("train")
@click.argument("task")
@click.option("--minutes", type=click.FloatRange(1, 1440), help=f"Time budget.  [default: {DEFAULT_MINUTES:g}]")
@click.option("--samples", type=click.IntRange(10, MAX_SAMPLES), help="With --steps: a fixed, repeatable budget.")
@click.option("--steps", type=click.IntRange(1, 10**7), help="Training steps of the policy.")
@click.option("--batch", type=click.IntRange(2, 1024), default=BATCH, show_default=True, help="Samples a step.")
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, show_default=True)
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu", show_default=True)
@click.option("--also", multiple=True, metavar="TASK", help="Serve this task too; it may differ in clearance alone.")
@click.option("--settings", type=click.Path(path_type=Path), help="Your cell's settings, for its camera mount.")
@click.option("--out", type=click.Path(path_type=Path), help="The model's folder.  [default: TASK/model]")
@ray_option
@report_options
def command(
    task: str,
    minutes: float | None,
    samples: int | None,
    steps: int | None,
    batch: int,
    seed: int,
    device: str,
    also: tuple[str, ...],
    settings: Path | None,
    out: Path | None,
    ray: str | None,
    report: Path | None,
    no_report: bool,
) -> None:
    """Train a task's networks in simulation. After a kill, the same command resumes."""
    started = time.monotonic()
    if samples is None and steps is None:
        if math.isnan(minutes or 0):
            raise click.BadParameter("nan is no time.", param_hint="--minutes")
        budget = Budget(minutes or DEFAULT_MINUTES, batch=batch)
    elif samples and steps and minutes is None:
        budget = Budget(None, samples, steps, batch)
    else:
        raise click.UsageError("Give either --minutes, or both --samples and --steps.")

    from c2f.drivers.hardware import load_any_settings
    from c2f.parts.task import load_task
    from c2f.perception.card import MODEL_FOLDER

    cell = load_any_settings(settings)
    tasks = [load_task(name, cell.task_dirs) for name in (task, *also)]
    # By default torch's threads spin while they wait, which is ten times slower once anything else wants a core.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    try:
        from c2f.learning.train import Recipe, train
    except ModuleNotFoundError as error:
        raise C2FError(f"Training needs '{error.name}'. In c2f's folder, run: pip install '.[train]'") from None

    words = ["c2f", "train", task, *budget.options(), "--seed", str(seed), "--device", device]
    for option, value in (*(("--also", name) for name in also), ("--settings", settings), ("--out", out)):
        words += [option, str(value)] if value else []
    folder = out or tasks[0].folder / MODEL_FOLDER
    trained = train(Recipe(tasks, cell, budget, seed, device), folder, shlex.join(words), started, ray)
    spent, errors = trained.card.spent, trained.card.policy.errors
    click.echo(f"Wrote {folder}: {spent.samples} samples, {spent.steps} steps, {spent.minutes:g} minutes.")
    click.echo(
        f"Median sideways error near the entry, on held-out images: {errors['sideways_mm']:.2f} mm, and "
        f"{errors['touching_mm']:.2f} mm once touching. The clearance is {tasks[0].file.clearance_mm:g} mm."
    )
    if not no_report:
        leave(_write_report, report or Path("out", f"train-{tasks[0].name}.html"), tasks[0], folder, trained)
