"""Metrics, each as its value and the ends of its 95 % interval."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest

from c2f.geometry.pose import Array, step_between

Figure = list[float]
POSE_METRICS = {"xy_cm": "xy RMSE, cm", "z_cm": "z RMSE, cm", "angle_deg": "Mean angle, °"}


def percent(hits: Sequence[bool]) -> Figure:
    """With Wilson's interval."""
    interval = binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    return [round(100 * float(share), 1) for share in (np.mean(hits), *interval)]


def resampled(values: ArrayLike, statistic: Callable[..., Array] = np.mean) -> Figure:
    """With the bootstrap's interval."""
    data = np.asarray(values)
    draws = statistic(np.random.default_rng(0).choice(data, (1000, len(data))), axis=-1)
    return [round(float(v), 3) for v in (statistic(data, axis=-1), *np.percentile(draws, [2.5, 97.5]))]


def rms(values: Array, axis: int) -> Array:
    """The root of the mean square."""
    return np.sqrt((values**2).mean(axis=axis))


def pose_figures(estimates: Sequence[Array], truths: Sequence[Array]) -> dict[str, Figure]:
    """The `POSE_METRICS` of poses in the camera's frame."""
    steps = np.array([step_between(truth, estimate) for estimate, truth in zip(estimates, truths, strict=True)])
    return {
        "xy_cm": resampled(100 * np.linalg.norm(steps[:, :2], axis=1), rms),
        "z_cm": resampled(100 * steps[:, 2], rms),
        "angle_deg": resampled(np.degrees(np.linalg.norm(steps[:, 3:], axis=1))),
    }
