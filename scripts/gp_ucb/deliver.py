"""Write the next experiments, and say what the theorem does not cover."""

from optatlas.pipeline.step import Step
from optatlas.studies.shared.campaigns.deliver import deliver

FITTED = (
    "The kernel and the noise were fitted to the runs. The regret theorem takes them as known, so "
    "it guarantees nothing about these suggestions."
)
STAND_INS = (
    "On real factors the theory's beta needs two constants that the paper leaves open; a = 1 and "
    "b = 2 / length stand in for them."
)


def main(step: Step) -> None:
    deliver(step, [FITTED, STAND_INS] if step.inputs("suggest", method="gp_ucb") else [FITTED])
