"""A serial arm: its chain and limits, read from a URDF, and its forward kinematics."""

from dataclasses import dataclass
from functools import cache, lru_cache
from xml.etree import ElementTree

import numpy as np
from pydantic import PositiveFloat
from scipy.spatial.transform import Rotation

from c2f.errors import C2FError
from c2f.files import CONFIG_DIR, Schema, load_yaml
from c2f.geometry.pose import Array, cross_matrix, pose, step_between


class ArmFile(Schema):
    """What a URDF does not say. The hand's +z points out of the flange; fingers close along its y."""

    base: str
    hand: str
    neutral: tuple[float, ...]
    max_acceleration: tuple[PositiveFloat, ...]


@dataclass(frozen=True, eq=False)
class Arm:
    """A chain of n revolute joints from the link ``base`` to the link ``hand``."""

    urdf: str
    base: str
    hand: str
    joint_names: tuple[str, ...]
    link_names: tuple[str, ...]  # The link that each joint carries.
    origins: Array  # (n + 1, 4, 4): each joint in the link before it, and last the hand.
    axes: Array  # (n, 3)
    lower: Array
    upper: Array
    max_speed: Array
    max_acceleration: Array
    neutral: Array

    def frames(self, joints: Array) -> Array:
        """``base_from_link`` (n + 1, 4, 4) for each link, and last for the hand."""
        return _frames(self, tuple(joints)).copy()

    def base_from_hand(self, joints: Array) -> Array:
        """The hand's pose."""
        return self.frames(joints)[-1]

    def jacobian(self, joints: Array) -> Array:
        """(6, n): joint speeds to the twist of the hand's origin, along the base's axes."""
        frames = self.frames(joints)
        x, y, z = np.einsum("nij,nj->in", frames[:-1, :3, :3], self.axes)
        a, b, c = (frames[-1, :3, 3] - frames[:-1, :3, 3]).T
        return np.array([y * c - z * b, z * a - x * c, x * b - y * a, x, y, z])


@cache
def _cross_matrices(arm: Arm) -> Array:
    return np.array([cross_matrix(axis) for axis in arm.axes])


@lru_cache(maxsize=2)  # A tick asks several times for the same joints.
def _frames(arm: Arm, joints: tuple[float, ...]) -> Array:
    k, angles, out = _cross_matrices(arm), np.array(joints)[:, None, None], arm.origins.copy()
    out[:-1, :3, :3] = out[:-1, :3, :3] @ (np.eye(3) + np.sin(angles) * k + (1 - np.cos(angles)) * (k @ k))
    for i in range(1, len(out)):
        out[i] = out[i - 1] @ out[i]
    return out


def _numbers(joint: ElementTree.Element, tag: str, name: str, default: str) -> Array:
    element = joint.find(tag)
    return np.array((default if element is None else element.get(name, default)).split(), float)


def parse_arm(urdf: str, extras: ArmFile) -> Arm:
    """Read the chain between ``extras.base`` and ``extras.hand`` out of a URDF."""
    try:
        root = ElementTree.fromstring(urdf)
    except ElementTree.ParseError as error:
        raise C2FError(f"The robot's URDF is not valid XML: {error}.") from None
    carrier = {child.get("link"): j for j in root.findall("joint") for child in j.findall("child")}
    chain: list[tuple[str, ElementTree.Element]] = []
    link = extras.hand
    while link != extras.base:
        if link not in carrier:
            raise C2FError(f"The robot's URDF has no chain from '{extras.base}' to '{extras.hand}'.")
        joint = carrier.pop(link)
        chain.insert(0, (link, joint))
        link = next((parent.get("link", "") for parent in joint.findall("parent")), "")

    origins, moving = [np.eye(4)], []
    for link, joint in chain:
        turn = Rotation.from_euler("xyz", _numbers(joint, "origin", "rpy", "0 0 0")).as_rotvec()
        origins[-1] = origins[-1] @ pose(_numbers(joint, "origin", "xyz", "0 0 0"), turn)
        if joint.get("type") == "revolute":
            moving.append((link, joint))
            origins.append(np.eye(4))
        elif joint.get("type") != "fixed":
            raise C2FError(f"Joint '{joint.get('name')}' is {joint.get('type')}; c2f drives revolute joints only.")
    if not len(moving) == len(extras.neutral) == len(extras.max_acceleration):
        raise C2FError(f"The URDF has {len(moving)} joints, but 'neutral' or 'max_acceleration' has another number.")
    lower, upper, speed = (
        np.concatenate([_numbers(j, "limit", key, "0") for _, j in moving]) for key in ("lower", "upper", "velocity")
    )
    return Arm(
        urdf=urdf,
        base=extras.base,
        hand=extras.hand,
        joint_names=tuple(j.get("name", "") for _, j in moving),
        link_names=tuple(link for link, _ in moving),
        origins=np.array(origins),
        axes=np.array([_numbers(j, "axis", "xyz", "1 0 0") for _, j in moving]),
        lower=lower,
        upper=upper,
        max_speed=speed,
        max_acceleration=np.array(extras.max_acceleration),
        neutral=np.array(extras.neutral),
    )


@cache
def load_arm(name: str, urdf: str | None = None) -> Arm:
    """A shipped arm by name, optionally with the URDF that the robot itself serves."""
    known = sorted(path.stem for path in (CONFIG_DIR / "arms").glob("*.yaml"))
    if name not in known:
        raise C2FError(f"Unknown arm '{name}'. Known: {', '.join(known)}.")
    path = CONFIG_DIR / "arms" / f"{name}.yaml"
    return parse_arm(urdf or path.with_suffix(".urdf").read_text(), load_yaml(ArmFile, path))


def joint_velocities(arm: Arm, joints: Array, twist: Array) -> Array:
    """The joint speeds that give the hand this twist. While it moves, a spare joint leans towards neutral."""
    jacobian = arm.jacobian(joints)
    weighted = jacobian * arm.max_speed**2  # Fast joints take more of the work.
    inverse = np.linalg.solve(weighted @ jacobian.T + 1e-6 * np.eye(6), weighted).T
    lean = (arm.neutral - joints) * min(1.0, 5 * float(np.linalg.norm(twist[:3])))
    lean[-1] = 0.0
    return lean + inverse @ (twist - jacobian @ lean)


def solve_joints(arm: Arm, base_from_hand: Array, joints: Array) -> Array:
    """The joints that a straight move from ``joints`` to this hand pose ends at. Ignores joint limits."""
    for _ in range(60):
        step = step_between(arm.base_from_hand(joints), base_from_hand)
        size = max(np.linalg.norm(step[:3]) / 0.03, np.linalg.norm(step[3:]) / 0.2)
        if size < 1e-6:
            break
        joints = joints + joint_velocities(arm, joints, step / max(1.0, size))
    return joints
