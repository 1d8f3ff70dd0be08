"""One training run, and the search over such runs."""

import logging
import math
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from optatlas.core.errors import InputError
from optatlas.core.files import write_json
from optatlas.core.seeds import derive_seed
from optatlas.pipeline.step import Step
from optatlas.studies.shared.corpora.runs import corpus_of
from optatlas.training.model import LanguageModel
from optatlas.training.optim.methods import OptimizerMethod
from optatlas.training.settings import Training, Tuning
from optatlas.training.trainer import History, train
from optatlas.training.tuning import Trial, best_trial, tune

TUNING_SEED = derive_seed(0, "tuning")
log = logging.getLogger("optatlas.asgo")


def run(
    step: Step, lr: float, options: Mapping[str, Any], seed: int
) -> tuple[LanguageModel, History]:
    corpus, training = corpus_of(step), step.setting("training", Training)
    model = LanguageModel(training.model, corpus.vocabulary, seed).to(step.device)
    try:
        optimizer = step.method(OptimizerMethod)(model, lr, **options)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"variants.{step.method_name}: {error}") from None
    return model, train(model, optimizer, corpus, training, seed, label=f"rate {lr:.3g}")


def search(
    step: Step, seed: int, on_best: Callable[[LanguageModel, History], None] | None = None
) -> Trial:
    losses = [math.inf]

    def loss(lr: float, options: Mapping[str, Any]) -> float:
        model, history = run(step, lr, options, seed)
        if math.isinf(history.validation):
            log.warning("the trial at rate %.3g diverged", lr)
        if on_best and history.validation < min(losses):
            on_best(model, history)
        losses.append(history.validation)
        return history.validation

    trials = tune(
        loss, step.setting("tuning", Tuning), step.setting("variants", list[dict[str, Any]])
    )
    rates = [trial for trial in trials if not trial.options]
    step.trace(
        "trial_loss", [t.loss for t in rates], "nats", x_name="rate", x=[t.lr for t in rates]
    )
    step.measure("diverged_trials", sum(math.isinf(trial.loss) for trial in trials))
    step.measure("best_rate", best_trial(trials).lr)
    write_json(step / "runs/trials.json", {"trials": [asdict(trial) for trial in trials]})
    return best_trial(trials)
