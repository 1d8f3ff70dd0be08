"""Training a model with the probe attached."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from torch import Tensor, nn

from optatlas.core.seeds import derive_seed
from optatlas.formats.corpus import Corpus
from optatlas.training.batches import Batches, independent, to_device
from optatlas.training.l1.optimizer import AnalysedAdamW
from optatlas.training.l1.probe import GradientProbe
from optatlas.training.l1.recipes import Recipe
from optatlas.training.settings import Probing, Training
from optatlas.training.trainer import (
    History,
    Windows,
    corpus_workload,
    device_of,
    draw_windows,
    fit,
    schedule,
)
from optatlas.training.workload import Workload

_UNCLIPPED = 1e30


def probed_run(
    model: nn.Module,
    recipe: Recipe,
    corpus: Corpus,
    training: Training,
    probing: Probing,
    seed: int,
) -> tuple[GradientProbe, History]:
    """:func:`probed_fit` for a model that maps tokens to logits."""
    workload = corpus_workload(model, corpus, training, seed)
    return probed_fit(workload, recipe, training, probing, seed)


def probed_fit(
    workload: Workload,
    recipe: Recipe,
    training: Training,
    probing: Probing,
    seed: int,
    **options: Any,
) -> tuple[GradientProbe, History]:
    """Train in place. The analysed form runs as analysed: at a constant rate, and unclipped."""
    model, source = workload.model, workload.train
    every = max(1, (training.steps - 2) // (probing.averages - 1))
    own = Batches(independent(source), derive_seed(seed, "probe"), training.accumulation)

    def places() -> Iterator[tuple[int, int]]:  # a checkpoint can hold these, unlike any batch
        while True:
            for number in range(probing.average):
                yield probe.step, number

    def loss(place: tuple[int, int]) -> Tensor:
        """A step's loss. All but its last micro-batch are already differentiated."""
        step, number = place
        if isinstance(source, Windows):  # drawn as a further replica's, so none is trained on
            parts = list(draw_windows(source.tokens, training, seed, step, number + 1))
        else:
            parts = own.of_step(step // every * probing.average + number)
        total: Any = 0
        for done, part in enumerate(parts, 1):
            share = workload.loss_on(to_device(part, device_of(model))) / len(parts)
            if done < len(parts):
                share.backward()
                share = share.detach()
            total = total + share
        return total

    optimizer = AnalysedAdamW(model.parameters(), **asdict(recipe))
    probe = GradientProbe(
        model,
        optimizer,
        probing.every,
        loss=loss,
        batches=places(),
        average=probing.average,
        average_every=every,
    )
    options |= {"accumulation": training.accumulation, "clip": training.clip, "rate": schedule}
    if not recipe.everyday:
        options |= {"clip": _UNCLIPPED, "rate": lambda step, steps: 1.0}
    with probe:
        return probe, fit(workload, optimizer, training.steps, seed, probe=probe, **options)
