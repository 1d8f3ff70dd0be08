"""Hand over the model with the least validation error, and say how good it is."""

import shutil

import numpy as np

from optatlas.core.intervals import ratio_interval, size_interval
from optatlas.emulators.metrics import ratio_of_means
from optatlas.pipeline.step import Step
from optatlas.report.findings import Findings, Headline, Score, compare
from optatlas.report.wording import number
from optatlas.studies.emulators import artefacts
from optatlas.studies.emulators.comparison import EQUATIONS, Results
from optatlas.studies.emulators.data import Data, learnt, rollouts

FEW_TRAJECTORIES = 5
NO_BETTER = 0.95  # above this share of persistence's error, a model is no better
UNDEFINED = (
    "The superiority ratio ξ is undefined, since there is no reference: errors are against "
    "held-out trajectories of the solver that taught the model. Set reference to measure it."
)
EXPECTED = (
    "A network trained on long trajectories learns its solver's damping too, so ξ ≥ 1 is usual. "
    "Training on the first steps alone (horizon: 1) is where the paper finds ξ < 1."
)


def main(step: Step) -> None:
    results = Results(step)
    problem, data = next(iter(results.data.items()))
    method = results.trained(problem)[0]
    job, truth = step.input("train", method=method), data.truth()
    shutil.copytree(job / f"models/{job.seeds[0]}", step.public, dirs_exist_ok=True)
    predicted = rollouts(job)
    artefacts.write_rollouts(step, data, predicted)
    own, last = data.errors(predicted, truth), truth.shape[1] - 1
    still = data.errors(np.broadcast_to(data.coarse()[:, :1], truth.shape), truth)
    columns = {"error": own.mean(0), "persistence_error": still.mean(0)}
    warnings = list(data.about["warnings"])
    persistence = f"(persistence: {number(still[:, last].mean())})"
    if data.has_reference:
        baseline, other = "coarse", data.errors(data.coarse(), truth)
        xi = ratio_of_means(own, other)
        columns |= {"coarse_error": other.mean(0), "xi": xi}
        estimate = ratio_interval(own[:, last], other[:, last])
        persistence = f"(persistence: {number(ratio_of_means(still, other)[last])})"
        headline = Headline(
            f"ξ at step {last} {persistence}", estimate, "times the coarse solver's error"
        )
        verdict = f" The model is the better (ξ < 1) at {(xi[1:] < 1).sum()} of {last} steps."
    else:
        alike = EQUATIONS if method in EQUATIONS else [method]
        baseline = next(name for name in results.ranking(problem) if name not in alike)
        rival = step.inputs("train", method=baseline)
        frames = rollouts(rival[0]) if rival else data.frames("test", baseline)
        assert frames is not None
        other, verdict = data.errors(frames, truth), " Without a reference, ξ is undefined."
        label = f"Relative error at step {last} {persistence}"
        headline = Headline(label, size_interval(own[:, last]))
    if not own[:, last].mean() < NO_BETTER * still[:, last].mean():
        warnings.append(
            f"At step {last} the model does no better than keeping the first frame (persistence)."
        )
    scores = {method: own, baseline: other, "persistence": still}
    first, *others = (
        f"{number(e[:, last].mean())} ({results.labels[m]})" for m, e in scores.items()
    )
    found, equation_notes = artefacts.write_equation(step, data, still[:, last].mean())
    if len(truth) < FEW_TRAJECTORIES:
        warnings.append(
            f"The test has only {len(truth)} of the trajectories, so errors are uncertain."
        )

    Findings(
        headline,
        method,
        baseline,
        compare(ratio_interval(own[:, last], other[:, last]), 1, higher_is_better=False),
        f"After {last} steps from held-out states, the relative error is "
        f"{first} against {' and '.join(others)}.{verdict}{found}",
        warnings=warnings,
        notes=[
            EXPECTED if data.has_reference else UNDEFINED,
            *equation_notes,
            *learnt(job)["invariants"],
            described(data),
            *data.about["notes"],
        ],
        tables=[artefacts.write_errors(step, columns)],
        score=Score("final_error", "Error at the last step", references=["zero"]),
    ).save(step.public)


def described(data: Data) -> str:
    train, validation, test = (
        len(data.about[k]["samples"]) for k in ("train", "validation", "test")
    )
    domain = data.domain
    constants = f", with the constants {', '.join(domain.constants)}" if domain.constants else ""
    return (
        f"Read {', '.join(domain.channels)} on a grid of {' × '.join(map(str, domain.grid))}"
        f"{constants} (layout: {data.about['layout']}). Trajectories: {train} to train, "
        f"{validation} to choose the checkpoint and the method, {test} to test."
    )
