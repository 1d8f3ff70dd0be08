"""Deliver the policy that does best on validation episodes, and report it on test episodes.

The judge is the environment's return, or the user's teacher where there is one.
"""

import logging
import shutil

import numpy as np

from optatlas.bilevel.apply import POLICY, REWARD
from optatlas.bilevel.environments import open_task
from optatlas.bilevel.models import Policy, Reward
from optatlas.bilevel.rollouts import Batch, play
from optatlas.bilevel.scoring import duels, totals
from optatlas.bilevel.settings import Training
from optatlas.bilevel.teachers import load_teacher
from optatlas.core.files import read_json
from optatlas.core.intervals import mean_interval, proportion_interval
from optatlas.core.seeds import derive_seed
from optatlas.pipeline.step import Step
from optatlas.report.findings import Findings, Headline, Score, compare
from optatlas.report.wording import number
from optatlas.studies.bilevel_rl.names import RANDOM
from optatlas.studies.bilevel_rl.records import episode_count, save_scatter

log = logging.getLogger("optatlas.bilevel")


def main(step: Step) -> None:
    jobs, (seed,) = {job.method: job for job in step.inputs("train")}, step.spec.seeds
    task = open_task(step.setting("env", str), step.setting("training", Training).time_limit)
    teacher, count = load_teacher(step.optional("teacher", str)), episode_count(step, task)
    policies = {name: Policy.load(job / "artefacts" / POLICY) for name, job in jobs.items()}
    runs = {name: read_json(job / "run.json") for name, job in jobs.items()}
    segment = next(iter(runs.values()))["segment"]

    def leads(first: list[Batch], second: list[Batch]) -> np.ndarray:
        """Positive where the first episode of a pair is the better."""
        if teacher:
            return duels(teacher, first, second, segment, seed) - 0.5
        return totals(first) - totals(second)

    method, *others = jobs
    if others:
        starts = derive_seed(seed, "validation")
        tried = {name: play(task, policy, count, starts) for name, policy in policies.items()}
        scores = {method: 0.0} | {name: leads(tried[name], tried[method]).sum() for name in others}
        method, *others = sorted(scores, key=lambda name: -scores[name])
    shutil.copytree(jobs[method] / "artefacts", step.public, dirs_exist_ok=True)

    tests = {
        name: play(task, policies.get(name), count, derive_seed(seed, "test"))
        for name in (method, *others, RANDOM)
    }
    returns = {name: totals(episodes) for name, episodes in tests.items()}
    for name, values in returns.items():
        step.measure("return", values.mean(), method=name, seed=seed)
    np.savez(step / "pictures/returns.npz", names=list(returns), values=list(returns.values()))
    save_scatter(step, reward := Reward.load(step.public / REWARD), tests[method] + tests[RANDOM])

    over_random = leads(tests[method], tests[RANDOM])
    ahead = {name: leads(tests[method], tests[name]) for name in others}
    lead = next(iter(ahead.values()), np.empty(0))
    headline = Headline("Return", mean_interval(returns[method]))
    sentence = f"{step.labels[method]} has a mean return of {number(returns[method].mean())}"
    sentence += "".join(f", {step.labels[o]} {number(returns[o].mean())}" for o in others[:1])
    sentence += f" and random actions {number(returns[RANDOM].mean())}, in {count} test episodes."
    score = Score("return", "Mean return", higher_is_better=True, references=[RANDOM])
    if teacher:
        score = Score(
            "preferred",
            "Share preferred to the delivered policy",
            higher_is_better=True,
            relative=True,
        )
        step.measure("preferred", 0.5, method=method, seed=seed)
        for name, duel in ahead.items():
            step.measure("preferred", 0.5 - duel.mean(), method=name, seed=seed)
        wins = proportion_interval(int((over_random > 0).sum()), len(over_random))
        headline = Headline("Share preferred to random actions", wins)
        sentence = (
            f"Your teacher prefers {step.labels[method]} to random actions {tally(over_random)}"
        )
        sentence += "".join(f", and to {step.labels[o]} {tally(lead)}" for o in others[:1]) + "."

    run, warnings = runs[method], []
    if compare(mean_interval(over_random), 0) != "better":
        warnings.append("The policy does not clearly beat random actions; raise steps or labels.")
        log.warning("%s", warnings[0])
    notes = [
        f"The policy is {policies[method].kind} and the reward {reward.kind}, from "
        f"{run['asked']:,} pairs of {segment} steps and {run['steps']:,} environment steps, at a "
        f"discount of {run['discount']}.",
        f"The reward orders {sum(run['hits'])} of {len(run['hits'])} held-out pairs as the teacher "
        "does. They are random pairs from all stages of training, without ties.",
        "Choosing and testing showed your teacher further pairs, one an episode. The returns in "
        "the table are the environment's own, which played no part."
        if teacher
        else "The teacher was simulated from the environment's own reward; set teacher for yours.",
    ]
    baseline, outcome = others[0] if others else None, compare(mean_interval(lead), 0)
    found = Findings(headline, method, baseline, outcome, sentence, (), notes, warnings, (), score)
    found.save(step.public)


def tally(leads: np.ndarray) -> str:
    return f"in {(leads > 0).sum()} of {len(leads)} test pairs, with {(leads == 0).sum()} ties"
