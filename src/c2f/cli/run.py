"""``c2f run``."""

from pathlib import Path
from typing import Any

import click

from c2f.cli._options import case_options, make_case
from c2f.cli._report import default_path, leave, report_options, run_command


@click.command("run")
@case_options
@report_options
@click.option(
    "--animation", type=click.Path(dir_okay=False, path_type=Path), help="Also write the animation, as .webp or .gif."
)
def command(seed: int, report: Path | None, no_report: bool, animation: Path | None, **options: Any) -> None:
    """Run one simulated insertion, with no ROS. Exits 0 only when the part is seated."""
    from c2f.bench.animation import MAX_FRAMES, kind_of, save
    from c2f.bench.report_trials import film, traced, write_run

    if animation:
        kind_of(animation)
    case = make_case(**options)
    trial = traced(case, seed)
    entry = "" if trial.entry_error_mm is None else f", {trial.entry_error_mm:.2f} mm off at entry"
    click.echo(f"{trial.outcome} in {trial.seconds:.2f} s, peak force {trial.peak_force_n:.1f} N{entry}")
    click.echo(trial.message)
    if not no_report:
        leave(write_run, report or default_path("run", case, seed), case, trial, run_command(options))
    if animation:
        save(animation, *film(trial, MAX_FRAMES))
    raise SystemExit(0 if trial.seated and trial.outcome == "SEATED" else 1)
