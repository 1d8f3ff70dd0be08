"""Judge the benchmark's claims."""

import numpy as np

from optatlas.core.intervals import mean_interval
from optatlas.pipeline.step import Step
from optatlas.report.findings import Findings, Headline, Score, compare
from optatlas.report.metrics import by_seed
from optatlas.studies.cdro.comparison import ABLATIONS, SHIFTED, UNTOUCHED, ranked, share_interval
from optatlas.studies.cdro.notes import NOTES, matched
from optatlas.studies.cdro.verdicts import claims, time_claim
from optatlas.training.cdro.settings import BUILTIN, Problem


def main(step: Step) -> None:
    metrics, problems = step.metrics(), step.setting("problems", dict[str, Problem])
    run = list(dict.fromkeys(metrics["problem"]))
    first = next(name for name in [*problems, *run] if name in run)
    order, shifted = ranked(metrics, first), by_seed(metrics, first, SHIFTED)
    method = "cdro" if "cdro" in order else order[0]
    others = [name for name in order if name != method]
    baseline = next(iter([name for name in others if name not in ABLATIONS] or others), UNTOUCHED)
    names = step.labels | {UNTOUCHED: "the untouched model"}
    sentence = (
        f"On shifted examples {names[method]} takes accuracy from {shifted[UNTOUCHED].mean():.3f} "
        f"to {shifted[method].mean():.3f}; the strongest baseline ({names[baseline]}) reaches "
        f"{shifted[baseline].mean():.3f}."
    )
    models = {problems[name].model for name in run if name in problems} - {BUILTIN}
    models |= {job.spec.settings.get("model", BUILTIN) for job in step.inputs("prepare")}
    Findings(
        Headline("Shifted accuracy", share_interval(shifted[method])),
        method,
        baseline,
        compare(mean_interval(shifted[method] - shifted[baseline]), 0),
        sentence,
        claims=[
            *claims(metrics, first, {n: p for n, p in problems.items() if n in run}),
            *(time_claim(*np.load(job / "seconds.npy")) for job in step.inputs("race")),
        ],
        notes=[
            *NOTES,
            *matched(metrics, names),
            "Every method had the same batches and as many rates, chosen on validation triples. "
            "Each generated test sentence pairs a topic and a cause that training never joined.",
            "Robust accuracy is the lower of the accuracies in distribution and shifted.",
            f"Pretrained models run: {len(models - {BUILTIN})}; the paper has twelve.",
        ],
        score=Score(SHIFTED, "Shifted accuracy", [first], higher_is_better=True),
    ).save(step.public)
