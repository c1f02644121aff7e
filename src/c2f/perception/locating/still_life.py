"""Finds the part in a photo that comes with no arm pose, so that the table must be found too."""

from dataclasses import replace

import numpy as np

from c2f.geometry.pose import Array
from c2f.parts.task import Task
from c2f.perception.cloud import Depth, find_plane, fit_plane, frame_on
from c2f.perception.locating.evidence import Candidate, Shot
from c2f.perception.locating.finder import TWO_ALIKE, Finder, Finding, weigh
from c2f.perception.locating.outline import Picture
from c2f.perception.locating.scan import scan

PLANES = 4
FARTHEST = 1.5  # Metres. Past this, depth is too rough to use.
PITCHES = np.radians([10, 30, 48, 65])  # From straight down. With no depth, the camera is taken to have no roll.
PART_PIXELS = 60 * 1.2 ** np.arange(11)  # With no depth, the sizes in the image that are tried.


def _planes(depth: Depth) -> list[Array]:
    """The largest planes in view."""
    points = depth.points(max(depth.camera.width // 120, 1))
    points = points[points[:, 2] < FARTHEST]
    planes: list[Array] = []
    while len(planes) < PLANES and (plane := find_plane(points, 0.003, tries=400)) is not None:
        planes.append(plane)
        points = points[np.abs(points @ plane[:3] + plane[3]) > 0.006]
    return planes


def _significance(candidate: Candidate) -> float:
    """Small outlines fit by chance more often than long ones."""
    return (candidate.support - 0.25) * len(candidate.edges[1]) ** 0.5


def _without_depth(finder: Finder, depth: Depth, picture: Picture) -> Finding | None:
    size = np.ptp(finder.surface.bounds, axis=0)
    rough = []
    for pixels in PART_PIXELS:
        for pitch in PITCHES:
            height = depth.camera.fx * np.linalg.norm(size) / pixels * np.cos(pitch) + size[2] / 2
            table = frame_on(np.array([0, -np.sin(pitch), -np.cos(pitch), height]))
            shot = Shot(depth, picture, table, table_sigma=0.1 * height, tilt_sigma=0.2)
            rough += [Candidate(shot, finder.surface, p) for p in scan(finder.surface, finder.symmetry.fixed, shot)[:3]]
    for keep in (30, 8, 1):
        rough = sorted((finder.fit(c, 0.01, True)[0] for c in rough), key=_significance, reverse=True)[:keep]
    if not rough or rough[0].support < 0.45:
        return None
    found = finder.judge(rough[0])
    return Finding(found.candidate, found.confidence, "with no depth, the pose rests on edges alone")


def _on_plane(finder: Finder, depth: Depth, picture: Picture, plane: Array) -> Finding | None:
    shot = Shot(depth, picture, frame_on(plane), table_sigma=0.003, tilt_sigma=0.02)
    found = finder.find(shot)
    if found is None or found.doubt in ("", TWO_ALIKE):
        return found
    # A sheet of paper or a warp in the depth tilts a plane that is fitted to the whole image. Fit it around the part.
    points = depth.points(max(depth.camera.width // 200, 1))
    reach = 0.04 + np.linalg.norm(np.ptp(finder.surface.bounds, axis=0)) / 2
    near = np.linalg.norm(points - found.candidate.centre, axis=1) < reach
    local = fit_plane(points[near & (found.candidate.distances(points) > 0.006)], plane, 0.004)
    again = finder.confirm(replace(shot, camera_from_table=frame_on(local)), found.candidate.camera_from_part)
    return again if again and again.confidence > found.confidence else found


def locate_in_photo(task: Task, rgb: Array, depth: Depth) -> Finding | None:
    """The fixed part, standing on any large plane in view. With no depth it is never sure."""
    finder, picture = Finder(task), Picture(depth.camera, rgb)
    planes = _planes(depth)
    if not planes:
        return _without_depth(finder, depth, picture)
    findings = [_on_plane(finder, depth, picture, plane) for plane in planes]
    ranked = sorted(filter(None, findings), key=lambda finding: -finding.confidence)
    return weigh(ranked) if ranked else None
