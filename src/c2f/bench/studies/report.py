"""A study's JSON, and the page that is drawn from it."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from c2f.bench.report_page import Picture, Section, write_page
from c2f.bench.report_plots import COLORS, GREY, svg
from c2f.bench.studies.plan import Result, Study
from c2f.files import replacing
from c2f.workers import code_digest

FORMAT = 1
Record = dict[str, Any]


def _means(study: Study, rows: Sequence[Record]) -> dict[str, list[float]]:
    """Of each series. The interval adds those of its rows as independent errors."""
    means = {}
    for series in dict.fromkeys(row["series"] for row in rows):
        figures = np.array([f for row in rows if row["series"] == series and (f := row["figures"].get(study.averaged))])
        if len(figures):
            mean, (below, above) = figures[:, 0].mean(), np.linalg.norm(figures[:, 1:] - figures[:, :1], axis=0)
            means[series] = [round(v, 1) for v in (mean, mean - below / len(figures), mean + above / len(figures))]
    return means


def record(study: Study, results: Sequence[Result], head: Record) -> Record:
    """All that a study found, as plain data."""
    rows: list[Record] = [
        {"group": row.group, "series": row.series, "setting": row.setting, "paper": row.paper, "training": training}
        | score
        for row, score, _, training in results
    ]
    notes = list(dict.fromkeys([*study.notes, *(note for row in rows for note in row.pop("notes", ()))]))
    if any(row["training"] and row["training"].get("code") != code_digest() for row in rows):
        notes.append("Another version of c2f trained some of these networks. Give a new --out to train them again.")
    about = {"measured_on": study.measured_on, "metrics": study.metrics, "paper": study.paper, "notes": notes}
    return {"format": FORMAT, **head, **about, "averaged": study.averaged, "means": _means(study, rows), "rows": rows}


def with_interval(figure: Sequence[float] | None) -> str:
    """A figure as text."""
    return "{:.3g} ({:.3g} to {:.3g})".format(*figure) if figure else "none"


def tables(found: Record) -> dict[str, list[list[str]]]:
    """Of each group of rows; the first line is the head."""
    made: dict[str, list[list[str]]] = {}
    for row in found["rows"]:
        peers = [other for other in found["rows"] if other["group"] == row["group"]]
        cells = {"": row["series"], " ": row["setting"]}
        for key, heading in found["metrics"].items():
            cells[heading] = with_interval(row["figures"].get(key))
            if any(key in other["paper"] for other in peers):
                cells[f"Paper: {heading}"] = f"{row['paper'][key]:g}" if key in row["paper"] else ""
        made.setdefault(row["group"], [list(cells)]).append(list(cells.values()))
    return made


@svg
def _plot(rows: Sequence[Record], key: str, heading: str) -> Figure:
    figure = Figure(figsize=(5.6, 3.2))
    axes = figure.subplots()
    settings, series = (list(dict.fromkeys(row[part] for row in rows)) for part in ("setting", "series"))
    for i, name in enumerate(series):
        color, beside = (*COLORS, "#e69f00", GREY)[i % 6], 0.6 * (i + 0.5) / len(series) - 0.3
        own = [(settings.index(row["setting"]) + beside, row) for row in rows if row["series"] == name]
        x, y, low, high = np.reshape([(x, *r["figures"][key]) for x, r in own if key in r["figures"]], (-1, 4)).T
        axes.errorbar(x, y, np.maximum(0, [y - low, high - y]), fmt="o", color=color, label=name, clip_on=False)
        published = np.reshape([(x, row["paper"][key]) for x, row in own if key in row["paper"]], (-1, 2))
        axes.plot(*published.T, "x", color=color, markersize=9, clip_on=False)
    if any(key in row["paper"] for row in rows):
        axes.plot([], [], "x", color="black", label="the paper")
    axes.set_xticks(range(len(settings)), settings)
    axes.set(ylabel=heading, xlim=(-0.5, len(settings) - 0.5), ylim=(0, 100 if heading.endswith("%") else None))
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def _training(rows: Sequence[Record]) -> Section:
    table = {
        json.dumps(facts): [
            f"{row['series']}, {row['setting']}",
            *(facts[key] for key in ("samples", "steps", "parameters", "minutes")),
            ", ".join(f"{name} {error:g}" for name, error in facts["held_out"].items()),
        ]
        for row in reversed(rows)
        if (facts := row["training"])
    }
    head = ["First used for", "Images", "Steps", "Parameters", "Minutes", "Errors on held-out simulated images"]
    return Section("The networks", table=[head, *reversed(table.values())])


def write(found: Record, out: Path) -> None:
    """Write ``NAME.json`` and ``NAME.html``."""
    with replacing(out / f"{found['study']}.json") as scratch:
        scratch.write_text(json.dumps(found, indent=1) + "\n")
    facts = {"Scale": found["scale"], "Seed": str(found["seed"])}
    facts |= {f"Mean {found['averaged']}, {name}": with_interval(mean) for name, mean in found["means"].items()}
    notes = [
        f"The paper: {found['paper']}",
        *found["notes"],
        "Intervals are 95 %, over the test's trials or images. They leave out how one training differs from the next.",
    ]
    verdict, smoke = f"Measured on {found['measured_on']}.", found["scale"] == "smoke"
    verdict += " At this scale the networks learn nothing, so the figures only show that the study runs." * smoke
    sections = [Section("", verdict, not smoke, notes, facts, command=found["command"])]
    for group, table in tables(found).items():
        rows = [row for row in found["rows"] if row["group"] == group]
        pictures = [
            Picture("svg+xml", _plot(rows, key, heading), heading)
            for key, heading in found["metrics"].items()
            if any(key in row["figures"] for row in rows)
        ]
        sections.append(Section(group, pictures=pictures, table=table))
    write_page(out / f"{found['study']}.html", f"Study: {found['study']}", [*sections, _training(found["rows"])])
