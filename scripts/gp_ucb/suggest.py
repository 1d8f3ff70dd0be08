"""One rule's next experiments."""

from functools import partial

from optatlas.bayesopt.methods import with_rule
from optatlas.bayesopt.rules import Rule
from optatlas.pipeline.step import Step
from optatlas.studies.shared.campaigns.suggest import suggest


def main(step: Step) -> None:
    suggest(step, partial(with_rule, rule=step.method(Rule)))
