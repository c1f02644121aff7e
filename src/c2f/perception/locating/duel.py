"""Which of two look-alike poses a frame prefers, judged only where the two differ."""

import numpy as np
from scipy.spatial import KDTree

from c2f.geometry.pose import Array, apply
from c2f.perception.cloud import box_corners, depth_noise
from c2f.perception.locating.evidence import Candidate

READING_PIXELS = 14  # Depth's noise is alike over about this many.
DECISIVE = 5.0


class Duels:
    """One pose against each of its rivals, on about this many depth readings."""

    def __init__(self, champion: Candidate, rays: int) -> None:
        self._champion, shot = champion, champion.shot
        corners = apply(champion.camera_from_part, box_corners(champion.surface.bounds, 0.002))
        points = shot.depth.around(corners, rays)
        self._z, self._rays = points[:, 2], points / points[:, 2:]
        pixels = np.ptp(shot.depth.camera.project(points), axis=0).prod() if len(points) else 1.0
        self._overlap = max(1, READING_PIXELS * len(points) / max(pixels, 1))
        up = shot.camera_from_table[:3, 2]
        self._table = (shot.camera_from_table[:3, 3] @ up) / np.minimum(self._rays @ up, -1e-3)
        self._expected = self._depth_of(champion)

    def _depth_of(self, candidate: Candidate) -> Array:
        return np.minimum(candidate.surface.model.cast(candidate.camera_from_part, self._rays)[0], self._table)

    def _by_depth(self, rival: Candidate) -> float:
        noise, other = depth_noise(float(self._champion.centre[2])), self._depth_of(rival)
        differ = np.abs(other - self._expected) > 0.8 * noise
        mine, theirs = (np.minimum(((self._z - z)[differ] / (3 * noise)) ** 2, 1) for z in (self._expected, other))
        votes = theirs - mine
        spread = len(votes) * (votes.var() + 0.08) if len(votes) else 0.0
        return float(votes.sum() / np.sqrt(self._overlap * (spread + 0.3 * self._overlap)))

    def lead_over(self, rival: Candidate) -> float:
        """By about how many sigmas the frame prefers the champion."""
        champion, depth = self._champion, self._by_depth(rival)
        if abs(depth) > DECISIVE or min(len(champion.edges[0]), len(rival.edges[0])) < 20:
            return depth
        usual = 0.6 * max(champion.edges[1].mean(), rival.edges[1].mean())
        mine, theirs = _edge_votes(champion, rival, usual), _edge_votes(rival, champion, usual)
        cast = mine[1] + theirs[1]
        colour = (mine[0] - theirs[0]) / (0.3 * np.sqrt(cast + 2))
        return float((depth + colour) / np.sqrt(1 + cast / (cast + 2)))


def _edge_votes(candidate: Candidate, rival: Candidate, usual: float) -> Array:
    """Where the candidate alone has edges: their support over ``usual``, and the votes cast."""
    pixels, support = candidate.edges
    spacing = float(np.median(np.linalg.norm(np.diff(pixels, axis=0), axis=1)))
    apart = KDTree(rival.edges[0]).query(pixels)[0]
    own = np.clip(np.sqrt(np.maximum(apart**2 - spacing**2 / 4, 0)) - 0.6, 0, 1)
    return np.array([own @ (support - usual), own @ own]) * spacing / 2
