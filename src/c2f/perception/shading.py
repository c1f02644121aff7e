"""Refines a boxed object's pose by drawing it into the photo, under a light that is fitted too, until the two agree."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from c2f.geometry.camera import Pinhole
from c2f.geometry.pose import Array, apply, invert
from c2f.perception.boxed import Evidence, box_crop
from c2f.perception.frame import Frame

SIZE = 96
BLURS = 1.5, 1.5, 1, 1, 0.5, 0.5, 0.3, 0.3  # Of each round, in the crop's pixels.
LENS_BLUR = 0.8  # In the photo's pixels.
PIXEL_WEIGHT = 0.03  # Neighbours share their errors, so each counts as this much of one measurement.
LEAST_PIXELS = 30  # Of the crop, that show the object.
LEAST_BOX = 16  # Pixels of the photo. A smaller object shows no shading.


class Surface(NamedTuple):
    """The object alone, as a lens sees it. Each is float32, and zero where it does not show."""

    colors: Array  # (h, w, 3), from 0 to 1 and unlit.
    normals: Array  # (h, w, 3), in any one frame.
    depth: Array  # (h, w)


Draw = Callable[[Pinhole, Array], Surface]  # From a lens and ``object_from_camera``.


def _blurred(image: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(image, (0, 0), sigma).reshape(image.shape)


def _shrunk(image: Array) -> Array:
    return cv2.resize(image, (SIZE, SIZE), interpolation=cv2.INTER_AREA).reshape(SIZE, SIZE, -1)


def _background(photo: Array, known: Array) -> Array:
    """The photo's known part, blurred and carried on under the rest."""
    both = np.dstack([photo * known, known])
    both = _blurred(both, 2) + 0.01 * _blurred(both, 6)
    return both[..., :-1] / (both[..., -1:] + 1e-6)


def _terms(surface: Surface) -> Array:
    """What a colour is taken to be linear in: the second-order harmonics of any distant light, and the mesh's hue."""
    (x, y, z), (red, green, blue) = cv2.split(surface.normals), cv2.split(surface.colors)
    grey = (red + green + blue) / 3
    harmonics = 1, x, y, z, x * y, x * z, y * z, x * x, y * y
    return cv2.merge([np.sign(surface.depth), red - grey, blue - grey, *(grey * term for term in harmonics)])


def _lighting(terms: Array, colors: Array, trust: Array) -> tuple[Array, float]:
    """The robust linear map between them, and the median square of its misses."""
    weights = trust
    for _ in range(3):
        weighted = (terms * weights[:, None]).T.astype(float)
        light = np.linalg.solve(weighted @ terms + 1e-3 * np.eye(len(weighted)), weighted @ colors).astype("float32")
        squares = ((terms @ light - colors) ** 2).sum(axis=1)
        usual = float(np.median(squares)) + 1e-4
        weights = trust / (1 + squares / usual / 3)
    return light, usual


def _equations(
    photo: Array, shown: Array, surface: Surface, lens: Pinhole, origin: Array, blur: float
) -> tuple[Array, Array] | None:
    """The weighted rows and right side of the step, in the lens's frame, that makes the drawing like the photo."""
    terms = _blurred(_shrunk(_terms(surface)), blur)
    cover = terms[..., :1]
    inner = (shown * (cover > 0.9))[..., 0] > 0.05
    if inner.sum() < LEAST_PIXELS:
        return None
    behind = _background(photo, (cover < 0.03) * (1 - shown))
    rest = photo - (1 - cover) * behind
    light, usual = _lighting(terms[inner], rest[inner], shown[inner][:, 0])
    drawn = terms @ light
    own = drawn / np.maximum(cover, 0.02)

    # Only around what the network sees of the object, as the rest of it may be hidden.
    trust = np.clip(2 * _blurred(cv2.dilate(shown, np.ones((7, 7))), 1) - 0.5, 0, 1)
    v, u = np.nonzero((cover[..., 0] > 0.05) & (trust > 0.05))
    contrast, share, misses = (own - behind)[v, u], cover[v, u], (rest - drawn)[v, u]
    slopes = np.stack([cover * np.gradient(own, axis=a) + np.gradient(cover, axis=a) * (own - behind) for a in (1, 0)])
    slopes = slopes[:, v, u].transpose(1, 2, 0)
    # A miss is less telling at the outline, whose background is a guess, and at edges, which the mesh has slightly off.
    guessed = 0.15 * contrast * np.minimum(1, (1 - share) * (1 + 4 * share))
    variance = (usual + (guessed**2).sum(axis=1) + 0.3 * (slopes**2).sum(axis=(1, 2))) / 3
    roots = np.sqrt(PIXEL_WEIGHT * trust[v, u] / (variance + (misses**2).sum(axis=1) / 8))  # Cauchy's weights.

    points = lens.lift(np.column_stack([u, v]), (_blurred(_shrunk(surface.depth), blur)[v, u] / share)[:, 0])
    slopes = slopes * (lens.fx / points[:, 2] * roots)[:, None, None]
    by_shift = np.dstack([-slopes, slopes @ (points[:, :2] / points[:, 2:])[..., None]])
    rows = np.dstack([by_shift, np.cross((points - origin)[:, None], by_shift)])
    return rows.reshape(-1, 6), (misses * roots[:, None]).ravel()


def refined(frame: Frame, evidence: Evidence, shown: Array, draw: Draw, camera_from_object: Array) -> Array:
    """The pose that best explains the photo's shading and outline, and the evidence too.

    ``shown`` tells, over the box's crop, how surely the object shows. It may have any size.
    """
    if (evidence.box[2:] - evidence.box[:2]).max() < LEAST_BOX:
        return camera_from_object
    crop, at = box_crop(frame.camera, evidence.box, SIZE), camera_from_object
    photo, shown = crop.color(frame).astype("float32") / 255, cv2.resize(shown, (SIZE, SIZE))[..., None]
    crop_from_camera, softness = invert(crop.camera_from_crop), max(0.6, LENS_BLUR * crop.lens.fx / frame.camera.fx)
    for blur in BLURS:
        surface = draw(crop.lens.resized(2 * SIZE, 2 * SIZE), invert(crop_from_camera @ at))
        origin = apply(crop_from_camera, at[:3, 3])
        found = _equations(_blurred(photo, blur), shown, surface, crop.lens, origin, np.hypot(softness, blur))
        if found is None:
            break
        packed = np.asarray(np.linalg.qr(np.column_stack(found), "r"))  # Seven rows that say the same.
        at = evidence.fit(at, packed[:, :6] @ np.kron(np.eye(2), crop_from_camera[:3, :3]), packed[:, 6], tries=3)[1]
    return at
