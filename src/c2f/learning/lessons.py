"""What each network is taught: its loss on a batch, its errors on held-out samples, and its exported form."""

import math
from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from c2f.geometry.pose import Array
from c2f.learning.dataset import Sample
from c2f.learning.expert import LANDMARKS, MARGIN
from c2f.learning.networks import STRIDE, Initialiser, Policy
from c2f.perception.crop import DEPTH_REACH, FINE_SIZE, WHOLE

Batch = dict[str, Tensor]
NEAR_ENTRY = 0.005  # Errors are reported for poses up to this far above the entry, and to each side.
LAPLACE_TO_SIGMA = math.sqrt(2)


def on_device(samples: Sample, device: torch.device | str) -> Batch:
    """Stacked samples as tensors."""
    return {key: torch.from_numpy(array).to(device) for key, array in samples.items()}


def recolor(images: Tensor) -> Tensor:
    """Mix and dim the channels and add grain, anew on each visit, so that no sample is seen twice."""
    count, channels, device = len(images), images.shape[3], images.device
    mix = torch.eye(channels, device=device).expand(count, -1, -1)
    if channels == 3:  # Others are grey, or a stereo pair.
        mix = mix[0, torch.rand(count, 3, device=device).argsort()] + 0.08 * torch.randn(count, 3, 3, device=device)
    grey, gain, grain = torch.rand(3, count, 1, 1, device=device)
    mix = torch.lerp(mix, torch.full_like(mix, 1 / 3), 0.7 * grey**3 * (channels == 3)) * (1 - 0.85 * gain**2)
    pixels = images.flatten(1, 2).float()
    noise = torch.randn(pixels.shape[1:], device=device)  # One field serves a batch; drawing it is the cost.
    return torch.addcmul(pixels @ mix, noise, 3.5 * grain).view(images.shape)


def _map_loss(maps: Tensor, landmarks: Tensor) -> Tensor:
    """Each landmark's map should peak at it, and the 4 x 4 cells around it point to it. ``landmarks`` is (n, 2, k)."""
    side = FINE_SIZE // STRIDE
    places = ((landmarks - (STRIDE - 1) / 2) / STRIDE)[..., None]
    around = (places.floor() - 1).clamp(0, side - 4) + torch.arange(4, device=maps.device)
    offsets, (u, v) = places - around, around.long().unbind(1)
    shares = (-(offsets**2)).softmax(-1)
    weights = (shares[:, 1, ..., None] * shares[:, 0, ..., None, :]).flatten(2)
    maps, cells = maps[:, :, :LANDMARKS], (side * v[..., None] + u[..., None, :]).flatten(2)
    logits, du, dv = maps.gather(3, cells[:, None].expand(-1, 3, -1, -1)).unbind(1)
    misses = (du - offsets[:, 0].repeat(1, 1, 4)).abs() + (dv - offsets[:, 1].repeat_interleave(4, 2)).abs()
    return (maps[:, 0].logsumexp(2) + (weights * (STRIDE / 2 * misses - logits)).sum(2)).mean()


def action_errors(action: Tensor, covariance: Tensor, truth: Tensor) -> dict[str, float]:
    """Median errors near the entry. ``touching`` is the sideways error once contact has fixed the height."""
    near = (truth[:, :3].abs().amax(1) <= NEAR_ENTRY) & (truth[:, 2] <= 0)
    error = action - truth
    touching = error[:, :2] - covariance[:, :2, 2] * (error[:, 2] / covariance[:, 2, 2])[:, None]
    sizes = {
        "sideways_mm": 1000 * error[:, :2].norm(dim=1),
        "touching_mm": 1000 * touching.norm(dim=1),
        "height_mm": 1000 * error[:, 2].abs(),
        "yaw_deg": error[:, 3].abs().rad2deg(),
    }
    return {name: size[near if near.any() else ~near].median().item() for name, size in sizes.items()}


class Lesson(nn.Module, ABC):
    """Wraps a network. Its own ``forward`` is what gets exported, and takes one uint8 image."""

    image_shape: tuple[int, int, int]
    outputs: tuple[str, ...]

    @abstractmethod
    def loss(self, batch: Batch, step: int) -> Tensor:
        """The loss on stored samples."""

    @abstractmethod
    def review(self, held_out: Batch) -> dict[str, float]:
        """The errors to put on the card."""

    def _answers(self, images: Tensor) -> list[Tensor]:
        return [torch.cat(parts) for parts in zip(*map(self, images.split(64)), strict=True)]


