"""Judge the benchmark's claims."""

import numpy as np

from optatlas.core.files import read_json
from optatlas.core.intervals import exact
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Score
from optatlas.report.matchup import Matchup
from optatlas.report.wording import number
from optatlas.studies.mecefo import verdicts
from optatlas.studies.mecefo.throughput import PAPER_PROBLEM

NOTES = (
    "The method is a reconstruction from published summaries of the paper, which simulates its "
    "failures. The process design and the balanced policies are ours.",
    "Modelled throughput gives each rank a processor and free communication, and uses the measured "
    "cost of a degraded block. Wall throughput misleads where ranks share cores.",
    "A restart on a spare needs an idle node, and is modelled with this small model's times to "
    "save and to start. It is not the baseline of the headline.",
)


def main(step: Step) -> None:
    metrics, methods = step.metrics(), [job.method for job in step.inputs("train")]
    drops = {m: verdicts.one(metrics, "drop_high", m, PAPER_PROBLEM) for m in methods}
    method = "mecefo" if "mecefo" in methods else methods[0]
    rivals = [m for m in methods if m not in (method, "mecefo_balanced", "restart", "no_failure")]
    pair = Matchup(method, min(rivals, key=drops.__getitem__, default=None))
    sentence = f"Under frequent failures {step.labels[method]} loses {number(drops[method])}%"
    sentence += " of the modelled throughput of 4 x 8 ranks"
    for other in filter(drops.__contains__, (*pair.names[1:], "mecefo_balanced")):
        sentence += f"; '{step.labels[other]}' loses {number(drops[other])}%"
    curves = step.curves()
    times = [np.load(file) for file in step.input("parts").folder.glob("times/*.npy")]
    claims = [
        *verdicts.throughput(curves, drops, step.labels),
        *verdicts.costs(metrics, times),
        *verdicts.quality(metrics, step.labels),
        *verdicts.theory(curves),
        *verdicts.takeover(metrics),
    ]
    for drill in step.inputs("drill"):
        struck = read_json(drill / "faults.json")
        claims += verdicts.survival(struck["planned"], struck["faults"])
    pair.findings(
        Headline("Throughput lost under frequent failures", exact(drops[method]), "%"),
        pair.by_value(drops),
        sentence + ".",
        claims,
        NOTES,
        score=Score(
            "drop_high", "Throughput lost", [PAPER_PROBLEM], references=["restart"], exact=True
        ),
    ).save(step.public)
