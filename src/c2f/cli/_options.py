"""The options that the simulating commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from c2f.bench.batch import Case


jobs_option = click.option("--jobs", type=click.IntRange(1), help="Processes; one a core by default.")
ray_option = click.option("--ray", metavar="ADDRESS", help="Spread the work over this Ray cluster: HOST:PORT or auto.")


def case_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add TASK and the options that `make_case` takes."""
    for option in reversed(
        [
            click.argument("task"),
            click.option("--method", help="servo (the default), policy, icp, spiral or end_to_end."),
            click.option(
                "--condition",
                default="nominal",
                help="nominal (the default), torch, clutter, dark, harsh, nudge, absent or blocked.",
            ),
            click.option("--renderer", default="raster", help="raster (the default) or path."),
            click.option("--speed", type=float, help="Share of full speed, from 0.05 to 1."),
            click.option("--arm", help="sawyer (the default) or ur5e."),
            click.option("--settings", type=click.Path(path_type=Path), help="A YAML file of the cell's settings."),
            click.option("--seed", type=click.IntRange(0, 2**31), default=0, show_default=True),
        ]
    ):
        command = option(command)
    return command


def make_case(task: str, condition: str, renderer: str, settings: Path | None, **changes: Any) -> "Case":
    """The case that the options describe."""
    from c2f.bench.batch import Case
    from c2f.drivers.hardware import load_any_settings
    from c2f.files import validate
    from c2f.settings import Settings

    given = {key: value for key, value in changes.items() if value is not None}
    return Case(
        task, validate(Settings, load_any_settings(settings).model_dump() | given, "Options"), condition, renderer
    )
