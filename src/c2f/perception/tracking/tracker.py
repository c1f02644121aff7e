"""The estimator of the ``servo`` method: when to search, when to step, and when to give up the lock."""

import numpy as np

from c2f.geometry.pose import Array, apply
from c2f.parts.task import Task
from c2f.perception.belief import Belief, Estimator, Sighting
from c2f.perception.tracking.fit import Evidence, Fit, fit, sight_of
from c2f.perception.tracking.image import MOST_SHIFT_PX, Picture
from c2f.perception.tracking.model import part_models
from c2f.perception.tracking.search import SEARCH_SIGMAS, Shifts, peak, search, voters
from c2f.perception.tracking.sight import FIXED, MOVING, Outline
from c2f.perception.tracking.state import SIZE, State
from c2f.settings import Settings

PARTS = (FIXED, MOVING)
LOCK_HEIGHT = 0.16  # Above the entry plane: from further off, a search is not worth its time.
FEWEST_POINTS = 25
LEAST_SUPPORT = 0.3
WATCH = 0.008  # Each step looks this far around both parts, to notice a nudge or a slip.
NUDGE_SIGMA = (0.004, 0.004, 0.002, 0.005, 0.005, 0.03)
DEPTH_EVERY_S = 0.09
PATIENCE = 3  # Bad frames in a row after which the next one is searched.


def _believable(evidence: Evidence) -> bool:
    return evidence.support > LEAST_SUPPORT and (evidence.depth is None or evidence.depth > 0.6)


class Tracker:
    """An `Estimator` that needs no training. ``hint``, if given, proposes where to search after a failure."""

    def __init__(self, task: Task, settings: Settings, base_from_fixed: Array, hint: Estimator | None = None) -> None:
        self._task, self._models, self._hint = task, part_models(task), hint
        self._mount = settings.hand_from_camera.matrix
        self._guess = (base_from_fixed, task.hand_from_moving)
        self._state: State | None = None
        self._failures = 0  # In a row: of steps while there is a state, else of searches.
        self._depth_stamp = -np.inf
        self.searched = False

    def update(self, sighting: Sighting) -> Belief | None:
        """The belief after this frame; None while there is no lock."""
        self.searched = False
        result = self._lock(sighting) if self._state is None else self._step(self._state.at(sighting))
        if result is None:
            return None
        if not all(map(_believable, result.evidence.values())):
            self._failures += 1
            if self._state is not None and self._failures >= PATIENCE:
                self._state, self._failures = None, 0
            return None
        self._state, self._failures = result.state, 0
        belief = self._belief(result)
        self._guess = (belief.base_from_fixed, self._task.hand_from_moving)
        return belief

    def _lock(self, sighting: Sighting) -> Fit | None:
        """Search for the held part, then for the fixed one. None if it is too early."""
        prior = State.prior(sighting, *self._guess, self._mount)
        sight = sight_of(prior, self._models)
        if prior.relative(seen=False)[0][2, 3] > self._task.depth + LOCK_HEIGHT:
            return None
        if apply(sight.poses[FIXED], self._models[FIXED].corners)[:, 2].min() < 0.05:
            return None
        if len(sight.outline(FIXED).points) < FEWEST_POINTS:
            return None
        self.searched = True
        if self._hint is not None and self._failures % 2 and (told := self._hint.update(sighting)) is not None:
            prior = State.prior(sighting, told.base_from_fixed, told.hand_from_moving, self._mount)
        picture = Picture(sighting.frame, sight_of(prior, self._models).window(PARTS, MOST_SHIFT_PX))
        held = search(prior, self._models, picture, MOVING)
        start = held.change + search(held.state, self._models, picture, FIXED).change
        sight = sight_of(prior.corrected(start), self._models)
        outlines = {part: sight.outline(part) for part in PARTS}
        return fit(prior, start, self._models, picture, outlines, (1.5, 1.0, 0.7, 0.7), use_depth=True)

    def _step(self, prior: State) -> Fit:
        sight, frame = sight_of(prior, self._models), prior.sighting.frame
        outlines = {part: sight.outline(part) for part in PARTS}
        reach = max(WATCH / sight.pixel_size(FIXED), SEARCH_SIGMAS * Shifts(prior, sight, FIXED).sigma)
        reach = int(min(reach, MOST_SHIFT_PX))
        picture = Picture(frame, sight.window(PARTS, 10))
        start = np.zeros(SIZE)
        for part in PARTS:
            prior, change = self._follow(prior, picture, part, outlines[part], reach)
            start += change
        use_depth = abs(frame.stamp - self._depth_stamp) > DEPTH_EVERY_S
        if use_depth:
            self._depth_stamp = frame.stamp
        return fit(prior, start, self._models, picture, outlines, (2.0, 1.2, 0.7, 0.7), use_depth)

    def _follow(self, prior: State, picture: Picture, part: int, outline: Outline, reach: int) -> tuple[State, Array]:
        """The prior, loosened if the part has been moved, and the change that lays its outline on the picture."""
        sight = sight_of(prior, self._models)
        points, normals = voters(outline)
        votes = picture.votes(sight.pixels(part, points), normals, reach)
        shifts = Shifts(prior, sight, part)
        expected, shift = peak(votes - 0.01 * shifts.surprise(reach))
        best, jump = peak(votes)
        if best > 1.25 * expected + 0.03:
            prior = prior.loosened(part, NUDGE_SIGMA)
            return prior, Shifts(prior, sight, part).change(jump)
        return prior, shifts.change(shift) if shifts.sigma > 0.5 else np.zeros(SIZE)

    def _belief(self, result: Fit) -> Belief:
        state = result.state
        fixed, moving, mount = state.poses
        covariance = state.relative(seen=False)[1]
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
