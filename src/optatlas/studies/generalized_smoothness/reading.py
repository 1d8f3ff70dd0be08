"""Reading a case's files, for its first job and for ``optatlas inspect``."""

from optatlas.studies.generalized_smoothness.inputs import pose
from optatlas.studies.generalized_smoothness.keys import DecreaseCase


def inspect(case: DecreaseCase) -> str:
    return pose(case, "cpu").about
