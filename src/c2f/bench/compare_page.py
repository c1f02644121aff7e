"""Draws a comparison as a Markdown page with its plot."""

import re
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import get_args
from urllib.parse import quote

import numpy as np
from matplotlib.figure import Figure

from c2f.bench.compare import Compared, Comparison, Entry, Summary
from c2f.bench.report_plots import COLORS, svg
from c2f.errors import C2FError
from c2f.files import replacing

_METHODS = {
    "servo": "Tracks the CAD edges of both parts, and searches in contact only where it is unsure.",
    "policy": "Steers by a network that was trained in simulation.",
    "icp": "Aligns the depth image with the CAD, then goes straight down.",
    "spiral": "As `icp`, then a spiral search by force.",
}


def _methods(comparison: Comparison) -> list[Compared]:
    return [method for method in get_args(Compared) if any(entry.method == method for entry in comparison.entries)]


def _loosest_first(comparison: Comparison) -> list[Entry]:
    return sorted(comparison.entries, key=lambda entry: -entry.clearance_mm)


@svg
def _plot(comparison: Comparison) -> Figure:
    figure = Figure((11, 3.6))
    rate, time, force = figure.subplots(1, 3, sharex=True)
    for method in _methods(comparison):
        entries, index = [e for e in _loosest_first(comparison) if e.method == method], get_args(Compared).index(method)
        x, summaries = [entry.clearance_mm for entry in entries], [entry.summary for entry in entries]
        style = {"color": COLORS[index], "marker": "os^D"[index], "markersize": 5, "zorder": 9 - index}
        rate.plot(x, [100 * s.seated / s.trials for s in summaries], label=method, **style)
        low, high = 100 * np.array([s.rate_interval for s in summaries]).T
        rate.fill_between(x, low, high, color=COLORS[index], alpha=0.13, linewidth=0)
        time.plot(x, np.array([s.median_seconds for s in summaries], float), **style)
        force.plot(x, [s.p95_force_n for s in summaries], **style)
    clearances = sorted({entry.clearance_mm for entry in comparison.entries})
    rate.set(title="Seated (%), with its 95 % interval", ylim=(-3, 103), xscale="log")
    rate.set_xlim(clearances[-1] * 1.2, clearances[0] / 1.2)
    rate.set_xticks(clearances, [f"{clearance:g}" for clearance in clearances])
    rate.minorticks_off()
    time.set(title="Median time when seated (s)", ylim=(0, max(1, 1.05 * time.get_ylim()[1])))
    force.set(title="Peak force, 95th percentile (N)", ylim=(0, max(1, 1.05 * force.get_ylim()[1])))
    for axes in (rate, time, force):
        axes.set_xlabel("Clearance a side (mm)")
        axes.grid(color="#e6e9ed")
    figure.legend(loc="outside upper center", ncols=4, fontsize="large")
    return figure


def _text(words: str) -> str:
    """Words that Markdown shows as they are."""
    return re.sub(r"[^\w .-]|(?<![^\W_])_|_(?![^\W_])", lambda match: f"&#{ord(match[0])};", words)


def _table(comparison: Comparison, cell: Callable[[Summary], str]) -> str:
    methods, cells = _methods(comparison), {(e.task, e.method): cell(e.summary) for e in comparison.entries}
    rows = [["Task", *(f"`{method}`" for method in methods)], ["---"] + ["---:"] * len(methods)]
    for task in dict.fromkeys(entry.task for entry in _loosest_first(comparison)):
        rows.append([_text(task), *(cells.get((task, method), "not run") for method in methods)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _figure(value: float | None, digits: int) -> str:
    return "none" if value is None else f"{value:.{digits}f}"


def _rate(summary: Summary) -> str:
    low, high = summary.rate_interval
    return f"**{summary.seated}** ({100 * low:.0f} to {100 * high:.0f} %)"


def write_comparison(path: Path, comparison: Comparison) -> None:
    """Write the page, and its plot beside it as SVG."""
    if not comparison.entries:
        raise C2FError("The comparison holds no results yet.")
    plot, first, count = path.with_suffix(".svg"), comparison.seed, comparison.trials
    methods = "\n".join(f"| `{method}` | {_METHODS[method]} |" for method in _methods(comparison))
    unfinished = f" The run is unfinished: {comparison.missing} batches are missing." if comparison.missing else ""
    page = f"""# The methods side by side

Every method ran the same {count} simulated trials of each task: seeds {first} to {first + count - 1},
condition {_text(comparison.condition)}, renderer {_text(comparison.renderer)}.{unfinished}
The figures are the simulator's truth, and times are simulated, so they do not depend on the computer's speed.
No real arm was used. This command writes the page:

{textwrap.indent(comparison.command, "    ")}

![Share seated, time and force against clearance, for each method]({quote(plot.name)})

| Method | How it finds the fit |
|---|---|
{methods}

## Trials seated, of {count}

With the rate's Wilson 95 % interval.

{_table(comparison, _rate)}

Trials that ended in `SEATED` and that the simulator does not count as seated: \
{sum(entry.summary.false_seated for entry in comparison.entries)}.

## Median time (s)

From the goal to the end of verify, over the seated trials alone.

{_table(comparison, lambda summary: _figure(summary.median_seconds, 2))}

## Peak force (N)

The 95th percentile, over all trials.

{_table(comparison, lambda summary: _figure(summary.p95_force_n, 1))}

## Entry error (mm)

The largest sideways offset of the mating outline when the part first reaches the entry. The 95th percentile, over the
trials that reach it.

{_table(comparison, lambda summary: _figure(summary.p95_entry_error_mm, 2))}
"""
    for file, content in ((plot, _plot(comparison)), (path, page.encode())):
        with replacing(file) as scratch:
            scratch.write_bytes(content)
