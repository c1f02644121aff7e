"""The limits that hold whatever a stage asks for."""

import numpy as np

from c2f.control.limits import MAX_SPEED, MAX_TURN_RATE, limited
from c2f.control.signals import ArmState
from c2f.control.stage import Outcome, Phase, Stop
from c2f.control.way_out import tip
from c2f.geometry.pose import Array, apply, stepped
from c2f.parts.task import Task
from c2f.settings import Settings

FREE_FORCE_LIMIT = 12.0  # Where nothing should touch.
RETREAT_FORCE_LIMIT = 30.0
LOOK_AHEAD = 0.1
TABLE_SLACK = 0.015  # The table's height, the grasp and the calibration are all a little off.
CAMERA_REACH = 0.06  # Camera and mount fit in this radius around the lens.
_SPEEDS = {Phase.ALIGN: 0.6, Phase.INSERT: 0.12, Phase.TWIST: 0.1, Phase.VERIFY: 0.03}
FREE_PHASES = Phase.LOCATE, Phase.APPROACH, Phase.ALIGN, Phase.HOME


def trespass(settings: Settings, task: Task | None, base_from_hand: Array) -> tuple[float, str]:
    """How far this pose is out of bounds (not above 0 if it is in), and in what way."""
    point, box = tip(task, base_from_hand), settings.workspace
    lens = apply(base_from_hand, np.array(settings.hand_from_camera.xyz))
    return max(
        (float(max((box.low - point).max(), (point - box.high).max())), "leave the workspace box"),
        (float(settings.table_height - TABLE_SLACK - point[2]), "go below the table"),
        (float(settings.table_height + CAMERA_REACH - lens[2]), "bring the camera too near the table"),
    )


def guarded(twist: Array, phase: Phase, state: ArmState, force: float, task: Task | None, settings: Settings) -> Array:
    """The twist within the phase's speed limit. Raises `Stop` where no motion is safe."""
    if not np.isfinite(twist).all():
        raise Stop(Outcome.FAULT, f"The {phase} stage asked for a speed that is not a number.")
    limit = task.file.force_limit_n if task else FREE_FORCE_LIMIT
    limit = min(limit, FREE_FORCE_LIMIT) if phase in FREE_PHASES else limit
    if phase == Phase.RETREAT:  # It may start under load, so it watches for a rising force by itself.
        limit = RETREAT_FORCE_LIMIT
    if force > limit:
        raise Stop(Outcome.FORCE_LIMIT, f"The force passed {limit:.0f} N in the {phase} phase. Clear the way.")
    twist = limited(twist, _SPEEDS.get(phase, MAX_SPEED), MAX_TURN_RATE)
    ahead, what = trespass(settings, task, stepped(state.base_from_hand, twist * LOOK_AHEAD))
    if ahead > max(0.0, trespass(settings, task, state.base_from_hand)[0]) + 1e-4:
        raise Stop(Outcome.UNREACHABLE, f"The move would {what}. Move the fixed part, or check the settings.")
    return twist
