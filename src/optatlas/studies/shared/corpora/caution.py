"""When a case may call one way of training better than another."""

from collections.abc import Mapping

import pandas as pd

from optatlas.report.findings import Outcome
from optatlas.report.matchup import Matchup
from optatlas.report.metrics import values


def cautious_outcome(
    pair: Matchup, metrics: pd.DataFrame, metric: str, labels: Mapping[str, str], fix: str
) -> tuple[Outcome, list[str]]:
    """The outcome by paired seeds, and warnings. It is no win or loss while there is one seed,
    or while any method's best rate is on the edge of those tried; ``fix`` says how to mend that."""
    losses = {name: values(metrics, metric, name) for name in pair.names}
    outcome, warnings = pair.by_difference(losses), []
    if pair.baseline and len(losses[pair.method]) == 1:
        warnings.append(
            "With one seed the order of the methods may be chance; set seeds, such as [0, 1, 2]."
        )
    ends = values(metrics, "validation_loss", pair.method)
    if pair.baseline and len(ends) > 1 and len(set(ends)) == 1:
        warnings.append(
            "Every seed gave the same run, so they count as one; let the function use its seed, "
            "and not a fixed one."
        )
    edged = metrics.loc[(metrics["metric"] == "rate_on_edge") & (metrics["value"] > 0), "method"]
    if len(edged):
        names = ", ".join(labels.get(name, name) for name in edged.unique())
        warnings.append(f"The best rate was the lowest or highest one tried for {names}; {fix}.")
    return "no clear difference" if warnings and pair.baseline else outcome, warnings
