"""The yardstick: the mask is the target."""

from optatlas.lithography.task import Mask, MaskTask


def uncorrected(task: MaskTask) -> Mask:
    """No correction."""
    return Mask(task.layout.target)
