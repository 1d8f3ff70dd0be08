"""A job's workloads: from the user's function, a Hugging Face model, or our own model."""

import gc
import shutil
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import torch

from optatlas.core.errors import InputError
from optatlas.core.seeds import seed_everything
from optatlas.core.watching import watching
from optatlas.formats.functions import blaming, guarded
from optatlas.pipeline.step import Step
from optatlas.studies.shared.corpora.runs import corpus_of
from optatlas.studies.shared.events import watch
from optatlas.training.model import LanguageModel
from optatlas.training.model_files import save_model, save_weights
from optatlas.training.pretrained import load_causal
from optatlas.training.settings import Training
from optatlas.training.trainer import History, corpus_workload, evaluate, fit
from optatlas.training.workload import Workload, WorkloadFunction

_trained: weakref.WeakValueDictionary[int, torch.Tensor] = weakref.WeakValueDictionary()


class Workloads:
    """Builds, trains and saves what ``plan_model`` described for this job."""

    def __init__(self, step: Step) -> None:
        self.step, self.training = step, step.setting("training", Training)
        self.function = step.optional("function", str)
        self.pretrained = step.optional("pretrained", str)
        self.evaluation_batches = step.optional("evaluation_batches", int)
        self.built_in = not (self.function or self.pretrained)
        self.unit = "" if self.function else "nats"

    @contextmanager
    def running(self, *, watched: bool = True) -> Iterator[None]:
        """Work in this block can be watched, and a user's fault names their file and line."""
        with (
            watch(self.step) if watched else watching(progress=False),
            blaming(self.function) if self.function else nullcontext(),
        ):
            yield

    def build(self, seed: int) -> Workload:
        """A new model on the job's device, with its data."""
        if not self.built_in:
            gc.collect()  # the last run's model may be large, and part of a cycle
        seed_everything(seed)
        workload = self._called(seed) if self.function else self._on_corpus(seed)
        if self.step.device != "cpu":  # otherwise it stays where its function put it
            workload.model.to(self.step.device)
        return workload

    def _called(self, seed: int) -> Workload:
        workload: Workload = guarded(str(self.function), WorkloadFunction, finite=False)(seed)
        weights = {id(p): p for p in workload.model.parameters() if p.requires_grad}
        if any(key in _trained for key in weights):
            raise InputError(
                f"{self.function}: returns weights that an earlier run has trained; "
                "build the model inside the function"
            )
        _trained.update(weights)
        return workload

    def _on_corpus(self, seed: int) -> Workload:
        corpus, training = corpus_of(self.step), self.training
        model: torch.nn.Module
        if self.pretrained:
            fresh = self.step.setting("fresh", bool)
            model = load_causal(self.pretrained, corpus.vocabulary, training.context, fresh=fresh)
        else:
            model = LanguageModel(training.model, corpus.vocabulary, seed)
        return corpus_workload(model, corpus, training, seed)

    def fit(
        self, workload: Workload, optimizer: torch.optim.Optimizer, seed: int, **options: Any
    ) -> History:
        """Train with the job's settings, unless ``options`` replace them."""
        usual = {key: getattr(self.training, key) for key in ("steps", "accumulation", "clip")}
        usual["evaluation_batches"] = self.evaluation_batches
        return fit(workload, optimizer, seed=seed, **usual | options)

    def test_loss(self, workload: Workload) -> float | None:
        """None for a workload without test batches."""
        if workload.test is None:
            return None
        return evaluate(workload, workload.test, self.evaluation_batches)

    def save(self, folder: Path, workload: Workload, **about: Any) -> None:
        """Replace ``folder`` by the trained model and its card."""
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        if self.function:
            save_weights(folder, workload.model, workload=Path(self.function).name, **about)
        else:
            save_model(folder, workload.model, corpus_of(self.step), self.training.context, **about)  # type: ignore[arg-type]
