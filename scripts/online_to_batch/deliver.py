"""Hand over the lowest objective or, among the runs that converged, the cheapest."""

import math

from optatlas.core.intervals import exact
from optatlas.firstorder.convex.task import NOT_CONVEX
from optatlas.firstorder.meter import DIVERGED, EXHAUSTED, STALLED
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Listing, Score
from optatlas.report.matchup import Matchup
from optatlas.report.wording import number
from optatlas.studies.online_to_batch.held_out import held_out
from optatlas.studies.shared.firstorder.runs import hand_over, outcomes, skips

ADVICE = {
    EXHAUSTED: "Raise calls or tolerance; scale=true helps where columns differ in size.",
    DIVERGED: "The function may be unbounded below or undefined there; set l2 or a constraint.",
    STALLED: "Rounding or a kink hides the rest; raise tolerance, or rescale the variables.",
}


def main(step: Step) -> None:
    runs = outcomes(step, "fit")
    case = step.inputs("fit")[0].spec.settings["case"]
    least = min(run["value"] for run in runs.values())
    bound, root = max(float(run["bound"]) for run in runs.values()), math.sqrt(case["tolerance"])
    # What one run learns of the function holds for all.
    warnings = list(dict.fromkeys(line for run in runs.values() for line in run["warnings"]))
    refuted = bound - least > 1e-7 * max(abs(least), *(abs(run["first"]) for run in runs.values()))
    bound = -math.inf if refuted else min(least, bound)
    if refuted and NOT_CONVEX not in warnings:
        warnings.append(NOT_CONVEX)

    def rank(name: str) -> tuple[bool, float]:
        run = runs[name]
        allowed = min(case["tolerance"] * (run["first"] - least), root * abs(least))
        done = run["converged"] and run["value"] - least <= allowed
        return not done, run["calls"] if done else run["value"]

    pair = Matchup.pick(sorted(runs, key=rank))
    method, best, outcome = pair.method, runs[pair.method], pair.by_rank(rank)
    gap, score = best["value"] - bound, Score("objective", "Objective")
    if not rank(method)[0]:
        score = Score("gradients_to_converge", "Gradients to converge")
        for job in step.inputs("fit"):
            if job.method in runs:
                needed = math.inf if rank(job.method)[0] else runs[job.method]["calls"]
                step.measure(
                    score.metric, needed, problem=job.problem, method=job.method, seed=job.seeds[0]
                )
    sentence = " ".join(
        f"{step.labels[name]} reached {runs[name]['value']:.10g} in {runs[name]['calls']:,} "
        f"gradients ({runs[name]['status']})."
        for name in pair.names
    )
    sentence += f" {step.labels[method]} wins." * (outcome == "better")
    proof = f"The objective is at most {number(gap)} above its minimum."
    if math.isinf(gap):
        why = (
            ", for one run went below another's bound" if refuted else " without l2 or a constraint"
        )
        proof = f"No gap can be certified{why}."
    elif best["converged"] and gap > root * max(abs(best["value"]), 1):
        warnings.append(
            f"{proof} The start was far off; lower tolerance, or start from this result."
        )
    if not best["converged"]:
        advice = ADVICE.get(best["status"], "")
        warnings.append(f"Not converged: {best['status']}. {proof} {advice}".strip())
    rows = [
        [
            step.labels[name],
            f"{run['value']:.12g}",
            number(run["value"] - float(run["bound"])),
            run["calls"],
            run["status"],
        ]
        for name, run in runs.items()
    ]
    columns = ["method", "objective", "its own certified gap", "gradients", "how it ended"]
    notes, doubts, tables = held_out(step)
    warnings += doubts
    hand_over(step, "fit", method, warnings)
    pair.findings(
        Headline("Objective", exact(best["value"])),
        outcome,
        sentence,
        notes=[best["about"], proof, *notes, *skips(step)],
        warnings=warnings,
        tables=[*tables, Listing("Runs", columns, rows)],
        score=score,
    ).save(step.public)
