"""The benchmark's claims."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from optatlas.core.intervals import Estimate, exact, mean_interval, ratio_interval
from optatlas.report.claims import Claim, judge
from optatlas.report.wording import number
from optatlas.studies.shared.firstorder.results import Results

STALL, FAR_OUTSIDE = 0.05, 1.3


def first(results: Results, **wanted: Any) -> list[str]:
    """The first problem with these settings, and with no noise that they do not name."""
    wanted = {"gradient_noise": False, "data_noise": False} | wanted

    def fits(p: dict[str, Any]) -> bool:
        return all((bool(p[k]) if "noise" in k else p[k]) == v for k, v in wanted.items())

    return [name for name, p in results.settings("solve").items() if fits(p)][:1]


def ratio(results: Results, metric: str, rival: str, names: list[str]) -> Estimate:
    pair = results.paired(metric, ["reg_sgd", rival], names)
    return ratio_interval(pair["reg_sgd"], pair[rival])


def runs(results: Results) -> Iterator[Claim]:
    def mean(metric: str, method: str, names: list[str]) -> Estimate:
        return mean_interval(results.values(metric, method, names))

    def claim(id: str, statement: str, found: Estimate, limit: float, ours: bool = False) -> Claim:
        note = "Run it at quick size." * math.isnan(found.value)
        return judge(id, statement, "ours" if ours else "paper", found, at_most=limit, note=note)

    for kind in ("ct", "ode"):
        names, on = first(results, kind=kind, start="random"), f"On the {kind.upper()} problem"
        statement = f"{on} reg-SGD ends within 15% of the least-norm solution from a random start."
        yield claim(f"{kind}_error", statement, mean("error", "reg_sgd", names), 0.15)
        statement = f"{on} its error is still falling: it is below that at a tenth of the steps."
        yield claim(f"{kind}_falling", statement, mean("late_change", "reg_sgd", names), 1)
        statement = f"{on} its error is at most a quarter of plain SGD's."
        yield claim(f"{kind}_quarter", statement, ratio(results, "error", "sgd", names), 0.25)
    shaken = first(results, gradient_noise=True)
    statement = "With noise added to each gradient, reg-SGD's error keeps falling."
    yield claim("stable", statement, mean("late_change", "reg_sgd", shaken), 1)
    statement = "Plain SGD's does not."
    yield judge("sgd_drifts", statement, "paper", mean("late_change", "sgd", shaken), at_least=1)
    zero, noisy = first(results, start="zero"), first(results, data_noise=True)
    statement = "From zero, with row sampling alone, reg-SGD is no worse than plain SGD."
    yield claim("always_helps", statement, ratio(results, "error", "sgd", zero), 1, True)
    statement = "On exact data reg-SGD ends no further from the solution than LSQR."
    yield claim("beats_lsqr", statement, ratio(results, "error", "lsqr", zero), 1, True)
    statement = "On noisy data, both stopped at the noise level, it is no worse than LSQR."
    found = ratio(results, "error_to_truth_when_stopped", "lsqr", noisy)
    yield claim("beats_lsqr_on_noise", statement, found, 1, True)
    statement = "On noisy data, by held-out rays, total variation has at most 0.8 of LSQR's error."
    pair = results.paired("error_to_truth_by_held_out", ["total_variation", "lsqr"], noisy)
    yield claim(
        "total_variation",
        statement,
        ratio_interval(pair["total_variation"], pair["lsqr"]),
        0.8,
        True,
    )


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
        "falls_inside", statement, "paper", found, at_least=0, note="It is the least exponent."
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
