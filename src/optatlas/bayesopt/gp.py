"""An exact Gaussian process with a constant mean, fitted by maximum a posteriori."""

import copy
import math
from typing import Any, Self

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from optatlas.bayesopt.kernels import Kernel

FITTED_RUNS = 1000
"""Parameters are fitted to at most so many runs; predictions use them all."""
_PRIOR_MEAN, _PRIOR_SD = (0.0, -6.0), (1.5, 3.0)  # of ln amplitude and ln noise variance
_CHUNK, _BURN_IN, _THINNING = 2048, 25, 6
_BELIEF_NOISE = 1e-6


def _inverse_root(covariance: np.ndarray) -> np.ndarray:
    """The inverse of the lower Cholesky factor, with as little jitter as rounding needs."""
    for jitter in (0, 1e-10, 1e-8, 1e-6, 1e-4):
        shifted = covariance
        if jitter:
            shifted = covariance + jitter * covariance[0, 0] * np.eye(len(covariance))
        lower, failed = lapack.dpotrf(shifted.T, lower=True)
        if not failed:
            return lapack.dtrtri(lower, lower=True, overwrite_c=True)[0]
    raise np.linalg.LinAlgError("the kernel is not positive definite")


class GaussianProcess:
    """Regression on scaled points. Values are standardised inside, and predicted in their units.

    Attributes:
        theta: The kernel's parameters, then ln amplitude and ln noise variance.
    """

    def __init__(self, kernel: Kernel, noise_floor: float = 1e-6) -> None:
        self.kernel, self.noise_floor = kernel, noise_floor
        self._prior_mean = np.append(kernel.prior_mean, _PRIOR_MEAN)
        self._prior_sd = np.append(kernel.prior_sd, _PRIOR_SD)
        self.theta = self._prior_mean.copy()

    @property
    def noise_sd(self) -> float:
        """The standard deviation of a reading about its mean."""
        return self._scale * math.sqrt(self._variances(self.theta)[1])

    def _variances(self, theta: np.ndarray) -> tuple[float, float]:
        return math.exp(theta[-2]), math.exp(theta[-1]) + self.noise_floor

    def loss(self, theta: np.ndarray, features: Any, y: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log posterior of theta, given standardised y, and its gradient."""
        amplitude, noise = self._variances(theta)
        gram, gradient = self.kernel.gram(theta[:-2], features)
        covariance = amplitude * gram
        covariance.flat[:: len(y) + 1] += noise
        root = _inverse_root(covariance)
        inverse = root.T @ root
        ones = inverse.sum(0)
        residual = y - ones @ y / ones.sum()
        alpha = inverse @ residual
        inverse -= alpha[:, None] * alpha
        rest = amplitude * np.vdot(inverse, gram), math.exp(theta[-1]) * inverse.trace()
        slope = np.concatenate([amplitude * gradient(inverse), rest]) / 2
        z = (theta - self._prior_mean) / self._prior_sd
        value = (residual @ alpha + z @ z) / 2 - np.log(root.diagonal()).sum()
        return float(value), slope + z / self._prior_sd

    def fit(
        self,
        points: np.ndarray,
        values: np.ndarray,
        steps: int = 60,
        start: np.ndarray | None = None,
    ) -> Self:
        """Fit theta by L-BFGS, then condition on the data.

        Without ``start`` it is fitted twice, from little noise and from much, since the
        posterior often has a mode for each.
        """
        chosen = np.linspace(0, len(values) - 1, min(len(values), FITTED_RUNS)).astype(int)
        y = (values[chosen] - values.mean()) / (values.std() or 1.0)
        features, reach = self.kernel.features(points[chosen]), 4 * self._prior_sd
        bounds = np.column_stack([self._prior_mean - reach, self._prior_mean + reach])
        noisy = np.append(self._prior_mean[:-1], -1.0)
        fits = [
            minimize(
                self.loss,
                theta,
                (features, y),
                "L-BFGS-B",
                jac=True,
                bounds=bounds,
                options={"maxiter": steps, "ftol": 1e-5},
            )
            for theta in ((self._prior_mean, noisy) if start is None else (start,))
        ]
        self.theta = min(fits, key=lambda fit: fit.fun).x
        return self.condition(points, values)

    def condition(self, points: np.ndarray, values: np.ndarray) -> Self:
        """Take these as the data, keeping theta."""
        self._amplitude, noise = self._variances(self.theta)
        self._points, self._features = points, self.kernel.features(points)
        covariance = self._covariance(self._features, self._features)
        covariance.flat[:: len(values) + 1] += noise
        self._root = _inverse_root(covariance)
        self._scale = float(values.std()) or 1.0
        ones, centred = self._root.sum(1), self._root @ (values - values.mean())
        shift = ones @ centred / (ones @ ones)  # generalised least squares
        self._values, self._mean = values, values.mean() + shift
        self._whitened = centred - shift * ones
        return self

    def _covariance(self, a: Any, b: Any) -> np.ndarray:
        return self._amplitude * self.kernel.matrix(self.theta[:-2], a, b)

    def _project(self, features: Any) -> np.ndarray:
        return self._covariance(features, self._features) @ self._root.T

    def predict(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The posterior mean and standard deviation, without the noise of a reading."""
        mean, variance = np.empty((2, len(points)))
        for start in range(0, len(points), _CHUNK):
            part = slice(start, start + _CHUNK)
            v = self._project(self.kernel.features(points[part]))
            mean[part], variance[part] = v @ self._whitened, np.einsum("ij,ij->i", v, v)
        sd = np.sqrt(np.maximum(self._amplitude - variance, 1e-14))
        return self._mean + mean, self._scale * sd

    def fitted(self) -> np.ndarray:
        """The posterior mean at the data."""
        return self._values - self._variances(self.theta)[1] * (self._whitened @ self._root)

    def leave_one_out(self) -> tuple[np.ndarray, np.ndarray]:
        """Each reading's mean and standard deviation given the others, with theta kept."""
        precision = np.einsum("ij,ij->j", self._root, self._root)
        return self._values - self._whitened @ self._root / precision, self._scale / precision**0.5

    def draw(self, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One joint sample of the posterior."""
        features = self.kernel.features(points)
        v = self._project(features)
        variances, vectors = np.linalg.eigh(self._covariance(features, features) - v @ v.T)
        noise = vectors @ (np.sqrt(np.maximum(variances, 0)) * rng.standard_normal(len(points)))
        return self._mean + v @ self._whitened + self._scale * noise

    def likeness(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """The prior correlation between two sets of points."""
        return self._covariance(self.kernel.features(a), self.kernel.features(b)) / self._amplitude

    def doubt(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The posterior covariance of [sums, points] weighted sums of the function."""
        features = self.kernel.features(points)
        v = weights @ self._project(features)
        prior = weights @ self._covariance(features, features) @ weights.T
        return self._scale**2 * (prior - v @ v.T)

    def mean(self, points: np.ndarray) -> np.ndarray:
        """The posterior mean alone, which costs less."""
        alpha, parts = (
            self._whitened @ self._root,
            np.array_split(points, 1 + len(points) // _CHUNK),
        )
        rows = (self._covariance(self.kernel.features(part), self._features) for part in parts)
        return self._mean + np.concatenate([row @ alpha for row in rows])

    def _evidence(self) -> float:
        """The log likelihood of theta, with the constant mean integrated out."""
        ones, misfit = self._root.sum(1), self._whitened @ self._whitened / self._scale**2
        return float(np.log(self._root.diagonal()).sum() - (misfit + math.log(ones @ ones)) / 2)

    def _at(self, theta: np.ndarray) -> Self:
        other = copy.copy(self)
        other.theta = theta
        return other.condition(self._points, self._values)

    def _wandered(self, steps: int, rng: np.random.Generator) -> Self:
        """A copy after so many steps of elliptical slice sampling of theta."""
        model = self
        for _ in range(steps):
            offset = model.theta - self._prior_mean
            other = self._prior_sd * rng.standard_normal(len(offset))
            level, angle = model._evidence() - rng.exponential(), rng.uniform(0, 2 * math.pi)
            low, high = angle - 2 * math.pi, angle
            while high - low > 1e-6:
                trial = self._at(
                    self._prior_mean + offset * math.cos(angle) + other * math.sin(angle)
                )
                if trial._evidence() > level:
                    model = trial
                    break
                low, high = (angle, high) if angle < 0 else (low, angle)
                angle = rng.uniform(low, high)
        return model

    def plausible(self, count: int, rng: np.random.Generator) -> list[Self]:
        """Copies with theta drawn from its posterior.

        Factors that changed together give it several modes, so chains start from the prior. One
        that ends far below the fit has found none, and starts again from the fit.
        """
        models: list[Self] = []
        while len(models) < count:
            start = self._prior_mean + self._prior_sd * rng.standard_normal(len(self.theta))
            model = self._at(start)._wandered(_BURN_IN, rng)
            if model._evidence() < self._evidence() - len(self.theta):
                model = self._wandered(_THINNING, rng)
            models += [model, model._wandered(_THINNING, rng)]
        return models

    def believing(self, point: np.ndarray, at_most: float = math.inf) -> Self:
        """A copy that is sure that the function at ``point`` equals its mean, or ``at_most``."""
        v = self._project(self.kernel.features(point[None]))[0]
        sd = math.sqrt(max(self._amplitude - v @ v, 0) + _BELIEF_NOISE * self._amplitude)
        mean = self._mean + v @ self._whitened
        other = copy.copy(self)
        other._points = np.vstack([self._points, point])
        other._features = self.kernel.features(other._points)
        other._root = np.pad(self._root, (0, 1))
        other._root[-1] = np.append(-v @ self._root, 1) / sd
        other._values = np.append(self._values, min(mean, at_most))
        other._whitened = np.append(self._whitened, (other._values[-1] - mean) / sd)
        return other
