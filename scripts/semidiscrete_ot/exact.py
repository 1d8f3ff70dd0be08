"""Run a solver that can prove its answer, before any other is tried."""

from optatlas.pipeline.step import Step
from optatlas.studies.semidiscrete_ot.solving import solve


def main(step: Step) -> None:
    solve(step)
