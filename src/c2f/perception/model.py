"""A task's trained networks, run with ONNX Runtime."""

import hashlib
import math
import shlex
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime

from c2f.errors import C2FError
from c2f.files import MODELS_DIR, load_yaml
from c2f.geometry.pose import Array, apply, invert, lifted, step_between
from c2f.parts.task import Task
from c2f.perception.card import CARD_FILE, MODEL_FOLDER, Card, EndToEndCard, Network
from c2f.perception.crop import WHOLE
from c2f.perception.frame import Frame
from c2f.settings import Settings

MAX_NETWORK_BYTES = 64 * 2**20
MOUNT_SHIFT, MOUNT_TURN = 0.008, math.radians(8)  # How far a calibration may be from the mount trained for.


class Step(NamedTuple):
    """What the fine network makes of one crop."""

    action: Array  # The expert's remaining move: x, y and z along the moving part's axes, and yaw.
    covariance: Array  # (4, 4) of the action.
    keypoints: Array  # (k, 2) pixels of the crop.
    depth: Array  # As the decoder rebuilt it, less the distance to the point aimed at.


def heading(base_from_camera: Array) -> float:
    """The yaw of the image's x axis. The initialisation network gives yaw relative to it."""
    return math.atan2(base_from_camera[1, 0], base_from_camera[0, 0])


def mount_misfit(task: Task, card: Card | EndToEndCard, settings: Settings) -> str:
    """How this cell's view of the held part differs from that in training; empty if it is near enough."""
    trained = invert(card.hand_from_moving.matrix) @ card.hand_from_camera.matrix
    step = step_between(trained, invert(task.hand_from_moving) @ settings.hand_from_camera.matrix)
    shift, turn = np.linalg.norm(step[:3]), np.linalg.norm(step[3:])
    if shift <= MOUNT_SHIFT and turn <= MOUNT_TURN:
        return ""
    return (
        f"Seen from the held part, the camera is {shift * 1000:.0f} mm and {math.degrees(turn):.0f}° from "
        f"where the model of '{task.name}' was trained (limits {MOUNT_SHIFT * 1000:.0f} mm and "
        f"{math.degrees(MOUNT_TURN):.0f}°)."
    )


@dataclass(frozen=True, eq=False)
class Model:
    """The fine policy and the initialisation network of one task."""

    task: Task
    card: Card
    _policy: onnxruntime.InferenceSession
    _guess: onnxruntime.InferenceSession

    def check_mount(self, settings: Settings) -> None:
        """Raise unless the camera sees the held part about as it did in training."""
        if misfit := self.misfit(settings):
            raise C2FError(misfit)

    def misfit(self, settings: Settings) -> str:
        """See `mount_misfit`."""
        misfit = mount_misfit(self.task, self.card, settings)
        return (
            misfit and f"{misfit} Train for this mount and grasp with '{_retrain(self.task)} --settings YOUR_SETTINGS'."
        )

    def step(self, image: Array) -> Step:
        """Run the fine network on a crop."""
        return Step(*(output[0] for output in self._policy.run(None, {"image": image[None]})))

    def guess(self, frame: Frame, base_from_camera: Array) -> Array | None:
        """A first, upright ``base_from_fixed`` from the whole colour image; None if the part does not show.

        Its error lies mostly along the viewing ray, where measured depth mends it.
        """
        pixel, depth, turn, presence = (out[0] for out in self._guess.run(None, {"image": WHOLE.color(frame)[None]}))
        if not presence > 0.5:
            return None
        order = self.task.symmetry.fixed
        base_from_fixed = lifted(0, heading(base_from_camera) + (math.atan2(turn[1], turn[0]) / order if order else 0))
        centre = apply(base_from_camera, WHOLE.lens.lift(pixel, depth))
        base_from_fixed[:3, 3] = centre - apply(base_from_fixed, np.array(self.card.centre))
        return base_from_fixed


def _retrain(task: Task) -> str:
    return f"c2f train {shlex.quote(str(task.folder))}"


@lru_cache(maxsize=8)
def session(content: bytes) -> onnxruntime.InferenceSession:
    """An ONNX network, ready to run on one core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])


def open_network(folder: Path, role: str, network: Network, outputs: int) -> onnxruntime.InferenceSession:
    """One of a card's networks, checked."""
    path = folder / network.file(role)
    try:
        with path.open("rb") as file:
            content = file.read(MAX_NETWORK_BYTES)
    except OSError as error:
        raise C2FError(f"Cannot read {path}: {error.strerror}.") from None
    if hashlib.sha256(content).hexdigest() != network.sha256:
        raise C2FError(f"{path} is damaged: its checksum is not the one in {CARD_FILE}.")
    try:
        opened = session(content)
    except Exception as error:  # ONNX Runtime's errors share no base class.
        raise C2FError(f"{path} is no network that ONNX Runtime can load ({error}).") from None
    if [i.name for i in opened.get_inputs()] != ["image"] or len(opened.get_outputs()) != outputs:
        raise C2FError(f"{path} is not a {role} network of c2f.")
    return opened


def read_model(task: Task, folder: Path) -> Model:
    """The model in a folder."""
    try:
        card = load_yaml(Card, folder / CARD_FILE)
        return Model(
            task, card, open_network(folder, "policy", card.policy, 4), open_network(folder, "guess", card.guess, 4)
        )
    except C2FError as error:
        raise C2FError(
            f"The model of '{task.name}' is missing or damaged. {error} Restore it, or run '{_retrain(task)}'."
        ) from None


def load_model(task: Task) -> Model | None:
    """The task folder's own model, else the shipped one that its file names, else None."""
    own = task.folder / MODEL_FOLDER
    if own.exists():
        return read_model(task, own)
    return None if task.file.model is None else read_model(task, MODELS_DIR / task.file.model)
