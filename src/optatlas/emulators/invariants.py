"""What trajectories keep unchanged: values at walls, and means. This module loads no torch."""

import functools
from typing import Literal

import numpy as np
from pydantic import NonNegativeInt

from optatlas.core.settings import Settings
from optatlas.emulators.settings import Domain

Rule = Literal["points", "trapezoid"]
# A quantity is kept if it moves by less than this share of what its field moves.
STILL, ROUNDING = 1e-4, 1e-7
ENDS: tuple[Literal[0, -1], ...] = (0, -1)


class Wall(Settings):
    """One end of an axis, at which a channel does not change."""

    channel: NonNegativeInt
    axis: NonNegativeInt
    end: Literal[0, -1]
    value: float | None = None
    """What the solver sets there in its first step; null keeps the initial state's values."""

    @property
    def place(self) -> tuple[int | slice, ...]:
        """Its index in a state [channel, *grid]."""
        return (self.channel, *[slice(None)] * self.axis, self.end)


class Invariants(Settings):
    """What an emulator enforces at each step, and the parameters that it has seen."""

    walls: tuple[Wall, ...] = ()
    means: tuple[tuple[NonNegativeInt, Rule], ...] = ()
    """The channels whose mean is conserved, and how that mean weighs the end points."""
    ranges: dict[str, tuple[float, float]] = {}  # noqa: RUF012
    """The least and largest training value of each constant that is uniform in space."""

    def fits(self, domain: Domain) -> bool:
        """Whether it names only the channels and axes of ``domain``."""
        named = [*(wall.channel for wall in self.walls), *(channel for channel, _ in self.means)]
        on_axes = all(wall.axis < len(domain.grid) for wall in self.walls)
        return on_axes and max(named, default=0) < len(domain.channels)

    def sentences(self, domain: Domain) -> list[str]:
        """What is enforced, for people."""
        ends: dict[tuple[str, str], list[str]] = {}
        for wall in self.walls:
            key = domain.channels[wall.channel], "XYZ"[wall.axis]
            ends.setdefault(key, []).append("the last point" if wall.end else "the first point")
        walls = [
            f"{name} at {'both ends' if len(found) > 1 else found[0]} of {axis}"
            for (name, axis), found in ends.items()
        ]
        means = [domain.channels[channel] for channel, _ in self.means]
        return [
            f"As in the data, the model {verb} {', '.join(parts)}."
            for verb, parts in (("holds", walls), ("conserves the mean of", means))
            if parts
        ]


def mean_weights(domain: Domain, rule: Rule) -> np.ndarray:
    """Weights on the grid that sum to one. The trapezoid rule halves those on walls."""
    each = [np.ones(points) for points in domain.grid]
    for weights, kind in zip(each, domain.boundary, strict=True):
        weights[[0, -1]] = 0.5 if rule == "trapezoid" and kind != "periodic" else 1.0
    return functools.reduce(np.multiply.outer, [weights / weights.sum() for weights in each])


def uniform_fields(data: np.ndarray) -> np.ndarray:
    """Whether each field of [sample, time, field, *grid] starts the same everywhere in space."""
    return ~np.ptp(data[:, 0].reshape(len(data), data.shape[2], -1), axis=2).any(0)


def _moved(values: np.ndarray) -> float:
    """The root mean square change of [sample, time, ...] since the first frame."""
    return float(np.sqrt(np.mean([np.square(own - own[0], dtype=float).mean() for own in values])))


def fixed_walls(data: np.ndarray, domain: Domain) -> tuple[Wall, ...]:
    """The walls at which a channel of [sample, time, channel, *grid] stays as it is."""
    walls = []
    bounded = [axis for axis, kind in enumerate(domain.boundary) if kind != "periodic"]
    for channel in range(len(domain.channels) if bounded else 0):
        limit = STILL * _moved(data[:, :, channel])
        for axis, end in ((axis, end) for axis in bounded for end in ENDS):
            wall = Wall(channel=channel, axis=axis, end=end)
            values = data[(slice(None), slice(None), *wall.place)]
            if _moved(values) <= limit:
                walls.append(wall)
            elif values[:, 1:].size > 3 and np.ptp(values[:, 1:]) <= limit:
                walls.append(wall.replace(value=float(values[:, 1:].mean(dtype=float))))
    return tuple(walls)


def find_invariants(data: np.ndarray, domain: Domain) -> Invariants:
    """Find what trajectories [sample, time, channel, *grid] keep."""
    means = []
    rules: tuple[Rule, ...] = ("points", "trapezoid")
    for channel in range(len(domain.channels)):
        field, drifts = data[:, :, channel], {}
        for rule in rules:
            weights = mean_weights(domain, rule)
            drifts[rule] = _moved(np.array([np.tensordot(f, weights, weights.ndim) for f in field]))
        rule = min(rules, key=drifts.__getitem__)
        if (
            drifts[rule]
            <= STILL * _moved(field) + ROUNDING * max(field.max(), -field.min()) / weights.size**0.5
        ):
            means.append((channel, rule))
    uniform = uniform_fields(data)
    ranges = {
        name: (float(data[:, :, i].min()), float(data[:, :, i].max()))
        for i, name in enumerate(domain.constants, len(domain.channels))
        if uniform[i]
    }
    return Invariants(walls=fixed_walls(data, domain), means=tuple(means), ranges=ranges)
