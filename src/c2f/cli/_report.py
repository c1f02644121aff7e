"""The report that ``c2f run`` and ``c2f bench`` leave."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from c2f.errors import C2FError

if TYPE_CHECKING:
    from c2f.bench.batch import Case


def report_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add ``--report`` and ``--no-report``."""
    where = click.Path(dir_okay=False, path_type=Path)
    command = click.option("--no-report", is_flag=True, help="Write no report.")(command)
    return click.option("--report", type=where, help="The HTML report.  [default: in out/]")(command)


def default_path(kind: str, case: "Case", seed: int) -> Path:
    """A name that tells cases apart."""
    words = kind, Path(case.task).resolve().name, case.settings.method, case.condition, case.renderer, str(seed)
    return Path("out", "-".join(words) + ".html")


def run_command(options: Mapping[str, Any]) -> list[str]:
    """The ``c2f run`` that repeats a trial with these options, but for its seed."""
    given = {key: value for key, value in options.items() if value not in (None, "nominal", "raster") and key != "task"}
    return ["c2f", "run", options["task"], *(word for key, value in given.items() for word in (f"--{key}", str(value)))]


def leave(write: Callable[..., None], path: Path, *content: Any) -> None:
    """Write a report and say where. The result stands even if the report cannot be written."""
    try:
        write(path, *content)
    except C2FError as error:
        click.echo(f"No report: {error}", err=True)
    else:
        click.echo(f"Report: {path}")
