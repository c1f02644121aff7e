"""The reports of one simulated trial and of a bench."""

import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from c2f.bench import animation
from c2f.bench.batch import Case, summarise
from c2f.bench.report_cause import find_cause
from c2f.bench.report_page import Picture, Section, write_page
from c2f.bench.report_plots import histograms, timeline
from c2f.bench.trial import Shot, Trial, run_trial
from c2f.control.stage import Outcome, Phase
from c2f.geometry.pose import Array
from c2f.parts.task import Task, load_task
from c2f.perception.overlay import draw

MAX_ROWS = 50
_FRAMES = {"raster": 36, "path": 8}  # A whole path-traced frame takes nearly a second.
_UNSEATABLE = ("absent", "blocked")


def traced(case: Case, seed: int) -> Trial:
    """A trial with all that its report needs."""
    return run_trial(case.task, case.settings, seed, case.condition, case.renderer, trace=True)


def _image(trial: Trial, shot: Shot) -> Array:
    at = min(trial.trace, key=lambda sample: abs(sample.time - shot.frame.view.time))
    gap = "" if np.isnan(at.gap) else f"   {max(at.gap, 0) * 1000:.1f} mm above the seat"
    caption = f"{at.time:.2f} s   {at.phase}{gap}   {at.force:.1f} N"
    return draw(shot.frame.color(shot.frame.camera.whole), shot.pixels, caption)


def film(trial: Trial, most: int) -> tuple[list[Array], list[float]]:
    """At most so many captioned camera frames of a traced trial, and their times."""
    shots = [trial.shots[i] for i in animation.spread(len(trial.shots), most)]
    return [_image(trial, shot) for shot in shots], [shot.frame.view.time for shot in shots]


def _task(case: Case) -> Task:
    return load_task(case.task, case.settings.task_dirs)


def _case_facts(case: Case) -> dict[str, str]:
    settings = case.settings
    return {
        "Method": settings.method,
        "Condition": case.condition,
        "Renderer": case.renderer,
        "Arm": settings.arm,
        "Speed": f"{settings.speed:.0%}",
    }


def _amount(value: float | None, unit: str, digits: int = 2) -> str:
    return "none" if value is None else f"{value:.{digits}f} {unit}"


def _as_it_should(case: Case, trial: Trial) -> bool:
    claimed = trial.outcome == Outcome.SEATED
    return not claimed if case.condition in _UNSEATABLE else claimed and trial.seated


def _trial_section(heading: str, case: Case, trial: Trial, command: Sequence[str]) -> Section:
    task, notes, pictures = _task(case), [trial.message], []
    cause = find_cause(trial, task)
    failed_at = trial.trace[cause.tick].time if cause else None
    if trial.shots:
        frames = animation.encode(*film(trial, _FRAMES[case.renderer]))
        pictures.append(Picture("webp", frames, "The wrist camera, with the points that the fine stage found."))
    if trial.trace:
        times, phases, sideways, gap, force = zip(*trial.trace, strict=True)
        # A screw turns away from its way in on purpose.
        turned = np.isin(phases, (Phase.TWIST, Phase.VERIFY)) & bool(task.twist)
        errors = {"above the seat": 1000 * np.array(gap), "sideways": np.where(turned, np.nan, sideways) * 1000}
        plot = timeline(times, phases, errors, force, task.file.clearance_mm, failed_at)
        pictures.append(Picture("svg+xml", plot, "Error and force, from the simulator's truth."))
    if cause:
        at = trial.trace[cause.tick]
        notes.append(f"At {at.time:.2f} s, in '{at.phase}': {cause.text}")
        if trial.shots:
            shot = min(trial.shots, key=lambda shot: abs(shot.frame.view.time - at.time))
            pictures.append(Picture("webp", animation.encode([_image(trial, shot)]), "Where it went wrong."))
    contradicted = trial.outcome == Outcome.SEATED and not trial.seated
    facts = {
        "Seed": str(trial.seed),
        "Time": _amount(trial.seconds, "s"),
        "Peak force": _amount(trial.peak_force_n, "N", 1),
        "Entry error": _amount(trial.entry_error_mm, "mm"),
        "Searched": "yes" if trial.searched else "no",
        "Retries": str(trial.retries),
    }
    return Section(
        heading,
        trial.outcome + (", but the simulator says otherwise" if contradicted else ""),
        _as_it_should(case, trial),
        notes,
        facts if heading else facts | _case_facts(case),
        pictures,
        command=shlex.join([*command, "--seed", str(trial.seed)]),
    )


