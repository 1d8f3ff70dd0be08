"""A user's functional and start, from a function, a file of points or a table to regress on."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch

from optatlas.core.errors import listing
from optatlas.core.seeds import derive_seed
from optatlas.formats.functions import guarded
from optatlas.numerics.hessian import ScalarFunction
from optatlas.transport.flows.functionals import mmd, regression
from optatlas.transport.flows.input_files import MAX_ROWS as MAX_ROWS
from optatlas.transport.flows.input_files import (
    neuron_names,
    read_data,
    read_regression,
    read_start,
    read_targets,
)


@dataclass(frozen=True)
class Brought:
    """A functional, and what its input says about the particles."""

    function: ScalarFunction
    reading: str
    """How the input was understood."""
    names: list[str] | None = None
    """The particles' coordinates, where the input fixes them."""
    points: np.ndarray | None = None
    """The points that an MMD fits."""
    scaling: dict[str, list[float]] = field(default_factory=dict)
    """The mean and standard deviation of each column of a regression."""


def from_function(target: str, data: Sequence[Path] = (), device: str = "cpu") -> Brought:
    """``file.py:function``, called with the particles and then a tensor for each data file."""
    arrays = [torch.as_tensor(read_data(path), device=device) for path in data]
    names = ["self", "particles", *(f"data_{i + 1}" for i in range(len(arrays)))]

    class Form:
        def __call__(self) -> None: ...

    parameters = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_ONLY) for name in names]
    vars(Form.__call__)["__signature__"] = inspect.Signature(parameters)
    function, name = guarded(target, Form, finite=False), Path(target).name
    return Brought(ScalarFunction(lambda x: function(x, *arrays), name), f"F is {name}.")


def from_points(
    path: Path,
    columns: Sequence[str] | None = None,
    weight: str | None = None,
    bandwidth: float | None = None,
    device: str = "cpu",
    key: str | None = None,
) -> Brought:
    """The MMD to a file's points."""
    read = read_targets(path, columns, weight, key)
    weights = None if read.weights is None else torch.as_tensor(read.weights, device=device)
    function = mmd(torch.as_tensor(read.coordinates, device=device), weights, bandwidth)
    weighed = f", weighed by '{read.weight_name}'" if read.weight_name else ""
    reading = (
        f"F is half the squared MMD to {len(read.coordinates):,} points with coordinates "
        f"{listing(read.names)}{weighed}."
    )
    return Brought(ScalarFunction(function, "the MMD"), reading, read.names, read.coordinates)


def from_table(
    path: Path, target: str, columns: Sequence[str] | None = None, device: str = "cpu"
) -> Brought:
    """The training error of a two-layer network, with every column standardised."""
    names, target, values = read_regression(path, target, columns)
    mean, spread = values.mean(axis=0), np.where(np.ptp(values, axis=0), values.std(axis=0), 1)
    scaled = torch.as_tensor((values - mean) / spread, device=device)
    return Brought(
        ScalarFunction(regression(scaled[:, :-1], scaled[:, -1]), "the regression"),
        f"F is half the mean squared training error of '{target}' from {listing(names)}, "
        "all standardised.",
        neuron_names(names),
        scaling={name: [m, s] for name, m, s in zip([*names, target], mean, spread, strict=True)},
    )


def make_start(
    brought: Brought,
    start: Path | str,
    count: int,
    dimension: int | None,
    seed: int,
    columns: Sequence[str] | None = None,
) -> np.ndarray:
    """A file's rows, or ``count`` draws of a named law, placed on the points if there are any."""
    dimension = len(brought.names) if brought.names else dimension
    if isinstance(start, Path):
        return read_start(start, brought.names, dimension, columns)
    rng, shape = np.random.default_rng(derive_seed(seed, "start")), (count, dimension or 1)
    x = rng.uniform(-1, 1, shape) if start == "uniform" else rng.standard_normal(shape)
    x = np.zeros(shape) if start == "zeros" else x
    if brought.points is None:
        return x
    return brought.points.mean(axis=0) + x * brought.points.std(axis=0) / 2
