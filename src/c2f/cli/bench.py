"""``c2f bench``."""

from collections import Counter
from pathlib import Path
from typing import Any

import click

from c2f.cli._options import case_options, jobs_option, make_case, ray_option
from c2f.cli._report import default_path, leave, report_options, run_command


@click.command("bench")
@case_options
@click.option("--trials", type=click.IntRange(1, 100_000), default=20, show_default=True)
@click.option("--json", "json_file", type=click.Path(dir_okay=False, path_type=Path), help="Write every trial here.")
@jobs_option
@ray_option
@report_options
def command(
    seed: int,
    trials: int,
    json_file: Path | None,
    jobs: int | None,
    ray: str | None,
    report: Path | None,
    no_report: bool,
    **options: Any,
) -> None:
    """Run many simulated insertions. Trial i has the seed SEED + i."""
    from c2f.bench.batch import run_batch, summarise
    from c2f.workers import Workers

    case = make_case(**options)
    results = run_batch(case, range(seed, seed + trials), Workers(jobs, ray), json_file)
    summary = summarise(results)
    low, high = summary["rate_interval"]
    click.echo(f"Seated {summary['seated']} of {trials}: {summary['rate']:.1%} (95 % interval {low:.1%} to {high:.1%})")
    for label, key, unit in (
        ("Median time", "median_seconds", "s"),
        ("95th-percentile force", "p95_force_n", "N"),
        ("Highest force", "max_force_n", "N"),
        ("95th-percentile entry error", "p95_entry_error_mm", "mm"),
    ):
        if summary[key] is not None:
            click.echo(f"{label}: {summary[key]:g} {unit}")
    click.echo("Outcomes: " + ", ".join(f"{n} {name}" for name, n in Counter(t.outcome for t in results).most_common()))
    if summary["false_seated"]:
        click.echo(f"The simulator contradicts {summary['false_seated']} SEATED.")
    if not no_report:
        from c2f.bench.report_trials import write_bench

        leave(write_bench, report or default_path("bench", case, seed), case, results, run_command(options))
