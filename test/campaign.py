"""Long checks of the running graph. After 'make setup-test' and 'source install/setup.bash':

python test/campaign.py faults --runs 200
python test/campaign.py soak --goals 300
python test/campaign.py latency
"""

import itertools
import os
import random
import tempfile
from collections import Counter

import click
import numpy as np
import psutil
from c2f_msgs.msg import ArmCommand, StageReport
from ros_support import IN_USE, PHASES, SENSOR_FAULTS, TASK, running
from sensor_msgs.msg import CameraInfo

from c2f.nodes import decode, names

SEED = click.option("--seed", default=0)


@click.group()
def main():
    pass


@main.command()
@click.option("--runs", default=200)
@click.option("--skip", default=0, help="Leave out this many, to go on with a campaign that was cut off.")
@click.option("--only", default="", help="Run the cases whose name holds this, such as 'freeze supervisor'.")
@click.option("--phases", default=",".join(PHASES))
@SEED
def faults(runs, skip, only, phases, seed):
    """Kill and freeze each node, and break each sensor, in each phase. After each fault, go home and grip."""
    kinds = [*itertools.product(("kill", "freeze"), list(IN_USE)[:-1]), *((fault, "") for fault in SENSOR_FAULTS)]
    cases = [(*kind, phase) for kind in kinds for phase in phases.split(",")]
    cases = [case for case in cases if only in " ".join(case)]
    random.Random(seed).shuffle(cases)
    failed = 0
    with running(seed=seed) as graph:
        for case in itertools.islice(itertools.cycle(cases), skip, runs):
            run = graph.survive(*case)
            for kind in ("home", "grip"):
                if (result := graph.run(kind, task=TASK)).outcome != "DONE":
                    run.problems.append(f"{kind} afterwards: {result.message}")
            if max(truth.force for truth in graph.truths) > 30:
                run.problems.append("the force passed 30 N afterwards")
            failed += bool(run.problems)
            click.echo(
                f"{' '.join(case):34} {run.outcome:9} zero {run.zero * 1000:4.0f} ms, rest {run.rest * 1000:3.0f} ms, "
                f"{run.force:4.1f} N  {run.problems or 'ok'}  {run.message}"
            )
        last = graph.run(task=TASK).outcome
    click.echo(f"{runs - skip - failed} of {runs - skip} runs survived. The insertion after them: {last}")
    raise SystemExit(failed > 0 or last != "SEATED")


@main.command()
@click.option("--goals", default=300)
@click.option("--dry-run", is_flag=True, help="Locate and plan only.")
@SEED
def soak(goals, dry_run, seed):
    """Send goals in a row. Fails if one does, or if memory grows by 5 % after the first 20."""
    outcomes, levels = Counter(), []
    with tempfile.TemporaryDirectory() as failures, running(seed=seed, failures=failures) as graph:
        for goal in range(1, goals + 1):
            graph.truths.clear()
            outcome = graph.run(task=TASK, dry_run=dry_run).outcome
            false = outcome == "SEATED" and not any(truth.seated for truth in graph.truths)
            outcomes["false SEATED" if false else outcome] += 1
            if goal % 10 == 0 or goal == goals:
                sizes = {
                    name: psutil.Process(p.pid).memory_info().rss >> 20 for name, p in graph.processes.running.items()
                }
                levels += [sum(sizes.values())] * (goal >= 20)
                click.echo(f"{goal} goals: {dict(outcomes)}, {sum(sizes.values())} MiB: {sizes}")
    growth = max(levels) / levels[0] - 1 if levels else 0.0
    click.echo(f"Memory grew by {growth:.1%} after the first 20 goals.")
    raise SystemExit(growth > 0.05 or set(outcomes) != {"DONE" if dry_run else "SEATED"})


@main.command()
@click.option("--goals", default=5)
@click.option("--method", default="servo")
@SEED
def latency(goals, method, seed):
    """Wall time from sending an image to sending the command of the tick that used it, once the fine stage steers."""
    images, used, commands = {}, {}, {}

    def on_report(msg):
        if msg.image and msg.twist and msg.phase in ("align", "insert"):
            used[decode.seconds(msg.image[0])] = decode.seconds(msg.stamp)

    def on_info(msg, info):
        images[decode.seconds(msg.header.stamp)] = info["source_timestamp"]

    def on_command(msg, info):
        commands[decode.seconds(msg.stamp)] = info["source_timestamp"]

    with running(seed=seed) as graph:
        graph.node.create_subscription(CameraInfo, names.info_of(names.COLOR), on_info, 1000)
        graph.node.create_subscription(StageReport, names.report_of("fine"), on_report, 1000)
        graph.node.create_subscription(ArmCommand, names.ARM_COMMAND, on_command, 1000)
        for _ in range(goals):
            click.echo(graph.run(task=TASK, method=method).outcome)
    took = [
        (commands[tick] - images[image]) / 1e6 for image, tick in used.items() if image in images and tick in commands
    ]
    median, high = np.percentile(took, (50, 99))
    click.echo(f"{len(took)} images: median {median:.1f} ms, p99 {high:.1f} ms, at a load of {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
