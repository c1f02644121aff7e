"""Where to try next when the part lands on the rim. An offset is x, y and yaw in the fixed part's frame."""

import numpy as np
from scipy.signal import lfilter

from c2f.geometry.pose import Array
from c2f.parts.outline import mating_outline
from c2f.parts.task import Task

TOUCH_SIGMA = 0.00015
SPIRAL_RADIUS = 0.009
SPIRAL_WIGGLE, SPIRAL_WIGGLE_HERTZ = np.radians(2.5), 2.5  # A wider or faster one seats no more, and doubles the force.


def lever(task: Task) -> float:
    """How far the mating outline moves for a radian of yaw; 0 for a round fit."""
    return float(np.linalg.norm(mating_outline(task), axis=1).max()) if task.symmetry.fit else 0.0


def touch_height(heights: Array, forces: Array) -> float:
    """The height at which contact began, from each tick of one touch. Stiffness and lag are fitted too."""
    starts = heights.min() + np.arange(1, 60) * 0.00005
    pressed = np.maximum(0, starts[:, None] - heights)
    lagged = np.array([lfilter([1 - keep], [1, -keep], pressed) for keep in (0.65, 0.72, 0.8)])
    stiffness = (lagged @ forces) / (lagged**2).sum(axis=-1)
    return float(starts[((stiffness[..., None] * lagged - forces) ** 2).sum(axis=-1).min(axis=0).argmin()])


def next_offset(task: Task, covariance: Array, rim_offset: float, missed: list[Array]) -> Array:
    """The offset most likely to go in, given the belief's (6, 6) covariance and the offsets that did not.

    ``rim_offset`` is how much higher than believed the rim was felt. A camera errs mostly along its viewing ray, so
    the error in height tells of the error sideways.
    """
    axes, radius = [0, 1, 5, 2], lever(task)
    floor = np.diag([1, 1, 1 / (radius or 1) ** 2, 1]) * (0.3 * task.clearance) ** 2
    # A miss hints that the belief is worse than it says, so the guesses have long tails.
    rng = np.random.default_rng(0)
    guesses = rng.standard_normal((2000, 4)) @ np.linalg.cholesky(covariance[np.ix_(axes, axes)] + floor).T
    guesses *= rng.choice([1, 1, 2, 4], (len(guesses), 1))
    guesses[:, 2] *= radius > 0
    weights = (1 + ((guesses[:, 3] - rim_offset) / TOUCH_SIGMA) ** 2 / 4) ** -2.5

    def fits(offsets: Array) -> Array:
        error = offsets[:, None, :3] - guesses[:, :3]
        return np.hypot(error[..., 0], error[..., 1]) + 0.7 * radius * abs(error[..., 2]) < task.clearance

    weights[fits(np.array(missed)).any(axis=0)] *= 0.02
    tries = rng.choice(guesses, 150, p=weights / weights.sum())
    return tries[(fits(tries) @ weights).argmax(), :3]


def spiral_offset(task: Task, time: float) -> Array | None:
    """A spiral at steady speed whose turns are less than the fit's play apart, with a wiggle; None past its end."""
    pitch, speed = max(1.4 * task.clearance, 0.0004), np.clip(40 * task.clearance, 0.012, 0.03)
    radius = np.sqrt(pitch * speed * time / np.pi)
    angle = 2 * np.pi * radius / pitch
    wiggle = max(0.0, SPIRAL_WIGGLE - 0.5 * task.clearance / lever(task)) if lever(task) else 0.0
    yaw = wiggle * np.sin(2 * np.pi * SPIRAL_WIGGLE_HERTZ * time)
    return np.array([radius * np.cos(angle), radius * np.sin(angle), yaw]) if radius < SPIRAL_RADIUS else None
