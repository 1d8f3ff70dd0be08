"""What a benchmark and a case both say about menus."""

import numpy as np

from optatlas.core.intervals import Estimate, exact, ratio_interval
from optatlas.pipeline.step import Step
from optatlas.report.claims import Claim, judge
from optatlas.report.wording import number


def payments(step: Step, problem: str, method: str) -> np.ndarray:
    """What each test buyer pays, averaged over the seeds."""
    jobs = step.inputs("evaluate", problem=problem, method=method)
    return np.mean([np.load(job / f"payments-{s}.npy") for job in jobs for s in job.seeds], axis=0)


def revenue_ratio(step: Step, problem: str, method: str, baseline: str) -> Estimate:
    """Paired on the same test buyers."""
    return ratio_interval(payments(step, problem, method), payments(step, problem, baseline))


def ranking(step: Step, problem: str) -> list[str]:
    """The methods, best first on validation buyers: the test buyers choose nothing."""
    metrics = step.metrics()
    rows = metrics[(metrics["problem"] == problem) & (metrics["metric"] == "validation_revenue")]
    means = rows.groupby("method", sort=False)["value"].mean()
    return list(means.sort_values(ascending=False, kind="stable").index)


def against(step: Step, problem: str, method: str, baseline: str) -> str:
    own, other = (number(payments(step, problem, name).mean()) for name in (method, baseline))
    return (
        f"{step.labels[method]} earns {own} a held-out buyer; "
        f"the strongest other method ({step.labels[baseline]}) earns {other}."
    )


def truthful(step: Step) -> Claim:
    metrics = step.metrics()
    worst = metrics.loc[metrics["metric"].isin(["misreport_gain", "truthful_loss"]), "value"].max()
    statement = "On every exported menu, no misreport gains and no truthful buyer loses."
    note = "The figure is the worst gain or loss found, as a share of the mean best bid."
    return judge("truthful", statement, "paper", exact(worst), at_most=1e-6, note=note)
