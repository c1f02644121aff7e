"""The estimator of the ``servo`` method: when to search, when to step, and when to give up the lock."""

import numpy as np

from c2f.geometry.pose import Array, apply
from c2f.parts.task import Task
from c2f.perception.belief import Belief, Estimator, Sighting
from c2f.perception.tracking.fit import Evidence, Fit, fit, sight_of
from c2f.perception.tracking.image import MOST_SHIFT_PX, Picture
from c2f.perception.tracking.model import part_models
from c2f.perception.tracking.search import Shifts, search, vote
from c2f.perception.tracking.sight import FIXED, MOVING, Outline, Sight
from c2f.perception.tracking.state import FIXED_SIGMA, SIZE, SLIP_LOAD, State
from c2f.settings import Settings

PARTS = (FIXED, MOVING)
LOCK_HEIGHT = 0.16  # Above the entry plane: from further off, a search is not worth its time.
FEWEST_POINTS = 25
MOST_SURPRISE = 0.025  # A search that ends this far from where it began has found something else.
LEAST_SUPPORT, LEAST_DEPTH = 0.25, 0.6
LEAST_PURITY, SURE_SUPPORT, SURE_DEPTH = 0.45, 0.55, 0.9
DOUBT, LOSS = 0.82, 0.6  # Shares of the usual support: under one, look for a nudge; under the other, give no belief.
PATIENCE = 3  # Bad frames in a row after which the next one is searched.
NUDGE_SIGMA = (0.004, 0.004, 0.002, 0.005, 0.005, 0.03)
REDRAW_PX = 4.0
DEPTH_EVERY_S = 0.09
# For what the filter leaves out: the groups' errors are not quite independent, nor the CAD quite true.
MARGIN, FLOOR = np.repeat([1.0, 1.2], 3), np.repeat([3e-5, 3e-4], 3)


def _believable(evidence: Evidence) -> bool:
    return evidence.support > LEAST_SUPPORT and (evidence.depth is None or evidence.depth > LEAST_DEPTH)


def _convincing(evidence: Evidence) -> bool:
    """Whether a new lock is more than a search would find in a bare table's grain and shadows."""
    confirmed = evidence.depth is not None and evidence.depth > SURE_DEPTH
    return evidence.purity > LEAST_PURITY and (confirmed or evidence.support > SURE_SUPPORT)


def _support(result: Fit) -> Array:
    return np.array([result.evidence[part].support for part in PARTS])


