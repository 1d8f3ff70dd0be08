"""Training an emulator on trajectories, one step at a time or unrolled."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from optatlas.core.checkpoints import Loop
from optatlas.core.errors import InputError
from optatlas.emulators.equations.discovery import find_equation
from optatlas.emulators.equations.terms import Equation
from optatlas.emulators.invariants import Invariants, Rule, find_invariants, fixed_walls
from optatlas.emulators.metrics import channel_scales, errors
from optatlas.emulators.model import Emulator
from optatlas.emulators.networks.layers import NetworkBuilder
from optatlas.emulators.settings import Domain, Size, Training
from optatlas.emulators.windows import Frames, Windows

# An equation that leaves less than this share of the change from frame to frame needs no network.
NOTHING_LEFT = 1e-3
LEFTOVER_VALUES = 1 << 21


def train_emulator(
    build: NetworkBuilder,
    data: Frames,
    training: Training | None = None,
    *,
    size: Size | None = None,
    domain: Domain | None = None,
    validation: np.ndarray | None = None,
    seed: int = 0,
    device: str = "cpu",
) -> Emulator:
    """Fit a time stepper.

    Args:
        build: The architecture, such as ``networks.fno.fno``.
        data: Trajectories [sample, time, channel, *grid].
        training: The schedule; by default the paper's one-step training.
        size: The network's size; by default the paper's.
        domain: By default every axis is periodic and every channel evolves.
        validation: Other trajectories, whose rollout error chooses the checkpoint.
        seed: Of the first weights and the batches.
        device: Where to train.

    Returns:
        The model in eval mode, on ``device``. Its ``rollout`` predicts trajectories.
    """
    training = training or Training()
    if not 4 <= len(data.shape) <= 6 or data.shape[1] < 2:
        raise InputError(
            f"trajectories have the shape {data.shape}; they need the axes "
            "[sample, time, channel, x(, y, z)] and two frames or more"
        )
    _, frames, channels, *grid = data.shape
    domain = domain or Domain.periodic(tuple(grid), channels=[f"u{i}" for i in range(channels)])
    training = training.replace(unroll=min(training.unroll, frames - 1))
    torch.manual_seed(seed)
    model = Emulator(build, domain, size or Size(), increment=training.increment).to(device)
    windows = Windows(data, training.unroll + 1, training.batch, seed)
    if training.invariants:
        model.follow(None, find_invariants(windows.pool(), domain))
    if getattr(model.network, "corrects_equation", False):
        _learn_equation(model, windows, training, validation)
    else:
        score = None if validation is None else partial(_rollout_error, model, validation)
        _fit(model, windows, training, score)
    return model.eval()


def _fit(
    model: Emulator,
    windows: Windows,
    training: Training,
    score: Callable[[], float] | None,
    *,
    may_stay: bool = False,
) -> None:
    """``score`` judges checkpoints; with ``may_stay``, the untrained network is one of them."""
    if training.standardise:
        _standardise(model, windows)
    if callable(fit := getattr(model.network, "fit", None)):
        fit(
            (
                model.encode(before),
                (after[:, : model.outputs] - model.origin(before)) / model.output_scale,
            )
            for before, after in _pairs(windows, model.mean.device)
        )
    elif any(parameter.requires_grad for parameter in model.parameters()):
        _descend(model, windows, training, score, may_stay)


def _learn_equation(
    model: Emulator, windows: Windows, training: Training, validation: np.ndarray | None
) -> None:
    """Find the equation, and then fit the network to what its steps leave over."""
    pool, domain = windows.pool(), model.domain
    equation = find_equation(pool, domain, degree=model.size.degree or 3)
    kept = model.invariants.replace(
        walls=fixed_walls(pool, domain), means=_lasting_means(pool, model.invariants, equation)
    )
    model.follow(equation, kept)
    if not list(model.parameters()):
        return
    count = len(pool) * (windows.span - 1)
    chosen = np.linspace(0, count - 1, min(count, max(16, LEFTOVER_VALUES // pool[0, 0].size)))
    segment, start = np.divmod(chosen.round().astype(int), windows.span - 1)
    before, after = pool[segment, start], pool[segment, start + 1]
    model.output_scale.zero_()  # the equation alone, whatever the untrained network gives
    left = np.nan_to_num(after - model.rollout(before, 1)[:, 1], posinf=0, neginf=0)
    sizes = [np.square(part).sum((0, *range(2, left.ndim))) for part in (left, after - before)]
    if (sizes[0] <= NOTHING_LEFT**2 * sizes[1]).all():
        return

    def score() -> float:
        assert validation is not None
        model.follow(equation, kept)
        error = _rollout_error(model, validation)
        model.follow(None, Invariants())
        return error

    # The leftovers pose as one-step trajectories, so that training never runs the equation.
    model.follow(None, Invariants())
    model.increment, training = True, training.replace(unroll=1, standardise=True)
    pairs = Windows(np.stack([before, before + left], 1), 2, training.batch, windows.seed)
    _fit(model, pairs, training, None if validation is None else score, may_stay=True)
    model.follow(equation, kept)


def _lasting_means(
    data: np.ndarray, invariants: Invariants, equation: Equation
) -> list[tuple[int, Rule]]:
    """A mean that was zero throughout says nothing against the equation's own sources."""
    lasting = []
    for channel, rule in invariants.means:
        starts = data[:, 0, channel].reshape(len(data), -1)
        sourced = any(not any(term.orders) for _, term in equation.rates[channel])
        if not sourced or np.abs(starts.mean(1)).max() > 1e-3 * starts.std():
            lasting.append((channel, rule))
    return lasting


