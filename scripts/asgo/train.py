"""Train with the tuned settings on fresh seeds. A case tunes on its first, and keeps that model."""

import math

from optatlas.core.files import write_json
from optatlas.pipeline.step import Step
from optatlas.studies.asgo.trials import trials_of
from optatlas.studies.asgo.tuning import TUNING_SEED, run, search
from optatlas.studies.shared.corpora.runs import corpus_of
from optatlas.studies.shared.corpora.workloads import Workloads
from optatlas.training.trainer import History
from optatlas.training.tuning import Trial, best_trial
from optatlas.training.workload import Workload


def main(step: Step) -> None:
    source, best = Workloads(step), None
    with source.running():
        if tuned := step.inputs("tune"):
            best = best_trial(trials_of(tuned[0].folder))
        elif not step.setting("keep", bool):
            best = search(source, TUNING_SEED)
        for seed in step.seeds():
            if best is None:
                best = search_and_keep(source, seed)
            else:
                repeat(source, best, seed)
    assert best
    write_json(step / "best.json", {"lr": best.lr, "options": best.options, "loss": best.loss})


def search_and_keep(source: Workloads, seed: int) -> Trial:
    kept: list[tuple[History, float | None]] = [(History([], [], [], math.inf), None)]

    def keep(trial: Trial, workload: Workload, history: History) -> None:
        """On disk, so that no two models are in memory."""
        about = {"method": source.step.method_name, "lr": trial.lr, "options": trial.options}
        source.save(source.step / "runs/model", workload, **about)
        kept.append((history, source.test_loss(workload)))

    best = search(source, seed, keep)
    record(source, *kept[-1])
    return best


def repeat(source: Workloads, best: Trial, seed: int) -> None:
    workload, history = run(source, best.lr, best.options, seed)
    record(source, history, source.test_loss(workload))


def record(source: Workloads, history: History, test: float | None) -> None:
    step, unit = source.step, source.unit
    step.measure("validation_loss", history.validation, unit)
    if test is not None:
        step.measure("test_loss", test, unit)
        if not source.function and (width := corpus_of(step).bytes_per_token):
            step.measure("test_bits_per_byte", test / math.log(2) / width)
    if history.steps:
        step.measure("training_time", history.seconds[-1], "s", timed=True)
    step.trace("validation_loss", history.losses, unit, x_name="step", x=history.steps)
