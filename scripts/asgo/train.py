"""Train with the tuned settings on fresh seeds. A case keeps its best trial instead."""

import math
from functools import partial

import numpy as np

from optatlas.core.files import write_json
from optatlas.pipeline.step import Step
from optatlas.studies.asgo.trials import trials_of
from optatlas.studies.asgo.tuning import TUNING_SEED, run, search
from optatlas.studies.shared.corpora.runs import corpus_of
from optatlas.training.model import LanguageModel
from optatlas.training.model_files import save_model
from optatlas.training.settings import Training
from optatlas.training.trainer import History, fixed_windows, window_losses
from optatlas.training.tuning import best_trial


def main(step: Step) -> None:
    if step.setting("keep", bool):
        for seed in step.seeds():
            kept: list[tuple[LanguageModel, History]] = []
            best = search(step, seed, partial(_replace, kept))
            if not kept:
                step.measure("validation_loss", math.inf, "nats")
                break
            record(step, seed, *kept[0])
            corpus, training = corpus_of(step), step.setting("training", Training)
            about = {"method": step.method_name, "lr": best.lr, "options": best.options}
            save_model(step / "runs/model", kept[0][0], corpus, training.context, **about)
    else:
        if not (tuned := step.inputs("tune")):
            search(step, TUNING_SEED)
        best = best_trial(trials_of(tuned[0].folder if tuned else step.folder))
        for seed in step.seeds():
            record(step, seed, *run(step, best.lr, best.options, seed))
    write_json(step / "best.json", {"lr": best.lr, "options": best.options, "loss": best.loss})


def _replace(
    kept: list[tuple[LanguageModel, History]], model: LanguageModel, history: History
) -> None:
    kept[:] = [(model, history)]


def record(step: Step, seed: int, model: LanguageModel, history: History) -> None:
    corpus, training = corpus_of(step), step.setting("training", Training)
    losses = window_losses(model, fixed_windows(corpus.test, training))
    losses[np.isnan(losses)] = np.inf
    np.save(step / f"runs/test-{seed}.npy", losses)
    step.measure("validation_loss", history.validation, "nats")
    step.measure("test_loss", losses.mean(), "nats")
    if corpus.bytes_per_token:
        step.measure("test_bits_per_byte", losses.mean() / math.log(2) / corpus.bytes_per_token)
    if history.steps:
        step.measure("training_time", history.seconds[-1], "s", timed=True)
    step.trace("validation_loss", history.losses, "nats", x_name="step", x=history.steps)
