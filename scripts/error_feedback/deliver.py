"""Hand over the advice: the theory's figures, the tuned ones, and the scheme to use."""

import math

import numpy as np

from optatlas.core.files import read_json, write_json
from optatlas.core.intervals import exact
from optatlas.firstorder.feedback.advisor import recommend
from optatlas.firstorder.feedback.simulation import Descent
from optatlas.formats.tables import write_table
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Listing, Score, compare
from optatlas.report.matchup import Matchup
from optatlas.report.wording import number
from optatlas.studies.error_feedback.hook_advice import advise_on_hooks

THEORY = ("certified", "step", "rate", "stability_limit", "rounds", "bytes", "measured_eps")
TUNED = ("step", "rounds", "bytes", "gap")
NOTES = (
    "A rate and its rounds are for a Lyapunov function in the worst case. A tuned step comes from "
    "a short sweep on this problem, and is not certified.",
    "Bytes are what one worker sends, with 32-bit values and indices.",
)


def main(step: Step) -> None:
    (advise_on_hooks if step.inputs("ranks") else advise_on_schemes)(step)


def advise_on_schemes(step: Step) -> None:
    advice, runs = read_json(step.input("advise") / "advice.json"), {}
    schemes, candidates = advice["schemes"], step.setting("candidates", list[str])
    for job in step.inputs("sweep"):
        stored = read_json(job / "tuned.json")
        stored |= {key: float(stored[key]) for key in ("rounds", "gap")}
        run = runs[job.method] = Descent(**stored)
        tuned = {"certified": False, "step": run.step, "rounds": run.rounds, "gap": run.gap}
        entry = schemes.setdefault(job.method, {"certified": False, "basis": "no theory"})
        entry["tuned"] = tuned | {"bytes": run.rounds * run.payload}
        entry["measured_eps"] = np.mean(run.errors or [np.nan])
    known = [name for name in candidates if name in schemes] or list(schemes)
    order = recommend(runs) or sorted(
        known, key=lambda name: (not schemes[name]["certified"], float(schemes[name]["bytes"]))
    )
    compressed = [name for name in order if name != "gd"]
    method, baseline = pair = Matchup.pick(order, compressed[:1])
    write_json(step.public / "advice.json", {"recommended": method, **advice})
    rows = [
        [
            name,
            *(entry.get(key, "") for key in THEORY),
            *(entry.get("tuned", {}).get(key, "") for key in TUNED),
            entry["basis"],
        ]
        for name, entry in schemes.items()
    ]
    table = Listing(
        "Advice", ["scheme", *THEORY, *(f"tuned_{key}" for key in TUNED), "basis"], rows
    )
    write_table(step.public / "advice.csv", table.columns, table.rows)

    def figures(name: str) -> dict:
        return schemes[name].get("tuned", schemes[name])

    def told(name: str) -> str:
        found = figures(name)
        start = (
            f"{step.labels[name]} at the {'tuned' if runs else 'best'} step {number(found['step'])}"
        )
        if runs and math.isinf(found["rounds"]):
            return f"{start} gets only to a gap of {number(found['gap'])}"
        sent = number(float(found["bytes"]) / 1e3)
        return f"{start} takes {number(found['rounds'])} rounds and {sent} kB"

    own, other = (
        float(figures(name)["bytes"]) if name else math.nan for name in (method, baseline)
    )
    warnings = (
        []
        if schemes[method]["certified"]
        else [f"{step.labels[method]} has {schemes[method]['basis']}."]
    )
    if runs and math.isinf(own):
        warnings.append("It did not reach the accuracy; raise rounds or l2, or compress less.")
    if other < own and baseline == "gd":
        warnings.append("Sending whole gradients takes fewer bytes in all than this compressor.")
    score = Score("tuned_bytes", "Bytes to reach the target", average="geometric")
    if math.isinf(own):
        score = Score("final_gap", "Gap to the minimum at the end", average="geometric")
    pair.findings(
        Headline(f"Step for {step.labels[method]}", exact(figures(method)["step"])),
        compare(exact(other - own), 0),
        "; ".join(map(told, pair.names)) + ".",
        warnings=warnings,
        notes=[
            ", ".join(f"{key} = {number(advice[key])}" for key in ("mu", "L", "eps")) + ".",
            *NOTES,
        ],
        tables=[table],
        score=score if runs else None,
    ).save(step.public)
