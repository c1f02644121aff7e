"""The studies of Valassakis, Di Palo and Johns (2021), by simulated insertions."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from c2f.bench.studies.plan import Choices, Result, Row, Study
from c2f.bench.studies.trial_test import METRICS, TrialTest
from c2f.control.stages import prepare
from c2f.learning import expert
from c2f.learning.course import Course, digest
from c2f.learning.model_folder import write_end_to_end
from c2f.learning.views import Sense, ViewSource
from c2f.parts.task import Task, load_task, portable_name, task_digest
from c2f.perception.card import END_TO_END_FOLDER
from c2f.perception.model import Model
from c2f.settings import Method, Settings

THREE_TASKS = "round_5mm", "screw_2.5mm", "square_0.5mm"
SQUARES = "square_2.5mm", "square_1.25mm", "square_0.5mm"
# The image's height, the network's width, steps, batch and trials.
NETWORKS = {"smoke": (64, 4, 2, 4, 1), "reduced": (64, 12, 3000, 32, 20), "full": (128, 32, 100_000, 64, 100)}
DATASET_SIZES = {"smoke": [8], "reduced": [1500, 15_000], "full": [10_000, 50_000, 100_000, 150_000]}
SPEEDS = {"smoke": [0.5], "reduced": [0.5], "full": [0.75, 0.5, 0.25]}
# The paper's share of successes, in per cent, on each of the squares.
INPUTS: dict[Sense, tuple[int, ...]] = {
    "depth": (80, 30, 0),
    "infrared": (100, 100, 5),
    "grey": (100, 100, 55),
    "colour": (100, 100, 100),
}
ARCHITECTURES = {
    "convolutions": (False, False, (100, 95, 55)),
    "convolutions + decoder": (False, True, (100, 100, 60)),
    "keypoints": (True, False, (100, 100, 100)),
    "keypoints + decoder": (True, True, (100, 100, 100)),
}
_SIMULATOR = "the simulator, with the raster renderer"
_PAPERS_NETWORK = (
    "'Coarse to fine' and end_to_end are the paper's network, trained alike by this study. Like icp, they get one "
    "try and no search in contact. The coarse stage is c2f's, whatever the dataset's size. policy is "
    "the task's own model, with its search and retries."
)


def _tasks(choices: Choices, default: Sequence[str]) -> list[Task]:
    return [load_task(name, choices.settings.task_dirs) for name in choices.tasks or default]


def _course(choices: Choices, task: Task, sense: Sense, count: int | None = None, **options: bool) -> Course:
    """The built-in squares share a network, as they share a model, except at the paper's scale."""
    size, width, steps, batch, _ = NETWORKS[choices.scale]
    shared = choices.scale != "full" and portable_name(task.folder) in SQUARES
    tasks, cell = tuple(map(load_task, SQUARES[::-1])) if shared else (task,), choices.settings
    mount = Settings(arm=cell.arm, hand_from_camera=cell.hand_from_camera, table_height=cell.table_height)
    source = ViewSource(digest([task_digest(one) for one in tasks]), tasks, mount, sense, size)
    fixed = {"width": width, "ray_axes": expert.ray_axes(tasks[0], cell).round(5).tolist(), "lit": sense != "depth"}
    fixed |= {} if task.symmetry.fit else {"yaw": False}
    data = ((source, count or DATASET_SIZES[choices.scale][-1]),)
    return Course("cloning", data, steps, batch, fixed | {"keypoints": True, "decoder": True} | options)


def _test(choices: Choices, task: Task, method: Method = "icp", speed: float = 1.0, **options: Any) -> TrialTest:
    retries = choices.settings.retries if method == "policy" else 0
    settings = choices.settings.model_copy(update={"method": method, "retries": retries, "speed": speed})
    model = _model(choices, task)
    content = digest(task_digest(task), model and model.card)
    return TrialTest(portable_name(task.folder), content, settings, NETWORKS[choices.scale][-1], **options)


def _model(choices: Choices, task: Task) -> Model | None:
    return prepare(str(task.folder), "icp", choices.settings)[1]


def _shared(choices: Choices) -> list[str]:
    note = "The three widest squares share one network and its images; the paper trains one for each."
    return [note] * (choices.scale != "full" and not choices.tasks)


def _untrained(choices: Choices, tasks: Sequence[Task]) -> list[str]:
    names = [task.name for task in tasks if not _model(choices, task)]
    return [f"policy is left out for {name}, which has no model for this cell. Run 'c2f train'." for name in names]


