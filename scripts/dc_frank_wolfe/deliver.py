"""Hand over the best permutation or point."""

from typing import Any

from optatlas.core.intervals import exact
from optatlas.firstorder.meter import CONVERGED, EXHAUSTED, STALLED
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Listing, Score
from optatlas.report.matchup import Matchup
from optatlas.report.wording import number
from optatlas.studies.shared.firstorder.runs import hand_over, outcomes, skips

ADVICE = {
    EXHAUSTED: "Raise calls or seconds.",
    STALLED: "The point is not shown to be stationary; raise tolerance, or try another start.",
}


def main(step: Step) -> None:
    name = "assign" if step.inputs("assign") else "fit"
    runs, case = outcomes(step, name), step.inputs(name)[0].spec.settings["case"]
    sign = -1 if case["goal"] == "max" else 1
    least = min(sign * run["value"] for run in runs.values())

    def excess(method: str) -> float:
        """Values that agree to the tolerance tie."""
        run = runs[method]
        above = sign * run["value"] - least
        return above if above > case["tolerance"] * (run.get("first", least) - least) else 0

    pair = Matchup.pick(sorted(runs, key=lambda m: (excess(m), runs[m]["status"] != CONVERGED)))
    method, best, outcome = pair.method, runs[pair.method], pair.by_rank(excess)
    sentence = "; ".join(f"{step.labels[m]} reached {runs[m]['value']:.15g}" for m in pair.names)
    if outcome == "better" and not method.startswith("dcfw"):
        sentence += f". {step.labels[method]} wins"
    notes, warnings = [best["about"], *skips(step)], list[str]()
    if name == "assign":
        sentence += against_known(step, best, sign, method)
        notes.append("The cost is recomputed on the file's own numbers. It is not proved optimal.")
        warnings += filter(None, [best["warning"]])
    else:
        notes.append(
            f"The Frank-Wolfe gap is {number(best['gap'])}. At 0 a point is stationary, no more."
        )
    if best["status"] == EXHAUSTED or (name == "fit" and best["status"] != CONVERGED):
        warnings.append(
            f"Not converged: {best['status']}. {ADVICE.get(best['status'], '')}".strip()
        )
    rows = [
        [step.labels[m], f"{run['value']:.15g}", number(run["seconds"]), run["status"]]
        for m, run in runs.items()
    ]
    label = "Cost" if name == "assign" else "Objective"
    hand_over(step, name, method, warnings)
    pair.findings(
        Headline(label, exact(best["value"])),
        outcome,
        sentence + ".",
        notes=notes,
        warnings=warnings,
        tables=[
            Listing("Runs", ["method", label.lower(), "seconds to reach it", "how it ended"], rows)
        ],
        score=Score(label.lower(), label, higher_is_better=sign < 0),
    ).save(step.public)


def against_known(step: Step, best: dict[str, Any], sign: int, method: str) -> str:
    if (known := best["known"]) is None:
        return ""
    gap = 100 * sign * (best["value"] - known) / (abs(known) or 1)
    step.measure(
        "gap_to_best_known",
        gap,
        "%",
        timed=True,
        problem=step.inputs("assign")[0].problem,
        method=method,
    )
    return f". The gap to the best known value, {known:.15g}, is {number(gap)}%"
