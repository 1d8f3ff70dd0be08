"""Judge the benchmark's claims."""

from optatlas.core.intervals import mean_interval
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Score
from optatlas.report.matchup import Matchup
from optatlas.report.wording import number
from optatlas.studies.reg_sgd import verdicts
from optatlas.studies.shared.firstorder.results import Results
from optatlas.studies.shared.firstorder.runs import skips

VARIANTS = ("reg_sgd", "theory", "fast_decay")
NOTES = (
    "The conditions and rates are reconstructed from the paper's abstract and opening, and the "
    "default schedule is ours.",
    "Errors are relative, and to the solution of least norm unless they say truth. LSQR, SART and "
    "back-projection start from zero. A pass is one product with A and one with its transpose.",
)


def main(step: Step) -> None:
    results = Results(step)
    errors = results.table("error", verdicts.first(results, start="random"))
    errors = errors if len(errors) else results.table("error")
    order = [str(name) for name in errors.mean().sort_values(kind="stable").index]
    method, baseline = pair = Matchup.pick(order, ["reg_sgd"], besides=VARIANTS)
    shown = [name for name in order if name in (method, "sgd", baseline)]
    problems = list(errors.index.unique("problem"))
    sentence = f"On {', '.join(problems)}, {step.labels[order[0]]} ends nearest. The error is "
    sentence += ", ".join(f"{number(errors[n].mean())} for {step.labels[n]}" for n in shown)
    label = "Distance to the least-norm solution"
    pair.findings(
        Headline(label, mean_interval(errors[method].dropna())),
        pair.by_ratio(errors[pair.names].dropna()),
        f"{sentence}. The paper's own rival is plain SGD.",
        [*verdicts.runs(results), *verdicts.rates(results)],
        [*NOTES, *skips(step)],
        score=Score("error", label, problems),
    ).save(step.public)
