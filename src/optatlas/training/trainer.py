"""The one training loop: batches, schedule, clipping, evaluation and resuming."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from optatlas.core.checkpoints import Loop
from optatlas.formats.corpus import Corpus
from optatlas.training.model import next_token_loss
from optatlas.training.settings import Training

WARM_UP, FLOOR, CURVE_POINTS = 0.1, 0.02, 10
_LOGITS_AT_ONCE = 1 << 19


def schedule(step: int, steps: int) -> float:
    """The share of the peak rate: linear over the first tenth, then a cosine down to 2%."""
    warm = max(1, round(WARM_UP * steps))
    if step < warm:
        return (step + 1) / warm
    return FLOOR + (1 - FLOOR) * (1 + math.cos(math.pi * (step + 1 - warm) / (steps - warm))) / 2


def _windows(tokens: np.ndarray, starts: np.ndarray, context: int) -> Tensor:
    return torch.from_numpy(tokens[starts[:, None] + np.arange(context + 1)].astype(np.int64))


def draw_windows(
    tokens: np.ndarray, training: Training, seed: int, step: int, replica: int = 0
) -> Tensor:
    """A step's [accumulation, batch, context + 1] tokens, fixed by the last three arguments."""
    rng = np.random.default_rng([seed, step, replica])
    starts = rng.integers(
        len(tokens) - training.context, size=training.accumulation * training.batch
    )
    return _windows(tokens, starts, training.context).unflatten(0, (training.accumulation, -1))


def fixed_windows(tokens: np.ndarray, training: Training) -> Tensor:
    """Evenly spread windows that do not overlap."""
    context = training.context
    count = min(training.evaluation_windows, (len(tokens) - 1) // context)
    return _windows(tokens, np.linspace(0, len(tokens) - context - 1, count).astype(int), context)


def autocast(device: torch.device) -> torch.autocast:
    """bfloat16 on a GPU, and nothing on a CPU."""
    return torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda")


def device_of(model: nn.Module) -> torch.device:
    """Where a model's weights are."""
    return next(model.parameters()).device


def clock(device: torch.device) -> float:
    """Seconds of work. On one CPU thread that is CPU time, which other programs do not lengthen."""
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    elif torch.get_num_threads() == 1:
        return time.thread_time()
    return time.perf_counter()


def batch_loss(model: nn.Module, windows: Tensor, reduction: str = "mean") -> Tensor:
    """The next-token loss of a model that maps tokens to logits."""
    windows = windows.to(device_of(model), non_blocking=True)
    with autocast(windows.device):
        return next_token_loss(model(windows[:, :-1]), windows, reduction)


@torch.no_grad()
def window_losses(model: nn.Module, windows: Tensor) -> np.ndarray:
    """The mean loss of each window, in nats a token."""
    size = max(4, _LOGITS_AT_ONCE // (windows.shape[1] * getattr(model, "vocabulary", 256)))
    losses = [batch_loss(model, part, "none").view(len(part), -1) for part in windows.split(size)]
    return torch.cat(losses).mean(1).double().cpu().numpy()


def backward(model: nn.Module, windows: Tensor, clip: float = math.inf) -> Tensor:
    """Leave the clipped mean gradient of some micro-batches in ``.grad``; return their loss."""
    model.zero_grad()
    losses = []
    for part in windows:
        loss = batch_loss(model, part) / len(windows)
        loss.backward()
        losses.append(loss.detach())
    if math.isfinite(clip):
        nn.utils.clip_grad_norm_(model.parameters(), clip, foreach=True)
    return torch.stack(losses).sum()


@dataclass(frozen=True)
class History:
    """How a run went."""

    steps: list[int]
    seconds: list[float]
    """Spent in training up to each of those steps, by :func:`clock`."""
    losses: list[float]
    """On a quarter of the validation windows."""
    validation: float
    """The final loss on all of them; infinite if the run diverged."""


def train(
    model: nn.Module,
    optimizer: torch.optim.Optimizer,
    corpus: Corpus,
    training: Training,
    seed: int = 0,
    *,
    rate: Callable[[int, int], float] = schedule,
    label: str = "training",
    **state: object,
) -> History:
    """Train in place. A run whose loss stops being finite ends there, as diverged.

    Args:
        model: Maps tokens to logits.
        optimizer: Its groups' rates are the peaks of the schedule.
        corpus: The tokens.
        training: Steps, batches and clipping.
        seed: Fixes the batches.
        rate: The share of the peak at (step, steps).
        label: For progress lines.
        state: Anything else that must be saved with a checkpoint.
    """
    device, steps = device_of(model), training.steps
    held = fixed_windows(corpus.validation, training)
    peaks = [group["lr"] for group in optimizer.param_groups]
    marks = {math.ceil(steps * (i + 1) / CURVE_POINTS) for i in range(CURVE_POINTS)}
    curve: list[tuple[int, float, float]] = []
    spent, finite = [0.0], True
    for step in Loop(
        steps, label, model=model, optimizer=optimizer, curve=curve, spent=spent, **state
    ):
        started = clock(device)
        for group, peak in zip(optimizer.param_groups, peaks, strict=True):
            group["lr"] = peak * rate(step, steps)
        loss = backward(model, draw_windows(corpus.train, training, seed, step), training.clip)
        if not (finite := bool(loss.isfinite())):
            break
        optimizer.step()
        spent[0] += clock(device) - started
        if step + 1 in marks:
            curve.append((step + 1, spent[0], float(window_losses(model, held[::4]).mean())))
    final = float(window_losses(model, held).mean()) if finite else math.inf
    columns = [list(column) for column in zip(*curve, strict=True)] or [[], [], []]
    return History(columns[0], columns[1], columns[2], final if math.isfinite(final) else math.inf)
