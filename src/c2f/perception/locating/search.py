"""Rough poses of an upright part among the points that stand above the table."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from c2f.geometry.pose import Array, lifted
from c2f.perception.icp import soft
from c2f.perception.surface import Surface

CELL = 0.003  # Of the map seen from above.
POINTS = 64  # For each try.
MAX_SEEDS = 16


@dataclass(frozen=True, eq=False)
class Blob:
    """Points that touch one another, seen from above."""

    members: Array  # Indices.
    centre: Array  # x, y
    span: float
    cells: int


def _blobs(points: Array, floor: float) -> list[Blob]:
    """The blobs of the points above a height, largest first."""
    index = np.flatnonzero(points[:, 2] > floor)
    if len(index) == 0:
        return []
    xy = points[index, :2]
    low = xy.min(axis=0)
    cells = ((xy - low) / CELL).astype(int)
    taken = np.zeros(cells.max(axis=0) + 2, np.uint8)
    taken[cells[:, 0], cells[:, 1]] = 1
    _, labels, stats, centres = cv2.connectedComponentsWithStats(cv2.dilate(taken, np.ones((2, 2), np.uint8)))
    owners = labels[cells[:, 0], cells[:, 1]]
    counts = np.bincount(owners)
    return [
        Blob(index[owners == k], centres[k, ::-1] * CELL + low, float(stats[k, 2:4].max() * CELL), int(stats[k, 4]))
        for k in np.argsort(-counts, kind="stable")[:60]
        if counts[k] >= 4
    ]


@lru_cache(maxsize=8)
def _storeys(surface: Surface) -> list[tuple[float, list[Blob]]]:
    """The part cut at a few heights over the table, with the blobs that stand above each cut."""
    points = surface.points[:8000] - (0, 0, surface.bounds[0, 2])
    height = float(np.ptp(surface.bounds[:, 2]))
    floors = sorted({0.0015, max(0.003, height / 2), max(0.003, 0.8 * height - 0.002)})
    return [(floor, _blobs(points, floor)[:4]) for floor in floors]


def _slide(surface: Surface, points: Array, eye: Array, states: Array, reaches: list[float]) -> Array:
    """Flat ICP of many tries at once. Moves ``states`` (k, 3: x, y, yaw) and returns each one's score."""
    for reach in reaches:
        cos, sin = np.cos(states[:, 2:]), np.sin(states[:, 2:])
        dx, dy = points[..., 0] - states[:, :1], points[..., 1] - states[:, 1:2]
        x, y = cos * dx + sin * dy, cos * dy - sin * dx
        normals, heights, distances = surface.match(np.stack([x, y, points[..., 2]], axis=-1))
        nx, ny = cos * normals[..., 0] - sin * normals[..., 1], sin * normals[..., 0] + cos * normals[..., 1]
        rays = eye - points
        facing = nx * rays[..., 0] + ny * rays[..., 1] + normals[..., 2] * rays[..., 2] > -0.03
        weights = soft(distances, reach) * facing
        jacobian = np.stack([nx, ny, ny * dx - nx * dy], axis=-1)
        weighted = (jacobian * weights[..., None]).transpose(0, 2, 1)
        damping = np.diag([0.3, 0.3, 0.3 * 0.02**2])
        states += np.linalg.solve(weighted @ jacobian + damping, weighted @ heights[..., None])[..., 0]
    # Noise on the table fits the foot of any part, so a try must also be as tall as the part.
    heights = points[..., 2] - surface.bounds[0, 2]
    tall = (heights * (weights > 0.2)).max(axis=1) / np.ptp(surface.bounds[:, 2])
    return weights.mean(axis=1) * np.minimum(0.3 + tall, 1)


def search(surface: Surface, order: int, points: Array, eye: Array, noise: float) -> list[Array]:
    """Likely ``table_from_part``, best first, from points in the table's frame. ``order`` is the part's symmetry."""
    size = np.ptp(surface.bounds, axis=0)
    diagonal, bottom = float(np.hypot(*size[:2])), np.array([0, 0, surface.bounds[0, 2]])
    points = points[(points[:, 2] < 1.1 * size[2] + 0.012) & (np.hypot(*points[:, :2].T) < 2)]
    yaws = np.linspace(0, 2 * np.pi / max(order, 1), -(-16 // order) if order else 1, endpoint=False)
    rng = np.random.default_rng(0)
    seeds = []
    for floor, own in _storeys(surface):
        for blob in _blobs(points, floor):
            alike = [o for o in own if blob.span < 1.5 * o.span + 0.01 and blob.cells > 0.1 * o.cells]
            if alike:
                odd = min(abs(np.log(blob.cells / o.cells)) for o in alike)
                seeds.append((odd + abs(points[blob.members, 2].max() / size[2] - 1), blob, alike))
    tries, samples, groups = [], [], []
    for group, (_, blob, alike) in enumerate(sorted(seeds, key=lambda seed: seed[0])[:MAX_SEEDS]):
        nearby = points[np.hypot(*(points[:, :2] - blob.centre).T) < 0.6 * diagonal]
        mine = points[blob.members]
        sample = np.vstack([rng.choice(source, POINTS // 2) for source in (mine, nearby if len(nearby) else mine)])
        for own_blob in alike:
            turned = np.exp(1j * yaws) * complex(*own_blob.centre)
            tries.append(np.stack([blob.centre[0] - turned.real, blob.centre[1] - turned.imag, yaws], axis=1))
            samples += [sample + bottom] * len(yaws)
            groups += [group] * len(yaws)
    if not tries:
        return []

    states, clouds, owners = np.vstack(tries), np.array(samples), np.array(groups)
    wide, close = max(0.25 * diagonal, 0.01), 3 * noise
    shares = _slide(surface, clouds, eye + bottom, states, [wide, wide, (wide + close) / 2])
    keep = np.concatenate([np.flatnonzero(owners == g)[np.argsort(-shares[owners == g])[:4]] for g in set(groups)])
    states = states[keep]
    shares = _slide(surface, clouds[keep], eye + bottom, states, [(wide + close) / 2, 2 * close, 2 * close, close])
    poses = []
    for x, y, yaw in states[np.argsort(-shares, kind="stable")[: int((shares > 0.15).sum())]]:
        poses.append(lifted(-bottom[2], yaw))
        poses[-1][:2, 3] = x, y
    return poses
