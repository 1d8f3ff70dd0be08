"""What an equation is made of, the terms that are tried, and how it is printed."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import Field

from optatlas.core.settings import Settings
from optatlas.emulators.settings import Domain

Closure = Literal["free", "fixed", "mirror", "cell_mirror", "cell_zero"]
"""How differences end at a wall: one-sided; one-sided with the wall's value fixed; no flux
through the end point; no flux through the end cell's face; zero on that face."""
MAX_TERMS, MAX_SUBSTEPS, MAX_ORDER = 400, 1024, 4


@dataclass(frozen=True)
class Term:
    """A derivative of a product of fields. Fields are numbered as in a state."""

    factors: tuple[int, ...]
    derivative: tuple[int, ...]
    """Its order along each axis."""
    gradient: tuple[int, int] | None = None
    """A further factor: this field's first derivative along this axis."""
    parameter: int | None = None
    """A further factor that is the same everywhere."""

    @property
    def orders(self) -> tuple[int, ...]:
        """All the derivatives along each axis."""
        along = self.gradient[1] if self.gradient else None
        return tuple(order + (axis == along) for axis, order in enumerate(self.derivative))

    @property
    def fields(self) -> tuple[int, ...]:
        """The fields that are multiplied, apart from the parameter."""
        return (*self.factors, *(self.gradient or ())[:1])


class Equation(Settings):
    """A PDE and its discretisation. Time is counted in frames, and length in training cells."""

    rates: tuple[tuple[tuple[float, Term], ...], ...]
    """For each channel, the coefficients and terms whose sum is its time derivative."""
    closures: tuple[tuple[Closure, Closure], ...]
    """For each axis, at its first and last point. A periodic axis ignores them."""
    accuracy: Literal[2, 4] = 4
    """The order of the finite differences."""
    dealias: bool = False
    """Whether products keep only the lowest two thirds of the modes."""
    substeps: int = Field(default=1, ge=1, le=MAX_SUBSTEPS)
    """Steps of the integrator in one frame, unless stability needs more."""

    @property
    def terms(self) -> list[tuple[int, float, Term]]:
        """Every term, after its channel and its coefficient."""
        return [(i, value, term) for i, rate in enumerate(self.rates) for value, term in rate]

    def with_coefficients(self, values: Sequence[float]) -> "Equation":
        """The same terms, with these coefficients in the order of ``terms``."""
        waiting = iter(values)
        return self.replace(rates=[[(next(waiting), t) for _, t in rate] for rate in self.rates])

    def fits(self, domain: Domain) -> bool:
        """Whether it names only the fields and axes of ``domain``."""
        fields, axes = range(len(domain.channels) + len(domain.constants)), len(domain.grid)
        return (len(self.rates), len(self.closures)) == (len(domain.channels), axes) and all(
            len(term.derivative) == axes
            and all(0 <= order <= MAX_ORDER for order in term.derivative)
            and all(field in fields for field in (*term.fields, term.parameter or 0))
            and (term.gradient is None or term.gradient[1] in range(axes))
            for _, _, term in self.terms
        )

    def lines(self, domain: Domain) -> list[str]:
        """Write the equation out.

        Args:
            domain: Where it was found. Its time step and spacing, if known, give the units.

        Returns:
            One line for each channel, such as ``u_t = 0.01 u_xx - 0.5 (u^2)_x``.
        """
        names, lines = (*domain.channels, *domain.constants), []
        spacing = domain.spacing or (1.0,) * len(domain.grid)
        for name, rate in zip(names, self.rates, strict=False):
            parts = []
            for value, term in rate:
                unit = math.prod(map(pow, spacing, term.orders)) / (domain.dt or 1.0)
                sign = "-" if value < 0 else "+"
                written = f"{abs(value) * unit:.4g} {_written(term, names)}".strip()
                parts.append(f"{sign} {written.removeprefix('1 ')}")
            total = " ".join(parts).removeprefix("+ ") or "0"
            lines.append(f"{_bracketed(name)}_t = {'-' + total[2:] if total[0] == '-' else total}")
        return lines


def _bracketed(name: str) -> str:
    return name if name.isalnum() else f"({name})"


def _written(term: Term, names: Sequence[str]) -> str:
    powers = Counter(term.factors).items()
    product = " ".join(_bracketed(names[i]) + f"^{n}" * (n > 1) for i, n in powers)
    if along := "".join(axis * n for axis, n in zip("xyz", term.derivative, strict=False)):
        product = f"({product})_{along}" if len(term.factors) > 1 else f"{product}_{along}"
    if term.gradient:
        product += f" {_bracketed(names[term.gradient[0]])}_{'xyz'[term.gradient[1]]}"
    return product if term.parameter is None else f"{names[term.parameter]} {product}"


def library(
    channels: int, maps: Sequence[int], parameters: Sequence[int], axes: int, degree: int
) -> list[Term]:
    """The terms to try, simplest first. The degree is lowered until ``MAX_TERMS`` hold them.

    ``maps`` are the constants that vary in space, and ``parameters`` those that do not.
    """
    for highest in range(degree, 0, -1):
        plain = list(itertools.islice(_terms(channels, maps, axes, highest), MAX_TERMS + 1))
        terms = plain + [replace(term, parameter=p) for p in parameters for term in plain]
        if len(terms) <= MAX_TERMS:
            break
    return terms[:MAX_TERMS]


def _terms(channels: int, maps: Sequence[int], axes: int, degree: int) -> Iterator[Term]:
    def along(order: int, *chosen: int) -> tuple[int, ...]:
        return tuple(order * (axis in chosen) for axis in range(axes))

    own, none = range(channels), along(0)
    yield from (Term(factors, none) for factors in [(), *((i,) for i in (*own, *maps))])
    for order in range(1, MAX_ORDER + 1):
        derivatives = [along(order, axis) for axis in range(axes)]
        if order % 2 == 0:
            derivatives += [
                along(order // 2, *two) for two in itertools.combinations(range(axes), 2)
            ]
        yield from (Term((i,), derivative) for i in own for derivative in derivatives)
    for count in range(2, degree + 1):
        products = list(itertools.combinations_with_replacement(own, count))
        products += [(i, j) for i in own for j in maps] if count == 2 else []
        yield from (Term(factors, none) for factors in products)
        for axis in range(axes):
            yield from (Term(factors, along(1, axis)) for factors in products)
            yield from (Term((i,) * count, along(2, axis)) for i in own)
            if count == 2:
                yield from (
                    Term((j,), none, (i, axis)) for i in own for j in (*own, *maps) if i != j
                )
