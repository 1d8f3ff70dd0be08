"""Particles on their way down, with the record of their moves. Every method drives one."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from optatlas.core.errors import InputError
from optatlas.numerics.hessian import ScalarFunction
from optatlas.transport.flows.curvature import is_of_a_measure
from optatlas.transport.flows.settings import FlowSettings

EPS, MAX_STEP, GROWTH, MAX_HALVINGS = 3e-3, 10.0, 1.2, 60
PATH_PARTICLES = 200


class Point(NamedTuple):
    """Particles [N, d] with F, the Wasserstein gradient G = N ∇F, and |G|."""

    x: Tensor
    loss: float
    field: Tensor
    norm: float


class Row(NamedTuple):
    """One line of the trace."""

    step: int
    evaluations: int
    """Values, gradients and Hessian products so far."""
    loss: float
    gradient_norm: float
    event: str


def norm(field: Tensor) -> float:
    """The root of the mean over particles of the squared length."""
    return float(torch.linalg.vector_norm(field)) / math.sqrt(len(field))


class Walk:
    """A functional, the present :class:`Point` ``at``, and tolerances in the user's units.

    Args:
        function: F, from an [N, d] tensor to a scalar.
        start: [N, d] particles.
        settings: The budget, the tolerances and the scales.
        seed: The seed of ``rng``, from which methods draw their noise.

    Attributes:
        provisional: Which of ``unit`` and ``length`` were only measured, and so may yet be lowered.
    """

    def __init__(
        self, function: ScalarFunction, start: Tensor, settings: FlowSettings, seed: int = 0
    ) -> None:
        self.function, self.settings, self.rng = function, settings, np.random.default_rng(seed)
        self.provisional: set[str] = set()
        self.rescale(unit := settings.unit or 1.0, settings.length or 1.0)
        self.step_size = 0.1 * self.length**2 / unit
        self.steps = self.evaluations = self.gradients = self.products = 0
        self.trace: list[Row] = []
        self.path: list[np.ndarray] = []
        """Two coordinates of the first particles, at ever rarer steps."""
        if (point := self.evaluate(start)) is None:
            raise InputError(f"{function.name}: is NaN or infinite at step 0; choose another start")
        self.go(point, "start")
        self._abyss = -1e12 * (unit + abs(point.loss))

    def rescale(self, unit: float, length: float) -> None:
        """Restate the tolerances that the settings leave open.

        Args:
            unit: How much F changes over ``length``.
            length: The size of a long move.
        """
        self.unit, self.length, self.gain = unit, length, self.settings.gain * unit
        self.eps = self.settings.eps or EPS * unit / self.length
        self.delta = self.settings.delta or math.sqrt(self.eps * unit / self.length**3)

    @cached_property
    def of_a_measure(self) -> bool:
        """Whether the Hessian has an interaction part."""
        self.spend(products=3, gradients=3)
        return is_of_a_measure(self.function, self.at.x, self.length)

    @property
    def unbounded(self) -> bool:
        """Whether F has fallen so far that it seems to have no minimum."""
        return self.at.loss < self._abyss

    def spend(self, *, products: int = 0, gradients: int = 0) -> None:
        """Count work done outside :meth:`evaluate`. On doubled particles, count it twice."""
        self.products, self.gradients = self.products + products, self.gradients + gradients
        self.evaluations += products + gradients

    def value(self, x: Tensor) -> float:
        """Evaluate F alone, without moving.

        Args:
            x: [N, d] particles.

        Returns:
            F, which is infinite outside its domain.
        """
        self.evaluations += 1
        with torch.no_grad():
            loss = self.function(x.clone()).item()
        return loss if math.isfinite(loss) else math.inf

    def evaluate(self, x: Tensor, at_most: float = math.inf) -> Point | None:
        """Evaluate F and its Wasserstein gradient G, without moving.

        Args:
            x: [N, d] particles.
            at_most: The highest F at which the gradient is worth taking.

        Returns:
            The point, or None if F is higher than that or undefined.
        """
        leaf, name = x.detach().requires_grad_(), self.function.name
        self.evaluations += 1
        with torch.enable_grad():
            value = self.function(leaf)
        if not math.isfinite(loss := value.item()) or loss > at_most:
            return None
        try:
            field = torch.autograd.grad(value, leaf)[0] * len(x)
        except RuntimeError as error:
            reason = " ".join(str(error).split())[:160]
            raise InputError(f"{name}: cannot be differentiated: {reason}") from error
        self.gradients += 1
        if not math.isfinite(size := norm(field)):
            row = int(field.isfinite().all(1).int().argmin()) + 1
            raise InputError(
                f"{name}: its gradient is NaN or infinite at step {self.steps}, for particle "
                f"{row}; look for a root, logarithm or division at 0"
            )
        return Point(leaf.detach(), loss, field, size)

    def go(self, point: Point, event: str = "") -> None:
        """Move there, and record it.

        Args:
            point: What :meth:`evaluate` gave.
            event: A label for this row of the trace.
        """
        self.at = point
        self.trace.append(Row(self.steps, self.evaluations, point.loss, point.norm, event))
        if event or len(self.path) ** 2 <= 8 * self.steps:
            self.path.append(point.x[:PATH_PARTICLES, :2].cpu().numpy().copy())

    def tensor(self, flat: np.ndarray) -> Tensor:
        """An array as a field on the particles."""
        return torch.as_tensor(flat).to(self.at.x).reshape(self.at.x.shape)

    def kick(self, field: Tensor, event: str = "") -> None:
        """Move by ``field``, or by as much of it as F's domain allows.

        Args:
            field: [N, d] displacements.
            event: A label for this row of the trace.
        """
        for i in range(MAX_HALVINGS):
            if point := self.evaluate(self.at.x + field / 2**i):
                return self.go(point, event)
        return None

    def descend(self) -> bool:
        """Take a step X - η G; False if rounding or a kink lets no step lower F."""
        at, self.steps = self.at, self.steps + 1
        if fixed := self.settings.step_size:
            if (point := self.evaluate(at.x.add(at.field, alpha=-fixed))) is None:
                raise InputError(
                    f"{self.function.name}: is NaN or infinite at step {self.steps}; "
                    "lower step_size, or leave it null"
                )
            self.go(point)
            return True
        size = min(GROWTH * self.step_size, MAX_STEP * self.length**2 / self.unit)
        for _ in range(MAX_HALVINGS):
            if (enough := at.loss - size * at.norm * at.norm / 2) == at.loss:
                break
            if point := self.evaluate(at.x.add(at.field, alpha=-size), enough):
                self.step_size = size
                self.go(point)
                return True
            size /= 2
        return False

    def quasi_newton(self, steps: int, done: Callable[[], bool] = bool) -> None:
        """Take steps of SciPy's L-BFGS, with a strong Wolfe line search.

        Args:
            steps: The most to take.
            done: Asked after each whether to stop.
        """
        origin = last = self.at
        stretch = self.length * math.sqrt(len(origin.x))

        def objective(u: np.ndarray) -> tuple[float, np.ndarray]:
            nonlocal last
            ceiling = self.at.loss + 1e3 * (self.unit + abs(self.at.loss - origin.loss))
            if (point := self.evaluate(origin.x + stretch * self.tensor(u), ceiling)) is None:
                return (ceiling - origin.loss) / self.unit, np.zeros_like(u)  # a wall to back off
            last, factor = point, stretch / len(point.x) / self.unit
            slope = factor * point.field.cpu().numpy().ravel()
            return (point.loss - origin.loss) / self.unit, slope

        def accept(_: np.ndarray) -> None:
            self.steps += 1
            self.go(last)
            if done() or self.unbounded:
                raise StopIteration

        options = {"maxiter": steps, "maxfun": 20 * steps, "ftol": 0, "gtol": 0, "maxcor": 20}
        start = np.zeros(origin.x.numel())
        minimize(objective, start, jac=True, method="L-BFGS-B", callback=accept, options=options)

    def settled(self) -> bool:
        """For methods without trials: G is small, and a trial's steps have gained too little."""
        back = self.steps - self.settings.trial_steps
        if back < 0 or self.at.norm > self.eps:
            return False
        earlier = next(row for row in reversed(self.trace) if row.step <= back)
        return earlier.loss - self.at.loss < self.gain

    _SAVED = ("step_size", "steps", "evaluations", "gradients", "products", "path")

    def state_dict(self) -> dict[str, Any]:
        """What a checkpoint keeps."""
        state = {
            key: vars(self)[key] for key in (*self._SAVED, "of_a_measure") if key in vars(self)
        }
        return state | {"at": self.at, "trace": self.trace, "rng": self.rng.bit_generator.state}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Resume from it."""
        self.rng.bit_generator.state = state.pop("rng")
        self.at, self.trace = Point(*state.pop("at")), [Row(*row) for row in state.pop("trace")]
        vars(self).update(state)


def isotropic_noise(walk: Walk) -> Tensor:
    """Independent normals."""
    return walk.tensor(walk.rng.standard_normal(walk.at.x.shape))


class FlowMethod(Protocol):
    """Minimises a functional."""

    def __call__(self, walk: Walk, /) -> Any:
        """Move ``walk``; where it stands at the end is the answer.

        Args:
            walk: The run.

        Returns:
            Anything. It is not used.
        """
