"""The plots of reports, as SVG."""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from io import BytesIO
from itertools import groupby
from typing import Any, ParamSpec

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from numpy.typing import ArrayLike

COLORS = "#0072b2", "#d55e00", "#009e73", "#7a5195"  # Distinct to the colour-blind too.
BAD, GREY = "#b3261e", "#566270"
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # Users' text stays text.
    "svg.fonttype": "none",
    "svg.hashsalt": "c2f",  # The same data gives the same file.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLORS),
    "figure.constrained_layout.use": True,
    "legend.frameon": False,
}
P = ParamSpec("P")


def svg(plot: Callable[P, Figure]) -> Callable[P, bytes]:
    """Make a function that builds a figure do so in c2f's style, and return it as SVG."""

    @wraps(plot)
    def drawn(*args: P.args, **kwargs: P.kwargs) -> bytes:
        stream = BytesIO()
        with matplotlib.rc_context(_STYLE):
            plot(*args, **kwargs).savefig(stream, format="svg", metadata={"Date": None, "Creator": None})
        return stream.getvalue()

    return drawn


def plain(value: float, _: object = None) -> str:
    """A tick's label with no exponent markup."""
    return f"{value:g}"


@svg
def timeline(
    times: ArrayLike,
    phases: Sequence[str],
    errors_mm: Mapping[str, ArrayLike],
    forces_n: ArrayLike,
    clearance_mm: float | None = None,
    failed_at: float | None = None,
) -> Figure:
    """Errors and force against time, over a band for each phase."""
    figure, times = Figure((6.4, 4.2)), np.asarray(times)
    error, force = figure.subplots(2, sharex=True, height_ratios=(2, 1))
    for label, values in errors_mm.items():
        error.plot(times, np.maximum(values, 0), label=label)
    if clearance_mm:
        error.axhline(clearance_mm, color=GREY, linestyle=":", label="clearance")
    error.set_yscale("symlog", linthresh=0.1, linscale=0.5)
    error.yaxis.set_major_formatter(plain)
    error.set(ylabel="Error (mm)", ylim=(0, 1000))
    force.plot(times, forces_n, color=COLORS[2])
    force.set(xlabel="Time (s)", ylabel="Force (N)", ylim=(0, max(5, force.get_ylim()[1])))

    start, span, free_from = 0, np.ptp(times), -np.inf
    for band, (phase, ticks) in enumerate(groupby(phases)):
        end = start + len(list(ticks))
        left, right, start = times[start], times[min(end, len(times) - 1)], end
        for axes in (error, force):
            axes.axvspan(left, right, color="#eef1f4" if band % 2 else "white", linewidth=0, zorder=0)
        if (middle := (left + right) / 2) >= free_from:
            where = {"transform": error.get_xaxis_transform(), "rotation_mode": "anchor"}
            error.text(middle, 1.02, phase, color=GREY, rotation=35, **where)
            free_from = middle + 0.04 * span
    if failed_at is not None:
        error.axvline(failed_at, color=BAD, linestyle="--", label="went wrong")
        force.axvline(failed_at, color=BAD, linestyle="--")
    error.margins(x=0.005)
    force.margins(x=0.005)
    figure.legend(loc="outside lower center", ncols=4)
    return figure


@svg
def histograms(values: Mapping[str, tuple[Sequence[float], Sequence[float]]]) -> Figure:
    """For each label, its values in the trials that were seated and in those that were not."""
    figure = Figure((12, 2.8))
    row = figure.subplots(1, len(values), squeeze=False)[0]
    for axes, (label, groups) in zip(row, values.items(), strict=True):
        top = max([1e-3, *groups[0], *groups[1]]) * 1.05
        axes.hist(groups, 30, range=(0, top), stacked=True, color=(COLORS[0], BAD), label=("seated", "not seated"))
        axes.set(xlabel=label, ylim=(0, max(1, axes.get_ylim()[1])))
        axes.locator_params("y", integer=True)
    row[0].set_ylabel("Trials")
    row[0].legend()
    return figure


@svg
def curve(xs: ArrayLike, ys: ArrayLike, x_label: str, y_label: str) -> Figure:
    """One line, on a log scale if it falls a long way."""
    figure, values = Figure((6.4, 2.8)), np.asarray(ys, float)
    axes, finite = figure.subplots(), values[np.isfinite(values)]
    axes.plot(xs, values, marker="o" if len(values) < 20 else "")
    if len(finite) and 0 < 30 * finite.min() < finite.max():
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(plain)
    axes.set(xlabel=x_label, ylabel=y_label)
    return figure
