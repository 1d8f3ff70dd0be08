"""The tables of the benchmark's page."""

from optatlas.pipeline.step import Step
from optatlas.report.findings import Listing
from optatlas.report.wording import number
from optatlas.studies.gp_ucb.plays import Plays


def regret_table(step: Step, plays: Plays) -> Listing:
    rows = []
    for problem in plays.paths:
        slopes, covered = plays.table(problem, "regret_slope"), plays.covered(problem)
        for method, regret in plays.table(problem, "regret").items():
            figures = regret.median(), regret.max(), *slopes[method].quantile([0.5, 0.9])
            label = step.labels[str(method)]
            rows.append([problem, "yes" if covered else "no", label, *map(number, figures)])
    columns = ["paths", "meets the theorem's condition", "rule", "median regret", "worst regret"]
    return Listing("Regret", [*columns, "median exponent", "90% quantile"], rows)
