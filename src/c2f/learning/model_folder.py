"""Writes trained networks and their card as a folder. This file needs no torch."""

import hashlib
import json
from pathlib import Path

from ruamel.yaml import YAML

from c2f.files import replacing
from c2f.geometry.pose import quaternion
from c2f.parts.task import Task
from c2f.perception.card import CARD_FILE, END_TO_END_FOLDER, Card, EndToEndCard, Network, Spent
from c2f.settings import Settings, Transform


def describe(content: bytes, errors: dict[str, float]) -> Network:
    """A network's entry on the card."""
    return Network(sha256=hashlib.sha256(content).hexdigest(), errors={k: round(v, 3) for k, v in errors.items()})


def planned_grasp(task: Task) -> Transform:
    """As a card holds it."""
    grasp = task.hand_from_moving
    return Transform(xyz=tuple(grasp[:3, 3].round(6)), xyzw=tuple(quaternion(grasp).round(6)))


def write_model(folder: Path, card: Card | EndToEndCard, networks: dict[str, bytes]) -> None:
    """Put networks, by role, in place of the folder's last. A kill at any point leaves the old or the new, whole."""
    if not folder.exists():
        with replacing(folder) as scratch:
            scratch.mkdir()
            write_model(scratch, card, networks)
        return
    files = {describe(content, {}).file(role): content for role, content in networks.items()}
    for name, content in files.items():
        with replacing(folder / name) as path:
            path.write_bytes(content)
    yaml = YAML()
    yaml.default_flow_style, yaml.width = None, 1000
    with replacing(folder / CARD_FILE) as path:
        yaml.dump(card.model_dump(mode="json"), path)
    for role in networks:
        for path in folder.glob(f"{role}-{'[0-9a-f]' * 8}.onnx"):
            if path.name not in files:
                path.unlink()


def write_end_to_end(folder: Path, trained: Path, task: Task, settings: Settings, command: str) -> None:
    """Make the ``end_to_end`` method's folder of one that `c2f.learning.school.teach` wrote."""
    content, facts = (trained / "network.onnx").read_bytes(), json.loads((trained / "facts.json").read_bytes())
    card = EndToEndCard(
        format=1,
        command=command,
        spent=Spent(**{key: facts[key] for key in Spent.model_fields}),
        hand_from_camera=settings.hand_from_camera,
        hand_from_moving=planned_grasp(task),
        network=describe(content, facts["held_out"]),
    )
    write_model(folder, card, {END_TO_END_FOLDER: content})
