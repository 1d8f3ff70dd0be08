"""One training run, and the search over such runs."""

import logging
import math
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from optatlas.core.errors import InputError
from optatlas.core.files import write_json
from optatlas.core.seeds import derive_seed
from optatlas.studies.shared.corpora.workloads import Workloads
from optatlas.training.optim.methods import OptimizerMethod
from optatlas.training.settings import Tuning
from optatlas.training.trainer import History
from optatlas.training.tuning import Trial, best_trial, on_edge, tune
from optatlas.training.workload import Workload

TUNING_SEED = derive_seed(0, "tuning")
log = logging.getLogger("optatlas.asgo")


def run(
    source: Workloads, lr: float, options: Mapping[str, Any], seed: int
) -> tuple[Workload, History]:
    step, workload = source.step, source.build(seed)
    try:
        optimizer = step.method(OptimizerMethod)(workload.model, lr, **options)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        place = f"variants.{step.method_name}" if options else step.method_name
        raise InputError(f"{place}: {error}") from None
    words = [f"rate {lr:.3g}", *(f"{key} {value}" for key, value in options.items())]
    label = ", ".join(words if seed == TUNING_SEED else [*words, f"seed {seed}"])
    return workload, source.fit(workload, optimizer, seed, label=label)


def search(
    source: Workloads, seed: int, on_best: Callable[[Trial, Workload, History], None] | None = None
) -> Trial:
    step, losses = source.step, [math.inf]

    def loss(lr: float, options: Mapping[str, Any]) -> float:
        workload, history = run(source, lr, options, seed)
        if math.isinf(history.validation):
            log.warning("the trial at rate %.3g diverged", lr)
        if on_best and history.validation < min(losses):
            on_best(Trial(lr, options, history.validation), workload, history)
        losses.append(history.validation)
        return history.validation

    tuning, variants = (
        step.setting("tuning", Tuning),
        step.setting("variants", list[dict[str, Any]]),
    )
    trials = tune(loss, tuning, variants, rates_first=on_best is not None)
    rates = [trial for trial in trials if not trial.options]
    step.trace(
        "trial_loss", [t.loss for t in rates], source.unit, x_name="rate", x=[t.lr for t in rates]
    )
    step.measure("diverged_trials", sum(math.isinf(trial.loss) for trial in trials))
    step.measure("best_rate", best_trial(trials).lr)
    step.measure("rate_on_edge", on_edge(trials))
    write_json(step / "runs/trials.json", {"trials": [asdict(trial) for trial in trials]})
    return best_trial(trials)
