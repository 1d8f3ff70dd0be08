"""Make a problem and its optimal potentials, and score the Voronoi cells as a yardstick."""

import numpy as np

from optatlas.pipeline.step import Step
from optatlas.studies.semidiscrete_ot.problems import read_problem, save_picture
from optatlas.transport.instances import generate
from optatlas.transport.newton import newton
from optatlas.transport.quality import Reference
from optatlas.transport.settings import Instance


def main(step: Step) -> None:
    if instance := step.optional("instance", Instance):
        (problem, answer), names = generate(instance), ["x", "y"]
    else:
        points, problem = read_problem(step)
        answer, names = newton(problem).potentials, points.names
    np.savez(step / "answer.npz", sites=problem.sites, weights=problem.weights, potentials=answer)
    save_picture(step / "pictures/picture.npz", problem, answer, names)
    wrong = Reference(problem, answer).misassigned(0 * answer)
    step.measure("misassigned", 100 * wrong, "%", method="Voronoi cells")
