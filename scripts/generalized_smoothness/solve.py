"""Run one procedure on each of its problems."""

import math

import numpy as np

from optatlas.core.seeds import derive_seed
from optatlas.firstorder.decrease.driver import REACHED, Descent, descend
from optatlas.firstorder.decrease.task import Procedure
from optatlas.pipeline.step import Step
from optatlas.studies.generalized_smoothness.instances import build
from optatlas.studies.generalized_smoothness.keys import Instance
from optatlas.studies.shared.firstorder.runs import skipping, trace

RECOVERED = 0.05


def main(step: Step) -> None:
    procedure = step.method(Procedure)
    for seed in step.seeds():
        for name, p in step.setting("problems", dict[str, Instance]).items():
            with skipping(step, name):
                runs, errors = [], []
                for repeat in range(p.repeats):
                    landscape, error = build(p, np.random.default_rng([seed, repeat]))
                    own = derive_seed(seed, repeat)
                    runs.append(
                        descend(
                            landscape, procedure, eps=p.eps, calls=p.calls, seed=own, eager=False
                        )
                    )
                    errors.append(error(runs[-1].x))
                measure(step, name, runs, np.array(errors))


def measure(step: Step, name: str, runs: list[Descent], errors: np.ndarray) -> None:
    """Each figure is a mean over the repeats."""
    done = np.array([run.status == REACHED for run in runs])
    certified = np.array([run.certified for run in runs])
    calls = np.array([sum(run.counts.values()) for run in runs])
    figures = {
        "calls_to_target": np.where(done, calls, math.inf),
        "calls_to_minimum": np.where(done & certified, calls, math.inf),
        "certified": certified,
        "error": errors,
        "recovered": errors <= RECOVERED,
        "certified_but_wrong": certified & (errors > RECOVERED),
    }
    if any(run.ledger["promised"].any() for run in runs):
        figures["promises_kept"] = np.concatenate([run.ledger["kept"] for run in runs])
        figures["share_of_bound"] = np.array(max(r.ledger["calls"].sum() / r.bound for r in runs))
    if step.method_name == "perturbed_gd" and len(runs[0].ledger):
        figures["first_call"] = np.array([run.ledger["calls"][0] for run in runs])
    for metric, values in figures.items():
        step.measure(metric, values.mean(), problem=name)
    seconds = np.mean([run.trace["seconds"][-1] for run in runs])
    step.measure("time", float(seconds), "s", timed=True, problem=name)
    trace(step, "loss", runs[0].trace["loss"], {"oracle calls": runs[0].trace["calls"] + 1}, name)
