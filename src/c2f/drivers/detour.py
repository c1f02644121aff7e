"""Follows a path that another planner found, as a few straight moves. Only the supervisor ever commands the arm."""

from concurrent.futures import Future

import numpy as np

from c2f.control.line import MoveStage
from c2f.control.signals import ArmState
from c2f.control.stage import Outcome, Phase, Report
from c2f.errors import C2FError
from c2f.geometry.kinematics import Arm
from c2f.geometry.pose import Array, step_between
from c2f.perception.frame import Frame

TOLERANCE = 0.005  # How far the straight moves may stray from the path.
_METRES = np.repeat([1.0, 0.2], 3)  # A turn counts by how far it swings the camera and the held part.


def corners(path: list[Array]) -> list[Array]:
    """The poses after the first at which straight moves must stop to stay on the path (Douglas and Peucker)."""
    steps = np.array([step_between(path[0], hand) for hand in path]) * _METRES
    shares = np.clip(steps @ steps[-1] / max(steps[-1] @ steps[-1], 1e-12), 0, 1)
    strays = np.linalg.norm(steps - shares[:, None] * steps[-1], axis=1)
    worst = int(strays.argmax())
    return [path[-1]] if strays[worst] < TOLERANCE else corners(path[: worst + 1]) + corners(path[worst:])


class DetourStage:
    """A `Stage` that rests until ``plan`` gives rows of joint angles, then takes the hand along them to ``end``."""

    pixels = np.empty((0, 2))

    def __init__(self, arm: Arm, end: Array, speed: float, plan: "Future[Array]") -> None:
        self._arm, self._end, self._speed, self._plan = arm, end, speed, plan
        self._moves: list[MoveStage] = []

    def wants_frame(self, now: float) -> bool:
        """See `Stage`."""
        return False

    def see(self, frame: Frame, now: float) -> None:
        """See `Stage`."""

    def tick(self, state: ArmState) -> Report:
        """See `Stage`."""
        if not self._plan.done():
            return Report(state.stamp, Phase.APPROACH, np.zeros(6))
        if not self._moves:
            try:
                path = [state.base_from_hand, *map(self._arm.base_from_hand, self._plan.result()), self._end]
            except C2FError as error:
                return Report(state.stamp, Phase.APPROACH, outcome=Outcome.UNREACHABLE, message=str(error))
            self._moves = [MoveStage(self._arm, corner, self._speed) for corner in corners(path)]
        while (report := self._moves[0].tick(state)).outcome == Outcome.DONE and len(self._moves) > 1:
            del self._moves[0]
        return report
