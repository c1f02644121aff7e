"""``c2f check``"""

import json
from dataclasses import asdict
from pathlib import Path

import click

FILE = click.Path(path_type=Path, dir_okay=False)
SETTINGS = click.option("--settings", type=FILE, help="Your cell's settings, for its camera mount.")


@click.command("check")
@click.argument("task")
@click.option("--json", "json_file", type=FILE, help="Write the findings here.")
@click.option("--picture", type=FILE, default="c2f-check.png", show_default=True, help="Write the picture here.")
@SETTINGS
def command(task: str, json_file: Path | None, picture: Path, settings: Path | None) -> None:
    """Say whether a task can be done, and draw it. Exits with 1 if it cannot."""
    from c2f import api
    from c2f.files import replacing

    if json_file and json_file.suffix.lower() in (".yaml", ".yml", ".stl"):
        raise click.BadParameter("that would replace a task's or a cell's file.", param_hint="--json")
    verdict = api.check(task, picture=picture, settings=settings)
    if json_file:
        with replacing(json_file) as path:
            path.write_text(json.dumps({"format": 1, "feasible": verdict.feasible, **asdict(verdict)}, indent=2) + "\n")
    click.echo(f"{verdict}\nPicture: {picture}")
    if not verdict.feasible:
        raise SystemExit(1)
