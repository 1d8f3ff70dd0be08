"""Hand over the best solution: on held-out rows where there is noise, and else by its residual."""

import math
import shutil

import numpy as np
import tifffile

from optatlas.core.errors import listing
from optatlas.core.files import read_json
from optatlas.core.intervals import exact
from optatlas.firstorder.meter import DIVERGED, EXHAUSTED, STALLED
from optatlas.formats.tables import write_table
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Listing, Score
from optatlas.report.matchup import Matchup
from optatlas.report.wording import number
from optatlas.studies.reg_sgd import fitting
from optatlas.studies.shared.firstorder.runs import ARTEFACTS, hand_over, outcomes, skips

ADVICE = {
    EXHAUSTED: "Raise steps or seconds.",
    DIVERGED: "Lower step or strength.",
    STALLED: "Rounding leaves the solution unsure, however small its residual: the matrix is "
    "nearly singular, or its rows or columns differ hugely in size. Rescale them, or set noise.",
}


def main(step: Step) -> None:
    runs = outcomes(step, "fit")
    key, rank = fitting.score(runs), fitting.ranking(runs)
    held = key == "held_out_residual"
    pair = Matchup.pick(order := sorted(runs, key=rank))
    method, best, outcome = pair.method, runs[pair.method], pair.by_rank(rank)
    sentence = f"The {'held-out' if held else 'relative'} residual is " + ", ".join(
        f"{number(runs[m][key])} for {step.labels[m]} ({runs[m]['status']})" for m in order
    )
    sentence += f". {step.labels[method]} wins" * (outcome == "better")
    warnings, notes = best["warnings"], best["notes"]
    if best["status"] in ADVICE:
        warnings.append(f"Not converged: {best['status']}. {ADVICE[best['status']]}")
    if "weight" in best:
        notes.append(f"The weight of total variation is {number(best['weight'])}.")
    if step.inputs("slice"):
        notes.append(stack(step, warnings))
    hand_over(step, "fit", method, warnings)
    jobs = {job.method: job for job in step.inputs("fit") if job.method in runs}
    for name in ("reg_sgd", "lsqr", "back_projection", "total_variation"):
        if name in jobs and pair.baseline:
            shutil.copy(jobs[name] / ARTEFACTS / "solution.npy", step.public / f"{name}.npy")
    for name in [m for m in order if (jobs[m] / "outcome/schedule.json").exists()][:1]:
        shutil.copy(file := jobs[name] / "outcome/schedule.json", step.public)
        stored = read_json(file)
        verb = "meets" if stored["guarantees"]["converges"] else "misses"
        notes.append(
            f"The schedule of {step.labels[name]} {verb} the conditions for convergence, and "
            f"leaves {number(stored['null_space_left'])} of a start's null-space part."
        )
    keys = ("relative_residual", *["held_out_residual"] * held, "norm", "steps")
    rows = [
        [step.labels[m], *(number(run[k]) for k in keys), run["status"]] for m, run in runs.items()
    ]
    columns = ["method", *(k.replace("_", " ") for k in keys), "how it ended"]
    pair.findings(
        Headline("Relative residual", exact(best["relative_residual"])),
        outcome,
        sentence + ".",
        notes=[*notes, *skips(step)],
        warnings=warnings,
        tables=[Listing("Runs", columns, rows)],
        score=Score(key, "Held-out residual" if held else "Relative residual"),
    ).save(step.public)


def stack(step: Step, warnings: list[str]) -> str:
    """Write the volume a page at a time, since it may not fit in memory."""
    jobs = step.inputs("slice")
    files = {row: job / f"slices/{row}.npy" for job in jobs for row in job.spec.settings["rows"]}
    shape = (len(files), *np.load(next(iter(files.values()))).shape)
    pages = map(np.load, files.values())
    volume = step.public / "volume.tif"
    tifffile.imwrite(
        volume,
        pages,
        shape=shape,
        dtype="float32",
        photometric="minisblack",
        bigtiff=math.prod(shape) > 1e9,
    )
    runs = {row: read_json(file.with_suffix(".json")) for row, file in files.items()}
    table = [(row, run["residual"]) for row, run in runs.items()]
    write_table(step.public / "slices.csv", ["row", "relative_residual"], table)
    if noted := [row for row, run in runs.items() if run["warnings"]]:
        first = " ".join(runs[noted[0]]["warnings"])
        warnings.append(f"Rows {listing(noted)} needed other corrections. Row {noted[0]}: {first}")
    return f"volume.tif holds {len(files):,} slices, all with the same axis and method."
