"""Errors of the published method against the number of samples, over many runs."""

import numpy as np

from optatlas.pipeline.step import Step
from optatlas.studies.semidiscrete_ot.keys import Rates
from optatlas.transport.instances import generate
from optatlas.transport.pot_peers import emd_potentials
from optatlas.transport.projected_sgd import iterates
from optatlas.transport.quality import Reference
from optatlas.transport.settings import Instance


def main(step: Step) -> None:
    problem, answer = generate(step.setting("instance", Instance))
    rates, radius = step.setting("rates", Rates), problem.projection_radius()
    reference = Reference(problem, answer, 2**14)
    counts = [2**exponent for exponent in sorted(set(rates.exponents))]
    step.measure("span_over_radius", np.ptp(answer) / radius, method="projected_sgd")

    def trace(method: str, run: int, found: list[np.ndarray], x: list[int]) -> None:
        for error in (reference.map_error, reference.potential_error):
            values = map(error, found)
            step.trace(error.__name__, values, x_name="samples", x=x, method=method, seed=run)

    for run in range(rates.runs):
        states = list(iterates(problem, counts, radius, run))
        trace("projected_sgd", run, [state.average for state in states], counts)
        trace("last iterate", run, [state.last for state in states], counts)
        trace("no projection", run, [state.unprojected for state in states], counts)
    for run in range(rates.plug_in_runs):
        rng, fewer = np.random.default_rng(run), [max(count // 16, 1) for count in counts]
        drawn = (problem.source.draw(count, rng) for count in fewer)
        duals = [emd_potentials(problem, x, np.full(len(x), 1 / len(x))) for x in drawn]
        trace("emd", run, duals, fewer)
