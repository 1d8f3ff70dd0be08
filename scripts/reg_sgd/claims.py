"""Judge the benchmark's claims."""

from optatlas.core.intervals import mean_interval
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline
from optatlas.report.matchup import Matchup
from optatlas.report.wording import number
from optatlas.studies.reg_sgd import verdicts
from optatlas.studies.shared.firstorder.results import Results
from optatlas.studies.shared.firstorder.runs import skips

VARIANTS = ("reg_sgd", "theory", "fast_decay")
NOTES = (
    "Only the paper's abstract and opening could be read. The conditions and rates are "
    "reconstructed, and the default schedule is ours.",
    "Errors are relative, and to the solution of least norm unless they say truth. LSQR, SART and "
    "back-projection start from zero. A pass is one product with A and one with its transpose.",
)


def main(step: Step) -> None:
    results = Results(step)
    errors = results.table("error", verdicts.first(results, start="random"))
    errors = errors if len(errors) else results.table("error")
    order = [str(name) for name in errors.mean().sort_values(kind="stable").index]
    method, baseline = pair = Matchup.pick(order, ["reg_sgd"], besides=VARIANTS)
    shown = dict.fromkeys(name for name in (method, "sgd", baseline) if name in order)
    sentence = f"On {errors.index[0][0]} the error is " + ", ".join(
        f"{number(errors[name].mean())} for {step.labels[name]}" for name in shown
    )
    outcome = pair.by_ratio(errors[pair.names].dropna())
    if baseline and outcome == "worse":
        sentence += f". {step.labels[baseline]} wins"
    pair.findings(
        Headline("Distance to the least-norm solution", mean_interval(errors[method].dropna())),
        outcome,
        sentence + ".",
        [*verdicts.runs(results), *verdicts.rates(results)],
        [*NOTES, *skips(step)],
    ).save(step.public)
