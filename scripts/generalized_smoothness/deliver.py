"""Hand over the lowest certified point or, where several tie, the cheapest."""

import math
from typing import Any

from optatlas.core.intervals import exact
from optatlas.firstorder.decrease.task import UNBOUNDED
from optatlas.firstorder.meter import DIVERGED, EXHAUSTED, STALLED
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Listing, Score
from optatlas.report.matchup import Matchup
from optatlas.report.wording import number
from optatlas.studies.shared.firstorder.runs import hand_over, outcomes, skips

ADVICE = {
    EXHAUSTED: "Raise calls or seconds.",
    STALLED: "Raise eps: the loss may have a kink there, or too much rounding.",
    DIVERGED: "The lowest point met is delivered.",
    UNBOUNDED: "The loss has no minimum, so the start itself is delivered and examined.",
}
TIE = 1e-9


def main(step: Step) -> None:
    runs = outcomes(step, "fit")
    passed = [run for run in runs.values() if run["certified"]] or runs.values()
    least = min(run["loss"] for run in passed)

    def rank(name: str) -> tuple[bool, bool, float, int]:
        run = runs[name]
        above = run["loss"] - least
        above *= above > TIE * abs(run["first"] - least)
        return not run["certified"], run["status"] != UNBOUNDED, above, run["oracle_calls"]

    pair = Matchup.pick(sorted(runs, key=rank))
    method, best = pair.method, runs[pair.method]
    score = Score("loss", "Loss")  # calls spent on a saddle would look like a saving
    if best["certified"]:
        score = Score("calls_to_best_point", "Oracle calls to the best point found")
    for job in step.inputs("fit"):
        if job.method in runs and best["certified"]:
            *standing, calls = rank(job.method)
            cost = calls if tuple(standing) == rank(method)[:-1] else math.inf
            labels: dict[str, Any] = {"problem": job.problem, "method": job.method}
            step.measure("calls_to_best_point", cost, seed=job.seeds[0], **labels)
    sentence = f"Verdict: {best['verdict']}. " + " ".join(
        f"{step.labels[m]} reached {runs[m]['loss']:.10g} in {runs[m]['oracle_calls']:,} oracle "
        f"calls ({runs[m]['verdict']})."
        for m in pair.names
    )
    warnings = best["warnings"]
    if not best["certified"]:
        warnings.append(f"Not certified: {best['verdict']}. {best['reason']}")
        if best["status"] in ADVICE and method != "certify":
            warnings.append(f"Not converged: {best['status']}. {ADVICE[best['status']]}")
    keys = ("loss", "gradient_norm", "least_eigenvalue", "oracle_calls")
    rows = [
        [step.labels[m], *(number(run[key]) for key in keys), run["verdict"], run["status"]]
        for m, run in runs.items()
    ]
    columns = ["method", *(key.replace("_", " ") for key in keys), "verdict", "how it ended"]
    notes = [*best["notes"], "A certificate is local: a lower minimum may lie elsewhere."]
    hand_over(step, "fit", method, warnings)
    pair.findings(
        Headline("Least curvature found", exact(best["least_eigenvalue"])),
        pair.by_rank(rank),
        sentence,
        notes=[*notes, *skips(step)],
        warnings=warnings,
        tables=[Listing("Runs", columns, rows)],
        score=score,
    ).save(step.public)
