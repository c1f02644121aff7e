"""Faults that users of real arms and cameras have reported, each played against the whole control loop.

Those of the Sawyer's link are in sawyer/, and those of calibration files in test_calibration_import.py.
"""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from c2f.bench.trial import Rig
from c2f.control.goal import Goal
from c2f.control.signals import Command
from c2f.control.stage import Outcome, Phase, Report
from c2f.control.stages import LocalJob
from c2f.errors import C2FError
from c2f.geometry.pose import apply, pose
from c2f.nodes.frames import Shot
from c2f.parts.task import load_task
from c2f.perception.frame import ArrayFrame
from c2f.perception.locator import Locator
from c2f.settings import Settings
from c2f.sim.cell import Cell
from c2f.sim.still import Still

TASK, SETTINGS = load_task("square_0.5mm"), Settings()
GOAL = Goal(TASK.name, keep_holding=True)


def make_rig(goal=GOAL, settings=SETTINGS):
    rig = Rig(Cell(TASK, settings, 3), settings)
    if goal:
        rig.supervisor.start(goal, 0.0)
    return rig


def run(rig, until=lambda: False):
    while rig.supervisor.busy and not until():
        rig.tick()
    return rig.supervisor.result


def speed(rig):
    return np.linalg.norm(rig.cell.view.twist[:3])


def assert_rests(rig):
    for _ in range(30):
        rig.tick()
    assert np.abs(rig.cell.read().velocities).max() < 0.005


def script_stage(rig, stage, answer):
    """Put a stage that answers each arm state in the real one's place."""
    start = rig.stages.start

    def start_scripted(name, goal):
        if name != stage:
            return start(name, goal)
        rig.stages.jobs[name] = LocalJob(SimpleNamespace(wants_frame=lambda now: False, tick=answer))
        return rig.stages.jobs[name]

    rig.stages.start = start_scripted


def know_the_place(rig, error=(0, 0, 0)):
    found = pose(error) @ rig.cell.scene.base_from_fixed
    script_stage(rig, "locate", lambda s: Report(s.stamp, Phase.LOCATE, base_from_fixed=found, outcome=Outcome.DONE))


def ramming(signs=(1, 1, 1), twist=(0, 0, -5, 0, 0, 0), phase=Phase.INSERT, settings=SETTINGS):
    """A rig whose fine policy asks for one twist for ever."""
    rig = make_rig(settings=settings)
    know_the_place(rig)
    script_stage(rig, "fine", lambda state: Report(state.stamp, phase, np.array(twist, float)))
    read = rig.cell.read
    rig.cell.read = lambda: replace(read(), force=read().force * signs)
    return rig


def test_mirrored_wrench_axes_trip_the_guard_on_the_same_tick():
    ends = set()
    for signs in [(1, 1, 1), (-1, 1, 1), (1, -1, 1), (1, 1, -1)]:
        rig = ramming(signs, twist=(0, 0, -0.02, 0, 0, 0))
        cell, read = rig.cell, rig.cell.read
        cell.read = lambda c=cell, r=read, s=signs: replace(
            r(), force=r().force + max(0.0, c.time - 1) * np.multiply(s, (20, 30, 40))
        )
        ends.add((run(rig).outcome, cell.time))
    ((outcome, time),) = ends
    assert outcome == Outcome.FORCE_LIMIT and 1.3 < time < 1.6


def test_an_arm_that_falls_short_and_a_coarse_pose_3_mm_off_still_insert():
    rig = make_rig()
    know_the_place(rig, (0.0022, -0.0022, 0))
    send = rig.cell.send
    rig.cell.send = lambda velocities: send(velocities * 0.97)  # Open loop, it would end 7 mm short.
    assert run(rig).outcome == Outcome.SEATED and rig.cell.truth.seated


@pytest.mark.parametrize("moving", [True, False])
def test_an_arm_that_sags_or_drifts_is_a_fault(moving):
    rig = ramming(twist=(0, 0, -0.02 * moving, 0, 0, 0))
    send = rig.cell.send
    rig.cell.send = lambda velocities: send(velocities + 0.06 * np.eye(7)[1])
    result = run(rig)
    assert result.outcome == Outcome.FAULT and "right_j1 does not follow" in result.message and rig.cell.time < 1


@pytest.mark.parametrize(("lead", "ticks_moving"), [(0, 10), (1, 0), (-1, 0)], ids=["fresh", "future", "stale"])
def test_a_command_lasts_a_tenth_of_a_second_and_none_comes_from_another_clock(lead, ticks_moving):
    rig, sent = make_rig(None), []
    rig.cell.send = sent.append
    rig.bridge.command(Command(lead, np.array([0.01, 0, 0, 0, 0, 0])), 0)
    for tick in range(20):
        rig.bridge.tick(tick / 100)
    assert [v.any() for v in sent] == [tick < ticks_moving for tick in range(20)]


def test_a_cancel_leaves_no_velocity_behind():
    rig = make_rig()
    know_the_place(rig)
    run(rig, lambda: speed(rig) > 0.2)
    rig.supervisor.cancel()
    assert_rests(rig)


