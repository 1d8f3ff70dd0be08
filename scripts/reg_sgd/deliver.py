"""Hand over the best solution: on held-out rows where there is noise, and else by its residual."""

import shutil

from optatlas.core.files import read_json
from optatlas.core.intervals import exact
from optatlas.firstorder.meter import CONVERGED, DIVERGED, EXHAUSTED, STALLED
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Listing
from optatlas.report.matchup import Matchup
from optatlas.report.wording import number
from optatlas.studies.shared.firstorder.runs import ARTEFACTS, hand_over, outcomes, skips

ADVICE = {
    EXHAUSTED: "Raise steps or seconds.",
    DIVERGED: "Lower step or strength.",
    STALLED: "Rounding leaves the solution unsure, however small its residual: the matrix is "
    "nearly singular, or its rows or columns differ hugely in size. Rescale them, or set noise.",
}


def main(step: Step) -> None:
    runs = outcomes(step, "fit")
    held = all("held_out_residual" in run for run in runs.values())
    key = "held_out_residual" if held else "relative_residual"

    def rank(name: str) -> tuple[bool, bool, bool, float]:
        status = runs[name]["status"]
        return (
            status == DIVERGED,
            not held and status != CONVERGED,
            status == EXHAUSTED,
            runs[name][key],
        )

    pair = Matchup.pick(order := sorted(runs, key=rank))
    method, best, outcome = pair.method, runs[pair.method], pair.by_rank(rank)
    sentence = f"The {'held-out' if held else 'relative'} residual is " + ", ".join(
        f"{number(runs[m][key])} for {step.labels[m]} ({runs[m]['status']})" for m in order
    )
    sentence += f". {step.labels[method]} wins" * (outcome == "better")
    warnings, notes = best["warnings"], best["notes"]
    if best["status"] in ADVICE:
        warnings.append(f"Not converged: {best['status']}. {ADVICE[best['status']]}")
    hand_over(step, "fit", method, warnings)
    jobs = {job.method: job for job in step.inputs("fit") if job.method in runs}
    for name in ("reg_sgd", "lsqr", "back_projection"):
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
    ).save(step.public)
