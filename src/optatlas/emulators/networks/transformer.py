"""A transformer with one token a grid point."""

import torch
from torch import Tensor, nn

from optatlas.core.errors import InputError
from optatlas.emulators.networks.layers import Shape
from optatlas.emulators.settings import Size

HEADS = 4


def transformer(shape: Shape, size: Size) -> nn.Module:
    """``depth`` (4) post-norm blocks of ``width`` (28), with sinusoidal positions; 1-D only."""
    width = size.width or 28
    if len(shape.grid) > 1:
        raise InputError(f"the transformer takes 1-D grids, not {shape.grid}; use fno or unet")
    if width % HEADS:
        raise InputError(f"the transformer's width must be a multiple of {HEADS}, not {width}")
    return _Transformer(shape, width, size.depth or 4)


def _mlp(inputs: int, width: int, outputs: int) -> nn.Module:
    hidden = [nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()]
    return nn.Sequential(*hidden, nn.Linear(width, outputs))


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(width, HEADS, bias=False, batch_first=True)
        self.mlp = nn.Sequential(
            nn.Linear(width, 2 * width, bias=False),
            nn.ReLU(),
            nn.Linear(2 * width, width, bias=False),
        )
        self.first, self.second = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, x: Tensor) -> Tensor:
        x = self.first(x + self.attention(x, x, x, need_weights=False)[0])
        return self.second(x + self.mlp(x))


class _Transformer(nn.Module):
    positions: Tensor

    def __init__(self, shape: Shape, width: int, depth: int) -> None:
        super().__init__()
        angles = torch.arange(shape.grid[0])[:, None] * 1e4 ** (-torch.arange(0, width, 2) / width)
        table = torch.stack([angles.sin(), angles.cos()], 2).flatten(1)
        self.register_buffer("positions", table, persistent=False)
        self.lift = _mlp(shape.inputs, width, width)
        self.blocks = nn.Sequential(*(_Block(width) for _ in range(depth)))
        self.project = _mlp(width, width, shape.outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.project(self.blocks(self.lift(x.mT) + self.positions)).mT
