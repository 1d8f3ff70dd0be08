"""The regression behind an equation, in weak form.

Both sides of u_t = Σ c·term are averaged against smooth bumps in space and time. Summing by parts
moves the derivatives onto the bumps, so that noise is averaged and not differentiated.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from optatlas.emulators.equations.derivatives import Axis
from optatlas.emulators.equations.terms import MAX_ORDER, Term

# The bumps' radii, as shares of an axis and of the frames: narrow for clean data, wide for noisy.
SCALES = ((1 / 32, 0.0), (1 / 10, 0.0), (1 / 16, 1 / 8), (1 / 8, 1 / 4), (1 / 4, 1 / 3))
MOST_BUMPS, MOST_ROWS = (64, 24, 10), 12_000
# Σ a u = Σ b u_t over 2, 3 and 5 frames, to order 2, 4 and 8: compact differences.
RULES = (
    ([-1, 1], [1 / 2, 1 / 2]),
    ([-1 / 2, 0, 1 / 2], [1 / 6, 2 / 3, 1 / 6]),
    ([-25 / 216, -20 / 27, 0, 20 / 27, 25 / 216], [1 / 36, 4 / 9, 1, 4 / 9, 1 / 36]),
)


def _bump(distance: np.ndarray, power: int) -> np.ndarray:
    return np.maximum(1 - distance**2, 0) ** power


def _in_space(axis: Axis, share: float, most: int) -> list[np.ndarray]:
    """For each order of derivative, the matrix [bump, point]."""
    count = axis.points
    margin = 0 if axis.periodic else min(1, count // 8)  # the walls follow their own rule
    radius = min(max(3.0, share * count), (count - 1) / 2 - margin)
    bumps = min(most, count, round(3 * count / radius))
    if axis.periodic:
        offsets = np.arange(count) - np.arange(bumps)[:, None] * count / bumps
        offsets = (offsets + count / 2) % count - count / 2
    else:
        centres = np.linspace(margin + radius, count - 1 - margin - radius, bumps)
        offsets = np.arange(count) - centres[:, None]
    return [axis.by_parts(_bump(offsets / radius, 6), order) for order in range(MAX_ORDER + 1)]


def _in_time(frames: int, share: float, most: int) -> np.ndarray:
    """The matrices [bump, frame] for u and for its rate."""
    rule = next(rule for rule in reversed(RULES) if len(rule[0]) <= frames)
    reach = min(int(share * frames / 2), (frames - len(rule[0])) // 2)
    bump = _bump(np.arange(-reach, reach + 1) / (reach + 1), 1)
    kernels = np.array([np.convolve(bump, weights) for weights in rule])
    room = frames - kernels.shape[1]
    starts = np.linspace(0, room, min(most, 1 + room // max(1, reach // 3))).round().astype(int)
    return np.stack([np.pad(kernels, [(0, 0), (start, room - start)]) for start in starts], 1)


def _averaged(
    values: np.ndarray, space: list[list[np.ndarray]], orders: Sequence[int]
) -> np.ndarray:
    for matrices, order in zip(space, orders, strict=True):
        values = np.tensordot(values, matrices[order], (2, 1))
    return values.reshape(len(values), -1)


def weak_systems(
    data: np.ndarray, channels: int, terms: Sequence[Term], axes: Sequence[Axis]
) -> list[np.ndarray]:
    """For each scale, the triangular factor of [the terms' columns, each channel's rate].

    It has the least squares of the whole system. ``data`` is [sample, time, field, *grid].
    """
    samples, frames = data.shape[:2]
    tests, columns = [], []
    for in_space, in_time in SCALES:
        space = [_in_space(axis, in_space, MOST_BUMPS[len(axes) - 1]) for axis in axes]
        rows = samples * int(np.prod([len(matrices[0]) for matrices in space]))
        time = _in_time(frames, in_time, max(1, MOST_ROWS // rows))
        tests.append((space, time))
        columns.append(np.empty((len(terms) + channels, samples, rows // samples * time.shape[1])))

    def over_time(values: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        return (matrix @ values.reshape(samples, frames, -1)).reshape(samples, -1, *data.shape[3:])

    def product_of(index: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
        return terms[index].factors, terms[index].gradient or ()

    ordered = sorted(range(len(terms)), key=product_of)
    for (factors, gradient), group in itertools.groupby(ordered, product_of):
        product, indices = np.ones((samples, frames, *data.shape[3:])), list(group)
        for factor in factors:
            product *= data[:, :, factor]
        if gradient:
            product *= axes[gradient[1]].derivative(data[:, :, gradient[0]], 1, 2 + gradient[1])
        for (space, time), found in zip(tests, columns, strict=True):
            smooth = over_time(product, time[1])
            rounding = 1e-14 * np.abs(smooth).max()
            for index in indices:
                column = _averaged(smooth, space, terms[index].derivative)
                found[index] = column if np.abs(column).max() > rounding else 0
                if (parameter := terms[index].parameter) is not None:
                    found[index] *= data[:, 0, parameter].reshape(samples, -1)[:, :1]
    for (space, time), found in zip(tests, columns, strict=True):
        for channel in range(channels):
            change = over_time(data[:, :, channel], time[0])
            found[len(terms) + channel] = _averaged(change, space, [0] * len(axes))
    return [np.asarray(np.linalg.qr(found.reshape(len(found), -1).T, "r")) for found in columns]
