"""Hessians of a functional in the particles' own norm, |v|² = mean |v_i|², and the certificate.

The full Hessian is N times the Euclidean one. It is the sum of an interaction part H, which is all
that the paper uses, and a local part H' that acts on each particle alone.
"""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from optatlas.core.errors import InputError
from optatlas.numerics.certificate import Certificate, certify_products
from optatlas.numerics.hessian import Curvature, ScalarFunction
from optatlas.numerics.lanczos import EPSILON, Eigenpair, Product, extreme_eigenpair

DENSE_SIZE = 500
_NORMS = (Tensor.norm, torch.norm, torch.linalg.norm, torch.linalg.vector_norm)


class _SmoothDistances(TorchFunctionMode):
    """Gives squared distances their second derivative at 0, where torch has none or a wrong one."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        at = 2 if func is torch.cdist else 1
        power = args[at] if len(args) > at else kwargs.get("p", kwargs.get("ord"))
        if func in (torch.cdist, torch.pdist, *_NORMS) and args and power in (None, 2, "fro"):
            x, dim = args[0], args[2] if len(args) > 2 else kwargs.get("dim")
            if func is torch.cdist and len(args) > 1:
                return _length(x.unsqueeze(-2) - args[1].unsqueeze(-3), -1)
            if func is torch.pdist:
                i, j = torch.triu_indices(len(x), len(x), 1, device=x.device)
                return _length(x[i] - x[j], -1)
            if func in _NORMS and isinstance(dim, int) and x.is_floating_point():
                return _length(x, dim, args[3] if len(args) > 3 else kwargs.get("keepdim", False))
        return func(*args, **kwargs)


def _length(x: Tensor, dim: int, keepdim: bool = False) -> Tensor:
    return (x.double().square().sum(dim, keepdim) + 1e-100).sqrt()


class Hessian:
    """The full Hessian at some particles [N, d]. Products are flat, and share one graph."""

    def __init__(self, function: ScalarFunction, particles: Tensor) -> None:
        def smoothed(x: Tensor, /) -> Tensor:
            with _SmoothDistances():
                return function(x)

        name = getattr(function, "name", "the function")
        self.at = Curvature(ScalarFunction(smoothed, name), particles)
        self.count, self.size = len(particles), particles.numel()

    def product(self, vector: np.ndarray) -> np.ndarray:
        """(H + H') v."""
        return self.count * self.at.product(vector)

    def certify(
        self, eps: float, delta: float, *, exact: bool = False, **effort: Any
    ) -> Certificate:
        """The verdict of Lanczos steps, which take ``effort``, or of the whole matrix."""
        gradient = math.sqrt(self.count) * self.at.gradient  # its Euclidean norm is |G|

        def by_steps(product: Product, error: float) -> Certificate:
            return certify_products(
                self.at.loss, gradient, product, eps=eps, gamma=delta, error=error, **effort
            )

        def by_matrix(product: Product, error: float) -> Certificate:
            least, noise = _least_of_matrix(product, self.size)
            return replace(  # the least eigenvalue is known, and it alone decides
                by_steps(lambda v: least.value * v, error + noise),
                residual=least.residual,
                direction=least.vector.reshape(gradient.shape),
                failure_probability=0.0,
                hessian_products=least.products,
            )

        return self.at.examine(by_matrix if exact else by_steps, self.count)


class Parts:
    """H and H' of a black box, from the same measure with every particle held twice.

    Moving only the first copies changes the second copies' gradients by interaction alone.
    """

    def __init__(self, function: ScalarFunction, particles: Tensor) -> None:
        self.twice = Hessian(function, torch.cat([particles, particles]))
        self.shape = tuple(particles.shape)

    def _halves(self, vector: np.ndarray) -> np.ndarray:
        return self.twice.product(np.append(vector, np.zeros(vector.size))).reshape(2, -1)

    def interaction(self, vector: np.ndarray) -> np.ndarray:
        """H v."""
        return 2 * self._halves(vector)[1]

    def local_blocks(self) -> np.ndarray:
        """H', as [N, d, d]."""
        fields = (np.tile(axis, self.shape[0]) for axis in np.eye(self.shape[1]))
        return np.stack([np.subtract(*self._halves(v)).reshape(self.shape) for v in fields], -1)


def is_of_a_measure(function: ScalarFunction, particles: Tensor, length: float = 1.0) -> bool:
    """Whether holding every particle twice changes nothing, which :class:`Parts` needs."""
    rng = np.random.default_rng(0)
    # Off the given point, where coincident particles could hide a difference.
    x = particles + 0.01 * length * torch.as_tensor(rng.normal(size=particles.shape)).to(particles)
    try:
        once, parts = Hessian(function, x), Parts(function, x)
        v = rng.normal(size=once.size)
        full, interaction = (np.abs(p(v)).max() for p in (once.product, parts.interaction))
    except (InputError, RuntimeError, IndexError, ValueError, AssertionError):
        return False  # it is written for one N, or is singular where particles meet
    gradient, twice = once.at.gradient, parts.twice.at
    apart = np.abs(2 * twice.gradient - np.concatenate([gradient, gradient])).max()
    return bool(apart <= 1e-6 * np.abs(gradient).max() and interaction <= 1e6 * full)


def _columns(product: Product, size: int) -> np.ndarray:
    matrix = np.array([product(axis) for axis in np.eye(size)])
    if not np.isfinite(matrix).all():
        raise InputError("the function's second derivative is NaN or infinite at these particles")
    return matrix


def dense(product: Product, size: int) -> np.ndarray:
    """The matrix of a small symmetric operator."""
    matrix = _columns(product, size)
    return (matrix + matrix.T) / 2


def _least_of_matrix(product: Product, size: int) -> tuple[Eigenpair, float]:
    """The least eigenpair, and how far rounding may have moved its value."""
    matrix = _columns(product, size)
    values, vectors = np.linalg.eigh(symmetric := (matrix + matrix.T) / 2)
    residual = np.linalg.norm(symmetric @ vectors[:, 0] - values[0] * vectors[:, 0])
    noise = 16 * EPSILON * np.abs(values).max() + np.linalg.norm(matrix - matrix.T)
    return Eigenpair(float(values[0]), vectors[:, 0], float(residual), size), float(noise)


def _least(product: Product, size: int) -> Eigenpair:
    if size > DENSE_SIZE:
        return extreme_eigenpair(product, size, tolerance=1e-6, max_steps=100)
    return _least_of_matrix(product, size)[0]


@dataclass(frozen=True)
class FlowCertificate:
    """The verdict, which rests on the full Hessian, and the least eigenvalues of its parts."""

    full: Certificate
    interaction: Eigenpair | None = None
    """Of H; None where the function does not depend on the measure alone."""
    local: float | None = None
    """Of H'; it is negative where splitting a particle would help."""

    def save(self, path: Path, **more: Any) -> None:
        """Write JSON, with ``more`` keys."""
        found = self.interaction
        self.full.save(
            path,
            interaction_eigenvalue=found.value if found else None,
            interaction_residual=found.residual if found else None,
            local_eigenvalue=self.local,
            **more,
        )


def certify_particles(
    function: ScalarFunction,
    particles: Tensor,
    eps: float,
    delta: float,
    *,
    length: float = 1.0,
    parts: bool = True,
) -> FlowCertificate:
    """Examine particles [N, d]: exactly up to 500 coordinates, and by Lanczos steps beyond."""
    hessian = Hessian(function, particles)
    full = hessian.certify(eps, delta, exact=hessian.size <= DENSE_SIZE)
    if not parts:
        return FlowCertificate(full)
    if not is_of_a_measure(function, particles, length):
        warning = (
            "The function changes, fails or is singular when every particle is held twice, so it "
            "has no interaction part: the full Hessian guides the noise instead."
        )
        return FlowCertificate(replace(full, warnings=(*full.warnings, warning)))
    split = Parts(function, particles)
    if not np.isfinite(blocks := split.local_blocks()).all():
        return FlowCertificate(full)
    local = float(np.linalg.eigvalsh(blocks).min())
    return FlowCertificate(full, _least(split.interaction, hessian.size), local)
