"""The benchmark's claims."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from optatlas.core.intervals import Estimate, exact, median_quartiles
from optatlas.pipeline.step import Step
from optatlas.report.claims import Claim, Source, judge, untested
from optatlas.report.metrics import values
from optatlas.report.wording import number
from optatlas.studies.auctions.comparison import about, payments, ranking, revenue_ratio

METHOD = "bundleflow"
PAPERS = ("grand_bundle", "big_bundles", "small_bundles", "rochetnet")
SIMPLE = ("size_pricing", "random_bundles")
USUAL, PEAK, PAPERS_OFFERS = range(50, 151), 2.23, 5000


def problems(step: Step, items: range, *rivals: str) -> list[str]:
    """The problems with so many items on which BundleFlow and all these rivals ran."""
    names = (job.problem for job in step.inputs("generate"))
    return [
        p
        for p in names
        if about(step, p)["items"] in items and {METHOD, *rivals} <= set(ranking(step, p))
    ]


def strongest(step: Step, rivals: tuple[str, ...], items: range = USUAL) -> dict[str, str]:
    """On each such problem, the rival that earned most from the validation buyers."""
    return {
        problem: next(name for name in ranking(step, problem) if name in rivals)
        for problem in problems(step, items, *rivals)
    }


def _needs(items: range, *rivals: str) -> str:
    names = ", ".join((METHOD, *rivals))
    return f"It needs {names} on {items[0]} to {items[-1]} items, as at standard size."


def ratio_claim(
    step: Step,
    id: str,
    statement: str,
    source: Source,
    rivals: tuple[str, ...],
    least: float,
    *,
    items: range = USUAL,
    anywhere: bool = False,
) -> Claim:
    """Judge the ratio to the best of ``rivals`` on the worst problem, or else the best."""
    ratios: dict[str, Estimate] = {
        f"on {problem} against {step.labels[rival]}": revenue_ratio(step, problem, METHOD, rival)
        for problem, rival in strongest(step, rivals, items).items()
    }
    if not ratios:
        return untested(id, statement, source, _needs(items, *rivals))
    if anywhere:
        found = max(ratios.values(), key=lambda ratio: ratio.value)
    else:  # every problem's interval must clear the threshold
        ends = np.array([(r.value, r.low, r.high, r.count) for r in ratios.values()]).min(axis=0)
        found = Estimate(float(ends[0]), float(ends[1]), float(ends[2]), int(ends[3]))
    note = f"It is {'; '.join(f'{number(r.value)} {where}' for where, r in ratios.items())}."
    return judge(id, statement, source, found, at_least=least, samples="test buyers", note=note)


def peak_claim(step: Step) -> Claim:
    """A small menu cannot refute the peak, unless no menu at all could reach it."""
    id, text = "released_peak", f"Somewhere it earns {PEAK} times the best of those baselines."
    claim = ratio_claim(step, id, text, "paper", PAPERS, PEAK, anywhere=True)
    if claim.verdict != "does not hold":
        return claim
    ceiling = max(
        values(step.metrics(), "mean_best_bid", "", problem)[0]
        / payments(step, problem, rival).mean()
        for problem, rival in strongest(step, PAPERS).items()
    )
    jobs = step.inputs("train", method=METHOD)
    small = max(job.spec.settings["training"]["menu_size"] for job in jobs) < PAPERS_OFFERS
    reason = f"{claim.reason} Taking all of the buyers' value would give {number(ceiling)}."
    if small and ceiling >= PEAK:
        reason += f" It needs menus of {PAPERS_OFFERS:,} offers, as at paper size."
        return replace(claim, verdict="inconclusive", reason=reason)
    return replace(claim, reason=reason)


def every_seed_claim(step: Step) -> Claim:
    id, text = "every_seed", "On every seed it earns at least 1.3 times what the grand bundle does."
    ratios = [
        payments(step, p, METHOD).mean(axis=1) / payments(step, p, "grand_bundle").mean(axis=1)
        for p in problems(step, USUAL, "grand_bundle")
    ]
    if not ratios:
        return untested(id, text, "ours", _needs(USUAL, "grand_bundle"))
    return judge(id, text, "ours", exact(min(map(min, ratios))), at_least=1.3)


def revenue_claims(step: Step) -> Iterator[Claim]:
    text = "On 50 to 150 items, BundleFlow earns 1.11 times the best of the paper's baselines."
    yield ratio_claim(step, "released_revenue", text, "paper", PAPERS, 1.11)
    yield peak_claim(step)
    text, large = "On 500 items it still earns more than the grand bundle.", range(500, 2001)
    yield ratio_claim(step, "released_scale", text, "paper", PAPERS[:1], 1, items=large)
    yield from speed_claims(step)
    yield every_seed_claim(step)
    text = "With the flow it earns at least 1% more than with plain rounding and a linear density."
    yield ratio_claim(step, "flow_helps", text, "ours", ("no_network",), 1.01)
    text = "It earns at least as much as size pricing and random bundles."
    yield ratio_claim(step, "released_simple", text, "ours", SIMPLE, 1)


def speed_claims(step: Step) -> Iterator[Claim]:
    curves, items = step.curves(), range(50, 101)
    found = problems(step, items, "rochetnet")
    for x_name, what, most in (("step", "steps", 1 / 3.6), ("seconds", "time", 0.25)):
        id, text = (
            f"released_{x_name}",
            f"It reaches 99% of Bundle-RochetNet's final revenue in {most:.0%} of the {what} that "
            "Bundle-RochetNet needs for that.",
        )
        if not found:
            yield untested(id, text, "paper", _needs(items, "rochetnet"))
            continue
        shares, rows = [], curves[curves["problem"].isin(found) & (curves["x_name"] == x_name)]
        for _, runs in rows.groupby(["problem", "seed"]):
            own, other = (runs[runs["method"] == name] for name in (METHOD, "rochetnet"))
            goal = 0.99 * other["value"].iloc[-1]
            first = [
                np.min(r.loc[r["value"] >= goal, "x"].to_numpy(), initial=math.inf)
                for r in (own, other)
            ]
            shares.append(first[0] / first[1])
        note = (
            f"These are the median and quartiles on {', '.join(found)}, where ∞ means never. "
            "The flow needs no bids and is trained beforehand, which is not counted."
        )
        share = median_quartiles(shares)
        yield judge(id, text, "paper", share, at_most=most, samples="runs", note=note)
