"""Search one optimiser's settings on validation text."""

from optatlas.pipeline.step import Step
from optatlas.studies.asgo.tuning import TUNING_SEED, search


def main(step: Step) -> None:
    search(step, TUNING_SEED)
