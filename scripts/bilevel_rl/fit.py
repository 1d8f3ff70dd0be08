"""Fit a reward to the user's table, learn a policy for it, and propose the next pairs."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from optatlas.bilevel.apply import POLICY, REWARD
from optatlas.bilevel.environments import open_task
from optatlas.bilevel.offline import fit_table, next_pairs, write_pairs
from optatlas.bilevel.preferences import reinforce
from optatlas.bilevel.records import read_log, read_preferences
from optatlas.bilevel.settings import Training
from optatlas.bilevel.setup import Setup
from optatlas.bilevel.surrogate import Surrogate
from optatlas.core.errors import listing
from optatlas.core.intervals import proportion_interval
from optatlas.pipeline.step import Step
from optatlas.report.findings import Findings, Headline
from optatlas.studies.bilevel_rl.logs import as_stated, matching, warnings_about, with_choices
from optatlas.studies.bilevel_rl.records import record_accuracy
from optatlas.studies.bilevel_rl.trying import try_out
from optatlas.studies.shared.events import watch

log = logging.getLogger("optatlas.bilevel")
FIXED = (
    "A fixed table does not depend on the policy, so the two-policy method and alternating "
    "training are the same thing here: fit the reward, then learn a policy. That is what was run."
)


def main(step: Step) -> None:
    training, file = step.setting("training", Training), step.setting("trajectories", Path)
    logged, seed = read_log(file), next(step.seeds())
    pairs = read_preferences(step.setting("table", Path), logged, training.segment or 25)
    warnings = warnings_about(pairs)
    if env := step.optional("env", str):
        task = matching(open_task(env, training.time_limit), logged, file)
        logged = with_choices(logged, task, file)
    else:
        logged = as_stated(logged, step.optional("discrete", bool), file, warnings)
        task = (surrogate := Surrogate(logged, seed)).task()
        warnings.append(
            "The policy was trained in a model fitted to the trajectories, and has not run in the "
            f"real system; set env for that. The model explains {surrogate.explained.min():.0%} of "
            "a step's change in its worst observation."
        )
    fitted = fit_table(logged, pairs, training.reward, seed, step.device)
    reward = replace(fitted.fit.reward, shapes=task.shapes)
    proposed = next_pairs(logged, pairs, fitted.fit, step.setting("pairs", int), seed)
    setup = Setup(task, training, seed, step.device)
    if setup.first.terminated.any() and not logged.rows[:, -1].any():
        warnings.append(
            f"Episodes of {task.name} can terminate, but none in {file.name} does, so the reward "
            "cannot tell whether that is good; add a column called terminated."
        )
    with watch(step):
        policy = reinforce(setup, reward).policy
    reward.save(step.public / REWARD)
    replace(policy, columns=reward.columns).save(step.public / POLICY)
    write_pairs(step.public / "next_pairs.csv", logged, proposed)
    np.save(step / "pictures/pairs.npy", [pairs.logits(reward), pairs.labels])
    step.measure("labels", len(pairs))
    record_accuracy(step, fitted.hits)

    right, tested = int(fitted.hits.sum()), len(fitted.hits)
    accuracy = proportion_interval(right, tested)
    if accuracy.low <= 0.5:
        warnings.append(
            "The reward is not clearly better than chance on held-out pairs; label more."
        )
    sentence = f"The {reward.kind} reward orders {right} of {tested} held-out pairs as labelled. "
    sentence += try_out(step, task, policy, reward, warnings, real=bool(env))
    for warning in warnings:
        log.warning("%s", warning)
    notes = [
        FIXED,
        f"Both models take the columns in this order: {listing(reward.columns)}.",
        f"The {len(pairs):,} labelled pairs refer to {file.name}, with {len(logged.rows):,} steps. "
        "The delivered reward was then fitted to all of them. Add the rows of next_pairs.csv to "
        "the table, label them, and run again.",
    ]
    headline = Headline("Held-out accuracy", accuracy)
    Findings(headline, "fit_once", None, "not compared", sentence, (), notes, warnings).save(
        step.public
    )
