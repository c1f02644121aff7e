"""Finds a part that is further from its expected pose than edges alone can reach."""

from itertools import product

import cv2
import numpy as np

from c2f.geometry.pose import Array, apply, pose
from c2f.perception.tracking.fit import Fit, fit, image_rows, sight_of
from c2f.perception.tracking.image import MOST_SHIFT_PX, Picture
from c2f.perception.tracking.model import PartModel
from c2f.perception.tracking.sight import Outline, Sight
from c2f.perception.tracking.state import SIZE, State

SEARCH_SIGMAS = 3.2
PRIOR_WEIGHT = 0.01  # Votes lost for each squared sigma from the expected pose.
STARTS, RIVAL = 5, 0.7  # A start is tried if it has this share of the best one's votes.
VOTERS = 160


class Shifts:
    """Moves of a part's centre across the image, and how likely the state finds them."""

    def __init__(self, state: State, sight: Sight, part: int) -> None:
        self._rows = image_rows(state, sight, part, np.tile(sight.models[part].centre, (2, 1)), np.eye(2))[0]
        self._gain = state.covariance @ self._rows.T
        self.covariance = self._rows @ self._gain
        self.sigma = float(np.sqrt(np.linalg.eigvalsh(self.covariance)[-1]))
        self.part, self.reach = part, int(min(MOST_SHIFT_PX, SEARCH_SIGMAS * self.sigma + 2))

    def change(self, shift: Array) -> Array:
        """The likeliest change of state that moves the part by (right, down) pixels."""
        return self._gain @ np.linalg.solve(self.covariance + 0.1 * np.eye(2), shift)

    def penalty(self) -> Array:
        """What to take off each entry in a table of votes, which is good to about a pixel."""
        (a, b), (_, c) = np.linalg.inv(self.covariance + 0.5 * np.eye(2))
        y, x = np.ogrid[-self.reach : self.reach + 1, -self.reach : self.reach + 1]
        return PRIOR_WEIGHT * (a * x * x + 2 * b * x * y + c * y * y)


def _voters(outline: Outline) -> tuple[Array, Array]:
    """Enough of an outline's points and normals to vote with."""
    every = 1 + len(outline.points) // VOTERS
    return outline.points[::every], outline.normals[::every]


def vote(shifts: Shifts, sight: Sight, picture: Picture, outline: Outline) -> Array:
    """The change of state that best slides a part's outline onto the picture."""
    points, normals = _voters(outline)
    votes = picture.votes(sight.pixels(shifts.part, points), normals, shifts.reach) - shifts.penalty()
    return shifts.change(np.array(np.unravel_index(votes.argmax(), votes.shape))[::-1] - shifts.reach)


def _merit(prior: State, result: Fit, part: int) -> float:
    """Ranks rival fits of one part."""
    evidence, rows = result.evidence[part], prior.seen_jacobian(part)
    step = rows @ result.change
    surprise = step @ np.linalg.solve(rows @ prior.covariance @ rows.T, step)
    return evidence.support + 0.5 * (0.5 if evidence.depth is None else evidence.depth) - 0.005 * surprise


def _starts(state: State, sight: Sight, picture: Picture, part: int) -> list[Array]:
    """Changes of state at which the part's outline best fits: over every shift, and a few ranges and yaws."""
    model, shifts = sight.models[part], Shifts(state, sight, part)
    points, normals = _voters(sight.outline(part))
    reach, penalty = shifts.reach, shifts.penalty()
    by_state = state.seen_jacobian(part)
    spread = by_state @ state.covariance @ by_state.T
    centre = apply(sight.poses[part], model.centre)
    ray = centre @ sight.poses[part][:3, :3] / np.linalg.norm(centre)
    ranges = np.sqrt(ray @ spread[:3, :3] @ ray) * np.array([0, -1.3, 1.3])
    yaws = [0.0] if model.round else np.sqrt(spread[5, 5]) * np.array([0, -0.7, 0.7, -1.4, 1.4])

    found = []
    for further, yaw in product(ranges, yaws):
        step = np.r_[further * ray + np.cross(model.centre, (0, 0, yaw)), 0, 0, yaw]
        votes = picture.votes(sight.pixels(part, apply(pose(step[:3], step[3:]), points)), normals, reach) - penalty
        votes -= PRIOR_WEIGHT * yaw**2 / spread[5, 5]
        tops = np.argwhere(votes == cv2.dilate(votes, np.ones((5, 5), np.uint8)))
        scores = votes[tuple(tops.T)]
        found += [(scores[i], tops[i, ::-1] - reach, step) for i in np.argsort(-scores)[:STARTS]]

    chosen: list[Array] = []
    starts = []
    found.sort(key=lambda entry: -entry[0])
    for score, shift, step in found:
        if (
            len(chosen) < STARTS
            and score >= RIVAL * found[0][0]
            and all(np.abs(shift - other).max() > 2 for other in chosen)
        ):
            chosen.append(shift)
            sideways = sight.camera.lift(sight.camera.project(centre) + shift, centre[2]) - centre
            step = step + np.r_[sideways @ sight.poses[part][:3, :3], 0, 0, 0]
            starts.append(state.covariance @ by_state.T @ np.linalg.solve(spread, step))
    return starts or [np.zeros(SIZE)]


def search(state: State, models: tuple[PartModel, PartModel], picture: Picture, part: int) -> Fit:
    """The best fit of one part from several starts."""
    rivals = []
    for change in _starts(state, sight_of(state, models), picture, part):
        for gates in ((4.0, 3.0, 2.0), (2.0, 1.3, 0.9)):
            outline = sight_of(state.corrected(change), models).outline(part)
            result = fit(state, change, models, picture, {part: outline}, gates, use_depth=True)
            change = result.change
        rivals.append(result)
    return max(rivals, key=lambda rival: _merit(state, rival, part))
