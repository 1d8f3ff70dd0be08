"""Search one optimiser's settings on validation text."""

from optatlas.pipeline.step import Step
from optatlas.studies.asgo.tuning import TUNING_SEED, search
from optatlas.studies.shared.corpora.workloads import Workloads


def main(step: Step) -> None:
    search(Workloads(step), TUNING_SEED)
