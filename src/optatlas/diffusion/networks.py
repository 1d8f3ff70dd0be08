"""Small denoisers. Each takes σ as a scalar, or as one value for each sample."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

DEVIATION = 0.7
"""Of the data, as the preconditioning assumes it."""
_WAVES = 8


def _waves(sigma: Tensor) -> Tensor:
    angles = sigma.log().view(-1, 1) / 4 * torch.arange(1, _WAVES + 1, device=sigma.device)
    return torch.cat([angles.sin(), angles.cos()], 1)


class Network(nn.Module):
    """D = c_skip x + c_out F(c_in x), as in Karras et al."""

    def inner(self, x: Tensor, waves: Tensor) -> Tensor:
        """F, of samples of unit variance and the features of σ."""
        raise NotImplementedError

    def forward(self, x: Tensor, sigma: Tensor) -> Tensor:
        """D(x, σ)."""
        s = sigma.view(-1, *[1] * (x.ndim - 1))
        scale = (s**2 + DEVIATION**2).rsqrt()
        inner = self.inner(x * scale, _waves(sigma))
        return (DEVIATION * scale) ** 2 * x + s * DEVIATION * scale * inner

    def weight(self, sigma: Tensor) -> Tensor:
        """Of each sample's squared error in training."""
        return sigma**-2 + DEVIATION**-2


class VectorNet(Network):
    """A residual perceptron of two blocks."""

    def __init__(self, shape: Sequence[int], width: int) -> None:
        super().__init__()
        self.enter, self.level = nn.Linear(shape[0], width), nn.Linear(2 * _WAVES, width, False)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.SiLU(), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width))
            for _ in range(2)
        )
        self.leave = nn.Linear(width, shape[0])

    def inner(self, x: Tensor, waves: Tensor) -> Tensor:
        """F."""
        h = self.enter(4 * x) + self.level(waves)
        for block in self.blocks:
            h = h + block(h)
        return self.leave(F.silu(h))


class LocalNet(Network):
    """Convolutions that see only nearby rows, and so cannot count the objects in a column."""

    def __init__(self, shape: Sequence[int], width: int) -> None:
        super().__init__()
        self.enter, self.leave = nn.Conv2d(1, width, 3, padding=1), nn.Conv2d(width, 1, 1)
        self.columns = nn.Parameter(torch.zeros(width, 1, shape[-1]))
        self.layers = nn.ModuleList(nn.Conv2d(width, width, 3, padding=1) for _ in range(4))
        self.level = nn.Linear(2 * _WAVES, 4 * width)

    def forward(self, x: Tensor, sigma: Tensor) -> Tensor:
        """D(x, σ), within (-1, 1)."""
        h = self.enter(x * (sigma.view(-1, 1, 1, 1) ** 2 + DEVIATION**2).rsqrt()) + self.columns
        h = h.contiguous(memory_format=torch.channels_last)
        biases = self.level(_waves(sigma))[..., None, None].chunk(len(self.layers), 1)
        for layer, bias in zip(self.layers, biases, strict=True):
            h = h + layer(F.silu(h + bias))
        return self.leave(h).tanh()

    def weight(self, sigma: Tensor) -> Tensor:
        """The plain squared error."""
        return torch.ones_like(sigma)


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = (nn.Conv2d(width, width, 3, padding=1) for _ in range(2))
        self.level = nn.Linear(2 * _WAVES, 2 * width)

    def forward(self, h: Tensor, waves: Tensor) -> Tensor:
        gain, bias = self.level(waves)[..., None, None].chunk(2, 1)
        return h + 0.3 * self.second(F.silu(self.first(F.silu(h)) * (1 + gain) + bias))


class UNet(Network):
    """For images [channels, height, width] of any size: it halves them until they are small."""

    def __init__(self, shape: Sequence[int], width: int) -> None:
        super().__init__()
        depth = max(((max(shape[1:]) - 1) // 4).bit_length(), 1)
        widths = [width * min(level + 1, 3) for level in range(depth + 1)]
        pairs = list(pairwise(widths))
        self.enter = nn.Conv2d(shape[0], width, 3, padding=1)
        self.leave = nn.Conv2d(width, shape[0], 3, padding=1)
        self.place = nn.Parameter(torch.zeros(width, *shape[1:]))
        self.down = nn.ModuleList(nn.Conv2d(fine, coarse, 3, 2, 1) for fine, coarse in pairs)
        self.falling = nn.ModuleList(_Block(coarse) for _, coarse in pairs)
        self.up = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairs)
        self.rising = nn.ModuleList(_Block(fine) for fine, _ in pairs)

    def inner(self, x: Tensor, waves: Tensor) -> Tensor:
        """F."""
        h, skips = (self.enter(x) + self.place).contiguous(memory_format=torch.channels_last), []
        for down, block in zip(self.down, self.falling, strict=True):
            skips.append(h)
            h = block(down(h), waves)
        for up, block, skip in reversed(list(zip(self.up, self.rising, skips, strict=True))):
            h = block(skip + F.interpolate(up(h), skip.shape[2:]), waves)
        return self.leave(h)


NETWORKS: dict[str, type[VectorNet | LocalNet | UNet]] = {
    "vector": VectorNet,
    "local": LocalNet,
    "unet": UNet,
}
