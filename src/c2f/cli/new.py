"""``c2f new``"""

import shlex
from pathlib import Path
from typing import Any

import click

from c2f.cli.check import SETTINGS

FILE = click.Path(path_type=Path)


@click.command("new")
@click.argument("folder", metavar="DIR", type=FILE)
@click.option("--moving", required=True, type=FILE, help="The part that the arm holds.")
@click.option("--fixed", required=True, type=FILE, help="The part that stands on the table.")
@click.option("--units", type=click.Choice(["m", "cm", "mm", "in"], False), help="[default: from the parts' size]")
@click.option("--offset", type=float, nargs=3, metavar="X Y Z", help="The moving part's shift into its assembled pose.")
@click.option("--direction", type=click.Choice([s + a for a in "xyz" for s in "+-"], False), help="The way out.")
@click.option("--twist", type=float, metavar="DEG", help="A bayonet's locking turn, anticlockwise from above.")
@click.option(
    "--fingers", type=float, nargs=3, metavar="L W T", help="Length, width, thickness in mm.  [default: 75 12 6]"
)
@click.option("--force-limit", type=float, metavar="N", help="From 10 to 30.  [default: 25]")
@SETTINGS
@click.option("--force", is_flag=True, help="Replace the task in DIR.")
def command(folder: Path, force: bool, **options: Any) -> None:
    """Make a task from two CAD files (STL, OBJ, PLY, glTF or STEP) in their assembled pose."""
    from c2f import api
    from c2f.parts.task import task_names

    task, units, direction, lowered = api.new_task(folder, overwrite=force, **options)
    sizes = " and ".join(f"{1000 * mesh.extents.max():.3g}" for mesh in (task.moving, task.fixed))
    unit = "inches" if units == "in" else units
    click.echo(f"Wrote {folder}. Read in {unit}, the parts are {sizes} mm across, with {direction} as the way out.")
    if lowered:
        click.echo(f"Nothing held the moving part where the CAD has it, so its seat is {lowered:g} mm lower.")
    verdict = api.check(task, settings=options["settings"])
    click.echo(verdict)
    if not verdict.feasible:
        raise SystemExit(1)
    name = f"./{folder}" if str(folder) in task_names() else str(folder)
    click.echo(f"Next: c2f run {shlex.quote(name)}")
