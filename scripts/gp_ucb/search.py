"""Search one test function with one rule and a fitted model."""

from functools import partial

from optatlas.bayesopt.methods import with_rule
from optatlas.bayesopt.rules import Rule
from optatlas.pipeline.step import Step
from optatlas.studies.shared.campaigns.search import run


def main(step: Step) -> None:
    run(step, None if step.optional("peer", str) else partial(with_rule, rule=step.method(Rule)))
