"""Search one problem with one method."""

from optatlas.bayesopt.task import SearchMethod
from optatlas.pipeline.step import Step
from optatlas.studies.shared.campaigns.search import run


def main(step: Step) -> None:
    run(step, None if step.optional("peer", str) else step.method(SearchMethod))