def test_streams_of_another_size_are_refused_with_both_sizes():
    info = SimpleNamespace(width=848, height=480, k=[612, 0, 424, 0, 612, 240, 0, 0, 1], d=[])
    with pytest.raises(C2FError, match=r"1280x720.*848x480"):
        Shot(info, SimpleNamespace(width=1280, height=720), None).frame(0)


@pytest.mark.parametrize("fault", ["silent", "repeating", "late"])
def test_a_camera_that_is_silent_stuck_or_seconds_late_stops_the_arm_in_time(fault):
    rig = make_rig()
    know_the_place(rig)
    run(rig, lambda: speed(rig) > 0.2)
    while (last := rig.tick()) is None:
        pass
    take = rig.cell.take_frame
    rig.cell.take_frame = {
        "silent": lambda: None,
        "repeating": lambda: take() and last,
        "late": lambda: (frame := take()) and replace(frame, stamp=frame.stamp - 2),
    }[fault]
    result = run(rig)
    assert result.outcome == Outcome.FAULT and "camera" in result.message
    assert rig.cell.time - last.view.time <= 0.35
    assert_rests(rig)


def test_a_located_pose_is_repeatable_and_an_ambiguous_one_is_not_taken_on_trust():
    sighting, view = Still(TASK, SETTINGS, 3, "nominal", "raster").neutral()
    camera, eye = sighting.frame.camera, view.base_from_camera
    rgb, depth = sighting.frame.color(camera.whole), sighting.frame.depth_mm(camera.whole)
    first, second = (Locator(TASK, SETTINGS).locate(ArrayFrame(0, camera, rgb, depth), eye) for _ in range(2))
    assert first.sure and (first.base_from_fixed == second.base_from_fixed).all()

    # With all but a corner of the part out of sight, many poses fit what is left.
    column = round(camera.project(apply(np.linalg.inv(eye), view.base_from_fixed[:3, 3]))[0]) - 12
    rgb, depth = rgb.copy(), depth.copy()
    rgb[:, column:], depth[:, column:] = 0, 0
    assert not Locator(TASK, SETTINGS).locate(ArrayFrame(0, camera, rgb, depth), eye).sure


@pytest.mark.parametrize(
    ("twist", "outcomes"),
    [
        ((0, 0, -5, 0, 0, 0), {Outcome.FORCE_LIMIT, Outcome.UNREACHABLE}),
        ((5, 0, 0, 0, 0, 0), {Outcome.UNREACHABLE}),
        ((0, 0, 0, 0, 0, 0), {Outcome.TIMEOUT}),
        ((np.nan,) * 6, {Outcome.FAULT}),
    ],
    ids=["down", "away", "dithering", "nan"],
)
def test_a_wild_policy_is_held_by_limits_outside_it(twist, outcomes):
    rig, fastest = ramming(twist=twist, settings=Settings(time_limit=4)), 0.0
    while rig.supervisor.busy:
        rig.tick()
        fastest = max(fastest, speed(rig))
    assert_rests(rig)
    assert rig.supervisor.result.outcome in outcomes and fastest < 0.13
    assert rig.cell.view.base_from_moving[0, 3] < SETTINGS.workspace.high[0] + 0.005
    assert rig.cell.truth.peak_force <= 30


def test_a_policy_that_never_gets_in_is_given_up_after_its_retries():
    rig = make_rig()
    know_the_place(rig)
    script_stage(rig, "fine", lambda state: Report(state.stamp, Phase.INSERT, outcome=Outcome.JAMMED, message="Stuck."))
    result = run(rig)
    assert (result.outcome, result.message, result.retries) == (Outcome.JAMMED, "Stuck.", SETTINGS.retries)


def test_a_policy_that_talks_on_after_the_seat_moves_nothing():
    rig = make_rig()
    know_the_place(rig)
    assert run(rig).outcome == Outcome.SEATED
    for _ in range(50):
        rig.stages.jobs["fine"].report = Report(rig.cell.time, Phase.INSERT, np.ones(6))
        rig.tick()
    assert rig.cell.truth.seated and np.abs(rig.cell.read().velocities).max() < 1e-4


def test_a_policys_word_alone_is_no_success():
    rig = make_rig()
    know_the_place(rig)
    script_stage(rig, "fine", lambda state: Report(state.stamp, Phase.VERIFY, confidence=1.0, outcome=Outcome.DONE))
    assert run(rig).outcome == Outcome.UNVERIFIED


def test_a_dry_run_shows_the_plan_and_moves_nothing():
    rig, sent = make_rig(replace(GOAL, dry_run=True)), []
    rig.cell.send = sent.append
    result = run(rig)
    assert result.outcome == Outcome.DONE and "would move" in result.message and not np.any(sent)


def test_the_ur5e_inserts_with_nothing_changed_but_its_description():
    rig = make_rig(settings=Settings(arm="ur5e"))
    assert run(rig).outcome == Outcome.SEATED and rig.cell.truth.seated and rig.cell.truth.peak_force < 30
