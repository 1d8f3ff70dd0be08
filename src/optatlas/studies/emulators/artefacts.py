"""The files of a case, beside its model."""

import numpy as np

from optatlas.core.files import write_text
from optatlas.emulators.fields import SPACE, Field
from optatlas.formats.tables import write_table
from optatlas.pipeline.step import Step
from optatlas.report.findings import Listing
from optatlas.report.wording import number
from optatlas.studies.emulators.data import Data, learnt, rollouts

LISTED_STEPS = 20
POOR_EQUATION = 0.3
"""Above this share of persistence's error, an equation is not to be read as the data's law."""


def write_errors(step: Step, columns: dict[str, np.ndarray]) -> Listing:
    """Write ``errors.csv`` from a value for each frame, and list some of its rows."""
    last = len(columns["error"]) - 1
    rows = [[t, *(float(values[t]) for values in columns.values())] for t in range(1, last + 1)]
    write_table(step.public / "errors.csv", ["step", *columns], rows)
    listed = np.unique(np.linspace(0, last - 1, LISTED_STEPS).round().astype(int))
    table = [[t + 1, *map(number, rows[t][1:])] for t in listed.tolist()]
    names = ["ξ" if name == "xi" else name.replace("_", " ") for name in columns]
    return Listing("Errors step by step", ["step", *names], table)


def write_equation(step: Step, data: Data, persistence: float) -> tuple[str, list[str]]:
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


def write_rollouts(step: Step, data: Data, predicted: np.ndarray) -> None:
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
