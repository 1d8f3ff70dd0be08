"""The one training loop: batches, schedule, clipping, evaluation and resuming."""

import inspect
import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from optatlas.core.checkpoints import Loop
from optatlas.core.errors import InputError, suggest
from optatlas.core.progress import FIRST_SECONDS, log
from optatlas.core.watching import watching
from optatlas.formats.corpus import Corpus
from optatlas.training.batches import Batches, seeded, to_device
from optatlas.training.model import next_token_loss
from optatlas.training.settings import Training
from optatlas.training.workload import Workload

WARM_UP, FLOOR, CURVE_POINTS = 0.1, 0.02, 10
UNSIZED_BATCHES = 100
"""How many batches are evaluated, by default, of a source that has no length."""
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


def _cut(model: nn.Module, windows: Tensor) -> Sequence[Tensor]:
    size = max(4, _LOGITS_AT_ONCE // (windows.shape[1] * getattr(model, "vocabulary", 256)))
    return windows.split(size) if len(windows) else ()


@torch.no_grad()
def window_losses(model: nn.Module, windows: Tensor) -> np.ndarray:
    """The mean loss of each window, in nats a token."""
    losses = [batch_loss(model, part, "none").view(len(part), -1) for part in _cut(model, windows)]
    return torch.cat(losses).mean(1).double().cpu().numpy()


@dataclass(frozen=True, eq=False)
class Windows:
    """A corpus's training batches, without end."""

    tokens: np.ndarray
    training: Training
    seed: int

    def __iter__(self) -> Iterator[Tensor]:
        for step in itertools.count():
            yield from draw_windows(self.tokens, self.training, self.seed, step)


def corpus_workload(
    model: nn.Module, corpus: Corpus, training: Training, seed: int = 0
) -> Workload:
    """Next-token prediction, for a model that maps tokens to logits."""

    def held(tokens: np.ndarray) -> list[Tensor]:  # the first quarter is spread evenly too
        windows = fixed_windows(tokens, training)
        return [part for start in range(4) for part in _cut(model, windows[start::4])]

    batches = Windows(corpus.train, training, seed)
    return Workload(model, batches, held(corpus.validation), batch_loss, held(corpus.test))


def accumulate(workload: Workload, batches: Sequence[Any], clip: float = math.inf) -> Tensor:
    """Leave the clipped mean gradient of some micro-batches in ``.grad``; return their loss."""
    model, losses = workload.model, []
    model.zero_grad()
    parallel = isinstance(model, DistributedDataParallel)
    for number, batch in enumerate(batches, 1):
        with model.no_sync() if parallel and number < len(batches) else nullcontext():  # type: ignore[operator]
            loss = workload.loss_on(to_device(batch, device_of(model))) / len(batches)
            if not loss.requires_grad:
                raise InputError("the loss does not depend on the weights; do not detach it")
            loss.backward()
        losses.append(loss.detach())
    if math.isfinite(clip):
        _clip([p for p in model.parameters() if p.grad is not None], clip)
    total = torch.stack(losses).sum()
    if parallel:  # all ranks must agree on whether the run has diverged
        torch.distributed.all_reduce(total, group=model.process_group)
        total /= torch.distributed.get_world_size(model.process_group)  # type: ignore[arg-type]
    return total


def _clip(weights: list[Any], most: float) -> None:
    """Torch's own clipping fails on the gradient of a sparse embedding."""
    for p in (p for p in weights if p.grad.is_sparse):
        p.grad = p.grad.coalesce()
    parts = [p.grad.values() if p.grad.is_sparse else p.grad for p in weights]
    if parts:
        scale = most / (nn.utils.get_total_norm(parts, foreach=True) + 1e-6)
        torch._foreach_mul_(parts, scale.clamp(max=1.0))


def backward(model: nn.Module, windows: Tensor, clip: float = math.inf) -> Tensor:
    """:func:`accumulate` for a language model's [accumulation, batch, context + 1] tokens."""
    return accumulate(Workload(model, (), (), batch_loss), windows.unbind(), clip)


def evaluate(
    workload: Workload, source: Iterable[Any] | None = None, batches: int | None = None
) -> float:
    """The mean loss in evaluation mode, with each batch weighted by its examples.

    Args:
        workload: The model and the loss.
        source: The batches; by default those for validation.
        batches: How many to take. By default all, or 100 of a source that has no length.

    Returns:
        The loss, which is infinite where it is not finite.
    """
    losses = batch_losses(workload, workload.validation if source is None else source, batches)
    return float(losses.mean()) if np.isfinite(losses).all() else math.inf


@torch.no_grad()
def batch_losses(
    workload: Workload, source: Iterable[Any], batches: int | None = None
) -> np.ndarray:
    """Each batch's loss in evaluation mode, scaled so that their mean is that over examples."""
    model, sizes, losses = workload.model, [], []
    modes = [(module, module.training) for module in model.modules()]
    model.eval()
    try:
        with seeded(0):  # a shuffled or augmented source is then the same every time
            for batch in itertools.islice(source, batches or _length(source)):
                sizes.append(workload.size(batch))
                losses.append(float(workload.loss_on(to_device(batch, device_of(model)))))
    finally:
        for module, training in modes:
            module.training = training
    if not sum(sizes):
        raise InputError(f"{'test' if source is workload.test else 'validation'} gives no batch")
    return np.multiply(losses, sizes) / np.mean(sizes)


def _length(source: Iterable[Any]) -> int:
    try:
        return len(source) if isinstance(source, Sized) else UNSIZED_BATCHES
    except TypeError:  # a DataLoader over a stream
        return UNSIZED_BATCHES


@dataclass(frozen=True)
class History:
    """How a run went."""

    steps: list[int]
    """The steps after which the validation loss was measured."""
    seconds: list[float]
    """Spent in training up to each of those steps, by :func:`clock`."""
    losses: list[float]
    """The validation loss there; for a corpus, on a quarter of the windows."""
    validation: float
    """The final validation loss; infinite if the run diverged."""
    training: list[float] = field(default_factory=list)
    """The training loss of every step."""


def fit(
    workload: Workload,
    optimizer: torch.optim.Optimizer,
    steps: int,
    seed: int = 0,
    *,
    accumulation: int = 1,
    clip: float | None = 1.0,
    rate: Callable[[int, int], float] = schedule,
    evaluation_batches: int | None = None,
    points: int = CURVE_POINTS,
    timer: Callable[[torch.device], float] = clock,
    label: str = "training",
    progress: bool = True,
    tensorboard: str | PathLike[str] | None = None,
    **state: object,
) -> History:
    """Train a workload's model in place. A run whose loss stops being finite ends there.

    Args:
        workload: The model, its batches and its loss.
        optimizer: Its groups' rates are the peaks of the schedule, and are put back at the end.
        steps: Optimiser steps.
        seed: Fixes the shuffling.
        accumulation: Batches in a step.
        clip: The largest global norm of a gradient; None clips nothing.
        rate: The share of the peak at (step, steps); by default a warm-up and a cosine.
        evaluation_batches: As ``batches`` of :func:`evaluate`.
        points: How often the validation loss is measured.
        timer: Reads the seconds of work on a device.
        label: Names the run in progress lines and in TensorBoard.
        progress: Whether to show progress lines.
        tensorboard: A folder for TensorBoard events; it needs the extra of that name.
        state: Anything else that must be saved with a checkpoint.

    Returns:
        The losses and times.
    """
    clip, counts = math.inf if clip is None else clip, {"steps": steps, "points": points}
    counts |= {"evaluation_batches": 1 if evaluation_batches is None else evaluation_batches}
    _check(workload, optimizer, accumulation=accumulation, **counts)
    _check_options(clip, rate, tensorboard, state)
    model, device = workload.model, device_of(workload.model)
    model.train()
    batches, glance = Batches(workload.train, seed, accumulation), evaluation_batches
    if isinstance(workload.train, Windows):
        glance = math.ceil(_length(workload.validation) / 4)
    peaks = [float(group["lr"]) for group in optimizer.param_groups]
    marks = {math.ceil(steps * (i + 1) / points) for i in range(points)}
    curve: list[tuple[int, float, float]] = []
    spent, finite = [0.0], True

    def set_rates(share: float) -> None:
        for group, peak in zip(optimizer.param_groups, peaks, strict=True):
            group["lr"] = peak * share

    with ExitStack() as stack:
        printing = stack.enter_context(watching(progress, tensorboard))
        stack.callback(set_rates, 1.0)
        loop = Loop(
            steps, label, model=model, optimizer=optimizer, curve=curve, spent=spent, **state
        )
        for step in loop:
            batches.of_step(step - 1)  # after a resume, read past the earlier steps off the clock
            started = timer(device)
            set_rates(rate(step, steps))
            loss = float(accumulate(workload, batches.of_step(step), clip))
            loop.report(loss=loss)
            if not (finite := math.isfinite(loss)):
                break
            optimizer.step()
            spent[0] += timer(device) - started
            if step + 1 in marks:
                curve.append((step + 1, spent[0], evaluate(workload, batches=glance)))
                loop.report(validation=curve[-1][2])
        final = curve[-1][2] if finite else math.inf
        if finite and glance != evaluation_batches:
            final = evaluate(workload, batches=evaluation_batches)
        if printing or loop.seconds > FIRST_SECONDS:
            log.info("%s ends with a validation loss of %.4g", label, final)
    columns = [list(column) for column in zip(*curve, strict=True)] or [[], [], []]
    losses = [loss for _, loss in loop.history["loss"]]
    return History(columns[0], columns[1], columns[2], final, losses)


def _check(workload: Workload, optimizer: torch.optim.Optimizer, **counts: int) -> None:
    if not isinstance(workload, Workload):
        raise InputError(f"workload must be a Workload, not a {type(workload).__name__}")
    if not hasattr(optimizer, "param_groups"):
        raise InputError(f"optimizer must be a torch optimiser, not a {type(optimizer).__name__}")
    stepped = {p for group in optimizer.param_groups for p in group["params"]}
    if stepped.isdisjoint(workload.model.parameters()):
        raise InputError("the optimizer holds none of the model's parameters")
    if isinstance(optimizer, torch.optim.LBFGS):
        raise InputError("LBFGS needs a closure and whole batches, so fit cannot step it")
    if any(group.get("initial_lr", group["lr"]) != group["lr"] for group in optimizer.param_groups):
        raise InputError("the optimizer has a scheduler; remove it, and give the schedule as rate")
    for name, count in counts.items():
        if not isinstance(count, int | np.integer) or count < 1:
            raise InputError(f"{name} must be a whole number above zero, not {count!r}")


def _check_options(clip: Any, rate: Any, tensorboard: Any, state: dict[str, object]) -> None:
    if not isinstance(clip, int | float) or not clip > 0:
        raise InputError(f"clip must be above zero, or None for no clipping, not {clip!r}")
    if not callable(rate):
        raise InputError("rate must be a function of (step, steps); the optimizer holds the peak")
    if not isinstance(tensorboard, str | PathLike | None):
        raise InputError(f"tensorboard must name a folder, not {tensorboard!r}")
    for name, value in state.items():
        if isinstance(value, str | int | float | None):  # nothing could restore it in place
            known = list(inspect.signature(fit).parameters)[:-1]
            raise InputError(f"fit has no argument '{name}'; {suggest(name, known)}")


def train(
    model: nn.Module,
    optimizer: torch.optim.Optimizer,
    corpus: Corpus,
    training: Training,
    seed: int = 0,
    **options: Any,
) -> History:
    """:func:`fit` for a model that maps tokens to logits, with any of its keywords."""
    options = {"accumulation": training.accumulation, "clip": training.clip} | options
    workload = corpus_workload(model, corpus, training, seed)
    return fit(workload, optimizer, training.steps, seed, **options)
