"""Closed forms: when a linear ansatz fitted to a scheme beats that scheme.

A mode is φ = k/N. Every scheme multiplies it by a number, and so does the ansatz, whose
parameters θ are fitted to one scheme at the training modes ψ.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from optatlas.core.errors import InputError, suggest

ROUNDING = 1e-14


class Linear(ABC):
    """A linear equation with its schemes, and an ansatz q = offset + Σ θᵢ basisᵢ."""

    coarse: ClassVar[str]
    """The scheme that the paper trains on."""
    offset: ClassVar[float] = 0.0

    @abstractmethod
    def schemes(self, phi: np.ndarray) -> dict[str, np.ndarray]:
        """Each scheme's multiplier."""

    @abstractmethod
    def basis(self, phi: np.ndarray) -> list[np.ndarray]:
        """The multiplier of each of the ansatz's terms."""

    def multiplier(self, scheme: str, phi: ArrayLike) -> np.ndarray:
        """What one step of a scheme multiplies the modes by."""
        if scheme not in (known := self.schemes(np.asarray(phi, float))):
            raise InputError(f"there is no scheme '{scheme}'; {suggest(scheme, known)}")
        return known[scheme]

    def fit(self, psi: ArrayLike, trained_on: str | None = None) -> np.ndarray:
        """θ by least squares over the training modes; one mode is matched exactly."""
        modes = np.atleast_1d(np.asarray(psi, float))
        terms = np.stack(self.basis(modes), 1)
        target = self.multiplier(trained_on or self.coarse, modes) - self.offset
        return np.linalg.lstsq(np.r_[terms.real, terms.imag], np.r_[target.real, target.imag])[0]

    def ansatz(self, theta: np.ndarray, phi: ArrayLike) -> np.ndarray:
        """The ansatz's multiplier q. A time stepper with |q| > 1 is unstable."""
        return self.offset + np.tensordot(theta, self.basis(np.asarray(phi, float)), 1)

    def ratio(
        self,
        psi: ArrayLike,
        phi: ArrayLike,
        *,
        trained_on: str | None = None,
        baseline: str | None = None,
        reference: str = "exact",
        steps: int = 1,
        part: Literal["magnitude", "phase"] = "magnitude",
    ) -> np.ndarray:
        """The signed ratio ξ of the ansatz's error to the baseline's; NaN where it is 0 / 0.

        ``part`` matters for advection, whose multipliers are complex.
        """
        own = self.ansatz(self.fit(psi, trained_on), phi)
        other, true = (self.multiplier(name, phi) for name in (baseline or self.coarse, reference))
        if not np.iscomplexobj(own):
            own, other, true = own**steps, other**steps, true**steps
        elif part == "magnitude":
            own, other, true = (np.abs(value) ** steps for value in (own, other, true))
        else:
            own, other, true = (steps * np.angle(value) for value in (own, other, true))
        noise = ROUNDING * np.abs(true)
        top, bottom = (np.where(np.abs(x - true) > noise, x - true, 0.0) for x in (own, other))
        with np.errstate(divide="ignore", invalid="ignore"):
            return top / bottom


@dataclass(frozen=True)
class Advection(Linear):
    """γ₁ = −cΔt/Δx < 0. The ansatz is a two-tap kernel, θ₀ upwind and θ₁ in place."""

    gamma: float
    coarse = "implicit"

    def schemes(self, phi: np.ndarray) -> dict[str, np.ndarray]:
        """Exact, explicit and implicit upwind, and Lax-Wendroff."""
        angle, gamma = 2 * np.pi * phi, self.gamma
        upwind = gamma * (1 - np.exp(-1j * angle))
        return {
            "exact": np.exp(1j * gamma * angle),
            "explicit": 1 + upwind,
            "implicit": 1 / (1 - upwind),
            "lax_wendroff": 1 + 1j * gamma * np.sin(angle) - gamma**2 * (1 - np.cos(angle)),
        }

    def basis(self, phi: np.ndarray) -> list[np.ndarray]:
        """A shift by one point, and none."""
        return [np.exp(-2j * np.pi * phi), np.ones_like(phi)]


@dataclass(frozen=True)
class Diffusion(Linear):
    """γ₂ = 2νΔt/Δx². The ansatz is the explicit scheme with θ for γ₂."""

    gamma: float
    coarse = "implicit"
    offset = 1.0

    def schemes(self, phi: np.ndarray) -> dict[str, np.ndarray]:
        """Exact, explicit and implicit Euler."""
        change = self.gamma * self.basis(phi)[0]
        exact = np.exp(-2 * self.gamma * (np.pi * phi) ** 2)
        return {"exact": exact, "explicit": 1 + change, "implicit": 1 / (1 - change)}

    def basis(self, phi: np.ndarray) -> list[np.ndarray]:
        """Half the second difference."""
        return [-2 * np.sin(np.pi * phi) ** 2]


@dataclass(frozen=True)
class Poisson(Linear):
    """Δx = 1 and zero mean. The ansatz is θ times the direct solve."""

    sweeps: int
    coarse = "jacobi"

    def schemes(self, phi: np.ndarray) -> dict[str, np.ndarray]:
        """Exact, the direct finite-difference solve, and Jacobi sweeps from zero."""
        angle, direct = 2 * np.pi * phi, self.basis(phi)[0]
        jacobi = (1 - np.cos(angle) ** self.sweeps) * direct
        return {"exact": 1 / angle**2, "direct": direct, "jacobi": jacobi}

    def basis(self, phi: np.ndarray) -> list[np.ndarray]:
        """The direct solve."""
        return [1 / (4 * np.sin(np.pi * phi) ** 2)]


def fit_simulated(equation: Linear, wave: int, points: int = 100) -> np.ndarray:
    """θ fitted to a wave that the coarse scheme advanced on the grid, with no Fourier analysis.

    It is a check on :meth:`Linear.fit` at ψ = wave / points.
    """
    u = np.sin(2 * np.pi * wave * np.arange(points) / points + 1)
    identity = np.eye(points)
    left = np.roll(identity, 1, axis=0)
    second = left + left.T - 2 * identity
    if isinstance(equation, Advection):
        terms = [left @ u, u]
        target = np.linalg.solve(identity - equation.gamma * (identity - left), u)
    elif isinstance(equation, Diffusion):
        terms = [second @ u / 2]
        target = np.linalg.solve(identity - equation.gamma / 2 * second, u) - u
    elif isinstance(equation, Poisson):
        terms, target = [np.linalg.lstsq(-second, u)[0]], np.zeros(points)
        for _ in range(equation.sweeps):
            target = ((left + left.T) @ target + u) / 2
    else:
        raise TypeError(f"there is no simulation of {equation}")
    return np.linalg.lstsq(np.stack(terms, 1), target)[0]
