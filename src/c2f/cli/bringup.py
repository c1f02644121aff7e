"""``c2f bringup``: start the graph."""

from typing import Any

import click


@click.command()
@click.option("--hardware", metavar="FILE", help="The cell file of a real arm and camera. Default: the simulator.")
@click.option("--settings", metavar="FILE", help="A settings file.")
@click.option("--task", metavar="TASK", help="The parts that the simulator holds until a goal names others.")
@click.option("--seed", type=int, help="The simulator's seed.")
@click.option("--condition", help="The simulated condition, as in 'c2f bench'.")
@click.option("--renderer", help="raster or path.")
@click.option("--played", is_flag=True, help="Start no arm and no camera: 'ros2 bag play' stands in for them.")
@click.option("--record", metavar="BAG", help="Record everything into this new bag.")
@click.option("--failures", metavar="DIR", help="Where failed insertions are saved; 'none' for nowhere.")
@click.option("--rviz", is_flag=True, help="Open rviz2.")
@click.option("--network", is_flag=True, help="Let other machines find the nodes, and so move the arm.")
@click.option("--patience", type=float, help="Seconds until a silent node counts as dead.")
def command(**given: Any) -> None:
    """Start the ROS 2 graph, and run it until Ctrl-C."""
    import signal
    import time
    from contextlib import suppress

    from c2f.files import validate
    from c2f.nodes.graph import Options, environment, node_list
    from c2f.nodes.processes import Processes, require_ros

    options = validate(Options, {key: value for key, value in given.items() if value is not None}, "Options")
    nodes = node_list(options)
    require_ros()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Processes(nodes, environment(options)) as processes, suppress(KeyboardInterrupt):
        while True:
            processes.check()
            time.sleep(0.2)
