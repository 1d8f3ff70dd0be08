"""The keys of a schedule, and of a scan."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from optatlas.core.settings import Settings


class Tuning(Settings):
    """A schedule whose constants follow from the matrix unless they are given."""

    p: float = Field(default=1 / 3, ge=0, le=2)
    """The penalty is strength u^-p, where u = (k + offset) / (1 + offset) at step k."""
    q: float = Field(default=2 / 3, ge=0, le=2)
    """The step is step u^-q."""
    step: PositiveFloat | None = None
    """The first step; null is 1 / L_b, where L_b is the smoothness of the steepest block."""
    strength: NonNegativeFloat | None = None
    """The first penalty; null is 0.01 L, where L is the matrix's squared norm."""
    offset: NonNegativeFloat | None = None
    """About how many steps pass before both decay; null is 100 L_b / L."""
    floor: NonNegativeFloat = 0
    """The least penalty."""
    weight: PositiveFloat | None = None
    """Sinogram: the weight of total variation; null lowers it until the run is stopped."""


class ScanKeys(Settings):
    """What a sinogram's file may leave unsaid."""

    key: str | None = None
    """Sinogram: its array, in a file of several; null tells by the names."""
    layout: Literal["angles_first", "detectors_first", "rows_first"] | None = None
    """Sinogram: angles_first, detectors_first, or rows_first for a stack of sinograms; null takes
    the axis of the angles' length or of equal sums, and a stack as angles first."""
    span: PositiveFloat | tuple[float, float] | None = None
    """Sinogram: the degrees that evenly spaced angles cover, or the first and last of them, as in
    [-60, 60]; null guesses 180 or 360."""
    axis: NonNegativeFloat | None = None
    """Sinogram: the detector, from 0, that the rotation axis falls on; null fits it to the
    projections' centres of mass."""
    row: NonNegativeInt | None = None
    """Sinogram: the slice of a stack of projections, from 0; null is the middle one."""
    binning: PositiveInt | None = None
    """Sinogram: the detectors to average into one pixel; null bins only a scan that is over 1,024
    detectors wide, and warns."""
    counts: bool | None = None
    """Sinogram: whether it holds raw counts, not attenuation; null tells from the data. They are
    corrected by the file's flat and dark fields, or else by its bright edges."""
    air: float | None = Field(default=None, allow_inf_nan=False)
    """Sinogram: the attenuation that air shows, to subtract; null measures it at the edges if they
    are flat, and at each angle if the beam drifts."""
    stripes: bool | None = None
    """Sinogram: whether to remove stripes, which draw rings; null does so where they stand out,
    and true filters every detector."""
