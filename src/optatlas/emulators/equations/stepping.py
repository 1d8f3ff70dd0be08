"""Stepping an equation by ETDRK4, which takes the linear terms exactly."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from scipy import fft

from optatlas.core.errors import InputError
from optatlas.emulators.equations.derivatives import Axis, derivative
from optatlas.emulators.equations.terms import Equation, Term
from optatlas.emulators.invariants import Wall
from optatlas.emulators.settings import Domain

STABLE = 2.0
"""The largest rate that one explicit step is given; RK4 fails at 2.8."""
DENSE_VALUES, CACHED_BYTES, MAX_EXPLICIT_STEPS = 1024, 256 << 20, 20_000
Terms = list[tuple[int, float, Term]]


def axes_of(equation: Equation, domain: Domain, grid: Sequence[int] | None = None) -> list[Axis]:
    """The axes of ``domain``, or of another ``grid`` over the same region."""
    axes = []
    for own, points, kind, closures in zip(
        domain.grid, grid or domain.grid, domain.boundary, equation.closures, strict=True
    ):
        periodic = kind == "periodic"
        on_walls = 0 if periodic else sum(not end.startswith("cell") for end in closures) / 2
        spacing = (own - on_walls) / (points - on_walls)
        axes.append(Axis(points, periodic, closures, equation.accuracy, spacing))
    return axes


def fastest_rate(terms: Terms, axes: Sequence[Axis], sizes: np.ndarray, channels: int) -> float:
    """A bound on how fast these terms change a state whose fields are at most ``sizes``."""
    waves = [(np.pi if axis.periodic else 2.4) / axis.spacing for axis in axes]
    rates = np.zeros(channels)
    for channel, value, term in terms:
        rate = abs(value) * math.prod(map(pow, waves, term.orders))
        rate *= 1 if term.parameter is None else sizes[term.parameter]
        for place, field in enumerate(fields := list(term.fields)):
            if field < channels:
                others = sizes[fields[:place] + fields[place + 1 :]].prod()
                rates[channel] += rate * others * sizes[field] / (sizes[channel] or 1.0)
    return float(rates.max())


def _phi_functions(matrices: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """φ₀ to φ₃ of half of each matrix, and of the whole: a series, then repeated doubling."""
    times = np.multiply if matrices.shape[-1] == 1 else np.matmul
    doublings = max(1, math.ceil(math.log2(4 * np.abs(matrices).sum(-1).max() + 1)))
    small, one = matrices / 2**doublings, np.eye(matrices.shape[-1])
    phi = [one / math.factorial(12)]
    for order in range(11, -1, -1):
        phi = [times(small, phi[0]) + one / math.factorial(order), *phi[:3]]
    for _ in range(doublings):
        half = zero, first, second, third = phi
        phi = [
            times(zero, zero),
            (times(zero, first) + first) / 2,
            (times(zero, second) + first + second) / 4,
            (times(zero, third) + first / 2 + second + third) / 8,
        ]
    return half, phi


class Stepper:
    """Maps states [sample, field, *grid] to the channels one frame later, in float64.

    A periodic grid is stepped in Fourier space. Between walls the linear terms form one matrix
    where that pays, and otherwise the steps are explicit and as short as stability needs.

    Args:
        equation: What to step.
        domain: Where it was learnt.
        walls: The walls whose values stay.
        grid: A finer grid over the same region, if the states are on one.
    """

    def __init__(
        self,
        equation: Equation,
        domain: Domain,
        walls: Iterable[Wall] = (),
        grid: Sequence[int] | None = None,
    ) -> None:
        self.equation, self.channels = equation, len(domain.channels)
        self.axes = axes_of(equation, domain, grid)
        self.grid = tuple(axis.points for axis in self.axes)
        self.periodic = all(axis.periodic for axis in self.axes)
        self.moving = np.ones((self.channels, *self.grid))
        for wall in walls:
            self.moving[wall.place] = 0
        for place, axis in enumerate(self.axes, 1):
            for end, closure in zip((0, -1), axis.closures, strict=True):
                self.moving.swapaxes(0, place)[end] *= axis.periodic or closure != "fixed"
        self.linear: Terms = []
        self.others: Terms = []
        for entry in equation.terms:
            is_linear = len(entry[2].fields) == 1 and entry[2].fields[0] < self.channels
            (self.linear if is_linear else self.others).append(entry)
        self.parameters = sorted({t.parameter for *_, t in equation.terms if t.parameter})
        order = max((sum(term.orders) for *_, term in self.others), default=0)
        self.substeps = math.ceil(equation.substeps / min(a.spacing for a in self.axes) ** order)
        self._symbols: dict[tuple[int, ...], np.ndarray] = {}
        self._plans: dict[bytes, tuple[int, list[np.ndarray], bool]] = {}

    def __call__(self, states: np.ndarray) -> np.ndarray:
        """Take one frame's step. A state that diverges becomes NaN or infinite."""
        states = np.asarray(states, float)
        values = states.reshape(*states.shape[:2], -1)[:, self.parameters, 0]
        after = np.full_like(states[:, : self.channels], np.nan)
        with np.errstate(all="ignore"):
            for row in np.unique(values, axis=0) if self.parameters else values[:1]:
                if (alike := (values == row).all(1)).any():
                    after[alike] = self._advance(states[alike], row)
        return after

    def explicit_steps(self, sizes: np.ndarray) -> int:
        """The steps in a frame that the linear terms need; 1 where they are taken exactly."""
        sizes = np.concatenate([np.ones(self.channels), sizes[self.channels :]])
        rate, values = fastest_rate(self.linear, self.axes, sizes, self.channels), self.moving.size
        dense = values <= DENSE_VALUES and (values <= 128 or rate > values / 4)
        return 1 if self.periodic or dense else max(2, math.ceil(rate / STABLE))

    def _advance(self, states: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        known = dict(zip(self.parameters, parameters, strict=True))
        linear, others = (
            [(i, value * known.get(term.parameter or -1, 1.0), term) for i, value, term in terms]
            for terms in (self.linear, self.others)
        )
        if (key := parameters.tobytes()) not in self._plans:
            if sum(w.nbytes for plan in self._plans.values() for w in plan[1]) > CACHED_BYTES:
                self._plans.clear()
            sizes = np.ones(states.shape[1])
            sizes[self.parameters] = np.abs(parameters)
            self._plans[key] = self._plan(linear, sizes)
        steps, weights, exact = self._plans[key]
        half, nudge, whole, first, middle, last = (self._times(w) for w in weights)
        explicit = others if exact else linear + others

        def rate(u: np.ndarray) -> np.ndarray:
            return self._rate(explicit, u, states[:, self.channels :])

        u = self._forward(states[:, : self.channels])
        for _ in range(steps):
            if not explicit:
                u = whole(u)
                continue
            if not np.isfinite(u).any():
                break
            now, drifted = rate(u), half(u)
            at_a = rate(a := drifted + nudge(now))
            at_b = rate(drifted + nudge(at_a))
            at_c = rate(half(a) + nudge(2 * at_b - now))
            u = whole(u) + first(now) + middle(at_a + at_b) + last(at_c)
        return self._inverse(u)

    def _plan(self, linear: Terms, sizes: np.ndarray) -> tuple[int, list[np.ndarray], bool]:
        """The steps in a frame, ETDRK4's weights, and whether those hold the linear terms."""
        needed = self.explicit_steps(sizes)
        if needed > MAX_EXPLICIT_STEPS:
            raise InputError(
                f"the equation needs {needed:,} steps a frame between the walls of the grid "
                f"{self.grid}; use a coarser grid, or parameters nearer to those of the case"
            )
        steps = max(self.substeps, needed)
        if self.periodic:
            modes = self._symbol((0,) * len(self.grid)).shape
            operator = np.zeros((*modes, self.channels, self.channels), complex)
            for channel, value, term in linear:
                operator[..., channel, term.factors[0]] += value * self._symbol(term.derivative)
            if all(channel == term.factors[0] for channel, _, term in linear):
                operator = np.moveaxis(operator.diagonal(0, -2, -1), -1, 0)[..., None, None]
        elif needed == 1:
            units = np.eye(self.moving.size).reshape(-1, *self.moving.shape)
            operator = self._rate(linear, units, units[:, :0]).reshape(len(units), -1).T
        else:
            operator = np.zeros((1, 1))
        half, (whole, one, two, three) = _phi_functions(operator / steps)
        parts = one - 3 * two + 4 * three, 2 * two - 4 * three, 4 * three - two
        return (
            steps,
            [half[0], half[1] / (2 * steps), whole, *(p / steps for p in parts)],
            needed == 1,
        )

    def _times(self, weights: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        if weights.shape[-1] == 1:
            return functools.partial(np.multiply, weights[..., 0, 0])
        if not self.periodic:
            return lambda u: (u.reshape(len(u), -1) @ weights.T).reshape(u.shape)
        by_source = np.moveaxis(weights, (-1, -2), (0, 1))
        return lambda u: functools.reduce(
            np.add, (w * u[:, i, None] for i, w in enumerate(by_source))
        )

    def _forward(self, values: np.ndarray) -> np.ndarray:
        return fft.rfftn(values, self.grid) if self.periodic else values

    def _inverse(self, values: np.ndarray) -> np.ndarray:
        return fft.irfftn(values, self.grid) if self.periodic else values

    def _symbol(self, orders: tuple[int, ...]) -> np.ndarray:
        if orders not in self._symbols:
            pairs = enumerate(zip(self.axes, orders, strict=True), 1)
            each = [axis.symbol(order, real=place == len(orders)) for place, (axis, order) in pairs]
            self._symbols[orders] = functools.reduce(np.multiply.outer, each)
        return self._symbols[orders]

    @functools.cached_property
    def _kept(self) -> np.ndarray:
        """The modes that the two-thirds rule keeps."""
        waves = [*map(fft.fftfreq, self.grid[:-1]), fft.rfftfreq(self.grid[-1])]
        return functools.reduce(np.multiply.outer, [np.abs(k) < 1 / 3 for k in waves])

    def _rate(self, terms: Terms, u: np.ndarray, constants: np.ndarray) -> np.ndarray:
        """The sum of these terms. Both it and ``u`` are spectra on a periodic grid."""
        kept = self._kept if self.periodic and self.equation.dealias else None
        fields = [*self._inverse(u if kept is None else u * kept).swapaxes(0, 1)]
        fields += [*constants.swapaxes(0, 1)]
        sums: dict[tuple[int, tuple[int, ...]], np.ndarray] = {}
        for channel, value, term in terms:
            product = value * (fields[term.factors[0]] if term.factors else np.ones_like(fields[0]))
            for factor in term.factors[1:]:
                product *= fields[factor]
            if term.gradient:
                field, along = term.gradient
                product *= self.axes[along].derivative(fields[field], 1, 1 + along)
            key = channel, term.derivative
            sums[key] = sums[key] + product if key in sums else product
        total = np.zeros_like(u)
        for (channel, orders), product in sums.items():
            if self.periodic:
                total[:, channel] += self._forward(product) * self._symbol(orders)
            else:
                total[:, channel] += derivative(product, orders, self.axes)
        if self.periodic:
            return total if kept is None else total * kept
        return total * self.moving
