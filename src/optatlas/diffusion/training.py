"""Training a small denoiser, and keeping it as ``denoiser.safetensors`` and ``denoiser.json``."""

import math
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save

from optatlas.core.checkpoints import Loop
from optatlas.core.errors import InputError, damage_reported, suggest
from optatlas.core.files import atomic, read_json, write_json
from optatlas.core.seeds import derive_seed
from optatlas.core.watching import watching
from optatlas.diffusion.model import Model
from optatlas.diffusion.networks import DEVIATION, NETWORKS, Network
from optatlas.diffusion.settings import CARD, WEIGHTS, require

_WARM_UP = 50


@dataclass(frozen=True)
class Recipe:
    """A network and how it is trained. ln σ is normal, with ``log_sigma`` as mean and deviation."""

    network: str
    """The name of the architecture."""
    width: int
    """Its width."""
    updates: int
    """Steps of Adam."""
    batch: int
    """Samples in each."""
    rate: float
    """The peak learning rate."""
    log_sigma: tuple[float, float]
    """The mean and the deviation of ln σ in training."""


def recipe_for(shape: tuple[int, ...], updates: int | None = None) -> Recipe:
    """A recipe that trains on one core in seconds for vectors, and in minutes for images."""
    if len(shape) > 1:
        recipe = Recipe("unet", 16, 2000, 32, 5e-3, (0.0, 1.5))
    else:
        width = min(max(64, 16 * shape[0]), 256)
        # Clusters lie further apart in more dimensions, and are chosen at a higher noise level.
        middle = min(-1.8 + 0.25 * math.log2(max(shape[0] / 2, 1)), -0.5)
        recipe = Recipe("vector", width, 3000, 256, 8e-3 * 64 / width, (middle, 1.2))
    return replace(recipe, updates=updates or recipe.updates)


def _standardised(data: np.ndarray, scale: np.ndarray, offset: np.ndarray) -> np.ndarray:
    return (data - offset) / np.where(scale > 0, scale, 1)


@dataclass
class Trained:
    """A network, and the map from its units to the data's."""

    recipe: Recipe
    """How it was built and trained."""
    network: Network
    """The denoiser."""
    centre: torch.Tensor
    """The mean of the data, in the network's units."""
    scale: np.ndarray
    """Data is the network's output times this, plus ``offset``."""
    offset: np.ndarray
    """A number, or one for each coordinate, as is ``scale``."""
    losses: list[float] = field(default_factory=list)
    """The loss at each update. It is not saved."""

    def model(self, device: str = "cpu") -> Model:
        """Freeze the network.

        Args:
            device: Where to compute, such as ``cpu`` or ``cuda``.

        Returns:
            A model that is ready to sample.
        """
        network, units = self.network.to(device), (self.scale, self.offset)
        network.eval().requires_grad_(False)
        return Model(network, self.centre.shape, centre=self.centre, units=units, device=device)

    def standardised(self, data: np.ndarray) -> np.ndarray:
        """Data in the network's units."""
        return _standardised(data, self.scale, self.offset)

    def save(self, folder: Path) -> None:
        """Write the weights and their card.

        Args:
            folder: Where they go.
        """
        folder, state = Path(folder), {**self.network.state_dict(), "centre": self.centre}
        with atomic(folder / WEIGHTS) as partial:
            partial.write_bytes(save({k: v.cpu().contiguous() for k, v in state.items()}))
        card = {"recipe": asdict(self.recipe), "scale": self.scale, "offset": self.offset}
        write_json(folder / CARD, card)

    @classmethod
    def load(cls, folder: Path) -> "Trained":
        """Read what :meth:`save` wrote.

        Args:
            folder: The folder that it wrote to.

        Returns:
            The network, on the CPU.
        """
        card = read_json((folder := Path(folder)) / CARD)
        with damage_reported(
            folder, f"its {WEIGHTS} and {CARD} are damaged or differ", "train again"
        ):
            recipe, state = Recipe(**card["recipe"]), load_file(folder / WEIGHTS)
            centre = state.pop("centre")
            with torch.device("meta"):
                network = NETWORKS[recipe.network](centre.shape, recipe.width)
            network.load_state_dict(state, assign=True)
            scale, offset = (np.array(card[key], float) for key in ("scale", "offset"))
        return cls(recipe, network, centre, scale, offset)


@watching()
def train(
    data: np.ndarray,
    recipe: Recipe | None = None,
    *,
    standardise: bool = False,
    seed: int = 0,
    device: str = "cpu",
) -> Trained:
    """Fit a denoiser by Adam, with a cosine decay.

    Args:
        data: Vectors [n, d], or images [n, channels, height, width] in [-1, 1].
        recipe: By default :func:`recipe_for` that shape.
        standardise: Centre each coordinate, and scale it to a deviation of 0.7.
        seed: Of the first weights, the batches and the noise.
        device: Where to train.

    Returns:
        The network with its units. Its ``model()`` is ready to sample.
    """
    try:
        data = np.asarray(data)
        usable = data.ndim > 1 and data.size and np.isfinite(data).all()
    except (TypeError, ValueError):
        usable = False
    if not usable:
        raise InputError(
            "data: should be finite numbers, as [n, d] or [n, channels, height, width]"
        )
    recipe, shape = recipe or recipe_for(data.shape[1:]), data.shape[1:]
    require("recipe", recipe, Recipe)
    if recipe.network not in NETWORKS:
        raise InputError(
            f"there is no network '{recipe.network}'; {suggest(recipe.network, NETWORKS)}"
        )
    if min(recipe.width, recipe.updates, recipe.batch) < 1:
        raise InputError("recipe: width, updates and batch must be 1 or more")
    if len(shape) not in ((1,) if recipe.network == "vector" else (3,)):
        raise InputError(
            f"data: the shape {list(data.shape)} does not suit the network '{recipe.network}'; "
            "vectors are [n, d], and images [n, channels, height, width]"
        )
    scale, offset = np.array(1.0), np.array(0.0)
    if standardise:
        scale, offset = data.std(0) / DEVIATION, data.mean(0)
        data = _standardised(data, scale, offset)
    clean = torch.as_tensor(data, dtype=torch.float32, device=device)
    with torch.random.fork_rng([]):
        torch.manual_seed(derive_seed(seed, "weights"))
        network = NETWORKS[recipe.network](shape, recipe.width).to(device)
    optimiser = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99), fused=True)
    rng = torch.Generator().manual_seed(derive_seed(seed, "batches"))
    middle, spread = recipe.log_sigma
    loop = Loop(recipe.updates, "update", network=network, optimiser=optimiser, rng=rng)
    for update in loop:
        decay = (1 + math.cos(math.pi * update / recipe.updates)) / 2
        optimiser.param_groups[0]["lr"] = recipe.rate * decay * min((update + 1) / _WARM_UP, 1)
        x = clean[torch.randint(len(clean), (recipe.batch,), generator=rng).to(device)]
        sigma = (middle + spread * torch.randn(recipe.batch, generator=rng)).exp().to(device)
        noise = torch.randn(x.shape, generator=rng).to(device)
        errors = network(x + sigma.view(-1, *[1] * len(shape)) * noise, sigma) - x
        optimiser.zero_grad()
        loss = (network.weight(sigma) * errors.square().flatten(1).mean(1)).mean()
        loss.backward()
        optimiser.step()
        loop.report(loss=loss.item())
    losses = [value for _, value in loop.history.get("loss", ())]
    return Trained(recipe, network, clean.mean(0).cpu(), scale, offset, losses)
