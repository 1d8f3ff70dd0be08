"""Judge the benchmark's claims."""

from optatlas.core.intervals import exact
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline
from optatlas.report.matchup import Matchup
from optatlas.report.wording import number
from optatlas.studies.mecefo.throughput import PAPER_PROBLEM
from optatlas.studies.mecefo.verdicts import costs, learning, one, survival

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
    drops = {m: one(metrics, "drop_high", m, PAPER_PROBLEM) for m in methods}
    method = "mecefo" if "mecefo" in methods else methods[0]
    rivals = [m for m in methods if m not in (method, "mecefo_balanced", "restart", "no_failure")]
    pair = Matchup(method, min(rivals, key=drops.__getitem__, default=None))
    sentence = f"Under frequent failures {step.labels[method]} loses {number(drops[method])}%"
    sentence += " of the modelled throughput of 4 x 8 ranks"
    for other in filter(drops.__contains__, (*pair.names[1:], "mecefo_balanced")):
        sentence += f"; '{step.labels[other]}' loses {number(drops[other])}%"
    pair.findings(
        Headline("Throughput lost under frequent failures", exact(drops[method]), "%"),
        pair.by_value(drops),
        sentence + ".",
        claims=[*survival(step, metrics), *costs(step, metrics, drops), *learning(step, metrics)],
        notes=NOTES,
    ).save(step.public)
