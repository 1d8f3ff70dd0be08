"""One method's next experiments."""

from optatlas.bayesopt.task import SearchMethod
from optatlas.pipeline.step import Step
from optatlas.studies.shared.campaigns.suggest import suggest


def main(step: Step) -> None:
    suggest(step, step.method(SearchMethod))
