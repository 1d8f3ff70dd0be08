"""Built-in DC problems: sparse regression, alignment, and an indefinite quadratic."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, lsqr

from optatlas.core.errors import InputError
from optatlas.firstorder.dc.problem import Problem, Step
from optatlas.firstorder.linear import LinearModel
from optatlas.firstorder.objectives import Objective, Quadratic
from optatlas.firstorder.sets import Region, Simplex, SpectralBall, norm


def indefinite_quadratic(region: Region, size: int = 100, seed: int = 0) -> Problem:
    """Curvatures from -0.2 to 1 in a random basis, about a random centre."""
    rng = np.random.default_rng(seed)
    basis, _ = np.linalg.qr(rng.standard_normal((size, size)))
    phi = Quadratic(
        basis * np.linspace(-0.2, 1, size) @ basis.T, rng.standard_normal(size) / size**0.5
    )
    return Problem(phi, None, region, region.centre((size,)), smoothness=1.0)


def signed(x: np.ndarray) -> np.ndarray:
    """The weights of a point of :func:`sparse_regression`."""
    positive, negative = x[:-1].reshape(2, -1)
    return positive - negative


def _lifted(slope: np.ndarray, each: float) -> np.ndarray:
    return np.concatenate([each + slope, each - slope, [0.0]])


class _Lasso(Objective):
    def __init__(self, model: LinearModel, penalty: float) -> None:
        self.model, self.penalty, self.quadratic = model, penalty, model.quadratic

    def both(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = self.model.both(signed(x))
        return value + self.penalty * float(x[:-1].sum()), _lifted(slope, self.penalty)


class _Length(Objective):
    def __init__(self, penalty: float) -> None:
        self.penalty = penalty

    def both(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        length = norm(weights := signed(x))
        return self.penalty * length, _lifted(self.penalty / (length or 1) * weights, 0.0)


def sparse_regression(model: LinearModel, penalty: float, radius: float | None = None) -> Problem:
    """The model's loss + penalty (|w|₁ - |w|₂), over |w|₁ <= radius.

    A point holds the positive parts of w, the negative parts and a slack, on a simplex. That
    makes the l1 norm linear, and so f smooth. By default the radius is twice the l1 norm of
    the least-squares weights.
    """
    start = np.zeros(2 * model.size + 1)
    if radius is None:
        product = model.hessian(zero := np.zeros(model.size))
        hessian = LinearOperator((model.size,) * 2, product, product, dtype=float)
        weights = lsqr(
            hessian, -model.gradient(zero), atol=1e-12, btol=1e-12, conlim=0, iter_lim=500
        )[0]
        radius = 2 * float(np.abs(weights).sum()) or 1.0
    start[-1] = radius
    smoothness = 2 * (model.smoothness or 0) or None
    return Problem(
        _Lasso(model, penalty), _Length(penalty), Simplex(radius), start, None, smoothness
    )


class _MaskedFit(Objective):
    quadratic = True

    def __init__(self, source: np.ndarray, target: np.ndarray) -> None:
        self.source, self.seen, self.target = source, ~np.isnan(target), np.nan_to_num(target)

    def both(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        misfit = (self.source @ x.T - self.target) * self.seen
        words = len(self.source)
        return float(np.vdot(misfit, misfit)) / (2 * words), misfit.T @ self.source / words


class _NuclearNorm(Objective):
    def __init__(self, weight: float) -> None:
        self.weight = weight

    def both(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        left, values, right = np.linalg.svd(x, full_matrices=False)
        return self.weight * float(values.sum()), self.weight * (left * (values > 0)) @ right


def alignment(
    source: np.ndarray, target: np.ndarray, penalty: float = 1e-4, step: Step = "search"
) -> Problem:
    """W in the spectral ball with W source_i near target_i, rewarded for its nuclear norm.

    Both arrays are [words, dimensions], and NaN in ``target`` marks what was not observed.
    """
    if source.ndim != 2 or target.ndim != 2 or len(source) != len(target):
        raise InputError(
            f"embeddings of shapes {source.shape} and {target.shape} do not match by row"
        )
    if not np.isfinite(source).all() or np.isinf(target).any() or np.isnan(target).all():
        raise InputError(
            "the source must be finite, and the targets finite or NaN, but not all NaN"
        )
    start = np.zeros((target.shape[1], source.shape[1]))
    smoothness = float(np.linalg.norm(source, 2)) ** 2 / len(source)
    fit = _MaskedFit(source, target)
    return Problem(fit, _NuclearNorm(penalty), SpectralBall(), start, None, smoothness, step=step)


def planted_alignment(
    size: int, words: int, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Unit source vectors, a tenth of the entries of their noisy rotation, and that rotation."""
    rng = np.random.default_rng(seed)
    source = rng.standard_normal((words, size))
    source /= np.linalg.norm(source, axis=1, keepdims=True)
    rotation, _ = np.linalg.qr(rng.standard_normal((size, size)))
    target = source @ rotation.T + 0.1 * rng.standard_normal((words, size)) / size**0.5
    return source, np.where(rng.random(target.shape) < 0.1, target, np.nan), rotation
