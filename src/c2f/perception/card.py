"""A model's card: how it was made, what it was trained for, and which files are its networks."""

from typing import Literal

from pydantic import Field

from c2f.files import Schema
from c2f.settings import Transform, Xyz

CARD_FILE = "card.yaml"
MODEL_FOLDER, END_TO_END_FOLDER = "model", "end_to_end"  # Inside a task's folder.


class Aim(Schema):
    """The fine network's crop."""

    target: Xyz  # Its centre, in the moving part's frame.
    span: float = Field(gt=0)  # Its width there.


class Range(Schema):
    """The poses trained on, from the aligned entry. Metres and radians."""

    sideways: float = Field(gt=0)  # Along each axis.
    above: float = Field(gt=0)
    yaw: float = Field(ge=0)


class Spent(Schema):
    """What training took."""

    samples: int
    steps: int
    batch: int
    device: str
    minutes: float


class Network(Schema):
    """One ONNX file, and its errors on images that it was not trained on."""

    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    errors: dict[str, float]

    def file(self, role: str) -> str:
        """The file is named by its content, so writing the card swaps a whole model at once."""
        return f"{role}-{self.sha256[:8]}.onnx"


class Card(Schema):
    """The keys of ``card.yaml``."""

    format: Literal[1]
    command: str
    seed: int
    spent: Spent
    hand_from_camera: Transform
    hand_from_moving: Transform
    aim: Aim
    range: Range
    centre: Xyz  # The point of the fixed part that the initialisation network finds.
    policy: Network
    guess: Network


class EndToEndCard(Schema):
    """The keys of the ``end_to_end`` baseline's ``card.yaml``."""

    format: Literal[1]
    command: str
    spent: Spent
    hand_from_camera: Transform
    hand_from_moving: Transform
    network: Network
