"""BundleFlow's first stage: a flow that carries points of the unit cube to bundles."""

import math
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from optatlas.auctions.settings import FlowTraining
from optatlas.core.checkpoints import Loop
from optatlas.formats.networks import save_network

EULER_STEPS = 5
SLOPE = 0.1
"""The least that the log-density should rise with each coordinate."""


def positions(theta: Tensor) -> Tensor:
    """The point masses μ that the second stage's parameters θ stand for."""
    return 0.05 + 0.9 * (10 * theta).clamp(-30, 30).sigmoid()


class Flow(nn.Module):
    """The flow ds/dt = η(t) q(s₀) ⊙ s, over ``items`` coordinates."""

    def __init__(self, items: int) -> None:
        super().__init__()
        first, second = (128, 128) if items <= 100 else (256, 512)
        self.q = nn.Sequential(
            nn.Linear(items, first),
            nn.Tanh(),
            nn.Linear(first, second),
            nn.Tanh(),
            nn.Linear(second, items),
        )
        self.eta = nn.Sequential(nn.Linear(1, 128), nn.Tanh(), nn.Linear(128, 1))

    def _factors(self, start: Tensor) -> tuple[Tensor, Tensor]:
        times = torch.arange(EULER_STEPS, device=start.device, dtype=start.dtype) / EULER_STEPS
        return self.q(start), self.eta(times[:, None])[:, 0] / EULER_STEPS

    def forward(self, start: Tensor) -> tuple[Tensor, Tensor]:
        """Carry [..., m] points to time 1; also return the change of log-density, [...]."""
        (q, rates), end = self._factors(start), start
        for rate in rates:
            end = end * (1 + q * rate)
        return end, -rates.sum() * q.sum(dim=-1)

    def slopes(self, start: Tensor) -> Tensor:
        """[n, m] how the log-density changes with each coordinate of [n, m] points."""
        start = start.detach().requires_grad_()
        return torch.autograd.grad(self(start)[1].sum(), start, create_graph=True)[0]

    def path(self, start: Tensor) -> Tensor:
        """[steps + 1, n, m] where [n, m] points are after each Euler step."""
        q, rates = self._factors(start)
        return torch.cat([start[None], start * (1 + q * rates[:, None, None]).cumprod(dim=0)])


def train_flow(
    items: int, training: FlowTraining | None = None, seed: int = 0, device: str = "cpu"
) -> Flow:
    """Fit the flow, by flow matching, to round points; its density must rise with bundle size.

    The second stage can add an item to a bundle only where that raises the density. Flow matching
    near the cube's centre leaves this slope to chance in the corners, where the offers are.
    """
    training = training or FlowTraining()
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        flow = Flow(items).to(device)
    rng, shape = torch.Generator().manual_seed(seed), (training.batch, items)
    means = 0.45 + 0.1 * torch.rand(3, items, generator=rng).sigmoid()
    optimiser = torch.optim.Adam(flow.parameters(), fused=True)
    for step in Loop(training.steps, "flow", flow=flow, optimiser=optimiser, rng=rng):
        optimiser.param_groups[0]["lr"] = 2e-3 * (1 - step / training.steps)
        noise = torch.randn(2, *shape, generator=rng)
        t, size = torch.rand(2, training.batch, 1, generator=rng)
        if training.corners:  # bundles of 7% to 99% of the items
            start = positions(noise[0] + 4 * size - 1.5)
        else:
            start = means[(3 * size[:, 0]).long()] + math.exp(-3) * noise[0]
        target = (start >= 0.5) + 0.1 * noise[1]
        start, target, t = start.to(device), target.to(device), t.to(device)
        velocity = flow.eta(t) * flow.q(start) * torch.lerp(start, target, t)
        loss = (target - start - velocity).square().mean()
        if training.slope_penalty:
            loss += training.slope_penalty * (SLOPE - flow.slopes(start)).relu().square().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return flow.cpu().requires_grad_(False)


def save_flow(path: Path, flow: Flow) -> None:
    """Store the weights."""
    save_network(path, flow)


def load_flow(path: Path) -> Flow:
    """Read what :func:`save_flow` stored."""
    weights = load_file(path)
    flow = Flow(weights["q.0.weight"].shape[1])
    flow.load_state_dict(weights)
    return flow.requires_grad_(False)
