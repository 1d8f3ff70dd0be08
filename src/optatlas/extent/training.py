"""Training a kernel network, which needs no labels; and the loop that shape models share."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pad_sequence

from optatlas.core.checkpoints import Loop
from optatlas.core.seeds import derive_seed
from optatlas.extent.families import clouds, random_turns, whiten_batch
from optatlas.extent.kernels import GREEDY_DIRECTIONS
from optatlas.extent.network import KernelNetwork, OutlineNetwork
from optatlas.extent.outline_loss import expected_error
from optatlas.extent.outlines import outline_of
from optatlas.extent.settings import NetworkSpec
from optatlas.extent.widths import even_directions, unit

WARM_SHARE, WORST_POWER = 0.15, 8
CLOUD_SIZES, MOST_CLOUDS, LOSS_DIRECTIONS = (600, 2000, 4000, 10_000), 1000, 48


def fit(
    model: nn.Module,
    loss: Callable[[np.random.Generator], Tensor],
    steps: int,
    rate: float,
    seed: int,
    slow: tuple[str, ...] = (),
) -> None:
    """Adam with one cycle of step sizes and clipped gradients; ``slow`` parameters get a tenth."""
    named = {name: p for name, p in model.named_parameters() if p.requires_grad}
    parts = ([p for name, p in named.items() if (name in slow) == flag] for flag in (False, True))
    optimiser = torch.optim.Adam([{"params": part} for part in parts], fused=True)
    rng = np.random.default_rng(derive_seed(seed, "batches"))
    for step in Loop(steps, "training step", model=model, optimiser=optimiser, rng=rng):
        done = (step + 0.5) / steps
        factor = min(done / WARM_SHARE, 1) * (1 + math.cos(math.pi * done)) / 2
        for group, share in zip(optimiser.param_groups, (1, 0.1), strict=True):
            group["lr"] = share * factor * rate
        optimiser.zero_grad()
        loss(rng).backward()
        nn.utils.clip_grad_norm_(named.values(), 1.0, foreach=True)
        optimiser.step()
    model.eval()


def width_loss(points: Tensor, kernels: Tensor, directions: Tensor, *, worst: bool) -> Tensor:
    """The paper's mean gap between the extremes; or a high norm of the relative width errors."""
    whole, few = directions @ points.mT, directions @ kernels.mT
    low, high = whole.amin(-1), whole.amax(-1)
    gaps = (high - few.max(-1).values).abs() + (low - few.min(-1).values).abs()
    if not worst:
        return gaps.mean()
    errors = (gaps / (high - low)).clamp(min=1e-4)  # or a perfect kernel's powers underflow to NaN
    return torch.linalg.vector_norm(errors, WORST_POWER, dim=-1).mean()


def staggered(toward: Tensor, steps: int, seed: int) -> Tensor:
    """Anchors [k, d] moved to keep a sphere's widths, so that no gap lies opposite another."""
    length, model = toward[0].norm(), nn.ParameterList([normalize(toward)])
    directions = torch.tensor(even_directions(4000, toward.shape[1])[:2000]).to(toward)

    def loss(_: np.random.Generator) -> Tensor:
        reach = directions @ normalize(model[0]).T
        errors = (2 - reach.amax(1) + reach.amin(1)).clamp(min=1e-4)
        return torch.linalg.vector_norm(errors, WORST_POWER).log()

    fit(model, loss, steps, 0.04, seed)
    return length * normalize(model[0]).detach()


def _train_on_outlines(network: OutlineNetwork, seed: int, device: str) -> None:
    """Large clouds are dear, so their outlines are found once and turned anew at each step."""
    spec, source = network.spec, np.random.default_rng(derive_seed(seed, "outlines"))
    count = max(len(spec.families), min(spec.steps // 5, MOST_CLOUDS))
    batches = (clouds(spec.families, count, n, spec.dimension, source) for n in CLOUD_SIZES)
    drawn = (outline_of(cloud) for batch in batches for cloud in whiten_batch(batch))
    if not (outlines := [outline for outline in drawn if len(outline.rows) > spec.size]):
        network.eval()  # the kernel has room for every extreme point
        return
    if spec.dimension > 2:  # in the plane they start so
        network.toward.copy_(staggered(network.toward, min(spec.steps, 300), seed))

    def loss(rng: np.random.Generator) -> Tensor:
        batch = [outlines[i] for i in rng.integers(len(outlines), size=spec.batch)]
        half = rng.choice(GREEDY_DIRECTIONS // 2, LOSS_DIRECTIONS, replace=False)
        along = np.append(half, half + GREEDY_DIRECTIONS // 2)
        turns = random_turns(spec.batch, spec.dimension, rng)
        columns = zip(
            *(
                (
                    o.points @ t,
                    o.normals @ t,
                    o.features,
                    o.rows >= 0,
                    o.leaders[along],
                    o.gaps[along],
                )
                for o, t in zip(batch, turns, strict=True)
            ),
            strict=True,
        )
        points, normals, features, mask, leaders, gaps = (
            pad_sequence(list(map(torch.from_numpy, column)), batch_first=True).to(device)
            for column in columns
        )
        scores = network.choices(points.float(), normals.float(), features.float(), mask)
        return expected_error(scores, leaders, gaps.float())

    fit(network, loss, spec.steps, spec.rate, seed)


def train_network(spec: NetworkSpec, seed: int = 0, device: str = "cpu") -> KernelNetwork:
    """Train on generated clouds. No cloud is seen twice, unless only its outline is seen."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(derive_seed(seed, "network"))
        network = (OutlineNetwork if spec.extremes else KernelNetwork)(spec).to(device)
    if isinstance(network, OutlineNetwork):
        _train_on_outlines(network, seed, device)
        return network

    def loss(rng: np.random.Generator) -> Tensor:
        batch = clouds(spec.families, spec.batch, spec.points, spec.dimension, rng)
        drawn = unit(rng.standard_normal((128 if spec.tuned else 64, spec.dimension)))
        points, directions = (
            torch.tensor(array, dtype=torch.float32, device=device)
            for array in (whiten_batch(batch) if spec.tuned else batch, drawn)
        )
        return width_loss(points, network(points), directions, worst=spec.tuned)

    fit(network, loss, spec.steps, spec.rate, seed, slow=("anchors",))
    return network
