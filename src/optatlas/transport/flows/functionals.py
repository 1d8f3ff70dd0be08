"""Built-in functionals: the paper's benchmarks, an MMD, a regression and two counter-examples."""

import math

import numpy as np
import torch
from scipy.spatial.distance import pdist
from torch import Tensor

from optatlas.core.seeds import derive_seed
from optatlas.numerics.hessian import Function
from optatlas.transport.flows.settings import Instance

TEACHERS, RIDGE = 8, 1e-4


def network(particles: Tensor, inputs: Tensor) -> Tensor:
    """mean_i a_i tanh(w_i · z), as [n, k], for particles (a, w) and ``inputs`` z [n, l]."""
    a, w = particles.tensor_split([particles.shape[1] - inputs.shape[1]], dim=1)
    return torch.tanh(inputs @ w.T) @ (a / len(particles))


def matrix_decomposition(inputs: Tensor, teacher: Tensor) -> Function:
    """E |h hᵀ - h₀ h₀ᵀ|² / 2, expanded so that no k x k matrix is built."""
    constant = teacher.square().sum(1).square().mean()

    def loss(x: Tensor, /) -> Tensor:
        h = network(x, inputs)
        terms = h.square().sum(1).square() - 2 * (h * teacher).sum(1).square()
        return (terms.mean() + constant) / 2

    return loss


def feature_learning(inputs: Tensor, teacher: Tensor) -> Function:
    """E |h₀ - W h|² / 2, where W is the ridge regression of h₀ on h."""
    ridge = len(inputs) * RIDGE * torch.eye(teacher.shape[1]).to(teacher)

    def loss(x: Tensor, /) -> Tensor:
        h = network(x, inputs)
        fitted = h @ torch.linalg.solve(h.T @ h + ridge, h.T @ teacher)
        return (teacher - fitted).square().sum() / (2 * len(inputs))

    return loss


def regression(inputs: Tensor, targets: Tensor) -> Function:
    """Half the mean squared error of a two-layer network; a particle is (a, w, bias)."""
    padded = torch.cat([inputs, torch.ones_like(inputs[:, :1])], 1)
    return lambda x: (network(x, padded)[:, 0] - targets).square().mean() / 2


def mmd(points: Tensor, weights: Tensor | None = None, bandwidth: float | None = None) -> Function:
    """Half the squared MMD to weighted points, under a Gaussian kernel.

    The bandwidth is by default half the median distance between distinct points.
    """
    shares = torch.ones_like(points[:, 0]) if weights is None else weights
    shares, center = shares / shares.sum(), points.mean(0)
    if bandwidth is None:
        apart = pdist(points[:: len(points) // 1000 + 1].cpu().numpy())
        bandwidth = float(np.median(apart[apart > 0])) / 2 if apart.any() else 1.0
    y = (points - center) / bandwidth

    def kernel(u: Tensor, v: Tensor) -> Tensor:
        halves = u.square().sum(1, keepdim=True) / 2 + v.square().sum(1) / 2
        return torch.addmm(halves, u, v.T, beta=-1).exp()

    blocks = zip(shares.split(256), y.split(256), strict=True)
    constant = sum(share @ kernel(block, y) @ shares for share, block in blocks)

    def loss(x: Tensor, /) -> Tensor:
        u = (x - center) / bandwidth
        return (kernel(u, u).mean() + constant) / 2 - (kernel(u, y) @ shares).mean()

    return loss


def variance_and_cosine(x: Tensor, /) -> Tensor:
    """At its minimum, all particles at 1, H alone has a negative eigenvalue: a false alarm."""
    return x.var(correction=0) + 0.1 * torch.cos(math.pi * x.mean())


def double_well(x: Tensor, /) -> Tensor:
    """Linear in the measure, so H = 0 and the paper's noise vanishes, even on the top at 0."""
    return (x.square() - 1).square().mean() / 4


def generate(
    instance: Instance, start: str = "saddle", seed: int = 0, device: str = "cpu"
) -> tuple[Function, Tensor]:
    """A functional and its ``saddle`` or ``random`` start."""
    rng = np.random.default_rng(derive_seed(seed, "problem"))

    def normal(*shape: int) -> Tensor:
        return torch.as_tensor(rng.standard_normal(shape), device=device)

    if instance.kind == "mmd":
        points, on_ring = normal(instance.samples, 2), 3 * instance.samples // 4
        points[:on_ring] *= 2 / points[:on_ring].norm(dim=1, keepdim=True)
        points[on_ring:] *= 0.25
        x = normal(instance.particles, 2)
        return mmd(points, bandwidth=0.8), 0 * x if start == "saddle" else x
    k, width = instance.outputs, instance.outputs + instance.inputs
    inputs = normal(instance.samples, instance.inputs)
    teacher = network(normal(TEACHERS, width), inputs)
    teacher = teacher / teacher.square().sum(1).mean().sqrt()
    x, matrix = normal(instance.particles, width), instance.kind == "matrix"
    if start == "saddle":
        x[:, (0 if matrix else 1) : k] = 0
    return (matrix_decomposition if matrix else feature_learning)(inputs, teacher), x
