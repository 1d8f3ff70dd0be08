"""Hand over the model with the least validation error, and say how good it is."""

import shutil

import numpy as np

from optatlas.core.intervals import ratio_interval, size_interval
from optatlas.emulators.fields import SPACE, Field
from optatlas.emulators.metrics import ratio_of_means
from optatlas.formats.tables import write_table
from optatlas.pipeline.step import Step
from optatlas.report.findings import Findings, Headline, Listing, compare
from optatlas.report.wording import number
from optatlas.studies.emulators.comparison import Results
from optatlas.studies.emulators.data import Data, rollouts

FEW_TRAJECTORIES, LISTED_STEPS = 5, 20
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
    save_rollouts(step, data, predicted)
    own, last = data.errors(predicted, truth), truth.shape[1] - 1
    still = data.errors(np.broadcast_to(data.coarse()[:, :1], truth.shape), truth)
    columns = {"error": own.mean(0), "persistence_error": still.mean(0)}
    warnings = list(data.about["warnings"])
    if data.has_reference:
        baseline, other = "coarse", data.errors(data.coarse(), truth)
        xi = ratio_of_means(own, other)
        columns |= {"coarse_error": other.mean(0), "xi": xi}
        estimate = ratio_interval(own[:, last], other[:, last])
        headline = Headline(f"ξ at step {last}", estimate, "times the coarse solver's error")
        verdict = f" The model is the better (ξ < 1) at {(xi[1:] < 1).sum()} of {last} steps."
    else:
        baseline = next(name for name in results.ranking(problem) if name != method)
        rival = step.inputs("train", method=baseline)
        frames = rollouts(rival[0]) if rival else data.frames("test", baseline)
        assert frames is not None
        other, verdict = data.errors(frames, truth), " Without a reference, ξ is undefined."
        headline = Headline(f"Relative error at step {last}", size_interval(own[:, last]))
    if not own[:, last].mean() < still[:, last].mean():
        warnings.append(f"At step {last} the model does no better than keeping the first frame.")
    if len(truth) < FEW_TRAJECTORIES:
        warnings.append(
            f"The test has only {len(truth)} of the trajectories, so errors are uncertain."
        )

    rows = [[t, *(float(values[t]) for values in columns.values())] for t in range(1, last + 1)]
    write_table(step.public / "errors.csv", ["step", *columns], rows)
    listed = np.unique(np.linspace(0, last - 1, LISTED_STEPS).round().astype(int))
    table = [[t + 1, *map(number, rows[t][1:])] for t in listed.tolist()]
    names = ["ξ" if name == "xi" else name.replace("_", " ") for name in columns]
    Findings(
        headline,
        method,
        baseline,
        compare(ratio_interval(own[:, last], other[:, last]), 1, higher_is_better=False),
        f"After {last} steps from held-out states, the relative error is "
        f"{number(own[:, last].mean())} ({results.labels[method]}) against "
        f"{number(other[:, last].mean())} ({results.labels[baseline]}).{verdict}",
        warnings=warnings,
        notes=[
            EXPECTED if data.has_reference else UNDEFINED,
            described(data),
            *data.about["notes"],
        ],
        tables=[Listing("Errors step by step", ["step", *names], table)],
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


def save_rollouts(step: Step, data: Data, predicted: np.ndarray) -> None:
    """The test rollouts, in a plain array's own axes."""
    axes = data.about["axes"] or "STC" + SPACE[: predicted.ndim - 3]
    lengths = [predicted.shape[2] if axis == "C" else 1 for axis in axes]
    arranged = [Field("", np.empty(lengths), axes).arrange(rollout) for rollout in predicted]
    np.savez(
        step.public / "rollouts.npz",
        rollouts=np.stack(arranged, axes.index("S")) if "S" in axes else arranged[0],
        axes=axes,
        trajectories=data.about["test"]["samples"],
        first_frame=data.about["test"]["first"],
    )
