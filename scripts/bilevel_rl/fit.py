"""Fit a reward to the user's table, learn a policy for it, and propose the next pairs."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from optatlas.bilevel.apply import POLICY, REWARD
from optatlas.bilevel.environments import MAX_CHOICES, Task, open_task
from optatlas.bilevel.models import Policy, Reward
from optatlas.bilevel.offline import fit_table, log_scales, logged_choices, next_pairs, write_pairs
from optatlas.bilevel.pairs import Pairs
from optatlas.bilevel.preferences import reinforce
from optatlas.bilevel.records import Log, read_log, read_preferences
from optatlas.bilevel.rollouts import play
from optatlas.bilevel.scoring import correlation, totals
from optatlas.bilevel.settings import Training
from optatlas.bilevel.setup import Setup
from optatlas.bilevel.surrogate import Surrogate
from optatlas.core.errors import InputError, listing
from optatlas.core.intervals import mean_interval, proportion_interval
from optatlas.core.seeds import derive_seed
from optatlas.pipeline.step import Step
from optatlas.report.findings import Findings, Headline, compare
from optatlas.report.wording import number
from optatlas.studies.bilevel_rl.names import RANDOM
from optatlas.studies.bilevel_rl.records import episode_count, record_accuracy, save_scatter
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


def warnings_about(pairs: Pairs) -> list[str]:
    sizes, ended = np.diff(pairs.spans)[..., 0], pairs.ended()
    uneven = ((sizes < sizes[:, ::-1]) & ~ended).any(1).sum()
    text = f"In {uneven} pairs the segments differ in length; they are compared by total reward."
    return [text] if uneven else []


def matching(task: Task, logged: Log, file: Path) -> Task:
    found = len(logged.observations), len(logged.actions)
    if found != (task.observations, len(task.low)):
        raise InputError(
            f"{file}: has {found[0]} obs_* and {found[1]} act_* columns, but {task.name} needs "
            f"{task.observations} and {len(task.low)}; add the missing column, or change env"
        )
    return task


def with_choices(logged: Log, task: Task, file: Path) -> Log:
    """The log, with the environment's discrete actions if it has those."""
    if not task.choices:
        return logged
    logged = replace(logged, choices=range(int(task.low[0]), int(task.high[0]) + 1))
    try:
        log_scales(logged).inputs(logged.rows)
    except InputError as error:
        raise InputError(f"{file}: in {logged.actions[0]}, {error}") from None
    return logged


def as_stated(logged: Log, discrete: bool | None, file: Path, warnings: list[str]) -> Log:
    """With no environment, the key or else the values say whether actions are discrete."""
    choices = None if discrete is False else logged_choices(logged)
    if discrete and not choices:
        raise InputError(
            f"{file}: discrete actions must be one act_* column of 2 to {MAX_CHOICES} evenly "
            "spaced whole numbers; number them from 0, or set env"
        )
    if choices and discrete is None:
        warnings.append(
            f"{logged.actions[0]} has only whole numbers, so it is read as a choice among "
            f"{len(choices)} actions; set discrete to true or false."
        )
    elif discrete is None and not (logged.rows[:, len(logged.observations) : -1] % 1).any():
        warnings.append(
            "The actions are whole numbers, but are read as amounts, so the policy may answer "
            "between them; number any choices from 0 in one column, or set discrete=false."
        )
    return replace(logged, choices=choices)


def try_out(
    step: Step, task: Task, policy: Policy, reward: Reward, warnings: list[str], *, real: bool
) -> str:
    """Play the policy beside random actions, and say how that went."""
    (seed,), count = step.spec.seeds, episode_count(step, task)
    entrants = {step.method_name: policy, RANDOM: None}
    tests = {name: play(task, p, count, derive_seed(seed, "test")) for name, p in entrants.items()}
    learned = [np.array([reward.of_rows(e.rows).sum() for e in test]) for test in tests.values()]
    own = [totals(test) for test in tests.values()]
    for name, by_learned, by_own in zip(tests, learned, own, strict=True):
        step.measure("learned_return", by_learned.mean(), method=name, seed=seed)
        if real:
            step.measure("return", by_own.mean(), method=name, seed=seed)
    if compare(mean_interval(learned[0] - learned[1]), 0) != "better":
        warnings.append("The policy earns no more learned reward than random actions; raise steps.")
    ours, aimless = (number(values.mean()) for values in (own if real else learned))
    if real:
        every = [episode for test in tests.values() for episode in test]
        np.savez(step / "pictures/returns.npz", names=list(tests), values=own)
        save_scatter(step, reward, every)
        if correlation(reward, every) < -0.3:
            warnings.append(
                "The reward opposes the environment's own: 1 must mean that b is better."
            )
    kind = "the environment's own return" if real else "its learned return in the fitted model"
    return f"For the policy, {kind} is {ours}, against {aimless} for random actions."
