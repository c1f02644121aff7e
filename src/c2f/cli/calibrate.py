"""``c2f calibrate``."""

import math
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

if TYPE_CHECKING:
    from c2f.drivers.calibration.solve import Solution
    from c2f.drivers.hardware import Hardware

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.group(invoke_without_command=True)
@click.option("--hardware", type=_FILE, help="The cell file of a real arm. Without it, the simulator is calibrated.")
@click.option("--by-hand", is_flag=True, help="Command no motion: guide the real arm yourself.")
@click.option("--dry-run", is_flag=True, help="Show the plan. Move nothing and write nothing.")
@click.option("--out", type=_FILE, help="Where to write. Default: the cell file's 'calibration'.")
@click.option("--seed", type=click.IntRange(0), default=0, help="The simulator's seed.")
@click.pass_context
def command(
    ctx: click.Context, hardware: Path | None, by_hand: bool, dry_run: bool, out: Path | None, seed: int
) -> None:
    """Measure the camera's pose on the hand, its delay and the table's height."""
    if ctx.invoked_subcommand:
        if hardware or by_hand or dry_run or out or seed:
            raise click.UsageError(f"The options before '{ctx.invoked_subcommand}' do not apply to it.")
        return
    if by_hand and (dry_run or not hardware):
        raise click.UsageError("--by-hand needs --hardware, and has no --dry-run.")

    def confirm(plan: str) -> bool:
        click.echo(plan)
        return not dry_run and (not hardware or click.confirm("Is the way clear, and the e-stop in reach?", abort=True))

    from c2f.drivers.calibration.file import check_replaceable
    from c2f.drivers.hardware import load_hardware

    cell = load_hardware(hardware) if hardware else None
    if out := out or (cell.calibration if cell else None):
        check_replaceable(out, simulated=cell is None)
    solution = _on_hardware(cell, by_hand, dry_run, confirm) if cell else _in_simulation(seed, confirm)
    if solution and out:
        solution.calibration.model_copy(update={"simulated": not hardware or None}).save(out)
        click.echo(f"Wrote {out}.")


def _report(solution: "Solution") -> None:
    found = solution.calibration
    click.echo(found.describe())
    click.echo(f"Camera delay {found.camera_delay * 1000:.0f} ms. Table at z = {found.table_height} m.")
    click.echo(
        f"Fitted to {solution.fitted} views, with the print at {solution.print_scale:.1%} of its size. On "
        f"{solution.held_out} other views it is off by {solution.error * 1000:.2f} mm ({solution.error_px:.2f} px) RMS."
    )


def _on_hardware(cell: "Hardware", by_hand: bool, dry_run: bool, confirm: Callable[[str], bool]) -> "Solution | None":
    from c2f.cli._hardware import open_arm
    from c2f.drivers.calibration.routine import calibrate, calibrate_by_hand
    from c2f.drivers.calibration.tour import Tour
    from c2f.drivers.live import LiveRig
    from c2f.drivers.realsense import RealSense

    settings = cell.uncalibrated()
    with (
        closing(RealSense(cell.camera.serial)) as camera,
        open_arm(cell, passive=by_hand or dry_run) as driver,
        closing(LiveRig(driver, driver.arm, settings, camera, guided=by_hand or dry_run)) as rig,
    ):
        if by_hand:
            solution: Solution | None = calibrate_by_hand(Tour(rig), driver.arm, settings, click.echo)
        else:
            solution = calibrate(Tour(rig), driver.arm, settings, confirm)
    if solution:
        _report(solution)
    return solution


def _in_simulation(seed: int, confirm: Callable[[str], bool]) -> "Solution | None":
    from c2f.drivers.calibration.routine import calibrate
    from c2f.drivers.calibration.simulated import SimulatedRig
    from c2f.drivers.calibration.tour import Tour
    from c2f.settings import Settings

    click.echo("No --hardware is named, so this is the simulator, with a first guess that is 20 mm and 5° off.")
    rig = SimulatedRig(Settings(speed=0.25), seed)
    solution = calibrate(Tour(rig), rig.arm, rig.settings, confirm)
    if solution:
        _report(solution)
        offset, angle, delay, table = rig.errors(solution.calibration)
        click.echo(
            f"Against the truth: {offset * 1000:.2f} mm, {math.degrees(angle):.3f}°, {delay * 1000:.1f} ms; "
            f"table {table * 1000:.1f} mm. Arm time: {rig.cell.time:.0f} s."
        )
    return solution


@command.command("import")
@click.argument("file", type=_FILE)
@click.option("--out", type=_FILE, required=True, help="The calibration file to write.")
@click.option("--camera", type=click.Choice(["d435", "d405"]), default="d435", help="For files that name camera_link.")
def import_(file: Path, out: Path, camera: Literal["d435", "d405"]) -> None:
    """Convert a file of easy_handeye2, easy_handeye or MoveIt Calibration."""
    from c2f.drivers.calibration.file import check_replaceable
    from c2f.drivers.calibration.importing import import_calibration

    if out.resolve() == file.resolve():
        raise click.UsageError("--out names the file to read, which would be lost.")
    calibration, note = import_calibration(file, camera)
    check_replaceable(out, simulated=False)
    calibration.save(out)
    click.echo(f"{note}\n{calibration.describe()}\nWrote {out}.")


@command.command()
@click.option("--out", type=_FILE, default="board.pdf", show_default=True)
def board(out: Path) -> None:
    """Write the ChArUco board as a PDF to print."""
    from c2f.drivers.calibration.board import write_pdf

    write_pdf(out)
    click.echo(f"Wrote {out}. Print it at 100 % on matt paper, and tape it flat to the table.")


@command.command()
@click.option("--out", type=_FILE, default="mount.stl", show_default=True)
@click.option(
    "--body",
    type=(click.FloatRange(30, 80), click.FloatRange(60, 160)),
    required=True,
    metavar="X Y",
    help="The gripper's body in mm: across the fingers' travel, and along it.",
)
def mount(out: Path, body: tuple[float, float]) -> None:
    """Write the standard wrist mount for a D435 as an STL to print."""
    from c2f.drivers.wrist_mount import write_stl

    write_stl(out, *body)
    click.echo(f"Wrote {out}, in millimetres.")
