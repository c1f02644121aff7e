"""Point-to-plane ICP of depth points against the side of a CAD part that faces the camera."""

from collections.abc import Callable, Sequence

import numpy as np

from c2f.geometry.pose import Array, apply, invert, pose, step_between
from c2f.perception.cloud import depth_noise
from c2f.perception.surface import Surface

# Given ``camera_from_part`` and the share of iterations done, the (6, 6) and (6,) normal equations of a step
# along the part's own axes.
Term = Callable[[Array, float], tuple[Array, Array]]

INDEPENDENT_READINGS = 60  # Depth is smoothed and warped, so more pixels than this on a part add little.


def soft(residuals: Array, scale: float | Array) -> Array:
    """A weight that is 1 at no residual and falls to 0 at ``scale`` (Tukey's)."""
    return np.maximum(1 - (residuals / scale) ** 2, 0) ** 2


def depth_term(surface: Surface, points: Array, reach: float) -> Term:
    """Pull the part onto camera-frame points. They count within ``reach`` at first, and within their noise at last."""
    noise = depth_noise(float(points[:, 2].mean())) if len(points) else 1.0

    def term(camera_from_part: Array, done: float) -> tuple[Array, Array]:
        part_from_camera = invert(camera_from_part)
        local = apply(part_from_camera, points)
        normals, heights, distances = surface.match(local)
        rays = part_from_camera[:3, 3] - local
        facing = np.einsum("ij,ij->i", normals, rays) / np.linalg.norm(rays, axis=1)
        weights = soft(distances, max(reach * (1 - 1.5 * done), 2.5 * noise)) * np.clip(4 * facing, 0, 1)
        weights *= min(1, INDEPENDENT_READINGS / (weights.sum() + 1e-9)) / noise**2
        jacobian = np.hstack([normals, np.cross(local, normals)])
        return (jacobian.T * weights) @ jacobian, jacobian.T @ (weights * heights)

    return term


def prior_term(camera_from_prior: Array, sigmas: Array) -> Term:
    """Hold the part near a pose, with a sigma for each of its six axes."""
    weights = 1 / np.asarray(sigmas) ** 2

    def term(camera_from_part: Array, done: float) -> tuple[Array, Array]:
        return np.diag(weights), weights * step_between(np.eye(4), invert(camera_from_part) @ camera_from_prior)

    return term


def align(camera_from_part: Array, terms: Sequence[Term], iterations: int = 8) -> tuple[Array, Array]:
    """The pose that suits all terms best, and its (6, 6) covariance along the part's axes."""
    for i in range(iterations):
        equations = [term(camera_from_part, i / max(iterations - 1, 1)) for term in terms]
        information = sum((e[0] for e in equations), np.eye(6) * 1e-3)
        step = np.linalg.solve(information, sum(e[1] for e in equations))
        camera_from_part = camera_from_part @ pose(step[:3], step[3:])
    return camera_from_part, np.linalg.inv(information)
