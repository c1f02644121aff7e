"""The ``end_to_end`` baseline: one network drives the whole way from neutral, on the whole image."""

import shlex
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime

from c2f.errors import C2FError
from c2f.files import MODELS_DIR, load_yaml
from c2f.geometry.pose import Array, invert, lifted, pose
from c2f.parts.task import Task
from c2f.perception.actions import ActionTrack
from c2f.perception.belief import Belief, Sighting
from c2f.perception.card import CARD_FILE, END_TO_END_FOLDER, EndToEndCard
from c2f.perception.crop import whole_view
from c2f.perception.frame import Frame
from c2f.perception.model import mount_misfit, open_network
from c2f.settings import Settings

PERIOD = 0.085  # The network runs on every third frame.
_SIGMAS = np.array([0.05, 0.05, 0.05, 0.5])


class CloneEstimator:
    """An `Estimator` that knows nothing but what its network says of the images that ``look`` makes."""

    searched = False

    def __init__(self, task: Task, network: onnxruntime.InferenceSession, look: Callable[[Frame], Array]) -> None:
        self._task, self._network, self._look = task, network, look
        self._track: ActionTrack | None = None
        self._belief: Belief | None = None

    def update(self, sighting: Sighting) -> Belief | None:
        """See `Estimator`."""
        if self._belief and sighting.frame.stamp - self._belief.stamp < PERIOD:
            return self._belief
        action, covariance = (out[0] for out in self._network.run(None, {"image": self._look(sighting.frame)[None]}))
        if not (np.isfinite(action).all() and np.isfinite(covariance).all()):
            return None
        if self._track is None:
            task = self._task
            entry = sighting.base_from_hand @ task.hand_from_moving @ pose(action[:3]) @ lifted(0, action[3])
            self._track = ActionTrack(task, entry @ invert(lifted(task.depth, -task.twist)), _SIGMAS)
        self._belief = self._track.fuse(sighting, action, covariance)
        return self._belief


def _folder(task: Task) -> Path:
    own = task.folder / END_TO_END_FOLDER
    return own if own.exists() or task.file.model is None else MODELS_DIR / task.file.model / END_TO_END_FOLDER


def end_to_end_estimator(task: Task, settings: Settings) -> CloneEstimator:
    """On the task folder's own network, else on the shipped one."""
    folder = _folder(task)
    try:
        card = load_yaml(EndToEndCard, folder / CARD_FILE)
        if misfit := mount_misfit(task, card, settings):
            raise C2FError(misfit)
        network = open_network(folder, END_TO_END_FOLDER, card.network, 2)
    except C2FError as error:
        raise C2FError(
            f"The method 'end_to_end' has no network for this task and cell. {error} Train one with 'c2f study "
            f"baselines --task {shlex.quote(str(task.folder))}', and copy its '{END_TO_END_FOLDER}' into the task."
        ) from None
    height, width = network.get_inputs()[0].shape[1:3]
    return CloneEstimator(task, network, whole_view(width, height).color)
