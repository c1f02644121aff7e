"""Finds a boxed object's pose in real photos with a trained network, and scores it."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import onnxruntime
from scipy.spatial import KDTree

from c2f.bench.studies.bop import Instance, Item, as_pose
from c2f.bench.studies.figures import Figure, percent, pose_figures
from c2f.bench.studies.plan import Score
from c2f.geometry.camera import Pinhole
from c2f.geometry.pose import Array, apply, from_quaternion, pose
from c2f.learning.course import digest
from c2f.perception.boxed import BoxedSolver, box_crop
from c2f.perception.frame import ArrayFrame
from c2f.perception.model import session
from c2f.perception.photo import open_image

ROLLS = np.radians([-16, -8, 0, 8, 16])  # c2f's network sees each crop at these turns.
POINTS_A_VIEW = 120
LEAST_POINTS = 12


def regressed(network: onnxruntime.InferenceSession, image: Array, lens: Pinhole) -> Array:
    """``camera_from_object``, by the regressor."""
    position, quaternion = (output[0] for output in network.run(None, {"image": image[None]}))
    return from_quaternion(position * (1, 1, lens.fx / lens.width), quaternion)


def _matches(network: onnxruntime.InferenceSession, frame: ArrayFrame, box: Array, side: float) -> list[Array]:
    """Pixels of the photo, the object's points there, their sigmas, and how surely the object shows."""
    views, size = [], network.get_inputs()[0].shape[1]
    for roll in ROLLS:
        crop = box_crop(frame.camera, box, size, roll)
        points, sigmas, shown = (output[0] for output in network.run(None, {"image": crop.color(frame)[None]}))
        v, u = np.nonzero(shown >= min(0.5, np.sort(shown, axis=None)[-LEAST_POINTS]))
        some = np.random.default_rng(0).permutation(len(v))[:POINTS_A_VIEW]
        v, u = v[some], u[some]
        pixels = crop.to_frame(2 * np.column_stack([u, v]) + 0.5, frame.camera)
        views.append((pixels, side * points[v, u], side * sigmas[v, u], shown[v, u]))
    return [np.concatenate(parts).astype(float) for parts in zip(*views, strict=True)]


def add_error(item: Item, estimate: Array, truth: Array) -> float:
    """The mean distance between the object's points in the two poses; to the nearest one if it is symmetric."""
    ours, theirs = apply(estimate, item.points), apply(truth, item.points)
    return float((KDTree(ours).query(theirs)[0] if item.symmetric else np.linalg.norm(ours - theirs, axis=1)).mean())


@dataclass(frozen=True)
class PhotoTest:
    """A `Test`. It estimates every instance, and scores the ``scored`` ones that have a labelled pose."""

    method: Literal["regressor", "points", "points alone"]  # The last leaves the box's edges out of the fit.
    item: Item = field(repr=False)
    scored: list[Instance] = field(repr=False)
    others: list[Instance] = field(repr=False)
    content: str = field(init=False)

    def __post_init__(self) -> None:
        files = [(one, one.photo.stat().st_size, one.photo.stat().st_mtime_ns) for one in self.scored + self.others]
        item = self.item
        facts = item.number, item.name, item.diameter, item.symmetric, item.points.tobytes()
        object.__setattr__(self, "content", digest(facts, files, len(self.scored)))

    def __call__(self, network: Path | None) -> Score:
        assert network is not None
        opened, item = session(network.read_bytes()), self.item
        solver = None if self.method == "regressor" else BoxedSolver(np.array(item.mesh.convex_hull.vertices))
        estimates = []
        for one in self.scored + self.others:
            rgb, started = np.array(open_image(one.photo).convert("RGB")), time.perf_counter()
            frame = ArrayFrame(0, Pinhole(rgb.shape[1], rgb.shape[0], *one.intrinsics), rgb)
            found, score = self._estimate(opened, solver, frame, np.array(one.box))
            estimates.append(
                {"scene": one.scene, "frame": one.frame, "object": item.number, "score": round(score, 4)}
                | {"pose": (found @ pose(-item.centre))[:3].ravel().tolist(), "seconds": time.perf_counter() - started}
            )
        return {"figures": self._figures(estimates), "estimates": estimates}

    def _estimate(
        self, network: onnxruntime.InferenceSession, solver: BoxedSolver | None, frame: ArrayFrame, box: Array
    ) -> tuple[Array, float]:
        if solver is None:
            crop = box_crop(frame.camera, box, network.get_inputs()[0].shape[1])
            return crop.camera_from_crop @ regressed(network, crop.color(frame), crop.lens), 1.0
        pixels, points, sigmas, shown = _matches(network, frame, box, self.item.mesh.extents.max())
        return solver.solve(frame.camera, box, pixels, points, sigmas, self.method == "points"), float(shown.mean())

    def _figures(self, estimates: list[Score]) -> dict[str, Figure]:
        """Also notes each scored estimate's ADD, as a share of the diameter."""
        labelled = [(e, as_pose(one.truth)) for e, one in zip(estimates, self.scored, strict=False) if one.truth]
        if not labelled:
            return {}
        for estimate, truth in labelled:
            estimate["add"] = add_error(self.item, as_pose(estimate["pose"]), truth) / self.item.diameter
        figures = pose_figures([as_pose(e["pose"]) for e, _ in labelled], [truth for _, truth in labelled])
        return figures | {"recall": percent([e["add"] < 0.1 for e, _ in labelled])}
