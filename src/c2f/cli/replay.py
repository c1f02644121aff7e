"""``c2f replay``: test perception and control against a recording."""

from pathlib import Path

import click

_TOLERANCE = click.FloatRange(0, 1000)


@click.command()
@click.argument("bag", type=click.Path(path_type=Path))
@click.option("--remap", multiple=True, metavar="THERE:=HERE", help="A topic's name in the bag, and its name in c2f.")
@click.option("--task", help="The task's name or folder. Default: the recorded one.")
@click.option("--settings", type=click.Path(path_type=Path), help="A settings file. Default: the recorded settings.")
@click.option("--pose-mm", type=_TOLERANCE, default=0.2, show_default=True, help="The tolerance for poses.")
@click.option("--speed-mm-s", type=_TOLERANCE, default=5.0, show_default=True, help="The tolerance for commands.")
def command(
    bag: Path, remap: tuple[str, ...], task: str | None, settings: Path | None, pose_mm: float, speed_mm_s: float
) -> None:
    """Feed a recording through perception and control. Exits 1 if they now differ. Moves nothing."""
    from c2f.bench.recording import Recording
    from c2f.bench.replay import Replay
    from c2f.drivers.hardware import load_any_settings

    if any(rule.count(":=") != 1 for rule in remap):
        raise click.BadParameter("write it as THERE:=HERE", param_hint="--remap")
    recording = Recording(bag, dict(rule.partition(":=")[::2] for rule in remap))
    found = Replay(recording, load_any_settings(settings) if settings else None, task).run()
    for line in dict.fromkeys([*found.notes, *found.mismatches[:10]]):
        click.echo(line)
    click.echo(f"Goals: {found.goals}, ticks: {found.ticks}, images: {found.images}")
    click.echo(f"Poses differ by up to {found.pose * 1000:.3f} mm (tolerance {pose_mm:g})")
    click.echo(f"Commands differ by up to {found.speed * 1000:.3f} mm/s (tolerance {speed_mm_s:g})")
    same = not found.mismatches and found.pose * 1000 <= pose_mm and found.speed * 1000 <= speed_mm_s
    click.echo("SAME" if same else "DIFFERENT")
    raise SystemExit(not same)
