"""Settings of the transport studies. This module loads no solver."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from optatlas.core.errors import InputError
from optatlas.core.settings import Settings

LAWS = ("box", "ball", "gaussian", "student", "mixture")
COSTS = ("euclidean", "great_circle")


class Instance(Settings):
    """A generated transport problem."""

    source: Literal["box", "ball", "gaussian", "student", "spike", "image"] = "box"
    """The law; spike has the density 1 / (2 √x) on each axis, and image is a drawn ring."""
    dimension: PositiveInt = 2
    """The number of coordinates."""
    sites: int = Field(default=100, ge=2)
    """The number of sites."""
    power: float = Field(default=2.0, gt=1)
    """The p of the cost |x - y|^p."""
    clustered: bool = False
    """Whether sites crowd together and have very unequal weights, as towns do."""
    scale: PositiveFloat = 1.0
    """A factor on all coordinates."""
    planted_samples: PositiveInt = 2**22
    """Sobol points that weigh the cells, where neither a formula nor Newton gives the answer."""

    @model_validator(mode="after")
    def _flat_image(self) -> Self:
        if self.source == "image" and self.dimension != 2:
            raise InputError("an image source needs dimension 2")
        return self


class SourceOptions(Settings):
    """The details of a case's source. Lengths are in the sites' units."""

    bounds: tuple[tuple[float, float], ...] | None = None
    """Box or image: [low, high] for each axis; null is the sites' box."""
    center: tuple[float, ...] | None = None
    """Ball, gaussian or student: the centre; null is the origin."""
    scale: tuple[PositiveFloat, ...] = Field(default=(1.0,), min_length=1)
    """The ball's radius or the standard deviation: one number, or one an axis."""
    freedom: PositiveFloat = 3.0
    """Student: the degrees of freedom."""
    centers: tuple[tuple[float, ...], ...] = ()
    """Mixture: the centres of its normal laws."""
    shares: tuple[PositiveFloat, ...] | None = None
    """Mixture: their weights; null is equal."""
    coordinates: tuple[str, ...] | None = None
    """Samples: their coordinate columns; null finds them as for the sites."""
    weight: str | None = None
    """Samples: their weight column; null finds it as for the sites."""
    key: str | None = None
    """Samples: which array, in a file of several."""
    mass: Literal["dark", "light"] = "dark"
    """Image: which pixels are heavy."""
