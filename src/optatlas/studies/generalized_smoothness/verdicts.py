"""The benchmark's claims."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from optatlas.core.intervals import Estimate, exact, proportion_interval, ratio_interval
from optatlas.report.claims import Claim, judge, untested
from optatlas.report.wording import number
from optatlas.studies.shared.firstorder.results import Results

CERTAIN = ("gd", "adaptive_gd", "fixed_gd", "level_gd", "quasi_newton")
RANDOM = ("sgd", "perturbed_gd", "perturbed_theory", "restarted_sgd")


def where(results: Results, **wanted: Any) -> list[str]:
    """The problems with these settings."""
    return [n for n, p in results.settings("solve").items() if wanted.items() <= p.items()]


def share(results: Results, metric: str, method: str, names: list[str]) -> Estimate:
    """Over all repeats of all seeds."""
    rows, given = results.paired(metric, [method], names)[method], results.settings("solve")
    repeats = np.array([given[name]["repeats"] for name, _ in rows.index], int)
    return proportion_interval(round(rows.to_numpy(float) @ repeats), int(repeats.sum()))


def probes(results: Results) -> Iterator[Claim]:
    ratio, growth = (results.values(m, "certify") for m in ("share_of_rho1", "hessian_growth"))
    statement = "The examples are self-bounding: the Hessian's norm is at most rho_1(F)."
    note = f"That norm itself grows at least {number(growth.min())} times over the points tried."
    yield judge("self_bounding", statement, "paper", exact(ratio.max()), at_most=1, note=note)
    passed, trials = (results.values(m, "certify")[0] for m in ("false_certificates", "trials"))
    statement = f"None of {trials:.0f} saddles just past the tolerance gets a certificate."
    yield judge("no_false_certificate", statement, "ours", exact(passed), at_most=0)
    found = results.table("step_exponent")["tuned_gd"]
    off = max(abs(value + int(name.split()[1]) - 2) for (name, _), value in found.items())
    statement = "On |A w|^p the largest workable step goes as the start's scale to the 2 - p."
    note = f"It is the largest error of the exponents {', '.join(map(number, found.round(2)))}."
    yield judge("shrinking_step", statement, "paper", exact(off), at_most=0.1, note=note)


def promises(results: Results) -> Iterator[Claim]:
    kept = results.table("promises_kept")
    for id, names, need, statement in (
        ("promises", CERTAIN[:2], 1, "GD and adaptive GD keep their promise on every call."),
        ("random_promises", RANDOM, 0.9, "Each randomised procedure does so on 90% of its calls."),
    ):
        least = kept.reindex(columns=names).mean().min()
        yield judge(id, statement, "paper", exact(least), at_least=need)
    statement = "No run goes on past F0 / min(promise / calls) + max calls."
    used = results.table("share_of_bound").reindex(columns=[*CERTAIN[:2], *RANDOM])
    calls = results.table("calls_to_target").reindex_like(used)
    late = dict.fromkeys(
        f"{results.step.labels[m]} on {n}"
        for (n, _), r in calls.iterrows()
        for m in r.index[r == math.inf]
    )
    note = "The figure is the largest share of that bound."
    note += f" These stopped short of the target: {'; '.join(late)}." * bool(late)
    yield judge(
        "driver_bound", statement, "paper", exact(used.max(axis=None)), at_most=1, note=note
    )


def escapes(results: Results) -> Iterator[Claim]:
    saddles = where(results, kind="population", start="saddle")
    for method in ("perturbed_gd", "restarted_sgd"):
        statement = (
            f"From an exact saddle, 95% of runs of {results.step.labels[method]} end certified."
        )
        found = share(results, "certified", method, saddles)
        yield judge(f"{method}_escapes", statement, "paper", found, at_least=0.95, samples="runs")
    stuck = exact(share(results, "certified", "level_gd", saddles).value)
    free = share(results, "certified", "level_gd", where(results, start="random")).value
    note = "" if math.isnan(free) else f"From random starts {free:.0%} are certified."
    yield judge(
        "gd_stays", "Plain gradient descent never does.", "paper", stuck, at_most=0, note=note
    )

    sizes = {
        results.settings("solve")[n]["size"]: n
        for n in where(results, kind="population", start="saddle", noise=0)
    }
    calls = {d: results.values("calls_to_minimum", "perturbed_gd", [n]) for d, n in sizes.items()}
    calls = {size: values for size, values in calls.items() if len(values)}
    statement = "Perturbed GD needs at most 2.5 times the calls in 1,000 times the dimensions."
    if calls and (large := min((d for d in calls if d >= 1000 * min(calls)), default=0)):
        found, note = (
            ratio_interval(calls[large], calls[min(calls)]),
            f"d is {min(calls)} and {large:,}.",
        )
        yield judge("polylogarithmic", statement, "paper", found, at_most=2.5, note=note)
    else:
        yield untested("polylogarithmic", statement, "paper", "Run it at quick size.")


def local_note(results: Results) -> list[str]:
    wrong = share(results, "certified_but_wrong", "quasi_newton", where(results, kind="sampled"))
    if not wrong.value > 0:
        return []
    return [
        f"A certificate is local: {wrong.value * wrong.count:.0f} of {wrong.count} runs of sampled "
        "phase retrieval end certified, but miss the signal."
    ]
