"""``c2f doctor``."""

import textwrap
from collections.abc import Iterator
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from c2f.errors import C2FError

if TYPE_CHECKING:
    from c2f.drivers.checks import Finding
    from c2f.drivers.hardware import Hardware


@click.command()
@click.option(
    "--hardware", type=click.Path(path_type=Path), help="The cell file. Without it, only software is checked."
)
@click.option("--task", default="square_0.5mm", show_default=True, help="The task whose model to check.")
def command(hardware: Path | None, task: str) -> None:
    """Check each link of a cell, and say how to mend what fails. Moves nothing."""
    failures = 0
    for level, topic, text in _findings(hardware, task):
        failures += level == "FAIL"
        click.echo(f"{level:<5}{topic:<14}{textwrap.indent(text, ' ' * 19).lstrip()}")
    if failures:
        raise C2FError(f"{failures} of the checks failed.")


def _findings(hardware: Path | None, task: str) -> "Iterator[Finding]":
    from c2f.drivers.checks import Finding, attempted, check_calibration, check_discovery, check_task
    from c2f.drivers.hardware import load_hardware
    from c2f.settings import Settings

    if find_spec("rclpy") and find_spec("c2f_msgs") and find_spec("c2f_msgs.action"):
        yield Finding("ok", "ROS 2", "rclpy and c2f's messages are found.")
    else:
        yield Finding("note", "ROS 2", "To start the graph, first run 'make setup' and '. install/setup.bash'.")
    yield check_discovery()
    if hardware is None:
        yield attempted("task", lambda: check_task(task, Settings()))
        yield Finding("note", "hardware", "None is named. Check a real cell with --hardware FILE.")
        return
    cell = load_hardware(hardware)
    yield Finding("ok", "cell file", f"A {cell.arm} at {cell.speed:.0%} of full speed.")
    calibration = attempted("calibration", lambda: check_calibration(cell))
    yield calibration
    yield attempted(
        "task", lambda: check_task(task, cell.settings() if calibration.level == "ok" else cell.uncalibrated())
    )
    for topic, findings in (("network", _arm(cell)), ("camera", _camera(cell))):
        try:
            yield from findings
        except C2FError as error:
            yield Finding("FAIL", topic, str(error))


def _arm(cell: "Hardware") -> "Iterator[Finding]":
    from c2f.cli._hardware import open_arm
    from c2f.drivers.checks import check_rates, check_sawyer, judged
    from c2f.drivers.sawyer.driver import Sawyer

    with open_arm(cell, passive=True) as driver:
        if isinstance(driver, Sawyer):
            rates = list(check_rates([driver.joints, driver.endpoint]))
            yield from check_sawyer(driver)
        else:
            rates = list(check_rates([driver.joints, driver.wrench]))
            yield judged("robot state", driver.problem(), "Joints, force, tf and Servo's status all arrive.")
        yield from rates


def _camera(cell: "Hardware") -> "Iterator[Finding]":
    from c2f.drivers.checks import check_camera
    from c2f.drivers.realsense import RealSense

    with closing(RealSense(cell.camera.serial)) as camera:
        yield from check_camera(camera)
