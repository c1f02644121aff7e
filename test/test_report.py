import os
import re
import shlex
import shutil
import subprocess
from base64 import b64decode
from dataclasses import replace
from html.parser import HTMLParser
from io import BytesIO
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from c2f.bench import report, report_trials
from c2f.bench.batch import Case
from c2f.bench.report_cause import find_cause
from c2f.bench.report_page import Section, write_page
from c2f.bench.trial import Sample, Trial
from c2f.cli import main
from c2f.control.stage import Phase
from c2f.parts.task import load_task
from c2f.settings import Settings

TASK = load_task("square_0.5mm")
MARKUP = '<script>document.title = "ran"</script><img src=x> $\\frac{ & {{ 7 }}'
FRAMES = [np.full((48, 64, 3), level, "uint8") for level in (0, 120, 240)]


class Page(HTMLParser):
    """A report's text, tags and embedded images."""

    def __init__(self, path):
        super().__init__()
        self.text, self.tags, self.images = "", set(), []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            kind, data = re.fullmatch(r"data:image/(.+);base64,(.+)", dict(attributes)["src"]).groups()
            data = b64decode(data)
            self.images.append(Image.open(BytesIO(data)) if kind == "webp" else ElementTree.fromstring(data))

    def handle_data(self, data):
        self.text += data


def trial_of(path_mm, outcome="JAMMED", seated=False, force=5.0, seed=0):
    """A trial that passes these (sideways, gap) points a second apart, then retreats."""
    trace = [Sample(i, Phase.INSERT, x / 1000, gap / 1000, force * (i == 1)) for i, (x, gap) in enumerate(path_mm)]
    trace.append(trace[-1]._replace(time=len(trace), phase=Phase.RETREAT))
    return Trial(seed, seated, outcome, len(trace), force, None, False, 0, "Stopped.", trace)


@pytest.mark.parametrize(
    ("trial", "tick", "words"),
    [
        (trial_of([(9, 90), (7, 70)]), 1, "never reached the entry. It was 30.0 mm above it, and 7.0 mm to the side"),
        (trial_of([(2, 50), (1.2, 40), (1.1, 40), (1, 60)]), 1, "met the entry 1.20 mm off, with 0.5 mm of clearance"),
        (trial_of([(70, 50), (70, 20), (70, 5)]), 1, "never went in"),
        (trial_of([(0, 50), (0, 30), (0, 8), (0, 8), (0, 60)]), 2, "stopped 8.0 mm short"),
        (trial_of([(0, 30), (0, 0), (0, 60)]), 2, "pulled back out"),
        (trial_of([(0, 30), (0, 0)], "TIMEOUT"), 1, "not verified in time"),
        (trial_of([(0, 30), (0, 0)], "UNVERIFIED", seated=True), 1, "supervisor answered UNVERIFIED"),
        (trial_of([(0, 50), (0, 40), (0, 0)], "SEATED", force=41), 1, "force reached 41.0 N"),
        (trial_of([(np.nan, np.nan)] * 2, "NOT_FOUND"), 1, "no fixed part"),
    ],
)
def test_a_failure_is_named_and_placed(trial, tick, words):
    cause = find_cause(trial, TASK)
    assert cause.tick == tick and words in cause.text


