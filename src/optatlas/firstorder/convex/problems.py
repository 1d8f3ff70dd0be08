"""Generated convex problems, and linear models of users' files."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from optatlas.core.errors import listing
from optatlas.firstorder.linear import CLASSIFYING, LinearModel
from optatlas.firstorder.multiclass import OneVsRest
from optatlas.firstorder.objectives import Objective, Quadratic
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
    by_class: tuple[LinearModel, ...] = ()
    """With over two classes, a model of each against the rest; ``model`` is the first."""

    @property
    def objective(self) -> Objective:
        """What is minimised."""
        return OneVsRest(self.by_class) if self.by_class else self.model

    def coefficients(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The file's own weights at ``x``, as [features, models], and each model's intercept."""
        models = self.by_class or [self.model]
        parts = np.split(x, len(models))
        intercepts = [model.intercept(w) for model, w in zip(models, parts, strict=True)]
        return (np.array(parts) / self.scales).T, np.array(intercepts)


def read_model(path: Path, fit: Fit, *, compact: bool = True) -> Fitted:
    """Read LIBSVM text or a table, and set up its loss. Unless ``compact`` is false, a very
    sparse file gets weights only for the features that it uses."""
    examples = read_examples(path, fit.target, ignore=fit.ignore, features=fit.features)
    examples = examples.compact() if compact else examples
    loss = fit.loss
    if loss == "auto":
        loss = "logistic" if examples.are_classes() else "squared"
    if loss not in CLASSIFYING:
        labels = [examples.values()]
    elif (codes := examples.codes()).max() == 1:
        labels = [2.0 * codes - 1]
    else:
        labels = [np.where(codes == code, 1.0, -1.0) for code in range(codes.max() + 1)]
    l2 = 1 / len(labels[0]) if fit.l2 is None else fit.l2
    build = partial(
        LinearModel, labels=labels[0], loss=loss, l2=l2, intercept=fit.intercept, delta=fit.delta
    )
    model, scales = build(examples.features), np.ones(len(examples.names))
    if fit.scale:
        scales = np.where((spreads := model.spreads()) > 0, spreads, 1)
        model = build(examples.features @ sparse.diags_array(1 / scales))
    by_class = tuple(map(model.relabelled, labels)) if len(labels) > 1 else ()
    return Fitted(examples, model, scales, by_class)


def describe(fitted: Fitted) -> str:
    """What is fitted to what, in a few sentences."""
    model, examples = fitted.model, fitted.examples
    about = f"The mean {model.loss} loss of {model.rows:,} rows and {model.size:,} features, "
    about += f"with l2 = {model.l2:.4g} and {'an' if model.fits_intercept else 'no'} intercept."
    if examples.target:
        about += f" The labels are column '{examples.target}'."
    if fitted.by_class:
        about += f" Each of the {len(fitted.by_class)} classes ({listing(examples.classes())}) is "
        return about + "fitted against the rest, and the objective is the sum."
    if model.loss in CLASSIFYING:
        about += f" A positive score means '{examples.classes()[1]}'."
    return about
