"""The ``policy`` method: the keypoint network's action, paired with the arm's pose and fused over frames."""

import math

import numpy as np

from c2f.geometry.pose import Array, invert, levelled, lifted, wrap_yaw, yaw_of
from c2f.parts.task import Task
from c2f.perception.belief import Belief, Sighting
from c2f.perception.crop import DEPTH_REACH, Crop
from c2f.perception.fusion import SKEW, Fusion
from c2f.perception.model import Model, Step
from c2f.settings import Settings

LOCATED_ERROR = 0.012  # Calibration and grasp put the part this far from where ICP says, so training is this wider.
STAMP_SIGMA = 0.006
TOUCH_FORCE = 2.0
TILT_SIGMA = math.radians(0.5)  # The network gives no tilt.
DEPTH_PERIOD = 0.15  # Seconds between looks at the depth image.
DEPTH_TOLERANCE = 0.015
MIN_CONFIDENCE = 0.8  # With both parts in place it is over 0.9; with the fixed one gone, under 0.75.
_AXES = [0, 1, 2, 5]  # x, y, z and yaw, of a step.


def rebuilt_share(rebuilt: Array, measured: Array) -> float | None:
    """The share of near depth readings that the decoder got right; None if they are too few to tell.

    Both are relative to the point aimed at.
    """
    near = np.abs(measured) < 0.7 * DEPTH_REACH
    return float(np.mean(np.abs(rebuilt - measured)[near] < DEPTH_TOLERANCE)) if near.mean() > 0.1 else None


class KeypointEstimator:
    """An `Estimator`. It holds the grasp at its planned value, and puts every error into the fixed part's pose."""

    searched = False

    def __init__(self, task: Task, settings: Settings, model: Model, base_from_fixed: Array) -> None:
        model.check_mount(settings)
        self._task, self._model = task, model
        moving_from_camera = invert(task.hand_from_moving) @ settings.hand_from_camera.matrix
        target = np.array(model.card.aim.target)
        self._crop = Crop.around_hand(moving_from_camera, target, model.card.aim.span)
        self._distance = float(np.linalg.norm(target - moving_from_camera[:3, 3]))
        # The aligned entry pose is estimated in the frame of the located one, whose tilt is mostly calibration error.
        self._fixed_from_entry = lifted(task.depth, -task.twist)
        self._base_from_located = levelled(base_from_fixed) @ self._fixed_from_entry
        self._fusion = Fusion(np.array([LOCATED_ERROR, LOCATED_ERROR, LOCATED_ERROR, 0.1]))
        self._last: Sighting | None = None
        self._confidence, self._depth_stamp = 1.0, -math.inf

    def update(self, sighting: Sighting) -> Belief | None:
        """The belief after this frame; None outside the trained range, or while the rebuilt depth is wrong."""
        located_from_moving = invert(self._base_from_located) @ sighting.base_from_hand @ self._task.hand_from_moving
        if not self._in_range(located_from_moving):
            return None
        step = self._model.step(self._crop.color(sighting.frame))
        self._judge(step, sighting)
        if self._confidence < MIN_CONFIDENCE or not np.isfinite(step.covariance).all():
            return None

        axes = np.eye(4)
        axes[:3, :3] = located_from_moving[:3, :3]
        measured = axes @ step.action + [*located_from_moving[:3, 3], yaw_of(located_from_moving)]
        measured[3] = wrap_yaw(measured[3], self._task.symmetry.fit)
        lag = STAMP_SIGMA * (sighting.twist.reshape(2, 3) @ self._base_from_located[:3, :3]).ravel()[_AXES]
        skew = np.diag([1, 1, 1, 0]) * (SKEW * np.linalg.norm(step.action[:3])) ** 2
        self._fusion.wander(self._last or sighting, sighting)
        self._fusion.see(measured, axes @ step.covariance @ axes.T + skew, np.outer(lag, lag))
        if sighting.load > TOUCH_FORCE:
            self._fusion.touch(located_from_moving[2, 3])
        self._last = sighting

        located_from_entry = lifted(0, self._fusion.entry[3])
        located_from_entry[:3, 3] = self._fusion.entry[:3]
        axes[:3, :3] = self._fixed_from_entry[:3, :3]
        covariance = np.eye(6) * TILT_SIGMA**2
        covariance[np.ix_(_AXES, _AXES)] = axes @ self._fusion.covariance @ axes.T
        return Belief(
            sighting.frame.stamp,
            self._base_from_located @ located_from_entry @ invert(self._fixed_from_entry),
            self._task.hand_from_moving,
            covariance,
            self._confidence,
            self._crop.to_frame(step.keypoints, sighting.frame.camera),
            rebuilt=step.depth,
        )

    def _in_range(self, located_from_moving: Array) -> bool:
        trained, offset = self._model.card.range, located_from_moving[:3, 3] - self._fusion.entry[:3]
        margin = LOCATED_ERROR if self._last is None else LOCATED_ERROR / 4
        yaw = wrap_yaw(yaw_of(located_from_moving) - self._fusion.entry[3], self._task.symmetry.fit)
        return bool(
            np.abs(offset[:2]).max() <= trained.sideways - margin
            and offset[2] <= trained.above - margin
            and (offset[2] < 0 or abs(yaw) <= trained.yaw)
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
