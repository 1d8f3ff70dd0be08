"""Derivatives on a grid: spectral along periodic axes, finite differences between walls."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft, sparse

from optatlas.emulators.equations.terms import Closure


@dataclass(frozen=True)
class Axis:
    """One axis of a grid. ``spacing`` is in cells of the training grid."""

    points: int
    periodic: bool
    closures: tuple[Closure, Closure] = ("free", "free")
    accuracy: int = 4
    spacing: float = 1.0

    def symbol(self, order: int, *, real: bool = True) -> np.ndarray:
        """(ik)^order at each mode of a real or a full FFT."""
        waves = (fft.rfftfreq if real else fft.fftfreq)(self.points)
        kept = np.abs(waves) < 0.5 if order % 2 else True  # the last mode has no sine
        return kept * (2j * np.pi * waves / self.spacing) ** order

    def derivative(self, values: np.ndarray, order: int, axis: int) -> np.ndarray:
        """Differentiate along ``axis`` of ``values``."""
        if not order:
            return values
        if self.periodic:
            spectrum = fft.rfft(values.swapaxes(axis, -1)) * self.symbol(order)
            return fft.irfft(spectrum, self.points).swapaxes(axis, -1)
        first = values.swapaxes(axis, 0)
        found = differences(self, order) @ first.reshape(self.points, -1)
        return found.reshape(first.shape).swapaxes(axis, 0)

    def by_parts(self, tests: np.ndarray, order: int) -> np.ndarray:
        """Rows that give, from a field, what the rows ``tests`` give from its derivative."""
        if self.periodic or not order:
            return (-1) ** order * self.derivative(tests, order, 1)
        return tests @ differences(self, order)


def derivative(values: np.ndarray, orders: Sequence[int], axes: Sequence[Axis]) -> np.ndarray:
    """Differentiate an array whose last axes are the grid."""
    for place, (axis, order) in enumerate(zip(axes, orders, strict=True), -len(axes)):
        values = axis.derivative(values, order, place)
    return values


@functools.cache
def _weights(offsets: range, order: int) -> np.ndarray:
    powers = np.vander(np.array(offsets, float), increasing=True).T
    return np.linalg.solve(powers, math.factorial(order) * (np.arange(len(offsets)) == order))


@functools.lru_cache(maxsize=128)
def differences(axis: Axis, order: int) -> sparse.csr_array:
    """The matrix of centred differences, closed at each end as the axis says."""
    count, (low, high) = axis.points, axis.closures
    reach = min((order + axis.accuracy - 1) // 2, (count - 1) // 2)
    rows, columns, values = [], [], []
    for row in range(count):
        first = row - reach
        first = max(first, 0) if low in ("free", "fixed") else first
        first = min(first, count - 1 - 2 * reach) if high in ("free", "fixed") else first
        offsets = range(first - row, first - row + 2 * reach + 1)
        for offset, weight in zip(offsets, _weights(offsets, order), strict=True):
            column, closure = row + offset, None
            if column < 0:
                column, closure = -column - (low != "mirror"), low
            elif column >= count:
                column, closure = 2 * count - 1 - column - (high == "mirror"), high
            rows.append(row)
            columns.append(column)
            values.append(-weight if closure == "cell_zero" else weight)
    scaled = np.array(values) / axis.spacing**order
    return sparse.csr_array((scaled, (rows, columns)), shape=(count, count))
