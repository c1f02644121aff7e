"""The fine policy and the initialisation network. Both take (n, h, w, 3) images of 0 to 255."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from c2f.learning.expert import LANDMARKS
from c2f.perception.crop import DEPTH_REACH, DEPTH_SIZE, FINE_SIZE

STRIDE = 4  # Pixels a cell of the encoder's maps.
KEYPOINTS = LANDMARKS + 4  # The last are unsupervised.
ACTION_UNITS = (0.01, 0.01, 0.01, 0.2)  # Metres and radians that the network counts as one.


class Block(nn.Module):
    """Convolution, batch norm and ReLU. The weights are kept as a matrix, which is what Muon optimises."""

    def __init__(self, inputs: int, outputs: int, size: int = 3, stride: int = 1, padding: int | None = None) -> None:
        super().__init__()
        self.matrix = nn.Parameter(nn.init.kaiming_uniform_(torch.empty(outputs, size * size * inputs), a=2))
        self.norm = nn.BatchNorm2d(outputs)
        self.shape, self.stride = (outputs, size, size, inputs), stride
        self.padding = (size - 1) // 2 if padding is None else padding

    def forward(self, x: Tensor) -> Tensor:
        kernel = self.matrix.view(self.shape).permute(0, 3, 1, 2)
        return F.relu(self.norm(F.conv2d(x, kernel, None, self.stride, self.padding)), inplace=True)


def _doubled(x: Tensor) -> Tensor:
    return F.interpolate(x, scale_factor=2.0)


class Encoder(nn.Module):
    """A small U-Net from an image to ``maps`` maps of a quarter its size. If ``centred``, it is blind to a tint."""

    def __init__(self, maps: int, channels: int = 3, width: int = 16, centred: bool = True) -> None:
        super().__init__()
        a, b, c, self.centred = 2 * width, 4 * width, 6 * width, centred
        self.fine = nn.Sequential(Block(channels, width, 4, 2), Block(width, a, 4, 2), Block(a, a))
        self.middle = nn.Sequential(Block(a, b, 3, 2), Block(b, b))
        self.coarse = nn.Sequential(Block(b, c, 3, 2), Block(c, c), Block(c, c), Block(c, b, 1))
        self.up = nn.Sequential(Block(b, b), Block(b, a, 1))
        self.out = Block(a, a)
        self.maps = nn.Conv2d(a, maps, 1)

    def forward(self, image: Tensor) -> Tensor:
        """(n, maps, h / 4, w / 4), in single precision even under autocast."""
        return self.with_coarsest(image)[0]

    def with_coarsest(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """The maps, and the (n, 4 * width, h / 16, w / 16) features that they come from."""
        x = image.permute(0, 3, 1, 2).float()
        x = x - x.mean((2, 3) if self.centred else (1, 2, 3), keepdim=True)
        fine = self.fine(x / (x.abs().mean((1, 2, 3), keepdim=True) + 2))  # So exposure does not matter.
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        x = self.out(fine + _doubled(self.up(middle + _doubled(coarse))))
        with torch.autocast(x.device.type, enabled=False):
            return self.maps(x.float()), coarse


def cell_centres(height: int, width: int, stride: int = STRIDE) -> Tensor:
    """(cells, 2): the pixel at the middle of each cell of an image's maps."""
    v, u = (torch.arange(size // stride) * stride + (stride - 1) / 2 for size in (height, width))
    return torch.stack(torch.meshgrid(u, v, indexing="xy"), -1).flatten(0, 1)


class Decoder(nn.Module):
    """Rebuilds the clean depth image from one Laplace heat map a keypoint."""

    axis: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("axis", cell_centres(8, FINE_SIZE, 8)[:, 0])
        self.layers = nn.Sequential(
            Block(KEYPOINTS, 32, 3, 2), Block(32, 48), nn.Conv2d(48, (DEPTH_SIZE // 8) ** 2, 3, 1, 1)
        )

    def forward(self, keypoints: Tensor) -> Tensor:
        density = torch.exp(-(keypoints[..., None] - self.axis).abs() / 16)
        heat = density[:, :, 1, :, None] * density[:, :, 0, None, :]
        return F.pixel_shuffle(self.layers(heat).float(), DEPTH_SIZE // 8)[:, 0] * DEPTH_REACH


class Prediction(NamedTuple):
    """The fine policy's outputs."""

    action: Tensor  # In metres and radians.
    spread: Tensor  # The expected size of its error along each of the policy's `axes`, in `ACTION_UNITS`.
    keypoints: Tensor
    depth: Tensor
    maps: Tensor  # (n, 3, keypoints, cells): each cell's logit, and its offset along u and v, in cells.


class Policy(nn.Module):
    """Spatial-softmax keypoints, an MLP from them to the action, and the depth decoder."""

    cells: Tensor
    mean: Tensor
    whitening: Tensor
    axes: Tensor  # Its rows: across the viewing ray twice, along it, and yaw. Errors along them are independent.
    units: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.encoder, self.decoder = Encoder(3 * KEYPOINTS), Decoder()
        self.linear = nn.Linear(2 * KEYPOINTS, 4)
        self.mlp = nn.Sequential(nn.Linear(2 * KEYPOINTS, 128), nn.SiLU(), nn.Linear(128, 128), nn.SiLU())
        self.out = nn.Linear(128, 8)
        nn.init.zeros_(self.out.weight)
        self.register_buffer("cells", cell_centres(FINE_SIZE, FINE_SIZE))
        self.register_buffer("mean", torch.full((2 * KEYPOINTS,), FINE_SIZE / 2))
        self.register_buffer("whitening", torch.eye(2 * KEYPOINTS) / FINE_SIZE)
        self.register_buffer("axes", torch.eye(4))
        self.register_buffer("units", torch.tensor(ACTION_UNITS))

    @torch.no_grad()
    def prime(self, landmarks: Tensor, actions: Tensor, axes: Tensor) -> None:
        """Start the head from the best linear map of true landmarks to actions.

        Height shows only as a slight change of scale, which gradient descent is slow to find unless whitened.
        """
        points, count = landmarks.flatten(1).double(), 2 * LANDMARKS
        variances, directions = torch.linalg.eigh(points.T.cov())
        self.mean[:count] = points.mean(0)
        self.whitening[:count, :count] = directions * (variances + 4**2).rsqrt() @ directions.T
        self.axes[:3, :3] = axes
        points, targets = points - points.mean(0), (actions / self.units @ self.axes.T).double()
        gain = torch.linalg.solve(points.T.cov() + torch.eye(count), points.T @ targets / len(points))
        self.linear.weight.zero_()
        self.linear.weight[:, :count] = torch.linalg.solve(self.whitening[:count, :count].double(), gain).T
        self.linear.bias[:] = targets.mean(0)

    def forward(self, image: Tensor, corner: tuple[int, int] = (0, 0)) -> Prediction:
        """``corner`` is where the image's first pixel lies in the crop; training shifts it about."""
        maps = self.encoder(image).flatten(2).unflatten(1, (3, KEYPOINTS))
        with torch.autocast(image.device.type, enabled=False):
            # Each cell adds an offset to its place, so a keypoint can lie between cells, hidden, or out of view.
            weights = maps[:, 0].softmax(-1)
            offsets = (weights[:, None] * maps[:, 1:]).sum(-1).transpose(1, 2)
            keypoints = weights @ self.cells + STRIDE * offsets
            keypoints = torch.stack([keypoints[..., axis] + corner[axis] for axis in (0, 1)], 2)
            features = (keypoints.flatten(1) - self.mean) @ self.whitening
            bend, spread = self.out(self.mlp(features)).chunk(2, 1)
            action = (self.linear(features) + 0.3 * bend) @ self.axes * self.units
        return Prediction(action, 0.05 * spread.clamp(-4, 5).exp(), keypoints, self.decoder(keypoints), maps)


class Guess(NamedTuple):
    """The initialisation network's outputs."""

    logits: Tensor  # (n, cells + 1): where the fixed part's centre is; the last stands for nowhere.
    pixels: Tensor  # (n, cells, 2), and likewise below: what each cell would say.
    depths: Tensor
    turns: Tensor  # The cosine and sine of the yaw, times the order of symmetry.


class Initialiser(nn.Module):
    """Finds the fixed part in the whole image: a pixel, its depth and the yaw."""

    cells: Tensor

    def __init__(self, height: int, width: int) -> None:
        super().__init__()
        self.encoder = Encoder(6)
        self.register_buffer("cells", cell_centres(height, width))

    def forward(self, image: Tensor) -> Guess:
        maps = self.encoder(image).flatten(2).transpose(1, 2)
        logits = F.pad(2 * maps[..., 0] - 6, (0, 1))
        return Guess(logits, self.cells + STRIDE * maps[..., 1:3], 0.5 * (0.2 * maps[..., 3]).exp(), maps[..., 4:])
