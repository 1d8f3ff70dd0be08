"""Cross-validation of linear models: the choice of l2, and how they do on rows they did not see."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from optatlas.core.errors import InputError
from optatlas.firstorder.convex.fitting import fit_linear
from optatlas.firstorder.linear import CLASSIFYING, LinearModel

GRID, TOLERANCE, FEWEST, PATIENCE = 15, 1e-6, 3, 3


def penalties(model: LinearModel) -> np.ndarray:
    """Values of l2 from one that flattens the largest column to one that spares the least."""
    squares = model.spreads() ** 2
    squares = squares[squares > 0] if squares.any() else np.ones(1)
    # Where a loss grows only linearly, its curvature falls with the labels' spread.
    linear = model.loss in ("absolute", "huber")
    unit = model.high[0] / (model.labels.std() or 1) if linear else 1.0
    unit = min(unit, 1.0) if model.loss == "huber" else unit
    return unit * np.geomspace(30 * squares.max(), 0.01 * squares.min() / model.rows, GRID)


class Folds:
    """Seeded folds of one model's rows, or of a model for each class against the rest.

    Every fold has its share of each class.
    """

    def __init__(self, models: Sequence[LinearModel], count: int = 5, seed: int = 0) -> None:
        self.models, self.classifies = models, models[0].loss in CLASSIFYING
        self.labels = np.column_stack([model.labels for model in models])
        rows = len(self.labels)
        self.classes = self._classes(self.labels) if self.classifies else np.zeros(rows, int)
        if np.bincount(self.classes).min() < FEWEST:
            of = " of each class" * self.classifies
            raise InputError(f"cross-validation needs {FEWEST} rows{of} or more")
        order = np.random.default_rng(seed).permutation(rows)
        order = order[np.argsort(self.classes[order], kind="stable")]
        self.count, self.fold = min(count, rows), np.empty(rows, int)
        self.fold[order] = np.arange(rows) % self.count
        self._scores = functools.cache(self._fit_without)
        self._starts: list[np.ndarray | None] = [None] * len(models)

    @staticmethod
    def _classes(scores: np.ndarray) -> np.ndarray:
        return scores.argmax(1) if scores.shape[1] > 1 else (scores[:, 0] > 0).astype(int)

    def _fit_without(self, folds: frozenset[int], l2: float) -> dict[int, np.ndarray]:
        """Each of these folds' [rows, models] scores, from a fit to the other folds."""
        kept, features = ~np.isin(self.fold, list(folds)), self.models[0].features
        part, weights, offsets = self.models[0].on_rows(kept, l2), [], []
        for i, labels in enumerate(self.labels[kept].T):
            model = part.relabelled(labels)
            self._starts[i] = x = fit_linear(model, TOLERANCE, self._starts[i])[0].x
            weights.append(x)
            offsets.append(model.intercept(x))
        return {k: features[self.fold == k] @ np.transpose(weights) + offsets for k in folds}

    def _loss(self, fold: int, l2: float, without: frozenset[int]) -> float:
        scores, labels = self._scores(without | {fold}, l2)[fold], self.labels[self.fold == fold]
        pairs = zip(labels.T, scores.T, strict=True)
        return sum(self.models[0].total_loss(own, margins) for own, margins in pairs)

    def choose(self, without: frozenset[int] = frozenset()) -> float:
        """The l2 with the least held-out loss, never seeing the folds ``without``."""
        losses: dict[float, float] = {}
        for l2 in penalties(self.models[0]).tolist():
            folds = set(range(self.count)) - without
            losses[l2] = sum(self._loss(fold, l2, without) for fold in sorted(folds))
            last = list(losses.values())[-PATIENCE - 1 :]
            # Small penalties are dear. But a loss can rise and fall again as small columns enter.
            rising = len(last) > PATIENCE and all(b > 1.01 * a for a, b in itertools.pairwise(last))
            if rising and l2 < np.median(self.models[0].spreads()) ** 2 / 1000:
                break
        return min(losses, key=losses.__getitem__)

    def held_out(self, l2: float | None) -> dict[str, tuple[float, float]]:
        """Metrics of the fits, each beside that of the majority class or the mean.

        With no ``l2``, each fold's is chosen on the other folds, so the figures flatter nothing.
        """
        scores, plain = np.empty_like(self.labels), np.empty(len(self.labels))
        for fold in range(self.count):
            left_out, own = frozenset({fold}), self.fold == fold
            scores[own] = self._scores(left_out, self.choose(left_out) if l2 is None else l2)[fold]
            common = np.bincount(self.classes[~own]).argmax()
            plain[own] = common if self.classifies else self.labels[~own].mean()
        guesses = self._classes(scores) if self.classifies else scores[:, 0]
        ours, theirs = self._metrics(guesses), self._metrics(plain)
        return {name: (ours[name], theirs[name]) for name in ours}

    def _metrics(self, guesses: np.ndarray) -> dict[str, float]:
        if self.classifies:
            right = guesses == self.classes
            recalls = np.bincount(self.classes, right) / np.bincount(self.classes)
            return {"accuracy": float(right.mean()), "balanced_accuracy": float(recalls.mean())}
        errors = guesses - self.labels[:, 0]
        return {"rms_error": float(np.mean(errors**2) ** 0.5), "mean_error": np.abs(errors).mean()}