def learning_rate(update: int, training: Training) -> float:
    """A linear rise to the peak, then half a cosine down to zero."""
    rise = round(training.warmup * training.updates)
    if update < rise:
        return training.rate * (update + 1) / rise
    return training.rate * (1 + math.cos(math.pi * (update - rise) / (training.updates - rise))) / 2


def unrolled_loss(model: Emulator, window: Tensor) -> Tensor:
    """The summed mean squared errors of a rollout against a window [time, batch, ...]."""
    state, loss = window[0], window.new_zeros(())
    for target in window[1:]:
        state = model(state)
        loss = loss + ((state - target)[:, : model.outputs] / model.output_scale).square().mean()
    return loss


def _pairs(windows: Windows, device: torch.device) -> Iterator[tuple[Tensor, Tensor]]:
    for before, after in windows.pairs():
        yield torch.from_numpy(before).to(device), torch.from_numpy(after).to(device)


def _standardise(model: Emulator, windows: Windows) -> None:
    count, sums = 0, torch.zeros(3, len(model.mean), dtype=torch.float64)
    shift = (
        torch.from_numpy(windows.pool()[0, 0]).flatten(1)[:, :1].double()
    )  # against cancellation
    for pair in _pairs(windows, sums.device):
        before, after = (states.transpose(0, 1).flatten(1).double() - shift for states in pair)
        sums += torch.stack([before, before.square(), (after - before).square()]).sum(2)
        count += before.shape[1]
    mean, square, change = sums / count
    spread = (square - mean.square()).clamp(min=0).sqrt()
    mean = mean + shift[:, 0]
    # A field that never varies has no spread; its own size keeps other values of it in range.
    scale = torch.where(spread > 1e-7 * mean.abs(), spread, mean.abs())
    scale = torch.where(scale > 0, scale, 1.0)
    output = torch.maximum(change.sqrt(), 1e-6 * scale) if model.increment else scale
    for buffer, values in ((model.mean, mean), (model.scale, scale), (model.output_scale, output)):
        buffer.view(-1).copy_(values[: len(buffer)])


def _descend(
    model: Emulator,
    windows: Windows,
    training: Training,
    score: Callable[[], float] | None,
    may_stay: bool,
) -> None:
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    real = all(parameter.is_floating_point() for parameter in parameters)
    optimiser = torch.optim.Adam(parameters, fused=real)
    checks = np.linspace(0, training.updates, training.checks + 1).round()[1:] - 1
    best: dict[str, Any] = {"error": math.inf}

    def check() -> None:
        if score is not None and (error := score()) < best["error"]:
            weights = {name: value.clone() for name, value in model.state_dict().items()}
            best.update(error=error, weights=weights)

    if may_stay and training.checks:
        check()
    loop = Loop(training.updates, "training", model=model, optimiser=optimiser, best=best)
    for update in loop:
        unrolled = update >= (1 - training.unrolled_share) * training.updates
        window = windows.draw(update, training.unroll + 1 if unrolled else 2)
        optimiser.param_groups[0]["lr"] = learning_rate(update, training)
        optimiser.zero_grad()
        unrolled_loss(model, torch.from_numpy(window).to(model.mean.device)).backward()
        # An unrolled batch can overflow; with clipping on, it is skipped.
        if (
            not training.clip
            or torch.nn.utils.clip_grad_norm_(parameters, training.clip).isfinite()
        ):
            optimiser.step()
        if update in checks:
            with loop.paused():
                check()
    if "weights" in best:
        model.load_state_dict(best["weights"])


def _rollout_error(model: Emulator, trajectories: np.ndarray) -> float:
    predicted = model.rollout(trajectories[:, 0], trajectories.shape[1] - 1)[:, :, : model.outputs]
    truth = trajectories[:, :, : model.outputs]
    return float(errors(predicted, truth, scales=channel_scales(truth))[:, 1:].mean())
