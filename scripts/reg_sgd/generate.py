"""Find each problem's solution of least norm, with a solver that is not under test."""

import numpy as np

from optatlas.firstorder.inverse.problems import least_norm
from optatlas.pipeline.layout import slug
from optatlas.pipeline.step import Step
from optatlas.studies.reg_sgd.instances import instances


def main(step: Step) -> None:
    for built in instances(step):
        pairs = [[truth, least_norm(built.matrix, truth)] for truth in built.truths]
        np.save(step / f"solutions/{slug(built.name)}.npy", pairs)
