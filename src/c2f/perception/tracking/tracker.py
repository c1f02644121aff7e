"""The estimator of the ``servo`` method: when to search, when to step, and when to give up the lock."""

import numpy as np

from c2f.geometry.pose import Array, apply
from c2f.parts.task import Task
from c2f.perception.belief import Belief, Estimator, Sighting
from c2f.perception.tracking.fit import Evidence, Fit, fit, sight_of
from c2f.perception.tracking.image import MOST_SHIFT_PX, Picture
from c2f.perception.tracking.model import part_models
from c2f.perception.tracking.search import PRIOR_WEIGHT, SEARCH_SIGMAS, Shifts, outline_votes, peak, search
from c2f.perception.tracking.sight import FIXED, MOVING
from c2f.perception.tracking.state import SIZE, State
from c2f.settings import Settings

PARTS = (FIXED, MOVING)
LOCK_HEIGHT = 0.16  # Above the entry plane: from further off, a search is not worth its time.
FEWEST_POINTS = 25
LEAST_SUPPORT = 0.3
LEAST_SUPPORT_ALONE = 0.6  # With no depth to confirm it: a search finds up to this much in a table's grain.
DOUBT, LOSS = 0.82, 0.6  # Shares of the usual support: under one, look for a nudge; under the other, give no belief.
STEP_GATES = (2.5, 1.2, 0.7)
NUDGE_REACH = 0.009
NUDGE_SIGMA = (0.004, 0.004, 0.002, 0.005, 0.005, 0.03)
DEPTH_EVERY_S = 0.09
# The filter takes its groups of edges as independent, and its CAD as nearly true. Measured errors ask for this more.
MARGIN, FLOOR = np.repeat([1.0, 1.2], 3), np.repeat([3e-5, 3e-4], 3)
PATIENCE = 3  # Bad frames in a row after which the next one is searched.


def _believable(evidence: Evidence, searched: bool) -> bool:
    if evidence.depth is not None:
        return evidence.support > LEAST_SUPPORT and evidence.depth > 0.6
    return evidence.support > (LEAST_SUPPORT_ALONE if searched else LEAST_SUPPORT)


