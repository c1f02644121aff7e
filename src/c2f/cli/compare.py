"""``c2f compare``."""

import shlex
from pathlib import Path
from typing import Any

import click

from c2f.cli._options import jobs_option, make_case, ray_option

SQUARES = tuple(f"square_{clearance}mm" for clearance in (2.5, 1.25, 0.5, 0.25, 0.1, 0.05))
METHODS = "servo", "policy", "icp", "spiral"
_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("compare")
@click.argument("tasks", nargs=-1)
@click.option("--method", "methods", type=click.Choice(METHODS), multiple=True, help="Repeat it. [default: all]")
@click.option("--trials", type=click.IntRange(1, 10_000), default=100, show_default=True, help="A method and task.")
@click.option("--seed", type=click.IntRange(0, 2**31), default=0, show_default=True)
@click.option("--condition", default="nominal", show_default=True, help="As in 'c2f bench'.")
@click.option("--renderer", default="raster", show_default=True, help="As in 'c2f bench'.")
@jobs_option
@ray_option
@click.option("--json", "json_file", type=_FILE, default="out/comparison.json", show_default=True, help="Every trial.")
@click.option("--page", type=_FILE, default="docs/comparison.md", show_default=True, help="Its plot goes beside it.")
@click.option(
    "--only", type=click.Choice(["measure", "draw"]), help="Only write the JSON, or only draw the page of it."
)
def command(
    tasks: tuple[str, ...],
    methods: tuple[str, ...],
    trials: int,
    seed: int,
    condition: str,
    renderer: str,
    jobs: int | None,
    ray: str | None,
    json_file: Path,
    page: Path,
    only: str | None,
) -> None:
    """Run all methods on the same trials of TASKS (the six squares by default). After a kill, it resumes."""
    if page.suffix != ".md":
        raise click.BadParameter("The page is Markdown, so its name must end in .md.", param_hint="--page")
    from c2f.bench.compare import measure, read_comparison
    from c2f.workers import Workers

    def tell(entry: Any) -> None:
        click.echo(f"{entry.task:<16} {entry.method:<7} seated {entry.summary.seated} of {trials}")

    if only == "draw":
        comparison = read_comparison(json_file)
    else:
        words = ["c2f", "compare", *tasks, *(word for method in methods for word in ("--method", method))]
        words += ["--trials", str(trials), "--seed", str(seed)]
        words += ["--condition", condition] * (condition != "nominal") + ["--renderer", renderer] * (
            renderer != "raster"
        )
        cases = [
            make_case(t, condition, renderer, None, method=m) for t in tasks or SQUARES for m in methods or METHODS
        ]
        comparison = measure(cases, range(seed, seed + trials), json_file, shlex.join(words), Workers(jobs, ray), tell)
        click.echo(f"Trials: {json_file}")
    if only != "measure":
        from c2f.bench.compare_page import write_comparison

        write_comparison(page, comparison)
        click.echo(f"Page: {page}")