def baselines(choices: Choices) -> Study:
    """Coarse to fine against ICP alone and an end-to-end network, by task and by dataset size."""
    tasks, rows = _tasks(choices, THREE_TASKS), []

    def learnt(group: str, setting: str, task: Task, count: int | None = None) -> list[Row]:
        staged, whole = _test(choices, task, runs="coarse to fine"), _test(choices, task, "end_to_end")
        return [
            Row(group, "coarse to fine", setting, _course(choices, task, "colour", count), staged),
            Row(group, "end_to_end", setting, _course(choices, task, "whole", count), whole),
        ]

    for task in tasks:
        methods: list[Method] = ["policy", "icp"] if _model(choices, task) else ["icp"]
        rows += [Row("By task", method, task.name, None, _test(choices, task, method)) for method in methods]
        rows += learnt("By task", task.name, task)
    for count in DATASET_SIZES[choices.scale]:
        rows += learnt(f"On {tasks[-1].name}, by training images", str(count), tasks[-1], count)

    def export(results: Sequence[Result], out: Path, command: str) -> None:
        for task, result in zip(tasks, (r for r in results if r.row.series == "end_to_end"), strict=False):
            assert result.network is not None
            write_end_to_end(
                out / task.name / END_TO_END_FOLDER, result.network.parent, task, choices.settings, command
            )

    paper = (
        "Coarse to fine reaches about 100 % on all three tasks, far above both baselines. It gives plots, not figures."
    )
    return Study(
        _SIMULATOR, METRICS, rows, paper, [_PAPERS_NETWORK, *_shared(choices), *_untrained(choices, tasks)], export
    )


def stress(choices: Choices) -> Study:
    """A torch, clutter and other speeds, for policy and end_to_end."""
    tasks, rows = _tasks(choices, THREE_TASKS[-1:]), []
    cases: dict[str, dict[str, Any]] = {name: {"condition": name} for name in ("nominal", "torch", "clutter")}
    cases |= {f"speed {speed:g}": {"speed": speed} for speed in SPEEDS[choices.scale]}
    for task in tasks:
        group, course = f"On {task.name}, by condition", _course(choices, task, "whole")
        for name, case in cases.items():
            if _model(choices, task):
                rows.append(Row(group, "policy", name, None, _test(choices, task, "policy", **case)))
            rows.append(Row(group, "end_to_end", name, course, _test(choices, task, "end_to_end", **case)))
    paper = "On the 0.5 mm square, coarse to fine keeps its success under each of them. It gives plots, not figures."
    notes = ["end_to_end gets one try and no search in contact.", *_untrained(choices, tasks)]
    return Study(_SIMULATOR, METRICS, rows, paper, notes)


def _fine_stage(choices: Choices, series: str, published: Sequence[int], sense: Sense, **options: bool) -> list[Row]:
    rows = []
    for task in _tasks(choices, SQUARES):
        course, test = _course(choices, task, sense, None, **options), _test(choices, task, runs="fine stage")
        paper = {} if choices.tasks else {"seated": published[SQUARES.index(task.name)]}
        rows.append(Row("By task", series, task.name, course, replace(test, sense=sense), paper))
    return rows


_FINE_ONLY = "The fine stage runs alone, from within 15 mm and 15° of the bottleneck, with one try and no search."


def inputs(choices: Choices) -> Study:
    """Colour, grey, stereo infrared and depth, at three clearances."""
    rows = [row for sense, paper in INPUTS.items() for row in _fine_stage(choices, sense, paper, sense)]
    paper = "Colour is best, then grey, infrared and depth. Its figures are from a real arm."
    return Study(_SIMULATOR, METRICS, rows, paper, [_FINE_ONLY, *_shared(choices)])


def architectures(choices: Choices) -> Study:
    """Convolutions or keypoints, with and without the depth decoder."""
    rows = [
        row
        for name, (keypoints, decoder, paper) in ARCHITECTURES.items()
        for row in _fine_stage(choices, name, paper, "colour", keypoints=keypoints, decoder=decoder)
    ]
    paper = "Keypoints beat convolutions at 0.5 mm, and the decoder changes little. Its figures are from a real arm."
    return Study(_SIMULATOR, METRICS, rows, paper, [_FINE_ONLY, *_shared(choices)])
