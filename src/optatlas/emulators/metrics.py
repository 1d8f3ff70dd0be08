"""Errors of rollouts, and the superiority ratio. Arrays are [sample, time, channel, *grid]."""

from typing import Literal

import numpy as np

from optatlas.core.errors import check_choice

Metric = Literal["rmse", "nrmse", "vrmse"]
# A state far smaller than the others of its step would otherwise decide a mean of ratios.
SMALLEST_NORM = 1e-3


def channel_scales(trajectories: np.ndarray) -> np.ndarray:
    """The root mean square of each channel, or 1 where it is all zero."""
    squares = [_mean_square(sample.swapaxes(0, 1)) for sample in trajectories]
    scales = np.sqrt(np.mean(squares, axis=0))
    return np.where(scales > 0, scales, 1.0)


def _mean_square(values: np.ndarray, keep: int = 1) -> np.ndarray:
    return np.square(values, dtype=float).mean(axis=tuple(range(keep, values.ndim)))


def errors(
    predicted: np.ndarray,
    truth: np.ndarray,
    metric: Metric = "nrmse",
    *,
    scales: np.ndarray | None = None,
) -> np.ndarray:
    """Measure the error of each sample at each time. Rollouts are [sample, time, channel, *grid].

    Args:
        predicted: The rollouts.
        truth: What they should be.
        metric: ``nrmse`` is ‖a − b‖ / ‖b‖; ``vrmse`` divides by b's standard deviation instead.
        scales: Divides each channel first, so that a large one does not hide the others.

    Returns:
        [sample, time]. A diverged state gives infinity.
    """
    check_choice("metric", metric, Metric)
    weights = np.ones(truth.shape[2]) if scales is None else 1 / np.square(scales)
    space = tuple(range(2, truth.ndim - 1))

    def norm(sample: np.ndarray) -> np.ndarray:
        return np.sqrt((_mean_square(sample, 2) * weights).mean(1))

    with np.errstate(all="ignore"):
        found = np.array([norm(a - b) for a, b in zip(predicted, truth, strict=True)])
        if metric != "rmse":
            centred = metric == "vrmse"
            sizes = np.array(
                [norm(b - b.mean(space, keepdims=True) if centred else b) for b in truth]
            )
            sizes = np.maximum(sizes, SMALLEST_NORM * sizes.mean(0))
            found = np.where(found == 0, 0.0, found / sizes)
    return np.where(np.isnan(found), np.inf, found)


def superiority(
    predicted: np.ndarray,
    coarse: np.ndarray,
    reference: np.ndarray,
    metric: Metric = "nrmse",
    *,
    scales: np.ndarray | None = None,
) -> np.ndarray:
    """Compute ξ: the emulator's mean error over the coarse solver's, both to the reference.

    Args:
        predicted: The emulator's rollouts, [sample, time, channel, *grid].
        coarse: The coarse solver's, from the same starts and in the same shape.
        reference: The accurate ones, likewise.
        metric: As in :func:`errors`.
        scales: [channel] divisors, as in :func:`errors`.

    Returns:
        [time] ratios. Below 1 the emulator is the better. 0 / 0, as at time 0, is NaN.
    """
    own, solver = (errors(a, reference, metric, scales=scales) for a in (predicted, coarse))
    return ratio_of_means(own, solver)


def ratio_of_means(own: np.ndarray, solver: np.ndarray) -> np.ndarray:
    """ξ from the two results of :func:`errors`."""
    own, solver = own.mean(0), solver.mean(0)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.isinf(own), np.inf, own / solver)


def correlated_steps(predicted: np.ndarray, truth: np.ndarray, least: float = 0.8) -> int:
    """How many steps the mean correlation with the truth stays at ``least`` or above."""
    total = np.zeros(truth.shape[1])
    with np.errstate(all="ignore"):
        for pair in zip(predicted, truth, strict=True):
            a, b = (x.reshape(len(x), -1).astype(float) for x in pair)
            a, b = a - a.mean(1, keepdims=True), b - b.mean(1, keepdims=True)
            total += (a * b).sum(1) / np.sqrt((a * a).sum(1) * (b * b).sum(1))
    return int(np.cumprod(total[1:] / len(truth) >= least).sum())


def energy_spectrum(states: np.ndarray) -> np.ndarray:
    """The mean energy of states [sample, channel, *grid] in each shell of integer wavenumber."""
    grid = states.shape[2:]
    with np.errstate(all="ignore"):
        spectrum = np.fft.fftn(states.astype(float), axes=range(2, states.ndim), norm="forward")
        energy = np.square(np.abs(spectrum)).sum(1).mean(0) / 2
    waves = np.meshgrid(*(np.fft.fftfreq(n, 1 / n) for n in grid), indexing="ij")
    shells = np.linalg.norm(waves, axis=0).round().astype(int)
    return np.bincount(shells.ravel(), energy.ravel())
