"""Finds a boxed object's pose in real photos with a trained network, and scores it."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import onnxruntime
from scipy.spatial import KDTree

from c2f.bench.studies.bop import Instance, Item, as_pose
from c2f.bench.studies.figures import Figure, percent, pose_figures
from c2f.bench.studies.plan import Score
from c2f.geometry.camera import Pinhole
from c2f.geometry.pose import Array, apply, from_quaternion, pose, step_between
from c2f.learning.course import digest
from c2f.perception.boxed import BoxedSolver, box_crop, box_of
from c2f.perception.frame import ArrayFrame
from c2f.perception.model import session
from c2f.perception.photo import open_image

ROLLS = np.radians([-16, -8, 0, 8, 16])  # c2f's network sees each crop at these turns.
POINTS_A_VIEW = 120
LEAST_POINTS = 12
LOOSE_BOX = 0.035  # Exact boxes differ by less than this share, in the median, from the size that the points give.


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
    return float((KDTree(ours).query(theirs)[0] if item.symmetries else np.linalg.norm(ours - theirs, axis=1)).mean())


class _Found(NamedTuple):
    poses: list[Array]  # Without the box's edges, and then with them.
    excess: float  # The share by which the box is larger than the object in the first of them.
    score: float
    seconds: float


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
        facts = item.number, item.name, item.diameter, item.symmetries, item.points.tobytes()
        object.__setattr__(self, "content", digest(facts, files, len(self.scored)))

    def __call__(self, network: Path | None) -> Score:
        assert network is not None
        opened, item, notes = session(network.read_bytes()), self.item, []
        solver = None if self.method == "regressor" else BoxedSolver(np.array(item.mesh.convex_hull.vertices))
        instances = self.scored + self.others
        found = [self._estimate(opened, solver, one) for one in instances]
        fitted = self.method == "points" and bool(found)
        if fitted and abs(excess := float(np.median([f.excess for f in found]))) > LOOSE_BOX:
            fitted = False
            notes.append(
                f"The boxes of object {item.number} are {excess:+.1%} off its size, so their edges are not fitted."
            )
        if not any(one.truth for one in self.scored):
            notes.append(f"Object {item.number} has no labelled pose in these frames, so it is not scored.")
        estimates = [
            {"scene": one.scene, "frame": one.frame, "object": item.number, "score": round(f.score, 4)}
            | {"pose": (f.poses[fitted] @ pose(-item.centre))[:3].ravel().tolist(), "seconds": f.seconds}
            for one, f in zip(instances, found, strict=True)
        ]
        return {"figures": self._figures(estimates), "estimates": estimates, "notes": notes}

    def _estimate(self, network: onnxruntime.InferenceSession, solver: BoxedSolver | None, one: Instance) -> _Found:
        rgb, box, started = np.array(open_image(one.photo).convert("RGB")), np.array(one.box), time.perf_counter()
        frame = ArrayFrame(0, Pinhole(rgb.shape[1], rgb.shape[0], *one.intrinsics), rgb)
        if solver is None:
            crop = box_crop(frame.camera, box, network.get_inputs()[0].shape[1])
            poses, score = [crop.camera_from_crop @ regressed(network, crop.color(frame), crop.lens)], 1.0
        else:
            pixels, points, sigmas, shown = _matches(network, frame, box, self.item.mesh.extents.max())
            fits = (False, True) if self.method == "points" else (False,)
            poses, score = [solver.solve(frame.camera, box, pixels, points, sigmas, fit) for fit in fits], shown.mean()
        own = box_of(frame.camera.project(apply(poses[0], self.item.mesh.vertices)))
        excess = float((box[2:] - box[:2]).sum() / (own[2:] - own[:2]).sum()) - 1
        return _Found(poses, excess, float(score), time.perf_counter() - started)

    def _nearest(self, estimate: Array, truth: Array) -> Array:
        """Of the true poses that look the same."""
        twins = [truth, *(truth @ symmetry for symmetry in self.item.symmetries)]
        return min(twins, key=lambda twin: float(np.linalg.norm(step_between(estimate, twin)[3:])))

    def _figures(self, estimates: list[Score]) -> dict[str, Figure]:
        """Also notes each scored estimate's ADD, as a share of the diameter."""
        labelled = [(e, as_pose(one.truth)) for e, one in zip(estimates, self.scored, strict=False) if one.truth]
        if not labelled:
            return {}
        for estimate, truth in labelled:
            estimate["add"] = add_error(self.item, as_pose(estimate["pose"]), truth) / self.item.diameter
        poses = [as_pose(estimate["pose"]) for estimate, _ in labelled]
        figures = pose_figures(
            poses, [self._nearest(at, truth) for at, (_, truth) in zip(poses, labelled, strict=True)]
        )
        return figures | {"recall": percent([e["add"] < 0.1 for e, _ in labelled])}
