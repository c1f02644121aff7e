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
from c2f.perception.boxed import BoxedSolver, Evidence, box_crop, rolled_grid
from c2f.perception.frame import ArrayFrame
from c2f.perception.model import session
from c2f.perception.photo import open_image
from c2f.perception.shading import refined
from c2f.sim.portrait import Portrait

Method = Literal["regressor", "all", "first fit", "no box"]  # The last three are c2f's: whole, and with parts left out.
ROLLS = np.radians([-16, -8, 0, 8, 16])  # c2f's network sees each crop at these turns.
POINTS_A_VIEW = 120
LEAST_POINTS = 12
CHECKED_BOXES = 50
LOOSE_BOX = 0.035  # Exact boxes differ by less than this share, in the median, from the size that the points give.


def regressed(network: onnxruntime.InferenceSession, image: Array, lens: Pinhole) -> Array:
    """``camera_from_object``, by the regressor."""
    position, quaternion = (output[0] for output in network.run(None, {"image": image[None]}))
    return from_quaternion(position * (1, 1, lens.fx / lens.width), quaternion)


def read_off(
    network: onnxruntime.InferenceSession, frame: ArrayFrame, box: Array, item: Item
) -> tuple[Evidence, Array, Array]:
    """What c2f's network sees in a box: the points, where in the box's crop the object shows, and each view's odds."""
    odds, views, shown_at_roll, size, side = [], [], {}, network.get_inputs()[0].shape[1], item.mesh.extents.max()
    for roll in ROLLS:
        crop = box_crop(frame.camera, box, size, roll)
        points, sigmas, shown, logits = (output[0] for output in network.run(None, {"image": crop.color(frame)[None]}))
        odds.append(logits[rolled_grid(roll)])
        v, u = np.nonzero(shown >= min(0.5, np.sort(shown, axis=None)[-LEAST_POINTS]))
        some = np.random.default_rng(0).permutation(len(v))[:POINTS_A_VIEW]
        v, u, shown_at_roll[roll] = v[some], u[some], shown
        pixels = crop.to_frame(2 * np.column_stack([u, v]) + 0.5, frame.camera)
        views.append((pixels, side * points[v, u], side * sigmas[v, u]))
    pixels, points, sigmas = (np.concatenate(parts).astype(float) for parts in zip(*views, strict=True))
    return (
        Evidence(frame.camera, box, np.asarray(item.mesh.convex_hull.vertices), pixels, points, sigmas),
        shown_at_roll[0.0],
        np.mean(odds, axis=0),
    )


def add_error(item: Item, estimate: Array, truth: Array) -> float:
    """The mean distance between the object's points in the two poses; to the nearest one if it is symmetric."""
    ours, theirs = apply(estimate, item.points), apply(truth, item.points)
    return float((KDTree(ours).query(theirs)[0] if item.symmetries else np.linalg.norm(ours - theirs, axis=1)).mean())


class _Found(NamedTuple):
    pose: Array  # Of the centred mesh.
    score: float
    seconds: float


def _frame(one: Instance) -> ArrayFrame:
    rgb = np.array(open_image(one.photo).convert("RGB"))
    return ArrayFrame(0, Pinhole(rgb.shape[1], rgb.shape[0], *one.intrinsics), rgb)


def _by_regressor(network: onnxruntime.InferenceSession, one: Instance) -> _Found:
    frame, started = _frame(one), time.perf_counter()
    crop = box_crop(frame.camera, np.array(one.box), network.get_inputs()[0].shape[1])
    at = crop.camera_from_crop @ regressed(network, crop.color(frame), crop.lens)
    return _Found(at, 1.0, time.perf_counter() - started)


@dataclass(frozen=True)
class PhotoTest:
    """A `Test`. It scores the ``scored`` instances that have a labelled pose. "all" estimates the others too."""

    method: Method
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
        opened, item = session(network.read_bytes()), self.item
        instances = self.scored + self.others * (self.method == "all")
        notes: list[str] = []
        if self.method == "regressor":
            found = [_by_regressor(opened, one) for one in instances]
        else:
            found, notes = self._by_points(opened, instances)
        if not any(one.truth for one in self.scored):
            notes.append(f"Object {item.number} has no labelled pose in these frames, so it is not scored.")
        estimates = [
            {"scene": one.scene, "frame": one.frame, "object": item.number, "score": round(f.score, 4)}
            | {"pose": (f.pose @ pose(-item.centre))[:3].ravel().tolist(), "seconds": f.seconds}
            for one, f in zip(instances, found, strict=True)
        ]
        return {"figures": self._figures(estimates), "estimates": estimates, "notes": notes}

    def _by_points(
        self, network: onnxruntime.InferenceSession, instances: list[Instance]
    ) -> tuple[list[_Found], list[str]]:
        """The poses and any notes. A few photos first tell whether the boxes are exact."""
        item, notes, found = self.item, [], []
        solver, portrait = (
            BoxedSolver(np.array(item.mesh.convex_hull.vertices), item.symmetries),
            Portrait(item.mesh, item.colors),
        )
        exact = self.method != "no box" and bool(instances)
        if exact:
            every = sorted(self.scored + self.others, key=lambda one: (one.scene, one.frame))
            some = every[:: -(-len(every) // CHECKED_BOXES)]
            seen = (read_off(network, _frame(one), np.array(one.box), item)[0] for one in some)
            shares = [e.box_misses(solver.solve(e))[0].sum() / (e.box[2:] - e.box[:2]).sum() for e in seen]
            if abs(excess := float(np.median(shares))) > LOOSE_BOX:
                exact = False
                notes.append(
                    f"The boxes of object {item.number} are {excess:+.1%} off its size, so their edges are not fitted."
                )
        for one in instances:
            frame, started = _frame(one), time.perf_counter()
            evidence, shown, views = read_off(network, frame, np.array(one.box), item)
            at = solver.solve(evidence := evidence._replace(exact_box=exact))
            if self.method != "first fit":
                at = refined(frame, evidence, shown, portrait, at)
            hedged, chance = solver.hedged(evidence, views, at := evidence.centred(at))
            found.append(_Found(at if self.method == "first fit" else hedged, chance, time.perf_counter() - started))
        return found, notes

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
