"""Training a language model with the probe attached."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial

from torch import Tensor, nn

from optatlas.formats.corpus import Corpus
from optatlas.training.l1.optimizer import AnalysedAdamW
from optatlas.training.l1.probe import GradientProbe
from optatlas.training.l1.recipes import Recipe
from optatlas.training.settings import Probing, Training
from optatlas.training.trainer import History, batch_loss, draw_windows, schedule, train

_UNCLIPPED = 1e30


def probed_run(
    model: nn.Module,
    recipe: Recipe,
    corpus: Corpus,
    training: Training,
    probing: Probing,
    seed: int,
) -> tuple[GradientProbe, History]:
    """Train in place. The analysed form runs as analysed: at a constant rate, and unclipped."""

    def batches() -> Iterator[Tensor]:  # drawn as further replicas', so that a resume repeats them
        while True:
            for replica in range(1, probing.average + 1):
                yield draw_windows(corpus.train, training, seed, probe.step, replica).flatten(0, 1)

    optimizer = AnalysedAdamW(model.parameters(), **asdict(recipe))
    probe = GradientProbe(
        model,
        optimizer,
        probing.every,
        loss=partial(batch_loss, model),
        batches=batches(),
        average=probing.average,
        average_every=max(1, (training.steps - 2) // (probing.averages - 1)),
    )
    if not recipe.everyday:
        training = training.replace(clip=_UNCLIPPED)
    rate = schedule if recipe.everyday else lambda step, steps: 1.0
    with probe:
        return probe, train(model, optimizer, corpus, training, seed, rate=rate, probe=probe)