class Tracker:
    """An `Estimator` that needs no training. ``hint``, if given, proposes where to search after a failure."""

    def __init__(self, task: Task, settings: Settings, base_from_fixed: Array, hint: Estimator | None = None) -> None:
        self._task, self._models, self._hint = task, part_models(task), hint
        self._mount, self._located = settings.hand_from_camera.matrix, base_from_fixed
        self._state: State | None = None  # At the last good frame.
        self._bad_frames = PATIENCE  # Since then.
        self._usual = np.zeros(2)  # Each part's support of late.
        self._depth_stamp = -np.inf
        self._drawn: tuple[Array, dict[int, Outline]] | None = None
        self.searched = False

    def update(self, sighting: Sighting) -> Belief | None:
        """The belief after this frame; None while there is no lock."""
        if self._state is not None and self._bad_frames < PATIENCE:
            self.searched, result = False, self._step(self._state.at(sighting))
        else:
            self.searched = self._worth_a_search(sighting)
            if not self.searched:
                return None
            result = self._lock(self._search_prior(sighting))
        if result is None or not all(map(_believable, result.evidence.values())):
            self._bad_frames += 1
            return None
        support = _support(result)
        self._usual = support if self.searched else np.maximum(support, 0.8 * self._usual + 0.2 * support)
        scatter = np.array([result.evidence[part].scatter for part in PARTS])
        self._state, self._bad_frames = result.state.scattered(0.7 * result.state.scatter + 0.3 * scatter), 0
        return self._belief(result)

    def _worth_a_search(self, sighting: Sighting) -> bool:
        prior = State.prior(sighting, self._located, self._task.hand_from_moving, self._mount)
        if prior.relative(seen=False)[0][2, 3] > self._task.depth + LOCK_HEIGHT:
            return False
        sight = sight_of(prior, self._models)
        before_lens = all(apply(sight.poses[p], self._models[p].corners)[:, 2].min() > 0.02 for p in PARTS)
        return before_lens and len(sight.outline(FIXED).points) >= FEWEST_POINTS

    def _search_prior(self, sighting: Sighting) -> State:
        """In turn: the last good state, the hint, and what the locator said."""
        turn = (self._bad_frames - PATIENCE) % 3
        if turn == 0 and self._state is not None:
            return self._state.at(sighting).loosened(FIXED, FIXED_SIGMA)
        if turn == 1 and self._hint is not None and (told := self._hint.update(sighting)) is not None:
            return State.prior(sighting, told.base_from_fixed, told.hand_from_moving, self._mount)
        return State.prior(sighting, self._located, self._task.hand_from_moving, self._mount)

    def _lock(self, prior: State) -> Fit | None:
        """Search for the held part, then for the fixed one, and fit both."""
        picture = Picture(prior.sighting.frame, sight_of(prior, self._models).window(PARTS, MOST_SHIFT_PX))
        held = search(prior, self._models, picture, MOVING)
        both = search(held.state, self._models, picture, FIXED)
        prior = prior.scattered(np.array([both.evidence[FIXED].scatter, held.evidence[MOVING].scatter]))
        result = self._refit(prior, held.change + both.change, picture, (1.5, 1.0, 0.7, 0.7))
        near = np.linalg.norm(result.change[:3]) < MOST_SURPRISE
        return result if near and all(map(_convincing, result.evidence.values())) else None

    def _step(self, prior: State) -> Fit | None:
        sight, frame = sight_of(prior, self._models), prior.sighting.frame
        outlines = self._outlines(sight)
        shifts = Shifts(prior, sight, FIXED)
        picture = Picture(frame, sight.window(PARTS, 6 + shifts.reach))
        start = vote(shifts, sight, picture, outlines[FIXED]) if shifts.sigma > 1.2 else np.zeros(SIZE)
        use_depth = abs(frame.stamp - self._depth_stamp) > DEPTH_EVERY_S
        if use_depth:
            self._depth_stamp = frame.stamp
        result = fit(prior, start, self._models, picture, outlines, (2.5, 1.2, 0.7), use_depth)
        for part in PARTS if prior.sighting.load > SLIP_LOAD else (FIXED,):
            if result.evidence[part].support < DOUBT * self._usual[part]:
                moved = self._follow(prior.loosened(part, NUDGE_SIGMA), picture, part)
                if moved.evidence[part].support > result.evidence[part].support + 0.12:
                    result = moved
                    break
        return result if (_support(result) > LOSS * self._usual).all() else None

    def _outlines(self, sight: Sight) -> dict[int, Outline]:
        """Both outlines. What hides what is worked out anew once a part has moved a few pixels."""
        corners = np.array([sight.pixels(part, self._models[part].corners) for part in PARTS])
        if self._drawn is None or np.abs(corners - self._drawn[0]).max() > REDRAW_PX:
            self._drawn = corners, {part: sight.outline(part) for part in PARTS}
        return self._drawn[1]

    def _follow(self, loose: State, picture: Picture, part: int) -> Fit:
        """The fit if one part has been nudged, or has slipped, to wherever its outline now fits best."""
        sight = sight_of(loose, self._models)
        start = vote(Shifts(loose, sight, part), sight, picture, sight.outline(part))
        return self._refit(loose, start, picture, (3.0, 2.0, 1.2, 0.7))

    def _refit(self, prior: State, start: Array, picture: Picture, gates: tuple[float, ...]) -> Fit:
        sight = sight_of(prior.corrected(start), self._models)
        return fit(prior, start, self._models, picture, {part: sight.outline(part) for part in PARTS}, gates, True)

    def _belief(self, result: Fit) -> Belief:
        state = result.state
        fixed, moving, mount = state.poses
        covariance = state.relative(seen=False)[1] * np.outer(MARGIN, MARGIN)
        if self._task.symmetry.fit == 0:
            covariance[5, :] = covariance[:, 5] = 0
        seen, spread = state.relative(seen=True)
        return Belief(
            stamp=state.sighting.frame.stamp,
            base_from_fixed=state.sighting.base_from_hand @ mount @ fixed,
            hand_from_moving=mount @ moving,
            covariance=covariance + np.diag(FLOOR**2),
            confidence=min(1.0, float(_support(result).min()) / 0.75),
            pixels=np.vstack([e.pixels for e in result.evidence.values()]),
            gap=(float(seen[2, 3]), float(np.sqrt(spread[2, 2]))),
        )
