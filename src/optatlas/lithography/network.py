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
from optatlas.lithography.attention import Block, sinusoids, zeroed
from optatlas.lithography.corrector import Corrector
from optatlas.lithography.optics import Kernels
from optatlas.lithography.settings import Network

SIGNALS, DIRECTIONS = 8, 4
"""What a token reads at each pass, and how many of those, at the front, it may move along."""
# Before any training, a pass is a step of descent with momentum.
_UNTRAINED_MIX = (-0.2, -0.7, 0, 0, 0, 0)


class Sequence(NamedTuple):
    """What stays the same about the tokens from pass to pass."""

    traits: Tensor
    """(tokens, 4): length / 100 nm, the turn at each end, and 1 on an assist feature."""
    places: Tensor
    """(tokens, 2): the place along its polygon, and the polygon's in its window."""
    neighbours: Tensor
    """(tokens, k): the nearest tokens, which it attends to."""
    pairs: Tensor
    """(tokens, k, 7): each neighbour's geometry in the token's frame, with the distance first."""


class Denoiser(nn.Module):
    """Predicts one move for each token, and carries a state from pass to pass."""

    def __init__(self, settings: Network) -> None:
        super().__init__()
        self.settings, width = settings, settings.width
        self.embed, self.describe = nn.Linear(SIGNALS, width), nn.Linear(4, width, bias=False)
        self.carry = nn.Linear(width, width, bias=False)
        self.clock = nn.Sequential(nn.Linear(width, width), nn.SiLU())
        self.relate = nn.Sequential(nn.Linear(7, 16), nn.SiLU(), nn.Linear(16, settings.heads))
        self.position = nn.Linear(2 * width, width) if settings.embeddings else None
        self.blocks = nn.ModuleList(Block(width, settings.heads) for _ in range(settings.blocks))
        self.head = zeroed(nn.Linear(width, DIRECTIONS + 2))
        with torch.no_grad():
            self.carry.weight *= 0.3
            self.head.bias += torch.tensor(_UNTRAINED_MIX)
            for block in self.blocks:  # closed gates would take most of a short training to open
                block.modulate.bias.view(6, -1)[2::3] = 1 / settings.blocks

    def prepare(self, tokens: Sequence) -> tuple[Tensor, Tensor]:
        """The tokens' own embedding, and the attention's bias, (heads, k, tokens)."""
        own = self.describe(tokens.traits)
        if self.position is not None:
            own = own + self.position(sinusoids(tokens.places, self.settings.width).flatten(1))
        bias = self.relate(tokens.pairs) - tokens.pairs[..., :1]
        return own, bias.permute(2, 1, 0).contiguous()

    def forward(
        self,
        own: Tensor,
        bias: Tensor,
        neighbours: Tensor,
        signals: Tensor,
        state: Tensor,
        step: int,
    ) -> tuple[Tensor, Tensor]:
        """The moves of one pass, in units of its stride, and the next state."""
        width = self.settings.width
        time = self.clock(sinusoids(signals.new_tensor(step), width))
        state = own + self.embed(signals) + self.carry(state)
        for block in self.blocks:
            state = block(state, time, bias, neighbours)
        state = functional.layer_norm(state, (width,))
        mix, free, scale = self.head(state).split([DIRECTIONS, 1, 1], 1)
        moves = (mix * signals[:, :DIRECTIONS]).sum(1) + free[:, 0]
        return moves * scale[:, 0].clamp(max=3).exp(), state


@dataclass(frozen=True)
class Trained:
    """A network, and what it was trained for."""

    model: Denoiser | Corrector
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
            names = stored.keys()
            kind = Denoiser if "carry.weight" in names else Corrector
            model: Denoiser | Corrector = kind(Network.model_validate(about["settings"]))
            model.load_state_dict({name: stored.get_tensor(name) for name in names})
            trained = Trained(model.to(device), about["process"], about["piece"])
    except (OSError, SafetensorError, KeyError, ValueError, RuntimeError) as error:
        raise InputError(f"{path}: is not a lithography network, or is cut off") from error
    if trained.process != kernels.digest:
        raise InputError(f"{path}: was trained for other optics; train one for these kernels")
    return trained
