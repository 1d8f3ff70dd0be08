"""Hand over the model with the least validation error, and say how good it is."""

import shutil

import numpy as np

from optatlas.core.files import write_text
from optatlas.core.intervals import ratio_interval, size_interval
from optatlas.emulators.fields import SPACE, Field
from optatlas.emulators.metrics import ratio_of_means
from optatlas.formats.tables import write_table
from optatlas.pipeline.step import Step
from optatlas.report.findings import Findings, Headline, Listing, compare
from optatlas.report.wording import number
from optatlas.studies.emulators.comparison import EQUATIONS, Results
from optatlas.studies.emulators.data import Data, learnt, rollouts

FEW_TRAJECTORIES, LISTED_STEPS = 5, 20
# Shares of persistence's error: above the first a model is no better, and above the second an
# equation is not to be read as the data's law.
NO_BETTER, POOR_EQUATION = 0.95, 0.3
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
    found, equation_notes = equation(step, data, still[:, last].mean())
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
        f"{first} against {' and '.join(others)}.{verdict}{found}",
        warnings=warnings,
        notes=[
            EXPECTED if data.has_reference else UNDEFINED,
            *equation_notes,
            *learnt(job)["invariants"],
            described(data),
            *data.about["notes"],
        ],
        tables=[Listing("Errors step by step", ["step", *names], table)],
    ).save(step.public)


def equation(step: Step, data: Data, persistence: float) -> tuple[str, list[str]]:
    """Write ``equation.txt``. Gives a sentence for the headline, if it is earned, and notes."""
    jobs = [job for job in step.inputs("train") if learnt(job)["equation"]]
    if not jobs:
        return "", []
    job = min(jobs, key=lambda job: job.method != "equation")
    lines, domain = learnt(job)["equation"], data.domain
    error = data.errors(rollouts(job), data.truth())[:, -1].mean()
    units = ["t in frames"] * (not domain.dt) + ["length in grid points"] * (not domain.spacing)
    stated = f", with {' and '.join(units)}" if units else ""
    unit = (
        f"The equation is written{stated[1:]}; the keys dt and dx set your units."
        if units
        else "The equation is in the data's units."
    )
    who = "Alone" if job.method == "equation" else "With its network"
    about = (
        f"{unit} {who}, it has a test error of "
        f"{number(error)}, where persistence has {number(persistence)}."
    )
    if not (good := error < POOR_EQUATION * persistence):
        about += " It describes the data poorly, so do not read it as their law."
    write_text(step.public / "equation.txt", "\n".join([*lines, "", about, ""]))
    sentence = f"The equation found is {'; '.join(lines)}{stated}."
    if good:
        return f" {sentence}", [about]
    return "", [f"{sentence} {about}"]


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
    axes = axes.replace("S", "", max(0, axes.count("S") - 1))
    dtype, components = (
        (complex, predicted.shape[2] // 2) if data.about["complex"] else (float, predicted.shape[2])
    )
    axes += "C" * (components > 1 and "C" not in axes)  # the fields of several arrays
    like = Field("", np.empty([components if axis == "C" else 1 for axis in axes], dtype), axes)
    arranged = [like.arrange(rollout) for rollout in predicted]
    np.savez(
        step.public / "rollouts.npz",
        rollouts=np.stack(arranged, axes.index("S")) if "S" in axes else arranged[0],
        axes=axes,
        trajectories=data.about["test"]["samples"],
        first_frame=data.about["test"]["first"],
    )
