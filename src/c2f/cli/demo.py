"""``c2f demo``: one insertion through the whole graph."""

from pathlib import Path

import click


@click.command()
@click.argument("task", default="square_0.5mm")
@click.option("--method", default="", help="servo or policy. Default: the settings' method.")
@click.option("--seed", default=0, show_default=True, help="The simulator's seed.")
@click.option("--condition", default="nominal", show_default=True, help="As in 'c2f bench'.")
@click.option("--record", metavar="BAG", default="", help="Record the run into this new bag.")
@click.option("--out", type=click.Path(path_type=Path), default="out", show_default=True, help="For the animation.")
def command(task: str, method: str, seed: int, condition: str, record: str, out: Path) -> None:
    """Insert one part through the simulated ROS 2 graph. Exits 0 only if it is seated."""
    import os
    import signal
    import sys
    from typing import Any

    from c2f.bench import animation, report
    from c2f.files import validate
    from c2f.nodes.domain import private_domain
    from c2f.nodes.graph import Options, environment, node_list
    from c2f.nodes.processes import Processes, require_ros
    from c2f.parts.task import load_task

    given = {"seed": seed, "condition": condition, "record": record, "failures": "none", "patience": 20}
    options = validate(Options, given | {"task": str(load_task(task).folder)}, "Options")
    nodes = node_list(options)
    require_ros()
    from c2f.nodes.client import Client
    from c2f.nodes.watch import Watch

    def show(feedback: Any) -> None:
        new_phase = not watch.feedback or feedback.phase != watch.feedback[-1].phase
        line = watch.note(feedback)
        if sys.stdout.isatty():
            click.echo(("\n" if new_phase and len(watch.times) > 1 else "\r") + line, nl=False)
        elif new_phase:
            click.echo(line)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with private_domain() as domain:
        os.environ.update(environment(options), ROS_DOMAIN_ID=str(domain))
        click.echo(f"Starting {', '.join(node.executable for node in nodes)} in ROS domain {domain}.")
        with Processes(nodes, {}) as processes, Client(domain, processes.check) as client:
            watch = Watch(client)
            result = client.send(task=task, method=method, on_feedback=show).result()

    click.echo()
    if watch.frames:
        animation.save(out / "demo.webp", watch.frames, watch.frame_times)
        facts = {"Seed": str(seed), "Time": f"{result.duration:.2f} s", "Peak force": f"{result.peak_force:.1f} N"}
        report.write_demo(
            out / "demo.html",
            task,
            result.outcome,
            result.message,
            facts,
            watch.times,
            [feedback.phase for feedback in watch.feedback],
            [feedback.error * 1000 for feedback in watch.feedback],
            [feedback.force for feedback in watch.feedback],
            watch.frames,
            watch.frame_times,
        )
        click.echo(f"Animation: {out / 'demo.webp'}\nReport: {out / 'demo.html'}")
    if record:
        click.echo(f"Recording: {record}")
    click.echo(
        f"{result.outcome} after {result.duration:.2f} s, peak force {result.peak_force:.1f} N. {result.message}"
    )
    raise SystemExit(result.outcome != "SEATED")
