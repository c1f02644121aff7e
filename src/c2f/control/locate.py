"""The pose estimator's stage: finds the fixed part from where the arm stands."""

import numpy as np

from c2f.control.sight import LOCATE_TIME, Sight
from c2f.control.signals import ArmState
from c2f.control.stage import Outcome, Phase, Report
from c2f.geometry.pose import Array
from c2f.perception.belief import Sighting
from c2f.perception.frame import Frame
from c2f.perception.locator import Location, Locator

AT_REST = 0.02  # Each element of the twist.
TRIES = 3


def at_rest(sighting: Sighting) -> bool:
    """Whether the arm stood still enough for a sharp, well-placed frame."""
    return bool(abs(sighting.twist).max() < AT_REST)


class LocateStage:
    """A `Stage`. It ends DONE with a sure pose, or NOT_FOUND, with a pose if a closer look there may help."""

    pixels = np.empty((0, 2))

    def __init__(self, locator: Locator, hand_from_camera: Array, near: Array | None, charged: bool) -> None:
        self._locator, self._hand_from_camera, self._near = locator, hand_from_camera, near
        self._sight = Sight(self._locate, charged)
        self._found: list[Location] = []

    def wants_frame(self, now: float) -> bool:
        """See `Stage`."""
        return not self._settled

    def see(self, frame: Frame, now: float) -> None:
        """See `Stage`."""
        self._sight.see(frame, now)

    def tick(self, state: ArmState) -> Report:
        """See `Stage`."""
        self._sight.remember(state)
        self._found += [location for location in self._sight.take(state.stamp) if location]
        if self._settled:
            best = self._found[-1]
            return Report(
                state.stamp,
                Phase.LOCATE,
                confidence=best.confidence,
                base_from_fixed=best.base_from_fixed,
                outcome=Outcome.DONE if best.sure else Outcome.NOT_FOUND,
                message=best.message,
            )
        fault = self._sight.fault(state.stamp)
        return Report(state.stamp, Phase.LOCATE, outcome=Outcome.FAULT if fault else None, message=fault)

    @property
    def _settled(self) -> bool:
        return len(self._found) >= TRIES or any(found.base_from_fixed is not None for found in self._found)

    def _locate(self, sighting: Sighting) -> tuple[Location | None, float]:
        if not at_rest(sighting):
            return None, 0.0
        base_from_camera = sighting.base_from_hand @ self._hand_from_camera
        return self._locator.locate(sighting.frame, base_from_camera, near=self._near), LOCATE_TIME
