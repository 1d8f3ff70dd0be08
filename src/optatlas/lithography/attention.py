"""The transformer block of the networks."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_QUERIES = 4096  # attend at once, which bounds the memory


def sinusoids(values: Tensor, width: int) -> Tensor:
    """The usual embedding of whole numbers."""
    rates = 1000.0 ** -torch.linspace(0, 1, width // 2, device=values.device)
    angles = values[..., None] * rates
    return torch.cat([angles.sin(), angles.cos()], -1)


def zeroed(layer: nn.Linear) -> nn.Linear:
    """The layer, giving zero until it is trained."""
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class Block(nn.Module):
    """Attention and a perceptron, each shifted, scaled and gated by the time (adaLN-Zero)."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.perceptron = nn.Sequential(
            nn.Linear(width, 4 * width), nn.SiLU(), nn.Linear(4 * width, width)
        )
        self.modulate = zeroed(nn.Linear(width, 6 * width))

    def forward(
        self, state: Tensor, time: Tensor, bias: Tensor, neighbours: Tensor | None = None
    ) -> Tensor:
        """Update (tokens, width) states from their (tokens, k) ``neighbours``, or else
        (windows, tokens, width) states from all of their window."""
        shift, scale, gate, shift2, scale2, gate2 = self.modulate(time).chunk(6, -1)
        normed = functional.layer_norm(state, state.shape[-1:], 1 + scale, shift)
        projected = self.project(normed).unflatten(-1, (3, self.heads, -1))
        if neighbours is None:
            query, key, value = projected.permute(2, 0, 3, 1, 4)
            attended = functional.scaled_dot_product_attention(query, key, value, bias)
            attended = attended.transpose(1, 2)
        else:
            attended = _attend(projected, bias, neighbours)
        state = state + gate * self.merge(attended.flatten(-2))
        normed = functional.layer_norm(state, state.shape[-1:], 1 + scale2, shift2)
        return state + gate2 * self.perceptron(normed)


def _attend(projected: Tensor, bias: Tensor, neighbours: Tensor) -> Tensor:
    """From (tokens, 3, heads, size) queries, keys and values, and a (heads, k, tokens) bias."""
    # With the tokens last, every sum runs over whole rows, which is several times as fast.
    queries, keys, values = projected.permute(1, 2, 3, 0).contiguous()
    found = []
    for first in range(0, len(neighbours), _QUERIES):
        part = slice(first, first + _QUERIES)
        near = neighbours[part].T
        key, value = (
            x.flatten(0, 1)
            .gather(1, near.reshape(1, -1).expand(x[..., 0].numel(), -1))
            .view(*x.shape[:2], *near.shape)
            for x in (keys, values)
        )
        scores = (key * queries[:, :, None, part]).sum(1) * key.shape[1] ** -0.5
        found.append((value * (scores + bias[..., part]).softmax(1)[:, None]).sum(2))
    return torch.cat(found, -1).permute(2, 0, 1)
