"""Opens a real cell's arm for the commands that run without the graph."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

from c2f.drivers.hardware import Hardware
from c2f.drivers.sawyer.driver import Sawyer
from c2f.drivers.servo import ServoArm
from c2f.errors import C2FError


@contextmanager
def open_arm(cell: Hardware, passive: bool) -> Iterator[Sawyer | ServoArm]:
    """The arm's driver, ready to use. A passive one reads, and commands nothing."""
    if cell.sawyer:
        with closing(Sawyer(cell.sawyer.master, cell.sawyer.address, cell.speed, passive)) as sawyer:
            sawyer.start()
            yield sawyer
        return
    os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    try:
        from c2f.nodes.servo_link import standalone
    except ImportError as error:
        raise C2FError(f"A Servo arm needs ROS 2 with MoveIt ({error}). Source its setup.bash first.") from None
    with standalone(cell, passive) as driver:
        yield driver
