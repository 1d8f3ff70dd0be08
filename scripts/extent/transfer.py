"""Train the published network on one family at a time, and test it on every family."""

from statistics import fmean

import numpy as np

from optatlas.core.seeds import derive_seed
from optatlas.extent.families import UNSEEN_FAMILIES, clouds
from optatlas.extent.kernels import Task
from optatlas.extent.network import mean_points
from optatlas.extent.settings import TRAINING_FAMILIES, NetworkSpec
from optatlas.extent.training import train_network
from optatlas.extent.widths import Cloud
from optatlas.pipeline.step import Step
from optatlas.studies.extent.keys import Tests


def main(step: Step) -> None:
    spec, tests = step.setting("spec", NetworkSpec), step.setting("tests", Tests)
    for seed in step.seeds():
        rng, count = np.random.default_rng(derive_seed(seed, "transfer")), max(tests.clouds // 4, 2)
        tested = {
            family: list(map(Cloud, clouds([family], count, tests.points, spec.dimension, rng)))
            for family in (*TRAINING_FAMILIES, *UNSEEN_FAMILIES)
        }
        for trained in TRAINING_FAMILIES:
            network = train_network(spec.replace(families=[trained]), seed, step.device)
            for family, own in tested.items():
                errors = [
                    c.width_error(mean_points(Task(c, spec.size, seed, network))) for c in own
                ]
                step.measure(family, fmean(errors), problem="transfer", method=f"{trained} only")
