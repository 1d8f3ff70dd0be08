"""What the probe costs, beside training and beside clipping, and its critical batch size."""

import math
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from optatlas.core.errors import require
from optatlas.formats.corpus import prepare_corpus
from optatlas.formats.functions import load_function
from optatlas.pipeline.layout import WORKFLOW
from optatlas.report.speed import Row, best_seconds
from optatlas.training.batches import Batches
from optatlas.training.l1.probe import GradientProbe
from optatlas.training.l1.recipes import Recipe
from optatlas.training.l1.runs import probed_fit
from optatlas.training.model import LanguageModel
from optatlas.training.optim.methods import adamw
from optatlas.training.settings import ModelSize, Probing, Training
from optatlas.training.trainer import accumulate, backward, corpus_workload, draw_windows, evaluate
from optatlas.training.workload import Workload

STEPS = 50
RATE, DECAY = 0.003, 0.1  # a case's defaults
SPIRALS = WORKFLOW / "config/examples/training/spirals.py"


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        tokens = prepare_corpus(None, folder).train
        for size in (ModelSize(), ModelSize(preset="small")):
            model = LanguageModel(size)
            optimizer, probe, probing = adamw(model, 0.003), GradientProbe(model), 0.0
            start = time.thread_time()
            for step in range(STEPS):
                backward(model, draw_windows(tokens, Training(), 0, step), 1.0)
                before = time.thread_time()
                probe.observe()
                probing += time.thread_time() - before
                optimizer.step()
            training = time.thread_time() - start - probing
            work = f"probe {STEPS} steps of {size.preset} at the default interval"
            yield Row(work, probing, "the training itself", training, at_most=0.02)
            clip = partial(torch.nn.utils.clip_grad_norm_, list(model.parameters()), 1.0)
            ours, theirs = (
                best_seconds(f, 50) for f in (GradientProbe(model, every=1).observe, clip)
            )
            yield Row(f"one record of {size.preset}", ours, "clip_grad_norm_", theirs, at_most=2)
    yield from critical_sizes()


@dataclass
class Drawn:
    tensors: tuple[Tensor, ...]
    size: int

    def __iter__(self) -> Iterator[list[Tensor]]:
        while True:
            rows = torch.randint(len(self.tensors[0]), (self.size,))
            yield [tensor[rows] for tensor in self.tensors]


def critical_sizes() -> Iterator[Row]:
    def spirals(batch: int) -> Workload:
        given = load_function(f"{SPIRALS}:workload")(0)
        train = Drawn(given.train.dataset.tensors, batch)
        return Workload(given.model, train, given.validation, given.loss)

    images, labels = require("sklearn.datasets", "sklearn").load_digits(return_X_y=True)
    data = torch.tensor(images / 16).float().view(-1, 1, 8, 8), torch.tensor(labels)

    def digits(batch: int) -> Workload:
        torch.manual_seed(0)
        layers = [nn.Conv2d(1, 8, 3), nn.ReLU(), nn.Conv2d(8, 8, 3), nn.ReLU(), nn.Flatten()]
        model, loss = nn.Sequential(*layers, nn.Linear(128, 10)), load_function(f"{SPIRALS}:loss")
        train = Drawn(tuple(part[torch.arange(len(part)) % 4 > 0] for part in data), batch)
        return Workload(model, train, [[part[::4] for part in data]], loss)

    def text(width: int, blocks: int, context: int, batch: int) -> Workload:
        size = ModelSize(width=width, blocks=blocks)
        training = Training(model=size, batch=batch, context=context, evaluation_windows=128)
        return corpus_workload(LanguageModel(size), corpus, training)

    with tempfile.TemporaryDirectory() as folder:
        corpus = prepare_corpus(None, folder)
        for name, build, batch in (
            ("an MLP on spirals", spirals, 32),
            ("a ConvNet on digits", digits, 32),
            ("a one-block language model", partial(text, 32, 1, 16), 8),
            ("a two-block language model", partial(text, 32, 2, 24), 8),
        ):
            recipe = Recipe(RATE, weight_decay=DECAY)
            probe, run = probed_fit(build(batch), recipe, Training(), Probing(), 0, progress=False)
            ours, theirs = probe.critical_batch_size(batch), swept(build, batch, run.validation)
            work = f"the critical batch size of {name}"
            yield Row(work, ours, "a sweep", theirs, "examples", at_most=2, at_least=0.5)


def swept(build: Callable[[int], Workload], batch: int, target: float) -> float:
    """Fit steps = least (1 + critical / size) to the steps of each size at its best rate."""
    sizes, needed, best = batch * 4.0 ** np.arange(-1, 4), [4000.0], RATE
    for size in sizes:
        found = {best: steps_to(build(int(size)), best, target, 2 * needed[-1])}
        for factor in (2, 0.5):
            while (rate := best * factor) not in found:
                most = min(found[best], 2 * needed[-1])
                found[rate] = steps_to(build(int(size)), rate, target, most)
                best = min(found, key=found.__getitem__)
        needed.append(found[best])
    candidates = np.geomspace(1, 1e4, 1000)
    misfit = np.log(needed[1:]) - np.log1p(candidates[:, None] / sizes)
    return candidates[misfit.var(1).argmin()] if np.isfinite(misfit).all() else math.nan


def steps_to(workload: Workload, rate: float, target: float, most: float) -> float:
    """At a constant rate after ten steps. The loss is looked at whenever the steps grow by 7%."""
    model, batches, due = workload.model, Batches(workload.train, 0), 5.0
    optimizer = torch.optim.AdamW(model.parameters(), rate, weight_decay=DECAY, fused=True)
    for step in range(1, int(min(most, 8000)) + 1):
        optimizer.param_groups[0]["lr"] = rate * min(1, step / 10)
        accumulate(workload, batches.of_step(step), 1.0)
        optimizer.step()
        if step >= due:
            due = 1.07 * step
            if evaluate(workload) <= target:
                return step
    return math.inf
