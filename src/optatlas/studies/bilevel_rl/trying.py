"""Trying out the policy that was learnt from a table."""

import numpy as np

from optatlas.bilevel.environments import Task
from optatlas.bilevel.models import Policy, Reward
from optatlas.bilevel.rollouts import play
from optatlas.bilevel.scoring import correlation, totals
from optatlas.core.intervals import mean_interval
from optatlas.core.seeds import derive_seed
from optatlas.pipeline.step import Step
from optatlas.report.findings import compare
from optatlas.report.wording import number
from optatlas.studies.bilevel_rl.names import RANDOM
from optatlas.studies.bilevel_rl.records import episode_count, save_scatter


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