def test_a_failed_run_leaves_a_report_and_an_animation(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = shutil.copytree(TASK.folder, tmp_path / "<my> ring") / "task.yaml"
    file.write_text(re.sub(r"(?m)^model.*$", "", file.read_text()) + "\n")
    (tmp_path / "cell.yaml").write_text("retries: 0")
    words = ["run", "<my> ring", "--condition", "blocked", "--settings", "cell.yaml", "--seed", "2"]
    result = CliRunner().invoke(main, [*words, "--animation", "run.webp"])
    assert result.exit_code == 1
    page = Page(tmp_path / result.output.split("Report: ")[1].strip())
    assert "c2f run: <my> ring" in page.text and "mm short of its seat" in page.text
    assert shlex.join(["c2f", *words]) in page.text
    film, plot, still = page.images
    assert film.n_frames > 20 and still.n_frames == 1
    assert {"insert", "Force (N)", "went wrong"} <= set(plot.itertext())
    assert Image.open(tmp_path / "run.webp").n_frames > 20


def test_a_bench_shows_a_false_seated_first_and_runs_two_trials_again(tmp_path, monkeypatch):
    trials = [trial_of([(0, 30), (0, 8)], force=seed / 10, seed=seed) for seed in range(70)]
    trials[3] = replace(trials[3], outcome="SEATED", message=MARKUP)
    for seed in (5, 6, 7):
        trials[seed] = replace(trials[seed], outcome="SEATED", seated=True, seconds=seed)
    again = []
    monkeypatch.setattr(report_trials, "traced", lambda case, seed: again.append(seed) or trials[seed])
    report_trials.write_bench(tmp_path / "a.html", Case(TASK.name, Settings()), trials, ["c2f", "run", TASK.name])
    page = Page(tmp_path / "a.html")
    assert again == [3, 6]
    for words in ("Seated 3 of 70", "contradicts 1 SEATED", "The worst 50 of 67", "simulator says otherwise", MARKUP):
        assert words in page.text
    assert "script" not in page.tags


def write_demo(path):
    phases = ["locate", MARKUP, "retreat"]
    times, facts = [0, 1, 2], {MARKUP: MARKUP}
    report.write_demo(path, MARKUP, "JAMMED", MARKUP, facts, times, phases, [90, 4, 30], [0, 9, 0], FRAMES, times)


def test_a_failed_demo_says_where_it_gave_up(tmp_path):
    write_demo(tmp_path / "a.html")
    page = Page(tmp_path / "a.html")
    assert "at 1.00 s, with 4.0 mm to go" in page.text
    assert page.images[0].n_frames == 3 and MARKUP in page.images[1].itertext()
    report.write_demo(tmp_path / "b.html", "ring", "BAD_GOAL", "No such task.", {}, [], [], [], [], [], [])
    assert "No such task." in Page(tmp_path / "b.html").text


def test_a_training_shows_its_curves_and_its_problem(tmp_path):
    curves = {"loss": ([1, 2, 3], [100, 1, np.nan]), "empty": ([], [])}
    report.write_training(tmp_path / "a.html", "ring", {"Steps": "3"}, curves, FRAMES, problem="The loss is NaN.")
    page = Page(tmp_path / "a.html")
    assert "The loss is NaN." in page.text and "Trained" not in page.text
    assert "loss" in page.images[0].itertext() and page.images[2].n_frames == 3


@given(st.lists(st.sampled_from([*"<>&\"'/= aé", "script", "{{", "</pre>", "<!--"]), min_size=1).map("".join))
def test_any_text_stays_text(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "text.html"
    pages = []
    for words in ("§", text):
        write_page(path, "title", [Section(words, words, True, [words], {words: words}, (), [[words]] * 2, words)])
        pages.append(Page(path))
    assert (pages[1].tags, pages[1].text) == (pages[0].tags, pages[0].text.replace("§", text))


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")
def test_chromium_shows_the_verdict_the_animation_and_the_plot(tmp_path):
    write_demo(tmp_path / "a.html")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
    flags += " --disable-component-update --window-size=1200,900" + " --no-sandbox" * (os.geteuid() == 0)
    files = f"--user-data-dir={tmp_path}/profile", f"--screenshot={tmp_path}/a.png", (tmp_path / "a.html").as_uri()
    subprocess.run(["chromium", *flags.split(), *files], check=True, capture_output=True, timeout=300)
    shown = np.array(Image.open(tmp_path / "a.png").convert("RGB")).astype(int)

    def pixels(color):
        return (abs(shown - color).max(axis=2) < 6).sum()

    assert pixels((0xFC, 0xEF, 0xEE)) > 30_000  # The failure's banner.
    assert max(pixels(frame[0, 0]) for frame in FRAMES[:2]) + pixels(FRAMES[2][0, 0]) > 150_000
    assert pixels((0x00, 0x72, 0xB2)) > 100  # The error's line.
