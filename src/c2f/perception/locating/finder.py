"""From rough poses to one fitted pose, and how far to trust it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from c2f.geometry.pose import Array, apply, invert, lifted, pose, wrap_yaw, yaw_of
from c2f.parts.task import Task
from c2f.perception.cloud import depth_noise
from c2f.perception.icp import align, depth_term, prior_term
from c2f.perception.locating.duel import Duels
from c2f.perception.locating.evidence import Candidate, Shot
from c2f.perception.locating.outline import edge_term
from c2f.perception.locating.scan import scan
from c2f.perception.locating.search import search
from c2f.perception.surface import fixed_surface

CLOSE, FARTHEST_SURE = 0.35, 0.8  # Metres from the camera.
TWO_ALIKE = "two things look like the part"
MIN_LEAD = 2.2  # Sigmas over each look-alike turn.


@dataclass(frozen=True, eq=False)
class Finding:
    """The best pose in a shot. ``doubt`` is empty when it is sure."""

    candidate: Candidate
    confidence: float
    doubt: str


def _plausible(candidate: Candidate) -> bool:
    """Far away, depth is so rough that much fits it."""
    return candidate.score > (0.2 if candidate.centre[2] < FARTHEST_SURE else 0.6) and candidate.footing > 0.25


def _apart(a: Candidate, b: Candidate) -> bool:
    return bool(np.linalg.norm(a.centre - b.centre) > 0.5 * np.ptp(a.surface.bounds, axis=0)[:2].max())


def weigh(findings: list[Finding]) -> Finding:
    """The first of findings in falling confidence, put in doubt if one somewhere else is nearly as good."""
    best = findings[0]
    if any(f.confidence > 0.85 * best.confidence and _apart(f.candidate, best.candidate) for f in findings):
        return Finding(best.candidate, best.confidence / 2, TWO_ALIKE)
    return best


class Finder:
    """Finds one upright part in shots."""

    def __init__(self, task: Task) -> None:
        self.symmetry, self.surface = task.symmetry, fixed_surface(task)

    @cached_property
    def _turns(self) -> list[Array]:
        """The turns that leave the part looking much the same, though they are none of its symmetries."""
        points, order = self.surface.points[:400], self.symmetry.fixed
        options = []
        for pivot in (np.zeros(3), self.surface.bounds.mean(axis=0)):
            for yaw in np.radians(np.arange(0, 360 / order, 3)) if order else ():
                turn = pose(pivot) @ lifted(0, yaw) @ pose(-pivot)
                options.append((np.exp(-self.surface.match(apply(turn, points))[2] / 0.002).mean(), yaw, turn))
        chosen = [(0.0, np.eye(4))]
        for likeness, yaw, turn in sorted(options, key=lambda option: -option[0]):
            spacing = np.radians(11 if likeness > 0.85 else 24)
            if likeness > 0.62 and all(abs(wrap_yaw(yaw - other, order)) > spacing for other, _ in chosen):
                chosen.append((yaw, turn))
        return [turn for _, turn in chosen[1:]]

    @cached_property
    def _lopsided(self) -> bool:
        """Whether a look-alike turn would put the fit somewhere else."""
        return any(np.hypot(*turn[:2, 3]) > 0.005 for turn in self._turns)

    def _pixels(self, candidate: Candidate) -> Array:
        return candidate.shot.picture.camera.project(apply(candidate.camera_from_part, self.surface.points[:200]))

    def _fits_alike(self, a: Candidate, b: Candidate) -> bool:
        """Whether the held part would go in just the same with either pose."""
        turn = invert(a.camera_from_part) @ b.camera_from_part
        return bool(np.hypot(*turn[:2, 3]) < 0.0015 and abs(wrap_yaw(yaw_of(turn), self.symmetry.fit)) < 0.03)

    def _upright(self, shot: Shot, camera_from_part: Array) -> Array:
        """The nearest pose that stands on the table."""
        table_from_part = invert(shot.camera_from_table) @ camera_from_part
        out = lifted(-self.surface.bounds[0, 2], yaw_of(table_from_part))
        out[:2, 3] = table_from_part[:2, 3]
        return shot.camera_from_table @ out

    def _rough_poses(self, shot: Shot) -> list[Array]:
        """``camera_from_part`` wherever something of the part's size and shape stands."""
        camera, size = shot.depth.camera, np.ptp(self.surface.bounds, axis=0)
        table_from_camera = invert(shot.camera_from_table)
        distance = max(float(table_from_camera[2, 3]) * 1.1, 0.3)
        stride = int(np.clip(camera.fx / distance * np.clip(size.min() / 8, 0.0025, 0.004), 1, None))
        points = apply(table_from_camera, shot.standing(shot.depth.points(stride)))
        poses = search(self.surface, self.symmetry.fixed, points, table_from_camera[:3, 3], depth_noise(distance))
        return [shot.camera_from_table @ table_from_part for table_from_part in poses]

    def fit(self, start: Candidate, reach: float, colour: bool) -> tuple[Candidate, Array]:
        """Refine a pose that is within ``reach`` of the truth. Also returns its covariance."""
        shot = start.shot
        near = start.cloud[start.distances(start.cloud) < 2 * reach]
        terms = [
            depth_term(self.surface, near[:: len(near) // 700 + 1], reach),
            prior_term(
                self._upright(shot, start.camera_from_part),
                np.array([0.05, 0.05, shot.table_sigma, shot.tilt_sigma, shot.tilt_sigma, 1]),
            ),
        ]
        if colour:
            terms.append(edge_term(start.outline, shot.picture))
        camera_from_part, covariance = align(start.camera_from_part, terms, 5 if reach < 0.01 else 8)
        return start.moved(camera_from_part), covariance

    def _same(self, a: Candidate, b: Candidate) -> bool:
        turn = yaw_of(invert(a.camera_from_part) @ b.camera_from_part)
        return bool(np.linalg.norm(a.centre - b.centre) < 0.005 and abs(wrap_yaw(turn, self.symmetry.fixed)) < 0.1)

    def _one_a_place(self, shot: Shot, poses: list[Array], most: int) -> list[Candidate]:
        """Distinct candidates, best by depth first. Once a pose fits well, others at its place are passed over."""
        kept: list[Candidate] = []
        for camera_from_part in poses:
            new = Candidate(shot, self.surface, camera_from_part)
            covered = any(self._same(new, old) or (old.depth_score > 0.6 and not _apart(new, old)) for old in kept)
            if len(kept) < most and new.centre[2] > 0.05 and not covered:
                kept.append(new)
        return sorted(kept, key=lambda c: -c.depth_score)

    def _by_depth(self, shot: Shot, poses: list[Array], reach: float) -> list[Candidate]:
        rough = self._one_a_place(shot, poses, 8)
        rough = [c for c in rough[:4] if c.depth_score >= min(rough[0].depth_score, 0.75) * rough[0].depth_score]
        fitted = [c if c.depth_score > 0.8 else self.fit(c, reach, False)[0] for c in rough]
        fitted = sorted((c for c in fitted if c.found > 0.03 and c.misfit < 0.5), key=lambda c: -c.depth_score)
        return [self.fit(c, 0.004, True)[0] for c in fitted[:3] if c.depth_score > 0.5 * fitted[0].depth_score]

    def _by_colour(self, shot: Shot) -> list[Candidate]:
        rough = self._one_a_place(shot, scan(self.surface, self.symmetry.fixed, shot), 10)
        fitted = sorted((self.fit(c, 0.004, True)[0] for c in rough if c.misfit < 0.6), key=lambda c: -c.score)
        return [c for c in (self.fit(c, 0.004, True)[0] for c in fitted[:2]) if c.support > 0.3 and c.misfit < 0.4]

    def confirm(self, shot: Shot, start: Array) -> Finding | None:
        """The part, if it is within about 15 mm of ``start`` (a ``camera_from_part``) or on the same line of sight."""
        middle = self.surface.bounds.mean(axis=0)
        centre, eye_height = apply(start, middle), shot.heights(np.zeros(3))
        slide = (middle[2] - self.surface.bounds[0, 2] - eye_height) / (shot.heights(centre) - eye_height)
        start = self._upright(shot, pose(centre * (np.clip(slide, 0.9, 1.1) - 1)) @ start)
        rough = Candidate(shot, self.surface, start)
        if rough.centre[2] < 0.05:
            return None
        fitted = self.fit(self.fit(rough, 0.02, False)[0], 0.004, True)[0]
        return self.judge(fitted) if _plausible(fitted) else None

    def find(self, shot: Shot) -> Finding | None:
        """Look all over: in depth, and in colour too unless depth shows the part clearly."""
        candidates = self._by_depth(shot, self._rough_poses(shot), 0.006)
        if not any(c.depth_score > 0.8 or (c.depth_score > 0.5 and c.support > 0.45) for c in candidates):
            candidates += self._by_colour(shot)
        candidates = sorted(filter(_plausible, candidates), key=lambda c: -c.score)
        if not candidates:
            return None
        elsewhere = [c for c in candidates if _apart(c, candidates[0])]
        places = [candidates[0], *(c for c in elsewhere[:1] if c.score > 0.7 * candidates[0].score)]
        return weigh(sorted((self.judge(c) for c in places), key=lambda f: -f.confidence))

    def _rivals(self, best: Candidate) -> list[tuple[float, Candidate]]:
        """Each look-alike turn with the lead over it, least first. The closest get a fit of their own."""
        duels = Duels(best, 1800)
        turned = [best.moved(best.camera_from_part @ turn) for turn in self._turns]
        rivals = sorted(((duels.lead_over(rival), rival) for rival in turned), key=lambda pair: pair[0])
        close = [i for i, (lead, _) in enumerate(rivals[:4]) if lead < 1.3 * MIN_LEAD]
        duels = Duels(best, 12_000) if close else duels
        for i in close:
            fitted = self.fit(rivals[i][1], 0.004, True)[0]
            rivals[i] = (np.inf if self._same(fitted, best) else duels.lead_over(fitted), fitted)
        if self._lopsided:  # A turned pose may have slid until its pegs match, and taken its rival along.
            slid = self.fit(self.fit(turned[0], 0.02, False)[0], 0.004, True)[0]
            rivals += [(Duels(best, 12_000).lead_over(slid), slid)] * (not self._same(slid, best))
        return sorted(rivals, key=lambda pair: pair[0])

    def judge(self, start: Candidate) -> Finding:
        """Refine a close pose on depth and colour, settle its look-alike turns, and say what doubt is left."""
        for _ in range(3):
            best, covariance = self.fit(start, 0.004, True)
            rivals = self._rivals(best)
            if not rivals or rivals[0][0] > -0.1:
                break
            start = rivals[0][1]
        lead = min((lead for lead, rival in rivals if not self._fits_alike(best, rival)), default=np.inf)
        sigmas = np.sqrt(np.diag(covariance))
        by_depth = best.found > (0.3 if best.support > 0.25 else 0.55)
        by_colour = best.support > 0.55 and best.centre[2] < CLOSE and len(best.edges[1]) >= 80
        # With one end out of the picture, a look-alike turn may slide along until it fits.
        cut_off = best.centre[2] > CLOSE and not best.shot.picture.holds(self._pixels(best)).all()
        doubts = {
            "it is too far from the camera": best.centre[2] > FARTHEST_SURE,
            "it does not stand clear on a plane": best.footing < 0.4,
            "depth fits the part poorly": best.misfit > 0.085 + 0.18 * max(best.support - 0.35, 0),
            "too little of the part shows": not by_depth and not by_colour,
            "the part looks much the same when turned": lead < MIN_LEAD or (cut_off and self._lopsided),
            "the view does not fix the part's pose": sigmas[:2].max() > 0.0015
            or (self.symmetry.fit != 0 and sigmas[5] > np.radians(1.7)),
        }
        return Finding(best, best.score, next((doubt for doubt, holds in doubts.items() if holds), ""))
