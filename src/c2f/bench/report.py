"""The reports of a demo and of a training. Those of simulated trials are in `report_trials`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from c2f.bench import animation
from c2f.bench.report_page import Picture, Section, write_page
from c2f.bench.report_plots import curve, timeline
from c2f.control.stage import Outcome, Phase
from c2f.geometry.pose import Array


def last_working_tick(phases: Sequence[str]) -> int:
    """The last tick before the arm backed out or came to rest."""
    return max((i for i, phase in enumerate(phases) if phase not in (Phase.RETREAT, Phase.IDLE)), default=0)


def write_demo(
    path: Path,
    title: str,
    outcome: str,
    message: str,
    facts: Mapping[str, str],
    times: Sequence[float],
    phases: Sequence[str],
    errors_mm: Sequence[float],
    forces_n: Sequence[float],
    frames: Sequence[Array],
    frame_times: Sequence[float],
) -> None:
    """One insertion as the action's feedback told it, with the RGB ``frames`` of the camera."""
    good, notes, pictures, failed_at = outcome == Outcome.SEATED, [message], [], None
    if len(frames):
        pictures.append(Picture("webp", animation.encode(frames, frame_times), "The wrist camera."))
    if len(times):
        if not good:
            i = last_working_tick(phases)
            failed_at = times[i]
            notes.append(f"It gave up in '{phases[i]}' at {times[i]:.2f} s, with {errors_mm[i]:.1f} mm to go.")
        plot = timeline(times, phases, {"left to go": errors_mm}, forces_n, failed_at=failed_at)
        pictures.append(Picture("svg+xml", plot, "Error and force, as the controller measured them."))
    write_page(path, f"c2f demo: {title}", [Section("", outcome, good, notes, facts, pictures)])


def write_training(
    path: Path,
    title: str,
    facts: Mapping[str, str],
    curves: Mapping[str, Sequence[Sequence[float]]],
    frames: Sequence[Array] = (),
    x_label: str = "step",
    problem: str = "",
) -> None:
    """A training: a plot of each curve's (xs, ys), sample ``frames`` with what the network found, and any problem."""
    pictures = [Picture("svg+xml", curve(xs, ys, x_label, name), name) for name, (xs, ys) in curves.items()]
    if len(frames):
        film = animation.encode(frames, [0.7 * i for i in range(len(frames))])
        pictures.append(Picture("webp", film, "Sample images, with what the network found."))
    section = Section("", problem or "Trained", not problem, facts=facts, pictures=pictures)
    write_page(path, f"c2f train: {title}", [section])
