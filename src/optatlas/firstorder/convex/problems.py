"""Generated convex problems, and linear models of users' files."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import sparse

from optatlas.firstorder.linear import CLASSIFYING, LinearModel
from optatlas.firstorder.objectives import Quadratic
from optatlas.firstorder.settings import Fit, Loss
from optatlas.formats.libsvm import Examples, read_examples


def spread_quadratic(kappa: float, size: int = 400) -> Quadratic:
    """Curvatures log-spaced from 1/kappa to 1, and a minimiser of unit length."""
    return Quadratic(np.geomspace(1 / kappa, 1, size), np.full(size, size**-0.5))


def generated_model(
    loss: Loss, rows: int, features: int, density: float, l2: float, seed: int
) -> LinearModel:
    """Noisy labels of planted weights, on correlated dense features or skewed binary ones."""
    rng = np.random.default_rng(seed)
    matrix: np.ndarray | sparse.csr_array
    if density == 1:
        matrix = 0.4 * rng.standard_normal((rows, features)) + 0.3 * rng.standard_normal((rows, 1))
        matrix *= np.geomspace(1, 0.3, features)
    else:
        count, frequency = max(1, round(density * features)), 1 / np.arange(3, features + 3)
        columns = rng.choice(features, rows * count, p=frequency / frequency.sum())
        entries = np.ones(rows * count), (np.repeat(np.arange(rows), count), columns)
        matrix = sparse.csr_array(entries, shape=(rows, features)).sign()
    signal = matrix @ rng.standard_normal(features)
    labels = 2 * (signal - signal.mean()) / signal.std() + rng.logistic(size=rows)
    return LinearModel(matrix, np.sign(labels) if loss in CLASSIFYING else labels, loss, l2)


@dataclass(frozen=True)
class Fitted:
    """A file as a linear model, whose weights are the file's own times ``scales``."""

    examples: Examples
    model: LinearModel
    scales: np.ndarray


def read_model(path: Path, fit: Fit) -> Fitted:
    """Read LIBSVM text or a table, and set up its loss."""
    examples = read_examples(path, fit.target, ignore=fit.ignore)
    loss = fit.loss
    if loss == "auto":
        loss = "logistic" if len(examples.classes()) == 2 else "squared"
    labels = examples.signs() if loss in CLASSIFYING else examples.values()
    l2 = 1 / len(labels) if fit.l2 is None else fit.l2

    def model(of: Examples) -> LinearModel:
        return LinearModel(of.features, labels, loss, l2, intercept=fit.intercept, delta=fit.delta)

    if not fit.scale:
        return Fitted(examples, model(examples), np.ones(len(examples.names)))
    spreads = model(examples).spreads()
    scales = np.where(spreads > 0, spreads, 1)
    scaled = replace(examples, features=examples.features @ sparse.diags_array(1 / scales))
    return Fitted(examples, model(scaled), scales)
