import json
import shutil
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from c2f.bench import compare
from c2f.bench.trial import Trial
from c2f.cli import main
from c2f.parts.task import BUILTIN_DIR


@pytest.fixture
def tasks(tmp_path, monkeypatch):
    """Two tasks with no model, in an empty working folder. One has a name that is Markdown."""
    monkeypatch.chdir(tmp_path)
    for name, source in (("loose", "square_2.5mm"), ("<b>|*tight*", "square_0.5mm")):
        file = shutil.copytree(BUILTIN_DIR / source, tmp_path / name) / "task.yaml"
        file.write_text("".join(line for line in file.read_text().splitlines(True) if not line.startswith("model")))
    return "loose", "<b>|*tight*"


@pytest.fixture
def ran(monkeypatch):
    """Puts made-up trials in place of simulated ones, and lists those that ran. ``icp`` seats even seeds alone."""
    ran = []

    def run(case, seed):
        if len(ran) == 9 and "killed" not in ran:
            ran.append("killed")
            raise KeyboardInterrupt
        ran.append((case.task, case.settings.method, seed))
        seated = case.settings.method == "servo" or seed % 2 == 0
        return Trial(seed, seated, "SEATED" if seated else "JAMMED", seed - 7.0, 5.0, 0.1, False, 0, "")

    monkeypatch.setattr(compare.Case, "run", run)
    monkeypatch.setattr(compare.Case, "fingerprint", lambda case: f"{len(case.task)}{case.settings.method}")
    return ran


def c2f(*words):
    return CliRunner().invoke(main, ["compare", "--jobs", "1", *words])


def test_a_real_trial_is_measured_then_drawn_from_the_json_alone(tasks, tmp_path):
    assert c2f("loose", "--method", "servo", "--trials", "1", "--seed", "3", "--only", "measure").exit_code == 0
    assert not (tmp_path / "docs").exists()
    (trial,) = json.loads((tmp_path / "out/comparison.json").read_text())["entries"][0]["trials"]
    shutil.rmtree("loose")
    assert c2f("--only", "draw").exit_code == 0
    page = (tmp_path / "docs/comparison.md").read_text()
    assert "    c2f compare loose --method servo --trials 1 --seed 3\n" in page
    assert (trial["seed"], trial["seated"]) == (3, True)
    assert f"| loose | {trial['seconds']:.2f} |" in page
    assert "servo" in ElementTree.parse(tmp_path / "docs/comparison.svg").getroot().itertext()


def test_a_killed_comparison_resumes_and_runs_each_trial_once(tasks, ran, tmp_path):
    words = *tasks, "--method", "servo", "--method", "icp", "--trials", "4", "--seed", "10"
    assert c2f(*words).exit_code == 1
    assert c2f("--only", "draw").exit_code == 0
    assert "2 batches are missing" in (tmp_path / "docs/comparison.md").read_text()
    assert c2f(*words).exit_code == c2f(*words).exit_code == 0
    ran.remove("killed")
    assert ran == [(task, method, seed) for task in tasks for method in ("servo", "icp") for seed in range(10, 14)]
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["comparison.json"]
    page = (tmp_path / "docs/comparison.md").read_text()
    assert "| loose | **4** (51 to 100 %) | **2** (15 to 85 %) |" in page
    assert "| &#60;b&#62;&#124;&#42;tight&#42; | 4.50 | 4.00 |" in page
    assert "missing" not in page


def test_other_seeds_are_not_taken_for_finished(tasks, ran):
    for trials in ("1", "2"):
        assert c2f("loose", "--method", "icp", "--trials", trials, "--only", "measure").exit_code == 0
    assert [seed for *_, seed in ran] == [0, 0, 1]


@pytest.mark.parametrize("other", [("--method", "servo"), ("--method", "icp", "--seed", "1")])
def test_finished_results_are_not_dropped(tasks, ran, tmp_path, other):
    assert c2f("loose", "--method", "icp", "--trials", "1", "--only", "measure").exit_code == 0
    before = (tmp_path / "out/comparison.json").read_text()
    assert "would drop" in c2f("loose", *other, "--trials", "1").output
    assert (tmp_path / "out/comparison.json").read_text() == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("loose", "--trials", "1"), "needs a model"),
        (("loose", "./loose", "--method", "icp"), "same name"),
        (("--only", "draw"), "Cannot read"),
        (("--only", "draw", "--json", "loose/task.yaml"), "not valid JSON"),
        (("loose", "--method", "icp", "--json", "other.json"), "is no comparison"),
        (("--page", "page.svg"), "must end in .md"),
    ],
)
def test_bad_input_is_refused_with_nothing_written(tasks, tmp_path, words, cause):
    (tmp_path / "other.json").write_text('{"format": 2}')
    result = c2f(*words)
    assert result.exit_code != 0 and cause in result.output
    assert not (tmp_path / "out").exists() and not (tmp_path / "docs").exists()
    assert (tmp_path / "other.json").read_text() == '{"format": 2}'
