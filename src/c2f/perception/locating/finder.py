"""From rough poses to one fitted pose, and how far to trust it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import trimesh

from c2f.geometry.pose import Array, apply, invert, lifted, pose, wrap_yaw, yaw_of
from c2f.parts.task import Symmetry
from c2f.perception.cloud import depth_noise
from c2f.perception.icp import align, depth_term, prior_term
from c2f.perception.locating.evidence import Candidate, Shot
from c2f.perception.locating.outline import edge_term
from c2f.perception.locating.search import search
from c2f.perception.surface import surface_of

ON_TABLE = np.array([0.05, 0.05, 0.002, 0.006, 0.006, 1.0])  # Sigmas of an upright part's six axes.
MIN_LEAD = 2.0  # Sigmas over each look-alike turn.


@dataclass(frozen=True, eq=False)
class Finding:
    """The best pose in a shot. ``doubt`` is empty when it is sure."""

    candidate: Candidate
    confidence: float
    doubt: str


class Finder:
    """Finds one upright part in shots."""

    def __init__(self, mesh: trimesh.Trimesh, symmetry: Symmetry) -> None:
        self.mesh, self.symmetry, self.surface = mesh, symmetry, surface_of(mesh)

    @cached_property
    def _turns(self) -> list[Array]:
        """The turns that leave the part looking much the same, though they are none of its symmetries."""
        points, order = self.surface.points[:400], self.symmetry.fixed
        options = []
        for pivot in (np.zeros(3), self.surface.bounds.mean(axis=0)):
            for yaw in np.radians(np.arange(0, 360 / order, 5)) if order else ():
                turn = pose(pivot) @ lifted(0, yaw) @ pose(-pivot)
                options.append((np.exp(-self.surface.match(apply(turn, points))[2] / 0.002).mean(), yaw, turn))
        chosen = [(0.0, np.eye(4))]
        for likeness, yaw, turn in sorted(options, key=lambda option: -option[0]):
            if likeness > 0.62 and all(abs(wrap_yaw(yaw - other, order)) > np.radians(24) for other, _ in chosen):
                chosen.append((yaw, turn))
        return [turn for _, turn in chosen[1:]]

    def _fits_alike(self, turn: Array) -> bool:
        """Whether mistaking the part for this turn of itself would still let the held part go in."""
        return np.hypot(*turn[:2, 3]) < 0.001 and abs(wrap_yaw(yaw_of(turn), self.symmetry.fit)) < 0.01

    def upright(self, shot: Shot, camera_from_part: Array) -> Array:
        """The nearest pose that stands on the table."""
        table_from_part = invert(shot.camera_from_table) @ camera_from_part
        out = lifted(-self.surface.bounds[0, 2], yaw_of(table_from_part))
        out[:2, 3] = table_from_part[:2, 3]
        return shot.camera_from_table @ out

    def rough_poses(self, shot: Shot) -> list[Array]:
        """``camera_from_part`` wherever something of the part's size and shape stands."""
        camera, size = shot.depth.camera, np.ptp(self.surface.bounds, axis=0)
        table_from_camera = invert(shot.camera_from_table)
        distance = max(float(table_from_camera[2, 3]) * 1.1, 0.3)
        stride = int(np.clip(camera.fx / distance * np.clip(size.min() / 8, 0.0025, 0.004), 1, None))
        points = apply(table_from_camera, shot.standing(shot.depth.points(stride), min(0.003, size[2] / 2)))
        poses = search(self.surface, self.symmetry.fixed, points, table_from_camera[:3, 3], depth_noise(distance))
        return [shot.camera_from_table @ table_from_part for table_from_part in poses]

    def fit(self, start: Candidate, reach: float, colour: bool) -> tuple[Candidate, Array]:
        """Refine a pose that is within ``reach`` of the truth. Also returns its covariance."""
        shot = start.shot
        near = start.cloud[start.distances(start.cloud) < 2 * reach]
        terms = [
            depth_term(self.surface, near[:: len(near) // 700 + 1], reach),
            prior_term(self.upright(shot, start.camera_from_part), ON_TABLE),
        ]
        if colour:
            terms.append(edge_term(start.outline, shot.picture))
        camera_from_part, covariance = align(start.camera_from_part, terms, 5 if colour or reach < 0.01 else 9)
        return start.moved(camera_from_part), covariance

    def _same(self, a: Candidate, b: Candidate) -> bool:
        turn = yaw_of(invert(a.camera_from_part) @ b.camera_from_part)
        return np.linalg.norm(a.centre - b.centre) < 0.005 and abs(wrap_yaw(turn, self.symmetry.fixed)) < 0.12

    def best(self, shot: Shot, starts: list[Array], reach: float = 0.006) -> Finding | None:
        """Fit the most promising of these ``camera_from_part``, and judge the best. None if none is like the part."""
        rough: list[Candidate] = []
        for start in starts:
            candidate = Candidate.of(shot, self.mesh, start)
            if len(rough) < 10 and not any(self._same(candidate, other) for other in rough):
                rough.append(candidate)
        rough.sort(key=lambda c: -c.depth_score)
        rough = [c for c in rough[:4] if c.depth_score >= 0.5 * rough[0].depth_score]
        fitted = sorted((self.fit(c, reach, False)[0] for c in rough), key=lambda c: -c.depth_score)
        if not fitted or fitted[0].found < 0.1 or fitted[0].misfit > 0.45:
            return None
        apart = 0.5 * float(np.ptp(self.surface.bounds, axis=0)[:2].min())
        elsewhere = [c for c in fitted if np.linalg.norm(c.centre - fitted[0].centre) > apart]
        places = [fitted[0], *(c for c in elsewhere[:1] if c.depth_score > 0.6 * fitted[0].depth_score)]
        findings = sorted((self.judge(c) for c in places), key=lambda f: -f.confidence)
        if len(findings) > 1 and findings[1].confidence > 0.8 * findings[0].confidence:
            return Finding(findings[0].candidate, findings[0].confidence / 2, "two things look like the part")
        return findings[0]

    def judge(self, start: Candidate) -> Finding:
        """Refine a close pose on depth and colour, settle its look-alike turns, and say what doubt is left."""
        for _ in range(3):
            best, covariance = self.fit(start, 0.004, True)
            rivals = [best.moved(best.camera_from_part @ turn) for turn in self._turns]
            leads = [best.lead_over(rival) for rival in rivals]
            if min(leads, default=0) >= -0.3:
                break
            start = rivals[int(np.argmin(leads))]
        lead = min((x for x, turn in zip(leads, self._turns, strict=True) if not self._fits_alike(turn)), default=9)
        sigmas = np.sqrt(np.diag(covariance))
        doubts = {
            "too little of the part shows in depth": best.found < 0.3,
            "depth fits the part poorly": best.misfit > 0.15,
            "the colour image does not show the part's edges": best.support < 0.25,
            "the part looks much the same when turned": lead < MIN_LEAD,
            "the view does not fix the part's pose": sigmas[:2].max() > 0.001
            or (self.symmetry.fit != 0 and sigmas[5] > np.radians(0.8)),
        }
        confidence = best.depth_score * (0.5 + 0.5 * best.support)
        return Finding(best, confidence, next((doubt for doubt, holds in doubts.items() if holds), ""))
