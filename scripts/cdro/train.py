"""Repair the starting model by one method at each rate, and score the best on validation."""

import logging
from functools import partial
from pathlib import Path

import numpy as np

from optatlas.core.files import write_json
from optatlas.formats.tables import write_table
from optatlas.pipeline.layout import slug
from optatlas.pipeline.step import Step
from optatlas.studies.cdro.measuring import record, start_folder
from optatlas.studies.shared.events import watch
from optatlas.training.cdro.backbone import place_of
from optatlas.training.cdro.encoder import Classifier
from optatlas.training.cdro.hub import open_policy
from optatlas.training.cdro.methods import Chooser, Method
from optatlas.training.cdro.policy import Policy
from optatlas.training.cdro.preparing import Data
from optatlas.training.cdro.saved import save_policy
from optatlas.training.cdro.selector import FEATURES
from optatlas.training.cdro.settings import Effort
from optatlas.training.cdro.trainer import Round, draw_batches
from optatlas.training.cdro.tuning import default_rates, settle, tune

log = logging.getLogger("optatlas.cdro")


def main(step: Step) -> None:
    for seed in step.seeds():
        for name, effort in step.setting("efforts", dict[str, Effort]).items():
            with watch(step):
                repair(step, name, effort, seed)


def repair(step: Step, name: str, effort: Effort, seed: int) -> None:
    folder = start_folder(step.input("prepare").folder, name, seed)
    data, own = Data.load(folder / "data.json"), folder / "model"

    def load() -> Policy:
        model = own if own.exists() else step.setting("model", str)
        return open_policy(model, data.task, step.device, seed)

    policy = load()
    settings, count = settle(effort, policy, data.train)
    width, encoder = policy.backbone.width, isinstance(policy, Classifier)
    rates = effort.rates or default_rates(width, step.method_name, encoder=encoder)[:count]
    del policy
    if step.optional("case", bool):
        tried = ", ".join(f"{rate:g}" for rate in rates)
        log.info("%d steps of %d triples, at the rates %s", settings.steps, settings.batch, tried)
    policy, history, trials = tune(
        step.method(Method), load, data.train, data.validation, rates, settings, seed
    )
    measure, matrices = partial(step.measure, problem=name), list(policy.backbone.matrices)
    measure("validation_accuracy", trials[0].accuracy)
    measure("validation_loss", trials[0].loss, "nats")
    record(step, policy, data, name, step.method_name)
    measure("rate", trials[0].lr)
    measure("training_time", np.median([trial.seconds for trial in trials]), "s", timed=True)
    measure("state_size", history.state_bytes / 1e6, "MB")
    if history.rounds:
        chosen = np.array([made.chosen for made in history.rounds])
        measure("matrices_at_a_time", chosen[0].sum())
        measure("matrices_ever", chosen.any(0).sum())
    if learnt := [made for made in history.rounds if len(made.weights)]:
        rounds = {key: [getattr(made, key) for made in learnt] for key in vars(learnt[0])}
        places = [place_of(matrix) for matrix in matrices]
        write_json(
            step / f"scores/{slug(name)}-{seed}.json",
            rounds | {"places": places, "names": FEATURES},
        )
    if step.optional("case", bool):
        save_policy(step / "model", policy)
        write_json(
            step / "scores/trials.json", {"trials": list(map(vars, trials)), **dict(settings)}
        )
    if step.optional("rank", bool):
        if not learnt:  # another method was forced: one round on the untouched model ranks them
            del policy
            policy = load()
            triples = [
                t for batch in draw_batches(policy, data.train, settings, seed) for t in batch
            ]
            learnt = list(filter(None, [Chooser(policy, triples, settings, "learnt", seed)(0)]))
        write_matrices(step.public / "matrices.csv", matrices, learnt)


def write_matrices(path: Path, names: list[str], rounds: list[Round]) -> None:
    """Ranked by the selector's mean probability over the rounds."""
    mean, last = np.mean([made.scores for made in rounds], 0), rounds[-1]
    times = np.sum([made.chosen for made in rounds], 0)
    columns = [
        "rank",
        "matrix",
        "layer",
        "kind",
        "probability",
        "last_probability",
        "rounds_chosen",
    ]
    rows = [
        [
            rank,
            names[j],
            *(place_of(names[j]) or ()),
            mean[j],
            last.scores[j],
            times[j],
            *last.features[j],
        ]
        for rank, j in enumerate(np.argsort(-mean, kind="stable"), 1)
    ]
    write_table(path, [*columns, *FEATURES], rows)
