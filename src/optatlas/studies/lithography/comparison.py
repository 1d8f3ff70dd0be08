"""What a benchmark and a case both say about masks."""

from typing import Any

import pandas as pd

from optatlas.core.files import read_json
from optatlas.core.intervals import Estimate, exact, ratio_interval
from optatlas.pipeline.step import Step
from optatlas.report.claims import Claim, judge
from optatlas.report.wording import number

RECONSTRUCTION = (
    "The network is a reconstruction from published summaries of TokMan, which has no public "
    "code. Its inputs, the assist features, the refinement and the rule guard are ours."
)


def labels(step: Step) -> dict[str, str]:
    return step.labels | {"given": "Your mask", "recut": "Network, other cuts"}


def scores(step: Step, problem: str) -> pd.DataFrame:
    """A row for each method, seed and layout."""
    return pd.DataFrame(
        {"method": job.method, "seed": seed, "layout": place} | row
        for job in step.inputs("evaluate", problem=problem)
        for seed in job.seeds
        for place, row in enumerate(read_json(job / f"scores/layouts-{seed}.json")["rows"])
    )


def details(step: Step, problem: str, method: str) -> dict[str, Any]:
    """The tiles, hotspots and process window of a method's first mask."""
    job = step.inputs("evaluate", problem=problem, method=method)[0]
    return read_json(job / f"scores/details-{job.seeds[0]}.json")


def attempts(step: Step) -> pd.DataFrame:
    """The ablation: a row for each start, seed, clip and budget."""
    return pd.DataFrame(
        {"seed": seed} | row
        for job in step.inputs("ablate")
        for seed in job.seeds
        for row in read_json(job / f"attempts/{seed}.json")["rows"]
    )


def ratio(table: pd.DataFrame, metric: str, method: str, baseline: str) -> Estimate:
    """Paired over layouts, after averaging the seeds."""
    means = table.pivot_table(metric, "layout", "method")
    return ratio_interval(means[method], means[baseline])


def described(step: Step, table: pd.DataFrame, method: str) -> str:
    own = table[table["method"] == method]
    l2, pvb, epe, shots = (number(own[name].mean()) for name in ("l2", "pvb", "epe", "shots"))
    return (
        f"{labels(step)[method]}: L2 {l2} nm², band {pvb} nm², {epe} EPE violations, {shots} shots."
    )


def manufacturable(table: pd.DataFrame, statement: str) -> Claim:
    note = "The figure counts the violations of every mask rule in the finished masks."
    found = exact(table["rule_violations"].sum())
    return judge("manufacturable", statement, "paper", found, at_most=0, note=note)
