"""``c2f study``."""

import re
import shlex
from pathlib import Path
from typing import Any

import click

from c2f.cli._options import jobs_option, ray_option

_INSERTION, _PHOTOS = ("task", "settings"), ("data", "objects", "frames")
# The options that each study takes, besides those that all do.
TAKES = {
    "baselines": _INSERTION,
    "stress": _INSERTION,
    "inputs": _INSERTION,
    "architectures": _INSERTION,
    "quality": (),
    "randomisation": (*_PHOTOS, "backgrounds"),
    "real": _PHOTOS,
}
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def _numbers(text: str | None) -> tuple[int, ...]:
    if text is not None and not re.fullmatch(r"\s*\d{1,9}([,\s]+\d{1,9})*[,\s]*", text):
        raise click.BadParameter(f"'{text}' is no list of numbers, such as 1,5.", param_hint="--objects")
    return tuple(dict.fromkeys(map(int, re.findall(r"\d+", text or ""))))


@click.command("study")
@click.argument("name", type=click.Choice(list(TAKES)))
@click.option(
    "--scale",
    type=click.Choice(["smoke", "reduced", "full"]),
    default="reduced",
    show_default=True,
    help="A check that it runs; within an hour on two cores; or the paper's.",
)
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default="out/studies", show_default=True)
@click.option("--task", multiple=True, help="Your task, in place of the built-in ones. Repeat it for more.")
@click.option("--settings", type=click.Path(path_type=Path), help="Your cell's settings.")
@click.option("--data", type=_FOLDER, help="Meshes and photos in the BOP layout.")
@click.option("--objects", metavar="1,5", help="Which of its objects.  [default: all; one for randomisation]")
@click.option("--frames", type=click.Choice(["first", "last", "all"]), help="The half to score.  [default: last]")
@click.option("--backgrounds", type=_FOLDER, help="Photos to train on as backgrounds.")
@click.option("--seed", type=click.IntRange(0, 2**31), default=0, show_default=True, help="Of samples and training.")
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu", show_default=True)
@jobs_option
@ray_option
def command(
    name: str, scale: Any, out: Path, seed: int, device: str, jobs: int | None, ray: str | None, **own: Any
) -> None:
    """Run one of the papers' experiments. After a kill, the same command resumes."""
    given = {key: value for key, value in own.items() if value not in (None, ())}
    if unused := [key for key in given if key not in TAKES[name]]:
        raise click.UsageError(f"The study '{name}' takes no --{unused[0]}.")
    objects, words = _numbers(own["objects"]), ["c2f", "study", name, "--scale", scale, "--seed", str(seed)]
    for key, values in (given | ({"device": device} if device != "cpu" else {})).items():
        words += [word for value in (values if key == "task" else [values]) for word in (f"--{key}", str(value))]

    from c2f.bench.studies.plan import Choices
    from c2f.bench.studies.report import tables, with_interval
    from c2f.bench.studies.run import run_study
    from c2f.drivers.hardware import load_any_settings
    from c2f.workers import Workers

    settings, tasks = load_any_settings(own["settings"]), tuple(dict.fromkeys(own["task"]))
    choices = Choices(scale, tasks, settings, own["data"], objects, own["backgrounds"], own["frames"] or "last")
    found = run_study(name, choices, out, seed, device, Workers(jobs, ray), shlex.join(words))
    click.echo(f"Measured on {found['measured_on']}. In brackets: 95 % intervals.")
    for group, table in tables(found).items():
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        click.echo("\n".join(["", group, *("  ".join(map(str.ljust, line, widths)).rstrip() for line in table)]))
    means = [f"Mean {found['averaged']}, {series}: {with_interval(mean)}" for series, mean in found["means"].items()]
    click.echo("\n".join(["", *means, *found["notes"], f"Report: {out / name}.html, with {name}.json beside it."]))
