"""Judge the benchmark's claims."""

import numpy as np
import pandas as pd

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
    order, ran = ranked(metrics, first), {name: by_seed(metrics, name, SHIFTED) for name in run}
    # One easy problem would flatter a method that fails on another.
    rivals = [name for name in order if name in ("cdro", "lora", "full")] or order
    seeds = ran[first].index
    raced = [p for p in run if set(rivals) <= set(ran[p]) and seeds.equals(ran[p].index)]
    shifted = pd.concat(ran[name] for name in raced).dropna(axis=1).groupby("seed").mean()
    means = metrics[metrics["problem"].isin(raced)].groupby(["method", "seed", "metric"])["value"]
    averaged = means.mean().reset_index().assign(problem=first)
    order = [name for name in ranked(averaged, first) if name in shifted]
    method = "cdro" if "cdro" in order else order[0]
    others = [name for name in order if name != method]
    baseline = next(iter([name for name in others if name not in ABLATIONS] or others), UNTOUCHED)
    names = step.labels | {UNTOUCHED: "the untouched model"}
    sentence = (
        f"Over {', '.join(raced)}, {names[method]} takes shifted accuracy from "
        f"{shifted[UNTOUCHED].mean():.3f} to {shifted[method].mean():.3f}; the strongest baseline "
        f"({names[baseline]}) reaches {shifted[baseline].mean():.3f}."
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
        score=Score(
            SHIFTED, "Shifted accuracy", raced, higher_is_better=True, references=[UNTOUCHED]
        ),
    ).save(step.public)