class PolicyLesson(Lesson):
    """Behavioural cloning, with the depth decoder and the landmarks as side tasks."""

    image_shape = FINE_SIZE, FINE_SIZE, 3
    outputs = "action", "covariance", "keypoints", "depth"

    def __init__(self, samples: Batch, ray_axes: Array) -> None:
        super().__init__()
        self.network = Policy()
        self.network.prime(samples["landmarks"].cpu(), samples["action"].cpu(), torch.tensor(ray_axes))

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        action, spread, keypoints, depth, _ = self.network(image)
        root = (LAPLACE_TO_SIGMA * spread)[..., None] * self.network.axes * self.network.units
        return action, root.transpose(1, 2) @ root, keypoints, depth

    def loss(self, batch: Batch, step: int) -> Tensor:
        """L2 and L1 on the action. The L1 is in units of the error that the network expects, which it so learns."""
        y, x = divmod(step * 31 % (2 * MARGIN + 1) ** 2, 2 * MARGIN + 1)
        image = recolor(batch["image"][:, y : y + FINE_SIZE, x : x + FINE_SIZE])
        action, spread, keypoints, depth, maps = self.network(image, (x - MARGIN, y - MARGIN))
        with torch.autocast(image.device.type, enabled=False):
            error = (action - batch["action"]) / self.network.units @ self.network.axes.T
        cloning = (error.abs() / spread + spread.log() + 0.1 * error**2).mean()
        landmarks = F.smooth_l1_loss(keypoints[:, :LANDMARKS], batch["landmarks"], beta=0.1)
        rebuilding = F.smooth_l1_loss(depth / DEPTH_REACH, batch["depth"].float() / DEPTH_REACH, beta=0.1)
        shifted = torch.stack([batch["landmarks"][..., 0] + MARGIN - x, batch["landmarks"][..., 1] + MARGIN - y], 1)
        return ACTION_WEIGHT * cloning + landmarks + 2 * rebuilding + MAP_WEIGHT * _map_loss(maps, shifted)

    def review(self, held_out: Batch) -> dict[str, float]:
        """See `action_errors`."""
        action, covariance, _, _ = self._answers(held_out["image"][:, MARGIN:-MARGIN, MARGIN:-MARGIN])
        return action_errors(action, covariance, held_out["action"])


ACTION_WEIGHT = 0.5
MAP_WEIGHT = 1.0


class GuessLesson(Lesson):
    """Finding the fixed part in the whole image."""

    image_shape = WHOLE.lens.height, WHOLE.lens.width, 3
    outputs = "pixel", "depth", "turn", "presence"

    def __init__(self, order: int) -> None:
        super().__init__()
        self.network, self._order = Initialiser(*self.image_shape[:2]), order

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        logits, pixels, depths, turns = self.network(image)
        shares, cells = logits.softmax(1), self.network.cells
        # Only the cells around the best one have a say, so a look-alike elsewhere cannot drag the answer.
        best = cells[shares[:, :-1].argmax(1)]
        weights = shares[:, :-1] * ((cells - best[:, None]).abs().amax(2) < 2.5 * STRIDE)
        weights = (weights / weights.sum(1, keepdim=True))[..., None]
        return (weights * pixels).sum(1), (weights[..., 0] * depths).sum(1), (weights * turns).sum(1), 1 - shares[:, -1]

    def loss(self, batch: Batch, step: int) -> Tensor:
        """Cross-entropy on the place; L1 on what the cells around it say."""
        logits, pixels, depths, turns = self.network(recolor(batch["image"]))
        pixel, depth, turn, present = batch["place"][:, None].split([2, 1, 2, 1], 2)
        weights = (-(self.network.cells - pixel).square().sum(2) / (2 * (0.7 * STRIDE) ** 2)).softmax(1) * present[:, 0]
        finding = F.cross_entropy(logits, torch.cat([weights, 1 - present[:, 0]], 1))
        errors = (pixels - pixel).abs().mean(2) + 15 * (depths / depth[..., 0]).log().abs()
        return finding + (weights * (errors + 2 * (turns - turn).abs().sum(2))).sum(1).mean()

    def review(self, held_out: Batch) -> dict[str, float]:
        """Median errors across and along the viewing ray and in yaw, and how often presence is judged right."""
        pixel, depth, turn, presence = self._answers(held_out["image"])
        place, present = held_out["place"], held_out["place"][:, 5] > 0
        sizes = {
            "across_mm": 1000 * (pixel - place[:, :2]).norm(dim=1) * place[:, 2] / WHOLE.lens.fx,
            "along_mm": 1000 * (depth - place[:, 2]).abs(),
            "yaw_deg": F.cosine_similarity(turn, place[:, 3:5]).clamp(-1, 1).acos().rad2deg() / max(self._order, 1),
        }
        errors = {name: size[present if present.any() else ~present].median().item() for name, size in sizes.items()}
        return errors | {"presence_right": ((presence > 0.5) == present).float().mean().item()}
