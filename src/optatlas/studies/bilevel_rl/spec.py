"""The methods, jobs and costs of the bilevel_rl study."""

from pathlib import Path
from typing import Any

from optatlas.bilevel.settings import ApplySettings, Training
from optatlas.core.errors import InputError
from optatlas.pipeline.problems import chosen
from optatlas.pipeline.runs import Run
from optatlas.pipeline.study import LIGHT, Apply, Cost, Study
from optatlas.studies.bilevel_rl.keys import (
    METHODS,
    BilevelBenchmark,
    BilevelCase,
)

SUFFIXES = (".csv", ".tsv", ".txt")


def plan_benchmark(run: Run, settings: BilevelBenchmark) -> None:
    """Every method in every environment, the theory's experiments, then claims and figures."""
    problems = {name: problem for name, problem in settings.problems.items() if problem}
    for name, problem in problems.items():
        given: dict[str, Any] = {"env": problem.env, "episodes": problem.episodes}
        for method in chosen(run, problem.only):
            for block in run.seed_blocks:
                if seeds := [seed for seed in block if seed in settings.seeds[: problem.runs]]:
                    labels: dict[str, Any] = {"problem": name, "method": method, "seeds": seeds}
                    run.add("race", **labels, **given, training=problem.part(Training))
    if not run.jobs:
        raise InputError("settings.bilevel_rl: no chosen method runs on any of the problems")
    run.add("theory", theory=settings.theory)
    for block in run.seed_blocks if settings.shaping_steps else ():
        run.add("shape", seeds=block, steps=settings.shaping_steps)
    run.gather("claims")
    run.gather("plot")


def plan_case(run: Run, case: BilevelCase) -> None:
    """One fit for a table; otherwise the candidates, and the better on validation episodes."""
    labels: dict[str, Any] = {"problem": run.name, "seeds": [case.seed]}
    given: dict[str, Any] = {"training": case.part(Training), "pairs": case.pairs}
    given["tensorboard"] = case.tensorboard
    if table := case.table:
        given["env"] = case.env if isinstance(case.input, Path) else case.input
        given |= {
            "table": table,
            "trajectories": case.episodes_file(table),
            "discrete": case.discrete,
        }
        run.add("fit", **labels, method="fit_once", **given, episodes=case.episodes)
    else:
        given |= {"env": case.input, "teacher": case.teacher}
        for method in run.methods:
            run.add("train", **labels, method=method, **given)
        del given["pairs"], given["tensorboard"]
        run.gather("deliver", **labels, **given, episodes=case.episodes)
    run.gather("plot")


_LEARN = Cost(mem_mb=(1000, 3000, 4000), minutes=(5, 60, 240), gpu=True)
STUDY = Study(
    name="bilevel_rl",
    title="Rewards from preferences (bilevel RL)",
    purpose="Learns a reward and a policy from preferences, with no second derivatives.",
    paper="Gaur, Singh, Bedi, Pasupathy and Aggarwal, On the Sample Complexity Bounds of Bilevel "
    "Reinforcement Learning, NeurIPS 2025, arXiv 2503.17644.",
    brings="a Gymnasium environment and a teacher, or a table of preferences",
    gets="policy.safetensors, reward.safetensors, next_pairs.csv",
    suffixes=SUFFIXES,
    methods=METHODS,
    case_methods=("penalty", "alternating"),
    benchmark=BilevelBenchmark,
    case=BilevelCase,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    problem_keys=("env", "teacher", "time_limit", "episodes"),
    costs={
        "race": _LEARN,
        "theory": Cost(minutes=(5, 15, 240)),
        "shape": Cost(),
        "train": _LEARN,
        "fit": _LEARN,
        "deliver": Cost(),
        "claims": LIGHT,
        "plot": LIGHT,
    },
    apply=Apply("optatlas.bilevel.apply:apply_case", ApplySettings),
)