def write_run(path: Path, case: Case, trial: Trial, command: Sequence[str]) -> None:
    """The report of a `traced` trial. ``command``, with a ``--seed`` added, runs it again."""
    write_page(path, f"c2f run: {_task(case).name}", [_trial_section("", case, trial, command)])


def _summary_section(case: Case, trials: list[Trial]) -> Section:
    summary = summarise(trials)
    low, high = summary["rate_interval"]
    outcomes = Counter(trial.outcome for trial in trials).most_common()
    notes = ["Outcomes: " + ", ".join(f"{count} {name}" for name, count in outcomes) + "."]
    if summary["false_seated"]:
        notes.append(f"The simulator contradicts {summary['false_seated']} SEATED.")
    if case.condition in _UNSEATABLE:
        notes.append(f"Under '{case.condition}' no part can be seated, so any outcome but SEATED is right.")
    facts = {
        "Seeds": f"{trials[0].seed} to {trials[-1].seed}",
        "Median time when seated": _amount(summary["median_seconds"], "s"),
        "Force, 95th percentile": _amount(summary["p95_force_n"], "N", 1),
        "Highest force": _amount(summary["max_force_n"], "N", 1),
        "Entry error, 95th percentile": _amount(summary["p95_entry_error_mm"], "mm"),
    }

    def split(key: str) -> tuple[list[float], list[float]]:
        pairs = [(t.seated, value) for t in trials if (value := getattr(t, key)) is not None]
        return [value for seated, value in pairs if seated], [value for seated, value in pairs if not seated]

    labels = {"Time (s)": "seconds", "Peak force (N)": "peak_force_n", "Entry error (mm)": "entry_error_mm"}
    plot = histograms({label: split(key) for label, key in labels.items()})
    return Section(
        "",
        f"Seated {summary['seated']} of {len(trials)}: {summary['rate']:.1%} (95 % interval {low:.1%} to {high:.1%})",
        all(_as_it_should(case, trial) for trial in trials),
        notes,
        facts | _case_facts(case),
        [Picture("svg+xml", plot, "All trials, from the simulator's truth.")],
    )


def write_bench(path: Path, case: Case, trials: list[Trial], command: Sequence[str]) -> None:
    """The report of a bench. It runs two trials again to show them: the worst failure and the median success."""
    sections = [_summary_section(case, trials)]
    passed = sorted((t for t in trials if t.seated and t.outcome == Outcome.SEATED), key=lambda t: t.seconds)
    failed = [t for t in trials if not (t.seated and t.outcome == Outcome.SEATED)]
    failed.sort(key=lambda t: (t.outcome != Outcome.SEATED, -t.peak_force_n))
    if failed:
        head = "Seed", "Outcome", "Seated", "Time (s)", "Peak force (N)", "Entry error (mm)", "Message"
        rows = [
            (
                t.seed,
                t.outcome,
                "yes" if t.seated else "no",
                f"{t.seconds:.2f}",
                f"{t.peak_force_n:.1f}",
                _amount(t.entry_error_mm, ""),
                t.message,
            )
            for t in failed[:MAX_ROWS]
        ]
        heading = (
            "Failures, worst first" if len(rows) == len(failed) else f"The worst {len(rows)} of {len(failed)} failures"
        )
        sections.append(Section(heading, table=[head, *rows]))
        sections.append(_trial_section("The worst failure", case, traced(case, failed[0].seed), command))
    if passed:
        sections.append(
            _trial_section("The median success", case, traced(case, passed[len(passed) // 2].seed), command)
        )
    write_page(path, f"c2f bench: {_task(case).name}", sections)
