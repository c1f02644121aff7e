"""The ``policy`` method: the keypoint network's action, trusted while its rebuilt depth is right."""

import math
from dataclasses import replace

import numpy as np

from c2f.geometry.pose import Array, invert
from c2f.parts.task import Task
from c2f.perception.actions import ActionTrack
from c2f.perception.belief import Belief, Sighting
from c2f.perception.crop import DEPTH_REACH, Crop
from c2f.perception.model import Model, Step
from c2f.settings import Settings

LOCATED_ERROR = 0.012  # Calibration and grasp put the part this far from where ICP says, so training is this wider.
DEPTH_PERIOD = 0.15  # Seconds between looks at the depth image.
DEPTH_TOLERANCE = 0.015
MIN_CONFIDENCE = 0.8  # With both parts in place it is over 0.9; with the fixed one gone, under 0.75.


def rebuilt_share(rebuilt: Array, measured: Array) -> float | None:
    """The share of near depth readings that the decoder got right; None if they are too few to tell.

    Both are relative to the point aimed at.
    """
    near = np.abs(measured) < 0.7 * DEPTH_REACH
    return float(np.mean(np.abs(rebuilt - measured)[near] < DEPTH_TOLERANCE)) if near.mean() > 0.1 else None


class KeypointEstimator:
    """An `Estimator`."""

    searched = False

    def __init__(self, task: Task, settings: Settings, model: Model, base_from_fixed: Array) -> None:
        model.check_mount(settings)
        self._model = model
        moving_from_camera = invert(task.hand_from_moving) @ settings.hand_from_camera.matrix
        target = np.array(model.card.aim.target)
        self._crop = Crop.around_hand(moving_from_camera, target, model.card.aim.span)
        self._distance = float(np.linalg.norm(target - moving_from_camera[:3, 3]))
        self._track = ActionTrack(task, base_from_fixed, np.array([LOCATED_ERROR, LOCATED_ERROR, LOCATED_ERROR, 0.1]))
        self._confidence, self._depth_stamp = 1.0, -math.inf

    def update(self, sighting: Sighting) -> Belief | None:
        """The belief after this frame; None outside the trained range, or while the rebuilt depth is wrong."""
        if not self._in_range(self._track.offset(sighting)):
            return None
        step = self._model.step(self._crop.color(sighting.frame))
        self._judge(step, sighting)
        if self._confidence < MIN_CONFIDENCE or not np.isfinite(step.covariance).all():
            return None
        belief = self._track.fuse(sighting, step.action, step.covariance)
        pixels = self._crop.to_frame(step.keypoints, sighting.frame.camera)
        return replace(belief, confidence=self._confidence, pixels=pixels, rebuilt=step.depth)

    def _in_range(self, offset: Array) -> bool:
        trained = self._model.card.range
        margin = LOCATED_ERROR if self._track.last is None else LOCATED_ERROR / 4
        return bool(
            np.abs(offset[:2]).max() <= trained.sideways - margin
            and offset[2] <= trained.above - margin
            and (offset[2] < 0 or abs(offset[3]) <= trained.yaw)
        )

    def _judge(self, step: Step, sighting: Sighting) -> None:
        """Compare the decoder's depth with the camera's, now and then, and at once while they differ."""
        if sighting.frame.stamp - self._depth_stamp < DEPTH_PERIOD and self._confidence >= MIN_CONFIDENCE:
            return
        self._depth_stamp = sighting.frame.stamp
        depth = self._crop.depth(sighting.frame)
        share = None if depth is None else rebuilt_share(step.depth, depth - self._distance)
        if share is not None:
            self._confidence = share
