"""Judge the claims, and compare RODS with its strongest rival."""

from functools import partial

from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Score
from optatlas.report.matchup import Matchup
from optatlas.studies.rods.comparison import excess, rival
from optatlas.studies.rods.pooled import pools
from optatlas.studies.rods.tables import tables
from optatlas.studies.rods.verdicts import correction, detection, qualified, side_effects
from optatlas.studies.rods.wording import in_percent, percent

NOTES = (
    "The method is a reconstruction from the paper's abstract and from public summaries. The "
    "calibrated thresholds, the two-pass repair and both benchmarks are ours: the paper's faces "
    "and hands have no automatic label.",
    "Corrected is a share of Euler's hallucinations, and new failures a share of its clean "
    "samples, on the same seeds. An image that lost an object is faulty too. Intervals are over "
    "all models' samples, given those models.",
    "Calibration, tuning and test seeds are disjoint. The residual and the trajectory's variance "
    "get the best of five noise levels on the tuning seeds; the index's settings are fixed.",
)


def main(step: Step) -> None:
    found, labels = pools(step), step.labels
    metrics = step.metrics().query("method == 'rods'")
    times = step.curves().query("metric == 'time_over_euler'")
    claims = []
    for pool in found:
        seeds = [trial.seed for trial in pool.trials]
        own, timings = (
            t[(t["problem"] == pool.problem) & t["seed"].isin(seeds)] for t in (metrics, times)
        )
        made = [detection(pool), *correction(pool, labels), *side_effects(own, timings["value"])]
        claims += [qualified(claim, pool) for claim in made]

    pool = found[0]
    method = "rods" if "rods" in pool.methods else pool.methods[0]
    pair, repairs = Matchup(method, rival(pool, method)), pool.repairs(method)
    sentence = (
        f"On {pool.problem}, {labels[method]} takes the faults from "
        f"{percent(repairs.before.mean())} to {percent(repairs.after.mean())} of samples"
    )
    if baseline := pair.baseline:
        rate = percent(pool[f"bad_{baseline}"].mean())
        sentence += f"; the strongest baseline ({labels[baseline]}) leaves {rate}"
    best = min(pool.methods, key=lambda name: pool[f"bad_{name}"].mean())
    pair.findings(
        Headline(f"Hallucinations corrected on {pool.problem}", in_percent(repairs.corrected), "%"),
        pair.by(partial(excess, pool), 0, higher_is_better=False),
        f"{sentence}. {labels[best]} leaves the fewest.",
        claims=claims,
        notes=NOTES,
        warnings=[
            f"Model {trial.seed} of {own_pool.problem} counts for no verdict: {trial.fault}."
            for own_pool in found
            for trial in own_pool.every
            if trial.fault
        ],
        tables=[table for own_pool in found for table in tables(own_pool, labels)],
        score=Score("faulty", "Samples hallucinated or damaged", [pool.problem]),
    ).save(step.public)
