"""The keys of the generalized_smoothness study."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from optatlas.core.errors import InputError
from optatlas.core.settings import Settings
from optatlas.pipeline.study import Benchmark, TableCase
from optatlas.pipeline.values import FileOrFunction, UserFile, UserFunction
from optatlas.studies.shared.keys import refuse_foreign_keys


class Instance(Settings):
    """A generated problem."""

    kind: Literal["population", "sampled", "pca"] = "population"
    """Phase retrieval, as a population or sampled, or PCA."""
    size: int = Field(default=100, ge=2)
    """The dimension."""
    rows: PositiveFloat = 6
    """A sampled problem's measurements for each dimension."""
    rank: PositiveInt = 1
    """The components of a PCA."""
    start: Literal["saddle", "orthogonal", "random"] = "saddle"
    """An exact stationary point that is no minimum, a point orthogonal to the answer, or any."""
    norm: PositiveFloat = 1
    """The length of a start that is not a saddle."""
    noise: float = Field(default=0, ge=0)
    """The norm of the noise in a stochastic gradient."""
    eps: PositiveFloat = 1e-3
    """The tolerance of the gradient's norm."""
    calls: PositiveInt = 100_000
    """The budget of oracle calls."""
    repeats: PositiveInt = 1
    """The runs for each seed."""
    only: tuple[str, ...] = ()
    """The built-in methods to run on it; empty is all that are chosen."""

    @model_validator(mode="after")
    def _has_a_saddle(self) -> Self:
        if self.rank >= self.size:
            raise InputError("rank must be below size")
        return self


class DecreaseBenchmark(Benchmark):
    """Oracle calls to a certified point, and the promises kept on the way."""

    problems: dict[str, Instance | None]
    """The problems, by name; null drops one."""
    trials: PositiveInt = 200
    """The planted saddles that the certificate is tried on."""
    starts: PositiveInt = 100
    """The starts at each scale, for the step at which gradient descent diverges."""
    network: PositiveInt | None = None
    """The hidden units of a tanh network to train from a saddle and certify; null skips it."""


class DecreaseCase(TableCase):
    """A certified point of the user's function or data."""

    input: FileOrFunction  # type: ignore[assignment]
    """A torch function as file.py:name; or a matrix, a table or LIBSVM text."""
    start: UserFile | None = None
    """An array to start from, or to examine with method=certify; null is zeros."""
    eps: PositiveFloat | None = None
    """The tolerance of the gradient's norm; null is 1e-6, for a file in its own units."""
    gamma: PositiveFloat | None = None
    """The tolerance of negative curvature; null is 0.001, for a file in its own units."""
    calls: PositiveInt = 20_000
    """The most gradients and Hessian products for each method."""
    seconds: PositiveFloat = 60
    """The most CPU time for each method, its last certificate aside."""
    max_products: PositiveInt = 2000
    """The most Lanczos steps of a certificate."""
    shape: tuple[PositiveInt, ...] | None = None
    """Function: the shape of its argument, if there is no start."""
    minibatch: UserFunction | None = None
    """Function: its loss on a minibatch that it draws itself, for sgd and restarted_sgd."""
    rho1: UserFunction | None = None
    """Function: a rising function from the loss, less lower_bound, to a bound on the Hessian."""
    rho2: UserFunction | None = None
    """Function: the same for the third derivative."""
    lower_bound: float = 0
    """Function: a bound on the loss, for the rhos."""
    data: UserFile | None = None
    """Phase retrieval: the intensities (A w)², unless the input's archive holds them."""
    magnitudes: bool = False
    """Phase retrieval: whether the data are |A w| instead."""
    rank: PositiveInt = 1
    """PCA: the components to find."""
    rows: bool | None = None
    """PCA: whether the file has an example in each row; null is yes, unless it is symmetric."""
    centre: bool = True
    """PCA: whether to take the columns' means off."""
    ignore: tuple[str, ...] = ()
    """PCA: a table's columns to leave out."""
    features: tuple[str, ...] | None = None
    """PCA: a table's columns to use; null is all those of numbers but ids."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        kind = "function"
        if isinstance(self.input, Path):
            kind = "phase retrieval" if self.data or self.magnitudes else "PCA"
        elif not (self.start or self.shape):
            raise InputError("a function needs start (an array file) or shape")
        refuse_foreign_keys(self, kind, _KEYS)
        return self


_KEYS = {
    **dict.fromkeys(("shape", "minibatch", "rho1", "rho2", "lower_bound"), ("function",)),
    **dict.fromkeys(("data", "magnitudes"), ("phase retrieval",)),
    **dict.fromkeys(("rank", "rows", "centre", "ignore", "features"), ("PCA",)),
}
