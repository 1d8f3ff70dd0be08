"""Splitting a file into training, validation and test data, and pairing it with a reference."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from optatlas.core.errors import InputError
from optatlas.emulators.metrics import channel_scales
from optatlas.emulators.trajectories import Trajectories

HELD_SHARE = 0.15
# Held-out rollouts are kept in memory, and the validation ones are repeated during training.
VALIDATION_VALUES, TEST_VALUES = 1 << 20, 1 << 23
MIN_STEPS, MAX_STEPS = 4, 100
SAME_STATE = 0.02


@dataclass(frozen=True)
class Part:
    """Some trajectories, from frame ``first`` up to ``stop``."""

    samples: list[int]
    first: int
    stop: int

    def of(self, data: Trajectories) -> Trajectories:
        """The view of this part."""
        return data.part(self.samples, slice(self.first, self.stop))


@dataclass(frozen=True)
class Split:
    """No step from one frame to the next is in two parts."""

    train: Part
    validation: Part
    test: Part
    warning: str | None = None
    """Set where there were too few trajectories to split by trajectory alone."""


def rollout_steps(data: Trajectories, steps: int | None = None) -> int:
    """The length of held-out rollouts: ``steps``, or as many as memory and time allow."""
    affordable = max(MIN_STEPS, 2 * VALIDATION_VALUES // math.prod(data.shape[2:]))
    return min(data.shape[1] - 1, steps or min(MAX_STEPS, affordable))


def _held(data: Trajectories, wanted: float, steps: int, values: int) -> int:
    return max(1, min(round(wanted), values // ((steps + 1) * math.prod(data.shape[2:]))))


def split(
    data: Trajectories, samples: Sequence[int], steps: int, seed: int, test: Sequence[int] = ()
) -> Split:
    """Split by trajectory; with fewer than three, in time. ``test`` fixes the test ones."""
    frames, share = data.shape[1], HELD_SHARE * len(samples)
    rest = [int(i) for i in np.random.default_rng(seed).permutation(samples) if i not in test]
    if not test and len(rest) > 1:
        count = _held(data, share, steps, TEST_VALUES)
        test, rest = sorted(rest[:count]), rest[count:]
    tested = Part(list(test), 0, steps + 1)
    if len(rest) > 1 and frames > 1:
        count = min(len(rest) - 1, _held(data, share, steps, VALIDATION_VALUES))
        validation = Part(sorted(rest[:count]), 0, steps + 1)
        return Split(Part(sorted(rest[count:]), 0, frames), validation, tested)
    tail = max(1, min(steps, round(HELD_SHARE * (frames - 1))))
    stop = frames - (tail if test else 2 * tail)
    if stop < 2 or not rest:
        raise InputError(
            f"{data.path}: {len(samples)} trajectories of {frames} frames are too few to train and "
            "test on; it takes three of two frames, or one of four, so check axes and time_stride"
        )
    train, validation = Part(rest, 0, stop), Part(rest, stop - 1, stop + tail)
    if test:
        warning = "One trajectory is left to train on, so its last frames are the validation data."
        return Split(train, validation, tested, warning)
    warning = (
        f"The lone trajectory was split in time: frames 0 to {stop - 1} train, and the test starts "
        f"at frame {frames - tail - 1}. Its error says nothing about other initial states."
    )
    return Split(train, validation, Part(rest, frames - tail - 1, frames), warning)


def _fourier(values: np.ndarray, axis: int, points: int) -> np.ndarray:
    from scipy.signal import resample  # slow to import, and seldom needed

    return resample(values, points, axis=axis)


def _average(values: np.ndarray, axis: int, points: int) -> np.ndarray:
    return values.reshape(*values.shape[:axis], points, -1, *values.shape[axis + 1 :]).mean(
        axis + 1
    )


def _sample(values: np.ndarray, axis: int, points: int) -> np.ndarray:
    return values.take(np.arange(points) * math.ceil(values.shape[axis] / points), axis)


RESTRICTIONS = {"Fourier truncation": _fourier, "cell averaging": _average, "sampling": _sample}


def restrict(frames: np.ndarray, grid: tuple[int, ...], rule: str) -> np.ndarray:
    """Bring frames [time, channel, *finer grid] to ``grid`` by one of ``RESTRICTIONS``."""
    for axis, points in enumerate(grid, 2):
        if frames.shape[axis] != points:
            frames = RESTRICTIONS[rule](frames, axis, points)
    return frames


def _restrictions(data: Trajectories, reference: Trajectories) -> dict[str, Callable]:
    """The rules that can take the reference's grid to the data's."""
    own, finer = data.domain, reference.domain
    pairs = list(zip(finer.grid, own.grid, strict=False))
    possible = {
        "sampling": all(math.ceil(n / math.ceil(n / m)) == m for n, m in pairs),
        "cell averaging": all(n % m == 0 for n, m in pairs),
        "Fourier truncation": set(own.boundary) == {"periodic"} and all(n >= m for n, m in pairs),
    }
    alike = len(finer.grid) == len(own.grid) and len(finer.channels) == len(own.channels)
    if not alike or not any(possible.values()):
        raise InputError(
            f"{reference.path}: has {len(finer.channels)} channels on the grid {finer.grid}, and "
            f"the input {len(own.channels)} on {own.grid}; give the same fields on that grid or a "
            "refinement of it"
        )
    return {
        rule: partial(restrict, grid=own.grid, rule=rule) for rule in possible if possible[rule]
    }


def _frame_stride(data: Trajectories, reference: Trajectories, time_stride: int) -> int:
    own, finer = data.domain.dt, reference.domain.dt
    if own and finer:
        if round(own / finer) < 1 or abs(own / finer - round(own / finer)) > 1e-3:
            raise InputError(
                f"{reference.path}: its time step {finer:g} does not divide the input's {own:g}; "
                "save it at the input's times"
            )
        return round(own / finer)
    if reference.shape[1] != data.source.blocks[0].frames:
        raise InputError(
            f"{reference.path}: has {reference.shape[1]} frames and the input "
            f"{data.source.blocks[0].frames}; set dt and reference_dt to match them in time"
        )
    return time_stride


@dataclass(frozen=True)
class Pairing:
    """The reference's trajectories at the data's grid and times, and the samples they start as."""

    samples: list[int]
    frames: np.ndarray
    rule: str | None
    """How a finer grid was restricted; None if the grids are the same."""


def pair_reference(
    data: Trajectories,
    reference: Trajectories,
    samples: Sequence[int],
    steps: int,
    time_stride: int = 1,
) -> Pairing:
    """Match the first reference trajectories to ``samples`` of the data by their frame 0.

    Up to half of the samples are matched, or the usual test share if all have a reference.
    A finer grid is restricted by whichever rule reproduces frame 0 best.
    """
    if len(samples) < 2:
        raise InputError(
            f"{data.path}: a reference needs a trajectory that training never sees; "
            "give two or more, or leave reference out"
        )
    rules, stride = _restrictions(data, reference), _frame_stride(data, reference, time_stride)
    channels, available = len(data.domain.channels), reference.shape[0]
    complete = available == data.shape[0]
    wanted = HELD_SHARE * len(samples) if complete else min(available, len(samples) // 2)
    chosen = list(samples if complete else range(available))[
        : _held(data, wanted, steps, TEST_VALUES)
    ]
    reference = reference.part(range(available), slice(0, steps * stride + 1, stride))
    if reference.shape[1] < 2:
        raise InputError(f"{reference.path}: ends before the input's second frame; run it longer")
    reference.check_finite(chosen, "repair or remove them")

    starts = np.array(
        [[rule(reference[i, :1][:, :channels]) for i in chosen] for rule in rules.values()]
    )
    scales = channel_scales(starts[0])[:, None]
    starts = starts.reshape(len(rules), len(chosen), channels, -1) / scales
    starts, distances = starts.reshape(len(rules), len(chosen), -1), []
    for sample in samples:
        state = (data[sample, :1][0, :channels].reshape(channels, -1) / scales).ravel()
        # Equal starts may differ in a constant; the one in the same place is then meant.
        elsewhere = 1e-6 * (np.array(chosen) != sample)
        distances.append(np.sqrt(np.square(starts - state).mean(2)) + elsewhere)
    nearest = np.min(distances, axis=0)
    best = int(nearest.mean(1).argmin())
    if nearest[best].max() > SAME_STATE:
        raise InputError(
            f"{reference.path}: frame 0 of trajectory {chosen[nearest[best].argmax()]} differs by "
            f"{nearest[best].max():.0%} from the nearest start in {data.path.name}; "
            "run both solvers from the same states"
        )
    name = list(rules)[best]
    frames = [
        np.concatenate(
            [rules[name](reference[i, t : t + 1][:, :channels]) for t in range(reference.shape[1])]
        )
        for i in chosen
    ]
    matched = [samples[i] for i in np.argmin(distances, axis=0)[best]]
    return Pairing(
        matched, np.stack(frames), name if reference.shape[3:] != data.shape[3:] else None
    )
