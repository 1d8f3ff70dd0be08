"""A LLaMA-style language model that can be cut at block borders."""

import functools
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

from optatlas.core.seeds import derive_seed
from optatlas.training.settings import ModelSize

NORM_EPSILON, ROTARY_BASE, INITIAL_SCALE = 1e-6, 10000.0, 0.02


@functools.lru_cache(maxsize=16)
def _angles(length: int, size: int, device: torch.device) -> tuple[Tensor, Tensor]:
    with torch.inference_mode(False):  # training may reuse what evaluation cached
        rates = ROTARY_BASE ** (-torch.arange(0, size, 2, device=device) / size)
        angles = torch.arange(length, device=device)[:, None, None] * rates
        cos, sin = angles.cos(), angles.sin()
        return torch.cat([cos, cos], -1), torch.cat([-sin, sin], -1)


def rotate(x: Tensor) -> Tensor:
    """Rotary positions on [batch, length, heads, size], pairing the two halves of the last axis."""
    cos, sin = _angles(x.shape[1], x.shape[3], x.device)
    return torch.addcmul(x * cos, x.roll(x.shape[3] // 2, -1), sin).to(x.dtype)


class Embedding(nn.Embedding):
    """An embedding that leaves its weights to :class:`LanguageModel`."""

    def reset_parameters(self) -> None:
        """Do nothing."""


class Linear(nn.Linear):
    """Likewise, a linear map without a bias."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, bias=False)

    def reset_parameters(self) -> None:
        """Do nothing."""


class Block(nn.Module):
    """u = x + attention(norm1(x)), then y = u + down(silu(gate z) * up z) at z = norm2(u)."""

    def __init__(self, width: int, heads: int, hidden: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm1, self.norm2 = nn.RMSNorm(width, NORM_EPSILON), nn.RMSNorm(width, NORM_EPSILON)
        self.q, self.k, self.v, self.o = (Linear(width, width) for _ in range(4))
        self.gate, self.up = Linear(width, hidden), Linear(width, hidden)
        self.down = Linear(hidden, width)

    def attention(self, x: Tensor) -> Tensor:
        """What attention adds to x, of shape [batch, length, width]."""
        z = self.norm1(x)
        q, k, v = (layer(z).unflatten(-1, (self.heads, -1)) for layer in (self.q, self.k, self.v))
        q, k, v = (part.transpose(1, 2) for part in (rotate(q), rotate(k), v))
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.o(mixed.transpose(1, 2).flatten(2))

    def feed_forward(self, u: Tensor) -> Tensor:
        """What the feed-forward part adds to u."""
        z = self.norm2(u)
        return self.down(functional.silu(self.gate(z)) * self.up(z))

    def forward(self, x: Tensor) -> Tensor:
        """The block's output."""
        u = x + self.attention(x)
        return u + self.feed_forward(u)


class LanguageModel(nn.Module):
    """Embedding, blocks, a last norm and an untied head.

    Args:
        size: The figures of the model.
        vocabulary: The number of tokens.
        seed: Each weight depends only on this and on its name.
        only: Build just these blocks. The embedding goes with the first of the model, and the
            last norm and the head with its last.
    """

    def __init__(
        self,
        size: ModelSize | None = None,
        vocabulary: int = 256,
        seed: int = 0,
        only: Iterable[int] | None = None,
    ) -> None:
        super().__init__()
        self.size, self.vocabulary = size or ModelSize(), vocabulary
        width, count, heads, hidden = self.size.figures
        held = range(count) if only is None else sorted(only)
        if 0 in held:
            self.embedding = Embedding(vocabulary, width)
        self.blocks = nn.ModuleDict({str(i): Block(width, heads, hidden) for i in held})
        if count - 1 in held:
            self.norm, self.head = nn.RMSNorm(width, NORM_EPSILON), Linear(width, vocabulary)
        for name, weight in self.named_parameters():
            if weight.ndim == 2:
                rng = torch.Generator().manual_seed(derive_seed(seed, name))
                nn.init.normal_(weight, std=INITIAL_SCALE, generator=rng)

    def forward(self, tokens: Tensor) -> Tensor:
        """Predict the token after each.

        Args:
            tokens: [batch, length] integers.

        Returns:
            [batch, length, vocabulary] logits.
        """
        x = self.embedding(tokens)
        for block in self.blocks.values():
            x = block(x)
        return self.head(self.norm(x))


def next_token_loss(logits: Tensor, windows: Tensor, reduction: str = "mean") -> Tensor:
    """Cross-entropy in nats, of logits computed from all but the last token of ``windows``."""
    targets = windows[:, 1:].flatten()
    return functional.cross_entropy(logits.flatten(0, 1).float(), targets, reduction=reduction)
