"""Where to try next when the part lands on the rim. An offset is x, y and yaw in the fixed part's frame."""

import numpy as np

from c2f.geometry.pose import Array
from c2f.parts.outline import mating_outline
from c2f.parts.task import Task

SPIRAL_RADIUS = 0.009
SPIRAL_WIGGLE, SPIRAL_WIGGLE_HERTZ = np.radians(2.5), 2.5


def lever(task: Task) -> float:
    """How far the mating outline moves for a radian of yaw; 0 for a round fit."""
    return float(np.linalg.norm(mating_outline(task), axis=1).max()) if task.symmetry.fit else 0.0


def next_offset(task: Task, covariance: Array, missed: list[Array]) -> Array:
    """The offset most likely to go in, given the belief's (6, 6) covariance and the offsets that did not."""
    axes, radius = [0, 1, 5], lever(task)
    spread = covariance[np.ix_(axes, axes)] + np.diag([1, 1, 1 / (radius or 1) ** 2]) * (0.35 * task.clearance) ** 2
    # A miss hints that the belief is worse than it says, so the guesses have long tails.
    rng = np.random.default_rng(0)
    guesses = rng.standard_normal((1500, 3)) @ np.linalg.cholesky(spread).T * rng.choice([1, 1.5, 2.5], (1500, 1))
    guesses[:, 2] *= radius > 0

    def fits(offsets: Array) -> Array:
        error = offsets[:, None] - guesses
        return np.hypot(error[..., 0], error[..., 1]) + 0.7 * radius * abs(error[..., 2]) < 1.1 * task.clearance

    guesses = guesses[~fits(np.array(missed)).any(axis=0)]
    tries = guesses[:200]
    return tries[fits(tries).sum(axis=1).argmax()] if len(tries) else np.zeros(3)


def spiral_offset(task: Task, time: float) -> Array | None:
    """A spiral at steady speed whose turns are less than the fit's play apart, with a wiggle; None past its end."""
    pitch, speed = max(1.4 * task.clearance, 0.0004), np.clip(40 * task.clearance, 0.012, 0.03)
    radius = np.sqrt(pitch * speed * time / np.pi)
    angle = 2 * np.pi * radius / pitch
    wiggle = max(0.0, SPIRAL_WIGGLE - 0.5 * task.clearance / lever(task)) if lever(task) else 0.0
    yaw = wiggle * np.sin(2 * np.pi * SPIRAL_WIGGLE_HERTZ * time)
    return np.array([radius * np.cos(angle), radius * np.sin(angle), yaw]) if radius < SPIRAL_RADIUS else None
