"""RODS, and the samplers that it is compared with."""

from dataclasses import replace

import numpy as np

from optatlas.diffusion.curvature import Gate
from optatlas.diffusion.samplers import residual, sample
from optatlas.diffusion.samples import Samples
from optatlas.diffusion.settings import Seeds, require
from optatlas.diffusion.task import Task
from optatlas.diffusion.thresholds import upper_cut, window_steps

MAX_REDRAWS = 4


def _check(task: Task) -> None:
    require("task", task, Task, "; calibrate(model) makes one")


def _gated(task: Task, seeds: Seeds, gate: Gate) -> Samples:
    if (plain := task.known(seeds)) is None:
        return sample(task.model, seeds, task.levels, gate=gate)
    # Up to its first nudge a sample follows the plain path, so that path says which are nudged.
    index = plain["curvature"][:, list(gate.epsilon)]
    flagged = np.flatnonzero((index >= list(gate.epsilon.values())).any(1))
    again = sample(task.model, np.asarray(seeds)[flagged], task.levels, gate=gate)
    return plain.overwritten(flagged, again)


def rods(task: Task, seeds: Seeds) -> Samples:
    """Curvature-aware nudges, behind calibrated thresholds.

    Args:
        task: The model and its thresholds, from ``calibrate``.
        seeds: [n] integers, one for each sample.

    Returns:
        The samples, with ``x`` as [n, *shape] in the model's units.
    """
    _check(task)
    return _gated(task, seeds, task.gate())


def rods_sas(task: Task, seeds: Seeds) -> Samples:
    """Sharpness-aware nudges, behind the same thresholds."""
    return _gated(task, seeds, replace(task.gate(), nudge="sas"))


def rods_constant(task: Task, seeds: Seeds) -> Samples:
    """Curvature-aware nudges behind one threshold for all steps, as published."""
    epsilon = dict.fromkeys(task.steps, task.thresholds.epsilon)
    return _gated(task, seeds, Gate(task.steering.radius, epsilon))


def always_on(task: Task, seeds: Seeds) -> Samples:
    """Curvature-aware nudges at every step of the window."""
    gate = Gate(task.steering.radius, dict.fromkeys(task.steps, 0.0))
    return sample(task.model, seeds, task.levels, gate=gate)


def random_nudge(task: Task, seeds: Seeds) -> Samples:
    """A control: nudges of the same length behind the same gate, in random directions."""
    return _gated(task, seeds, replace(task.gate(), nudge="random"))


def two_pass(task: Task, seeds: Seeds) -> Samples:
    """Flag Euler's samples by their residual, and draw those again with always-on nudges.

    Args:
        task: The model and its thresholds, from ``calibrate``.
        seeds: [n] integers, one for each sample.

    Returns:
        The samples, with ``x`` as [n, *shape] in the model's units.
    """
    _check(task)
    model, steering = task.model, task.steering
    steps = window_steps(task.levels, steering.repair_window, "repair_window")
    if (plain := task.known(seeds)) is None:
        plain = euler(task, seeds)
        plain.residual = residual(model, plain.x, steering.residual_sigma, seeds)
    flagged = plain["residual"] >= task.thresholds.residual
    gate = Gate(steering.repair_radius, dict.fromkeys(steps, 0.0))
    again = sample(model, np.asarray(seeds)[flagged], task.levels, gate=gate)
    # The first pass needs no index, even where the remembered one took it.
    first = replace(plain, forward=np.zeros(len(seeds), int), backward=np.zeros(len(seeds), int))
    both = first.overwritten(flagged, again)
    both["forward"][:] += len(task.levels)
    return both


def euler(task: Task, seeds: Seeds) -> Samples:
    """The plain sampler.

    Args:
        task: The model and its thresholds, from ``calibrate``.
        seeds: [n] integers, one for each sample.

    Returns:
        The samples, with ``x`` as [n, *shape] in the model's units.
    """
    _check(task)
    return sample(task.model, seeds, task.levels)


def heun(task: Task, seeds: Seeds) -> Samples:
    """The second-order sampler, on the same noise levels.

    Args:
        task: The model and its thresholds, from ``calibrate``.
        seeds: [n] integers, one for each sample.

    Returns:
        The samples, with ``x`` as [n, *shape] in the model's units.
    """
    _check(task)
    return sample(task.model, seeds, task.levels, heun=True)


def _passes(task: Task) -> int:
    """What RODS spends, counting a backward pass as one call."""
    return len(task.levels) - 1 + 3 * len(task.steps)


def euler_matched(task: Task, seeds: Seeds) -> Samples:
    """Euler with as many calls as RODS."""
    return sample(task.model, seeds, task.model.levels(task.schedule.replace(steps=_passes(task))))


def heun_matched(task: Task, seeds: Seeds) -> Samples:
    """Heun with no more calls than RODS."""
    levels = task.model.levels(task.schedule.replace(steps=(_passes(task) + 1) // 2))
    return sample(task.model, seeds, levels, heun=True)


def heun_reject(task: Task, seeds: Seeds) -> Samples:
    """Heun; then the samples of highest residual are dropped, and drawn from other noise."""
    seeds, sigma = np.asarray(seeds), task.steering.residual_sigma
    kept = heun(task, seeds)
    lengths = residual(task.model, kept.x, sigma, seeds)
    kept["forward"][:] += 1
    cut = upper_cut(lengths, task.steering.reject_rate)
    for draw in range(1, MAX_REDRAWS + 1):
        rows = lengths > cut
        again = sample(task.model, seeds[rows], task.levels, heun=True, draw=draw)
        kept.x[rows], lengths[rows] = again.x, residual(task.model, again.x, sigma, seeds[rows])
        kept["forward"][rows] += again["forward"] + 1
    return kept