class Tracker:
    """An `Estimator` that needs no training. ``hint``, if given, proposes where to search after a failure."""

    def __init__(self, task: Task, settings: Settings, base_from_fixed: Array, hint: Estimator | None = None) -> None:
        self._task, self._models, self._hint = task, part_models(task), hint
        self._mount = settings.hand_from_camera.matrix
        self._located = self._last_seen = base_from_fixed
        self._state: State | None = None
        self._failures = 0  # In a row: of steps while there is a state, else of searches.
        self._usual = np.zeros(2)  # Each part's support of late.
        self._depth_stamp = -np.inf
        self.searched = False

    def update(self, sighting: Sighting) -> Belief | None:
        """The belief after this frame; None while there is no lock."""
        self.searched = False
        result = self._lock(sighting) if self._state is None else self._step(self._state.at(sighting))
        if result is None:
            return None
        support = np.array([result.evidence[part].support for part in PARTS])
        if self.searched:
            self._usual = support
        if (
            not all(_believable(e, self.searched) for e in result.evidence.values())
            or (support < LOSS * self._usual).any()
        ):
            self._failures += 1
            if self._state is not None and self._failures >= PATIENCE:
                self._state, self._failures = None, 0
            return None
        self._usual = np.maximum(support, self._usual + 0.2 * (support - self._usual))
        scatter = np.array([result.evidence[part].scatter for part in PARTS])
        self._state, self._failures = result.state.scattered(0.7 * result.state.scatter + 0.3 * scatter), 0
        belief = self._belief(result)
        self._last_seen = belief.base_from_fixed
        return belief

    def _lock(self, sighting: Sighting) -> Fit | None:
        """Search for the held part, then for the fixed one. None if it is too early."""
        place = self._located if self._failures % 3 == 2 else self._last_seen
        prior = State.prior(sighting, place, self._task.hand_from_moving, self._mount)
        sight = sight_of(prior, self._models)
        if prior.relative(seen=False)[0][2, 3] > self._task.depth + LOCK_HEIGHT:
            return None
        if apply(sight.poses[FIXED], self._models[FIXED].corners)[:, 2].min() < 0.05:
            return None
        if len(sight.outline(FIXED).points) < FEWEST_POINTS:
            return None
        self.searched = True
        if self._hint is not None and self._failures % 3 == 1 and (told := self._hint.update(sighting)) is not None:
            prior = State.prior(sighting, told.base_from_fixed, told.hand_from_moving, self._mount)
        picture = Picture(sighting.frame, sight_of(prior, self._models).window(PARTS, MOST_SHIFT_PX))
        held = search(prior, self._models, picture, MOVING)
        both = search(held.state, self._models, picture, FIXED)
        prior = prior.scattered(np.array([both.evidence[FIXED].scatter, held.evidence[MOVING].scatter]))
        return self._refit(prior, held.change + both.change, picture, (1.5, 1.0, 0.7, 0.7))

    def _step(self, prior: State) -> Fit:
        sight, frame = sight_of(prior, self._models), prior.sighting.frame
        outlines = {part: sight.outline(part) for part in PARTS}
        shifts = Shifts(prior, sight, FIXED)
        reach = int(min(SEARCH_SIGMAS * shifts.sigma + 2, MOST_SHIFT_PX))
        picture = Picture(frame, sight.window(PARTS, 6 + reach))
        start = np.zeros(SIZE)
        if shifts.sigma > 1.2:
            votes = outline_votes(sight, picture, FIXED, outlines[FIXED], reach)
            start = shifts.change(peak(votes - PRIOR_WEIGHT * shifts.surprise(reach))[1])
        use_depth = abs(frame.stamp - self._depth_stamp) > DEPTH_EVERY_S
        if use_depth:
            self._depth_stamp = frame.stamp
        result = fit(prior, start, self._models, picture, outlines, STEP_GATES, use_depth)
        for part in PARTS:
            if result.evidence[part].support < DOUBT * self._usual[part]:
                moved = self._follow(prior, picture, part)
                if moved.evidence[part].support > result.evidence[part].support + 0.12:
                    return moved
        return result

    def _follow(self, prior: State, picture: Picture, part: int) -> Fit:
        """The fit if one part has been nudged, or has slipped, to wherever its outline now fits best."""
        prior = prior.loosened(part, NUDGE_SIGMA)
        sight = sight_of(prior, self._models)
        reach = int(min(NUDGE_REACH / sight.pixel_size(part), MOST_SHIFT_PX))
        votes = outline_votes(sight, picture, part, sight.outline(part), reach)
        start = Shifts(prior, sight, part).change(peak(votes)[1])
        return self._refit(prior, start, picture, (3.0, 2.0, 1.2, 0.7))

    def _refit(self, prior: State, start: Array, picture: Picture, gates: tuple[float, ...]) -> Fit:
        sight = sight_of(prior.corrected(start), self._models)
        return fit(prior, start, self._models, picture, {part: sight.outline(part) for part in PARTS}, gates, True)

    def _belief(self, result: Fit) -> Belief:
        state = result.state
        fixed, moving, mount = state.poses
        covariance = state.relative(seen=False)[1] * np.outer(MARGIN, MARGIN) + np.diag(np.square(FLOOR))
        if self._task.symmetry.fit == 0:
            covariance[5, :] = covariance[:, 5] = 0
            covariance[5, 5] = 1e-10
        seen, spread = state.relative(seen=True)
        return Belief(
            stamp=state.sighting.frame.stamp,
            base_from_fixed=state.sighting.base_from_hand @ mount @ fixed,
            hand_from_moving=mount @ moving,
            covariance=covariance,
            confidence=min(1.0, min(e.support for e in result.evidence.values()) / (2 * LEAST_SUPPORT)),
            pixels=np.vstack([e.pixels for e in result.evidence.values()]),
            gap=(float(seen[2, 3]), float(np.sqrt(spread[2, 2]))),
        )
