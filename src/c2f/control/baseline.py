"""The belief of the baselines: one more ICP at the bottleneck, and then none."""

from dataclasses import replace

import numpy as np

from c2f.control.locate import at_rest
from c2f.geometry.pose import Array, levelled
from c2f.parts.task import Task
from c2f.perception.belief import Belief, Sighting
from c2f.perception.locator import Locator

# Calibration and grasp error, which nothing here measures.
_COVARIANCE = np.diag(np.array([0.003, 0.003, 0.0022, 0.01, 0.01, 0.025]) ** 2)


class IcpEstimator:
    """An `Estimator` for the methods ``icp`` and ``spiral``."""

    def __init__(self, task: Task, locator: Locator, hand_from_camera: Array, base_from_fixed: Array) -> None:
        self._task, self._locator, self._hand_from_camera = task, locator, hand_from_camera
        self._located = base_from_fixed
        self._belief: Belief | None = None
        self.searched = False

    def update(self, sighting: Sighting) -> Belief | None:
        """See `Estimator`."""
        task, self.searched = self._task, False
        if self._belief is None:
            belief = Belief(sighting.frame.stamp, levelled(self._located), task.hand_from_moving, _COVARIANCE, 0.0)
            away = belief.fixed_from_moving(sighting.base_from_hand) - task.fixed_from_bottleneck
            if np.linalg.norm(away[:3, 3]) > 0.005 or not at_rest(sighting):
                return None
            camera = sighting.base_from_hand @ self._hand_from_camera
            found = self._locator.locate(sighting.frame, camera, near=self._located)
            self.searched = True
            best = found.base_from_fixed if found.sure and found.base_from_fixed is not None else self._located
            self._belief = replace(belief, base_from_fixed=levelled(best), confidence=found.confidence)
        return replace(self._belief, stamp=sighting.frame.stamp)
