"""The diffusion transformer: it reads each token's surroundings and says how to move it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn
from torch.nn import functional

from optatlas.core.errors import InputError
from optatlas.core.files import FORMAT
from optatlas.formats.networks import save_network
from optatlas.lithography.optics import Kernels
from optatlas.lithography.settings import Network

PROBES = (-150, -100, -60, -30, -10, 0, 10, 30, 60, 100, 150, 220)
"""Where a token reads the image, in nm along its normal."""
_SCALE = 100.0  # nm


class Sequences(NamedTuple):
    """The tokens of a batch of windows, padded to (windows, tokens, ...)."""

    middles: Tensor
    """Integer x and y in the window."""
    normals: Tensor
    traits: Tensor
    """Length / 100 nm, and the turn at each end: 1 convex, -1 concave, 0 a cut."""
    polygon: Tensor
    """-1 for padding."""
    order: Tensor
    """The place along its polygon."""


def sinusoids(values: Tensor, width: int) -> Tensor:
    """The usual embedding of whole numbers."""
    rates = 1000.0 ** -torch.linspace(0, 1, width // 2, device=values.device)
    angles = values[..., None] * rates
    return torch.cat([angles.sin(), angles.cos()], -1)


class Block(nn.Module):
    """Attention and a perceptron, each shifted, scaled and gated by the time (adaLN-Zero)."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.perceptron = nn.Sequential(
            nn.Linear(width, 4 * width), nn.SiLU(), nn.Linear(4 * width, width)
        )
        self.modulate = _zeroed(nn.Linear(width, 6 * width))

    def forward(self, state: Tensor, time: Tensor, bias: Tensor) -> Tensor:
        """Update (windows, tokens, width) states."""
        shift, scale, gate, shift2, scale2, gate2 = self.modulate(time).chunk(6, -1)
        normed = functional.layer_norm(state, state.shape[-1:], 1 + scale, shift)
        query, key, value = (
            self.project(normed).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        )
        attended = functional.scaled_dot_product_attention(query, key, value, bias)
        state = state + gate * self.merge(attended.transpose(1, 2).flatten(2))
        normed = functional.layer_norm(state, state.shape[-1:], 1 + scale2, shift2)
        return state + gate2 * self.perceptron(normed)


class Denoiser(nn.Module):
    """Predicts one move for each token, in units of 10 nm."""

    def __init__(self, settings: Network) -> None:
        super().__init__()
        self.settings, width = settings, settings.width
        self.embed = nn.Sequential(
            nn.Linear(len(PROBES) + 4, width), nn.SiLU(), nn.Linear(width, width)
        )
        self.clock = nn.Sequential(nn.Linear(width, width), nn.SiLU())
        self.relate = nn.Sequential(nn.Linear(5, 8), nn.ReLU(), nn.Linear(8, settings.heads))
        self.position = nn.Linear(2 * width, width) if settings.embeddings else None
        self.blocks = nn.ModuleList(Block(width, settings.heads) for _ in range(settings.blocks))
        self.head = _zeroed(nn.Linear(width, 1))

    def attention_bias(self, tokens: Sequences) -> Tensor:
        """(windows, heads, tokens, tokens), from each pair's geometry in the query's frame."""
        x, y = (tokens.middles / _SCALE).unbind(-1)
        dx, dy = x[:, None] - x[..., None], y[:, None] - y[..., None]
        normals = tokens.normals.float()
        nx, ny = normals[..., None].unbind(2)
        distance = torch.hypot(dx, dy)
        together = (tokens.polygon[:, None] == tokens.polygon[..., None]).float()
        pairs = [
            dx * nx + dy * ny,
            (dx * ny - dy * nx).abs(),
            distance,
            normals @ normals.mT,
            together,
        ]
        bias = self.relate(torch.stack(pairs, -1)).permute(0, 3, 1, 2) - distance[:, None]
        # Far tokens are shut out, since their tiny weights would be slow denormal numbers.
        ignored = (tokens.polygon < 0)[:, None, None] | (bias < -30)
        return bias.masked_fill(ignored, -1e4).contiguous()

    def forward(
        self, tokens: Sequences, bias: Tensor, offsets: Tensor, light: Tensor, step: int
    ) -> Tensor:
        """The moves at one denoising step. ``light`` is intensity minus threshold at the probes."""
        width = self.settings.width
        state = self.embed(torch.cat([tokens.traits, offsets[..., None] / 20, 10 * light], -1))
        if self.position is not None:
            places = [sinusoids(tokens.order, width), sinusoids(tokens.polygon, width)]
            state = state + self.position(torch.cat(places, -1))
        time = self.clock(sinusoids(offsets.new_tensor(step), width))
        for block in self.blocks:
            state = block(state, time, bias)
        return self.head(functional.layer_norm(state, (width,)))[..., 0]


def _zeroed(layer: nn.Linear) -> nn.Linear:
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


@dataclass(frozen=True)
class Trained:
    """A network, and what it was trained for."""

    model: Denoiser
    process: str
    """The digest of its kernels."""
    piece: int

    def save(self, path: Path) -> None:
        """Write safetensors, with the settings as metadata."""
        about = {
            "settings": self.model.settings.model_dump(),
            "process": self.process,
            "piece": self.piece,
        }
        save_network(path, self.model, {"format": str(FORMAT), "about": json.dumps(about)})


def load_network(path: Path, kernels: Kernels, device: str = "cpu") -> Trained:
    """Read a network, refusing one that was trained for other optics."""
    try:
        with safe_open(path, "pt") as stored:
            about = json.loads((stored.metadata() or {})["about"])
            model = Denoiser(Network.model_validate(about["settings"]))
            names = stored.keys()
            model.load_state_dict({name: stored.get_tensor(name) for name in names})
            trained = Trained(model.to(device), about["process"], about["piece"])
    except (OSError, SafetensorError, KeyError, ValueError, RuntimeError) as error:
        raise InputError(f"{path}: is not a lithography network, or is cut off") from error
    if trained.process != kernels.digest:
        raise InputError(f"{path}: was trained for other optics; train one for these kernels")
    return trained
