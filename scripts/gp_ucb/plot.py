"""Draw the benchmark's figures."""

from optatlas.pipeline.step import Step
from optatlas.report.theme import Gallery
from optatlas.studies.gp_ucb import charts
from optatlas.studies.gp_ucb.plays import Plays
from optatlas.studies.shared.campaigns.comparison import Searches


def main(step: Step) -> None:
    plays, searches = Plays(step), Searches(step)
    gallery = Gallery(step.public, searches.labels)
    first, *others = plays.paths
    charts.regret(gallery, plays, "regret", [first])
    if others:
        charts.regret(gallery, plays, "regret_others", others)
    charts.information(gallery, plays, first)
    charts.queries(gallery, step, first)
    charts.condition(gallery, plays)
    if searches.problems:
        charts.simple_regret(gallery, step, plays)
