"""The networks that give an object's whole pose: the regressor of Alghonaim and Johns, and c2f's."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from c2f.learning.lessons import Batch, Lesson
from c2f.learning.networks import Block, Encoder
from c2f.perception.boxed import grid_turns

VGG_GROUPS = (1, 2), (2, 2), (4, 3), (8, 3), (8, 3)  # Of each group: its width over the first's, and its layers.
ANCHORS = 384  # The viewpoints that have a logit of their own. The others blend those nearby.


def _vgg(width: int, size: int, outputs: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    channels = 3
    for factor, count in VGG_GROUPS:
        layers += [Block(a, b) for a, b in pairwise([channels] + [factor * width] * count)] + [nn.MaxPool2d(2)]
        channels = factor * width
    hidden = 16 * width
    head = Block(channels, hidden, size // 32, size // 32, padding=0), Block(hidden, hidden, 1)
    return nn.Sequential(*layers, *head, nn.Flatten(), nn.Linear(hidden, outputs))


def _angles(quaternions: Tensor, truth: Tensor) -> Tensor:
    return 2 * (quaternions * truth).sum(1).abs().clamp(max=1).acos()


class RegressorLesson(Lesson):
    """Two VGG-16 stacks, one for the position and one for the quaternion. VGG's own ``width`` is 64."""

    outputs = "position", "quaternion"
    mean: Tensor
    scale: Tensor

    def __init__(self, samples: Batch, width: int) -> None:
        super().__init__()
        size = samples["image"].shape[1]
        self.image_shape = size, size, 3
        self.place, self.turn = _vgg(width, size, 3), _vgg(width, size, 4)
        self.register_buffer("mean", samples["position"].mean(0))
        self.register_buffer("scale", samples["position"].std(0))

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        x = image.permute(0, 3, 1, 2).float()
        x = x / (x.mean((1, 2, 3), keepdim=True) + 2) - 1
        return self.mean + self.scale * self.place(x).float(), F.normalize(self.turn(x).float(), dim=1)

    def loss(self, batch: Batch, step: int) -> Tensor:
        """The distance to the normalised position, and to the nearer of the two quaternions of the turn."""
        position, quaternion = self(batch["image"])
        truth = batch["quaternion"]
        turn = torch.minimum((quaternion - truth).norm(dim=1), (quaternion + truth).norm(dim=1))
        return ((position - batch["position"]) / self.scale).norm(dim=1).mean() + 3 * turn.mean()

    def review(self, held_out: Batch) -> dict[str, float]:
        """The mean angle error."""
        angles = _angles(self._answers(held_out["image"])[1], held_out["quaternion"])
        return {"angle_deg": angles.mean().rad2deg().item()}


def _reshot(images: Tensor) -> Tensor:
    """Another white balance, saturation, exposure, haze and grain on each visit. Hues stay, as the mesh gives them."""
    count, device = len(images), images.device
    eye, (vivid, gain, haze, grain) = torch.eye(3, device=device), torch.rand(4, count, 1, 1, device=device)
    mix = torch.lerp(
        eye + 0.05 * torch.randn(count, 3, 3, device=device), torch.full_like(eye, 1 / 3), 0.9 * vivid - 0.6
    )
    pixels = images.flatten(1, 2).float() @ (mix * (1.2 - 0.9 * gain)) + 40 * (haze - 0.4) ** 3 * 4
    return (
        torch.addcmul(pixels, torch.randn(pixels.shape[1:], device=device), 4 * grain).clamp(0, 255).view(images.shape)
    )


class PointsLesson(Lesson):
    """For every second pixel: whether the object shows there, which point of it, and how far off that may be.

    And for each of the `grid_turns`, the logarithm of the chance that the object is seen so.
    """

    outputs = "points", "sigmas", "shown", "views"
    twins: Tensor
    turns: Tensor
    blend: Tensor

    def __init__(self, samples: Batch, width: int, symmetries: Sequence[list[list[float]]] = ()) -> None:
        super().__init__()
        self.register_buffer("twins", torch.tensor([torch.eye(4).tolist(), *symmetries]), persistent=False)
        self.image_shape = tuple(samples["image"].shape[1:])  # type: ignore[assignment]
        self.encoder = Encoder(4 * 5, width=width, centred=False)
        turns, cells, hidden = torch.tensor(grid_turns()).float().flatten(1), self.image_shape[0] // 16, 8 * width
        self.register_buffer("turns", turns, persistent=False)
        self.register_buffer("blend", (4 * turns[:ANCHORS] @ turns.T).softmax(0), persistent=False)
        layers = Block(4 * width, 32, 1), Block(32, hidden, cells, cells, padding=0), Block(hidden, hidden, 1)
        self.views = nn.Sequential(*layers, nn.Flatten(), nn.Linear(hidden, ANCHORS))

    def _maps(self, image: Tensor) -> tuple[Tensor, ...]:
        maps, coarse = self.encoder.with_coarsest(image)
        maps, views = F.pixel_shuffle(maps, 2).permute(0, 2, 3, 1), (2 * self.views(coarse) @ self.blend).float()
        return 0.2 * maps[..., :3], 0.05 * maps[..., 3].clamp(-4, 3).exp(), 2 * maps[..., 4], views.log_softmax(1)

    @torch.no_grad()
    def _nearest(self, points: Tensor, batch: Batch) -> Tensor:
        """Each image's labels, moved by that symmetry of the object which brings them nearest to the answer."""
        with torch.autocast(points.device.type, enabled=False):
            labels, whole = F.pad(batch["points"].float(), (0, 1), value=1), (batch["shown"] == 255)[..., None]
            agreement = torch.einsum("nyxi,nyxj->nij", points * whole, labels)
            spread = torch.einsum("nyxi,nyxj->nij", labels * whole, labels)
            moves = self.twins[:, :3]
            misses = torch.einsum("sij,njk,sik->ns", moves, spread, moves) - 2 * torch.einsum(
                "sij,nij->ns", moves, agreement
            )
            return torch.einsum("nij,nyxj->nyxi", moves[misses.argmin(1)], labels)

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        points, sigmas, logits, views = self._maps(image)
        return points, sigmas, logits.sigmoid(), views

    def loss(self, batch: Batch, step: int) -> Tensor:
        """The points' distance; the sigmas follow it and do not weigh it, so hard views are not given up."""
        points, sigmas, logits, views = self._maps(_reshot(batch["image"]))
        whole = (batch["shown"] == 255).float()
        errors = ((points - self._nearest(points, batch)).square().sum(3) + 1e-6).sqrt()
        each = 20 * errors + 0.2 * (errors.detach() / sigmas + sigmas.log())
        weights = whole / (whole.sum((1, 2), keepdim=True) + 0.1 * whole[0].numel())  # So hidden objects count too.
        with torch.autocast(views.device.type, enabled=False):
            near = F.threshold((40 * batch["turn"].flatten(1) @ self.turns.T).softmax(1), 1e-6, 0)
        others = 2 * F.binary_cross_entropy_with_logits(logits, whole) - 0.25 * (near * views).sum(1).mean()
        return (weights * each).sum() / (weights.sum() + 0.01) + others

    def review(self, held_out: Batch) -> dict[str, float]:
        """The median error of a point, in hundredths of the object's longest side."""
        points = self._answers(held_out["image"])[0]
        errors = (points - self._nearest(points, held_out)).norm(dim=3)
        return {"point_percent": 100 * errors[held_out["shown"] == 255].median().item()}
