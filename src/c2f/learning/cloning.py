"""The four architectures of Valassakis, Di Palo and Johns (2021). No keypoint is supervised."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from c2f.learning.lessons import LAPLACE_TO_SIGMA, Batch, Lesson, action_errors, recolor
from c2f.learning.networks import ACTION_UNITS, STRIDE, Block, Encoder, cell_centres
from c2f.perception.crop import DEPTH_REACH, DEPTH_SIZE

MAPS, GRID = 16, 8  # The decoder starts from this many maps of this side.
HEAD_PARAMETERS = 60_000  # Of all but the encoder. The MLP is as wide as that leaves room for.


def _size(*modules: nn.Module) -> int:
    return sum(p.numel() for module in modules for p in module.parameters())


class _Keypoints(nn.Module):
    """Spatial softmax, and a Laplace heat map around each keypoint."""

    cells: Tensor
    axis: Tensor

    def __init__(self, height: int, width: int) -> None:
        super().__init__()
        self.register_buffer("cells", 2 * cell_centres(height, width) / torch.tensor([width, height]) - 1)
        self.register_buffer("axis", (2 * torch.arange(GRID) + 1) / GRID - 1)

    def forward(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        keypoints = maps.flatten(2).softmax(2) @ self.cells
        density = torch.exp(-4 * (keypoints[..., None] - self.axis).abs())
        return keypoints.flatten(1), density[:, :, 1, :, None] * density[:, :, 0, None, :]


class _Convolutions(nn.Module):
    """More convolutions, down to as many features as the keypoints give."""

    def __init__(self, height: int) -> None:
        super().__init__()
        halvings = max(1, (height // STRIDE // GRID).bit_length() - 1)
        self.down = nn.Sequential(*(Block(MAPS, MAPS, 3, 2 if height > STRIDE * GRID else 1) for _ in range(halvings)))
        self.out = nn.Sequential(Block(MAPS, 24, 3, 2), nn.Flatten(), nn.Linear(24 * (GRID // 2) ** 2, 2 * MAPS))

    def forward(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        grid = self.down(maps)
        return self.out(grid), grid


class CloningLesson(Lesson):
    """Behavioural cloning. ``ray_axes`` are as in `PolicyLesson`; ``lit`` images get new light and grain each visit."""

    outputs = "action", "covariance"
    axes: Tensor
    units: Tensor
    learnt: Tensor

    def __init__(
        self,
        samples: Batch,
        width: int,
        ray_axes: list[list[float]],
        keypoints: bool,
        decoder: bool,
        lit: bool,
        yaw: bool = True,
    ) -> None:
        super().__init__()
        height, columns, channels = self.image_shape = tuple(samples["image"].shape[1:])  # type: ignore[assignment]
        self.encoder, self._lit = Encoder(MAPS, channels, width), lit
        self.neck = _Keypoints(height, columns) if keypoints else _Convolutions(height)
        layers = Block(MAPS, 24), Block(24, 24), nn.Conv2d(24, (DEPTH_SIZE // GRID) ** 2, 3, 1, 1)
        self.decoder = nn.Sequential(*layers[: 3 * decoder])
        half = MAPS + 6  # The MLP has hidden * (hidden + 2 * half) parameters.
        hidden = round((HEAD_PARAMETERS - _size(self.neck, self.decoder) + half**2) ** 0.5 - half)
        self.norm, self.linear = nn.BatchNorm1d(2 * MAPS, affine=False), nn.Linear(2 * MAPS, 8)
        self.mlp = nn.Sequential(nn.Linear(2 * MAPS, hidden), nn.SiLU(), nn.Linear(hidden, hidden), nn.SiLU())
        self.out = nn.Linear(hidden, 8)
        for layer in (self.linear, self.out):
            nn.init.zeros_(layer.weight)
        self.register_buffer("axes", torch.block_diag(torch.tensor(ray_axes), torch.ones(1, 1)))
        # A round part's yaw is always 0. Its expected error would shrink without end, and its gradient drown the rest.
        self.register_buffer("learnt", torch.tensor([True, True, True, yaw]), persistent=False)
        self.register_buffer("units", torch.tensor(ACTION_UNITS))

    def _answer(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The action along the axes, in units; its expected error; and the decoder's input."""
        maps = self.encoder(image)
        with torch.autocast(image.device.type, enabled=False):
            features, grid = self.neck(maps)
            features = self.norm(features)
            action, spread = (self.linear(features) + 0.3 * self.out(self.mlp(features))).chunk(2, 1)
            action, spread = action * self.learnt, spread * self.learnt
            # One output has to span from a third of a metre down to a tenth of a millimetre.
            return action * (1 + action**2 / 9), 0.3 * spread.clamp(-4, 4).exp(), grid

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        action, spread, _ = self._answer(image)
        root = (LAPLACE_TO_SIGMA * spread)[..., None] * self.axes * self.units
        return action @ self.axes * self.units, root.transpose(1, 2) @ root

    def loss(self, batch: Batch, step: int) -> Tensor:
        """L1 on the action in units of the error that the network expects, and L2 on the depth."""
        action, spread, grid = self._answer(recolor(batch["image"]) if self._lit else batch["image"])
        with torch.autocast(action.device.type, enabled=False):
            error = action - batch["action"] / self.units @ self.axes.T
        loss = (error.abs() / spread + spread.log()).mean()
        if len(self.decoder):
            depth = F.pixel_shuffle(self.decoder(grid).float(), DEPTH_SIZE // GRID)[:, 0]
            loss = loss + 5 * F.mse_loss(depth, batch["depth"].float() / DEPTH_REACH)
        return loss

    def review(self, held_out: Batch) -> dict[str, float]:
        """See `action_errors`."""
        action, covariance = self._answers(held_out["image"])
        return action_errors(action, covariance, held_out["action"])
