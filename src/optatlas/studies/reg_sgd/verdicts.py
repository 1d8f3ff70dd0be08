"""The benchmark's claims."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from optatlas.core.intervals import Estimate, exact, mean_interval, ratio_interval
from optatlas.report.claims import Claim, Source, judge
from optatlas.report.wording import number
from optatlas.studies.shared.firstorder.results import Results

STALL, FAR_OUTSIDE = 0.05, 1.3
LOWER = 0.95
"""The most that a ratio of errors may be for a fall, so that standing still is none."""


def first(results: Results, **wanted: Any) -> list[str]:
    """The first problem with these settings, and with no noise that they do not name."""
    wanted = {"gradient_noise": False, "data_noise": False} | wanted

    def fits(p: dict[str, Any]) -> bool:
        return all((bool(p[k]) if "noise" in k else p[k]) == v for k, v in wanted.items())

    return [name for name, p in results.settings("solve").items() if fits(p)][:1]


def ratio(
    results: Results, metric: str, rival: str, names: list[str], method: str = "reg_sgd"
) -> Estimate:
    pair = results.paired(metric, [method, rival], names)
    return ratio_interval(pair[method], pair[rival])


def runs(results: Results) -> Iterator[Claim]:
    def mean(metric: str, method: str, names: list[str]) -> Estimate:
        return mean_interval(results.values(metric, method, names))

    def claim(id: str, text: str, source: Source, found: Estimate, most: float) -> Claim:
        note = "Run it at quick size." * math.isnan(found.value)
        return judge(id, text, source, found, at_most=most, note=note)

    for kind in ("ct", "ode"):
        names, on = first(results, kind=kind, start="random"), f"On the {kind.upper()} problem,"
        text = (
            f"{on} from a random start, reg-SGD ends at most a quarter as far from the solution "
            "of least norm as plain SGD."
        )
        yield claim(f"{kind}_quarter", text, "paper", ratio(results, "error", "sgd", names), 0.25)
        text = f"{on} its error is still falling: it is 5% below that at a tenth of the steps."
        yield claim(f"{kind}_falling", text, "paper", mean("late_change", "reg_sgd", names), LOWER)
    shaken = first(results, gradient_noise=True)
    text = "With noise added to each gradient, and no projection, its error is still falling."
    yield claim("stable", text, "paper", mean("late_change", "reg_sgd", shaken), LOWER)
    zero, noisy = first(results, start="zero"), first(results, data_noise=True)
    text = "From zero, with row sampling alone, reg-SGD errs 5% less than plain SGD."
    yield claim("always_helps", text, "ours", ratio(results, "error", "sgd", zero), LOWER)
    text = "On noisy data, both stopped at the noise level, it is no worse than LSQR."
    found = ratio(results, "error_to_truth_when_stopped", "lsqr", noisy)
    yield claim("beats_lsqr_on_noise", text, "ours", found, 1)
    text = "On noisy data, by held-out rays, total variation has at most 0.8 of LSQR's error."
    found = ratio(results, "error_to_truth_by_held_out", "lsqr", noisy, "total_variation")
    yield claim("total_variation", text, "ours", found, 0.8)


def rates(results: Results) -> Iterator[Claim]:
    def column(metric: str) -> Any:
        return results.table(metric)["reg_sgd"].droplevel("seed")

    for id, how in (("exponent", "the exact recursion"), ("sampled", "sampled runs")):
        margins = [
            column(f"{k}_{id}") - column(f"{k}_guaranteed") for k in ("distance", "objective")
        ]
        statement = f"In {how} no exponent is over 0.05 below its guarantee."
        found = exact(min(margin.min() for margin in margins))
        yield judge(f"rates_{id}", statement, "paper", found, at_least=-0.05)

    p, q, rate, _, inside = np.load(results.step.input("probe") / "probe.npz")["grid"].T
    outside = (q <= p + 1e-9) | (p + q >= FAR_OUTSIDE - 1e-9)
    statement = "Inside the region of convergence the squared distance falls, for each p and q."
    found = exact(rate[inside > 0].min())
    yield judge(
        "falls_inside", statement, "paper", found, at_least=STALL, note="It is the least exponent."
    )
    statement = f"It stalls for q <= p, and well past p + q = 1 (from {FAR_OUTSIDE})."
    near = rate[~outside & (p + q > 1 + 1e-9)].max(initial=0)
    note = f"It is the largest exponent. Nearer the line that is {number(near)} at this horizon."
    yield judge(
        "stalls_outside", statement, "paper", exact(rate[outside].max()), at_most=STALL, note=note
    )

    ends = column("squared_distance")
    statement = "The schedule with the best guarantee also ends nearest to the solution."
    found, note = exact(ends["p = 1/7, q = 4/7"] / ends.min()), f"The best is {ends.idxmin()}."
    yield judge("theory_is_best", statement, "ours", found, at_most=1, note=note)
