"""Run one solver on the user's problem, unless an exact answer is there already."""

from optatlas.pipeline.step import Step
from optatlas.studies.semidiscrete_ot.solving import solve


def main(step: Step) -> None:
    if not step.metrics().query("metric == 'exact'")["value"].any():
        solve(step)
