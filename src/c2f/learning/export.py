"""Writes trained networks as a model folder."""

import hashlib
import logging
import warnings
from pathlib import Path

import onnx_ir.passes.common
import torch
from ruamel.yaml import YAML

from c2f.files import replacing
from c2f.learning.lessons import Lesson
from c2f.perception.card import CARD_FILE, Card, Network


def to_onnx(lesson: Lesson) -> bytes:
    """The lesson's network, for one image at a time."""
    image = torch.zeros((1, *lesson.image_shape, 3), dtype=torch.uint8)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            lesson.cpu().eval(),
            (image,),
            input_names=["image"],
            output_names=lesson.outputs,
            opset_version=18,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    onnx_ir.passes.common.ClearMetadataAndDocStringPass()(program.model)  # Its stack traces hold this machine's paths.
    return program.model_proto.SerializeToString()


def describe(content: bytes, errors: dict[str, float]) -> Network:
    """A network's entry on the card."""
    return Network(sha256=hashlib.sha256(content).hexdigest(), errors={k: round(v, 3) for k, v in errors.items()})


def write_model(folder: Path, card: Card, policy: bytes, guess: bytes) -> None:
    """Put a model in place of the folder's last. A kill at any point leaves the one or the other, whole."""
    if not folder.exists():
        with replacing(folder) as scratch:
            scratch.mkdir()
            write_model(scratch, card, policy, guess)
        return
    files = {card.policy.file("policy"): policy, card.guess.file("guess"): guess}
    for name, content in files.items():
        with replacing(folder / name) as path:
            path.write_bytes(content)
    yaml = YAML()
    yaml.default_flow_style, yaml.width = None, 1000
    with replacing(folder / CARD_FILE) as path:
        yaml.dump(card.model_dump(mode="json"), path)
    for role in ("policy", "guess"):
        for path in folder.glob(f"{role}-{'[0-9a-f]' * 8}.onnx"):
            if path.name not in files:
                path.unlink()
