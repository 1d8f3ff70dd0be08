"""What a decrease procedure works with: counted oracles, tolerances and the certificate."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from optatlas.core.errors import InputError
from optatlas.firstorder.decrease.landscape import Landscape
from optatlas.firstorder.meter import Meter, Stop, Unsuitable
from optatlas.firstorder.objectives import operator_norm
from optatlas.firstorder.sets import norm
from optatlas.numerics.certificate import Certificate, certify_products
from optatlas.numerics.lanczos import Product

DELTA = 0.1
"""The chance that one call of a randomised procedure may fail."""
UNBOUNDED = "unbounded below"


@dataclass(frozen=True)
class Move:
    """One call's result: the loss has fallen by ``promised``, or ``candidate`` is in the target."""

    point: np.ndarray
    """[n], where to go on from."""
    promised: float = 0.0
    """The decrease of the loss that the procedure guarantees."""
    candidate: np.ndarray | None = None
    """[n], a point that the procedure takes to be in the target."""
    order: int = 1
    """1 if the target is a small gradient; 2 if it also rules out negative curvature."""


class Task:
    """One run. Its oracles end it when the budget is spent.

    The last value, gradient and certificate are kept by the identity of their point, so a
    procedure must never change a point in place.

    Attributes:
        eps: The tolerance of the gradient's norm.
        gamma: That of the curvature; by default sqrt(R eps), with R = 1 if rho_2 is unknown.
        memory: What a procedure keeps from one call to the next.
        best: The lowest point seen.
        notes: Sentences for the report.
    """

    def __init__(
        self,
        landscape: Landscape,
        meter: Meter,
        eps: float = 1e-3,
        gamma: float | None = None,
        seed: int = 0,
        max_products: int = 2000,
    ) -> None:
        if not (eps > 0 and (gamma is None or gamma > 0)):
            raise InputError("eps and gamma must be positive")
        self.landscape, self.meter, self.eps, self.max_products = (
            landscape,
            meter,
            eps,
            max_products,
        )
        self.rng, self.best = np.random.default_rng(seed), landscape.start
        self.notes: list[str] = []
        self.memory: dict[str, float] = {}
        self.perturbed: list[int] = []
        """The calls so far at each perturbation."""
        self._point, self._paid = self.best, False
        self._known = landscape.objective.both(self.best)
        self._certified: tuple[np.ndarray, Certificate] | None = None
        self.first = self.least = self._known[0]
        if not math.isfinite(self.first + norm(self._known[1])):
            raise InputError("the loss or its gradient is NaN or infinite at the start")
        self.gamma = gamma or math.sqrt((landscape.third or 1) * eps)

    def rounding(self, value: float) -> float:
        """A change of the loss that rounding alone may cause."""
        return 1e-13 * (abs(value) + self.landscape.magnitude)

    def peek(self, w: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss and the gradient, uncounted: for the driver's checks."""
        if w is not self._point:
            if np.shape(w) != self.best.shape:
                raise InputError(f"a procedure gave shape {np.shape(w)}, not {self.best.shape}")
            self._point, self._known, self._paid = w, self.landscape.objective.both(w), False
            if -math.inf < self._known[0] < self.least:
                self.best, self.least = w, self._known[0]
        return self._known

    def at(self, w: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss and the gradient, as one oracle call. Asking again at once is free."""
        if w is not self._point or not self._paid:
            self.meter.spend("gradients")
        value, gradient = self.peek(w)
        self._paid = True
        if value < -1e30 * max(1.0, abs(self.first)):
            raise Stop(UNBOUNDED)
        if self.meter.due:
            self.record(w)
        return value, gradient

    def record(self, w: np.ndarray) -> None:
        """Add a point to the trace."""
        with self.meter.recording() as point:
            value, gradient = self.peek(w)
            point.update(loss=value, gradient_norm=norm(gradient))

    def sample(self, w: np.ndarray) -> np.ndarray:
        """One counted stochastic gradient."""
        if self.landscape.sample is None:
            raise Unsuitable("it needs stochastic gradients; set minibatch")
        self.meter.spend("minibatch_gradients")
        if self.meter.due:
            self.record(w)
        return self.landscape.sample(w, self.rng)

    def hessian(self, w: np.ndarray) -> Product:
        """Counted products with the Hessian."""
        product = self.landscape.objective.hessian(w)

        def counted(v: np.ndarray) -> np.ndarray:
            self.meter.spend("hessian_products")
            return product(v)

        return counted

    def smoothness(self, w: np.ndarray) -> float:
        """L from rho_1; without one, twice the Hessian's norm at ``w``, which is only a guess."""
        if self.landscape.rho1:
            return self.landscape.smoothness
        return max(2 * operator_norm(self.hessian(w), len(w)), self.gamma)

    def certificate(self, w: np.ndarray) -> Certificate:
        """The verdict on a point. Its products are counted, but have a budget of their own."""
        if self._certified is None or self._certified[0] is not w:

            def judge(product: Product, error: float) -> Certificate:
                found = certify_products(
                    *self.peek(w),
                    product,
                    eps=self.eps,
                    gamma=self.gamma,
                    max_products=self.max_products,
                    seed=self.rng,
                    error=error,
                )
                self.meter.calls += found.hessian_products
                self.meter.counts["hessian_products"] += found.hessian_products
                return found

            self._certified = w, self.landscape.objective.examine(w, judge)
        return self._certified[1]


class Procedure(Protocol):
    """A decrease procedure."""

    def __call__(self, task: Task, w: np.ndarray, /) -> Move:
        """Lower the loss from ``w``, or offer a point of the target.

        Args:
            task: The problem, its tolerances and the oracle that counts calls.
            w: [n], the present point.

        Returns:
            The next point with the decrease that it promises, or a candidate for the end.
        """
