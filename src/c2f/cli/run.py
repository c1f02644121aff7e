"""``c2f run``."""

from typing import Any

import click

from c2f.cli._options import case_options, make_case


@click.command("run")
@case_options
def command(seed: int, **options: Any) -> None:
    """Run one simulated insertion, with no ROS. Exits 0 only when the part is seated."""
    trial = make_case(**options).run(seed)
    entry = "" if trial.entry_error_mm is None else f", {trial.entry_error_mm:.2f} mm off at entry"
    click.echo(f"{trial.outcome} in {trial.seconds:.2f} s, peak force {trial.peak_force_n:.1f} N{entry}")
    click.echo(trial.message)
    raise SystemExit(0 if trial.seated and trial.outcome == "SEATED" else 1)
