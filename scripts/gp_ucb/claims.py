"""Judge the benchmark's claims."""

from optatlas.core.intervals import median_interval
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Score
from optatlas.report.matchup import Matchup
from optatlas.report.wording import number
from optatlas.studies.gp_ucb.plays import Plays
from optatlas.studies.gp_ucb.tables import regret_table
from optatlas.studies.gp_ucb.verdicts import bound, gather, rate

NOTES = (
    "A grid is a finite-armed bandit, where regret is in the end logarithmic for any kernel. A low "
    "slope alone is no evidence, so a verdict needs the same slope on a finer grid.",
    "The new exponent, 0.5, and the older one, 0.58, differ by less than a logarithm does at these "
    "horizons. A run can agree with the theorem; it cannot show that its condition is needed.",
    "The theory's beta is costly but safe: compare the median and the worst regret of each rule.",
)


def main(step: Step) -> None:
    plays = Plays(step)
    problem = next(iter(plays.paths))
    regret = plays.table(problem, "regret")
    method = "gp_ucb" if "gp_ucb" in regret else str(regret.columns[0])
    order = regret.mean().sort_values(kind="stable").index
    pair = Matchup.pick(order, [method])
    sentence = "; ".join(
        f"{step.labels[name]} has mean regret {number(regret[name].mean())} and worst "
        f"{number(regret[name].max())}"
        for name in pair.names
    )
    slope = median_interval(plays.table(problem, "regret_slope")[method])
    pair.findings(
        Headline(f"Exponent of regret on {problem}", slope),
        pair.by_difference(regret),
        f"{step.labels[order[0]]} has the least regret. {sentence}. The theorem bounds how fast "
        "regret grows, and does not say that its beta is the best in practice.",
        claims=[rate(plays, matern=True), rate(plays, matern=False), *gather(plays), bound(plays)],
        notes=NOTES,
        tables=[regret_table(step, plays)],
        score=Score("regret", "Cumulative regret", [problem]),
    ).save(step.public)
