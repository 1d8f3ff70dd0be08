"""What is known of a factor's levels, as a graph that joins the similar ones."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from optatlas.bayesopt.factors import Labels
from optatlas.core.errors import InputError, listing, require

ANCHORS = 256
_MODES, _BITS, _FAINT = 128, 2048, 1e-3
_TYPICAL_LIKENESS, _SHARPNESS = 0.25, 3.0
_WEIGHED_APART, _COMPONENTS = 24, 64


def fingerprints(smiles: Sequence[Any]) -> sparse.csr_array:
    """[molecules, bits] roots of RDKit's Morgan counts at radius 2, each row of length 1."""
    chem = require("rdkit.Chem", "chemistry")
    generator = require("rdkit.Chem.rdFingerprintGenerator", "chemistry").GetMorganGenerator(
        radius=2, fpSize=_BITS, includeChirality=True
    )
    counts, bad = [], []
    with require("rdkit.rdBase", "chemistry").BlockLogs():
        for text in map(str, smiles):
            nothing = text.casefold() in ("", "none", "-")
            if not nothing and (" " in text or (molecule := chem.MolFromSmiles(text)) is None):
                bad.append(f"'{text}'")
            elif nothing:
                counts.append({_BITS: 1})
            else:
                counts.append(generator.GetCountFingerprint(molecule).GetNonzeroElements())
    if bad:
        raise InputError(f"RDKit cannot read {listing(bad)} as SMILES")
    values = np.concatenate([np.divide(list(own.values()), sum(own.values())) for own in counts])
    starts = np.cumsum([0, *map(len, counts)])
    return sparse.csr_array((np.sqrt(values), [bit for own in counts for bit in own], starts))


def described(factor: Labels, given: Any) -> Any:
    """[levels, descriptors] from a mapping of levels to numbers or SMILES, or a data frame."""
    if isinstance(given, str) and given == "smiles":
        return fingerprints(factor.levels)
    if hasattr(given, "iloc"):
        given = dict(zip(given.index, given.to_numpy().tolist(), strict=True))
    if not isinstance(given, Mapping):
        raise InputError("should map each level to its numbers, or to its SMILES")
    rows = {factor.find(level): row for level, row in given.items()}
    if lacking := [f"'{level}'" for i, level in enumerate(factor.levels) if i not in rows]:
        raise InputError(f"nothing is given for {listing(lacking)}")
    ordered = [rows[i] for i in range(len(factor.levels))]
    if all(isinstance(row, str) for row in ordered):
        return fingerprints(ordered)
    try:
        values = np.array(ordered, float).reshape(len(ordered), -1)
    except (TypeError, ValueError) as error:
        raise InputError("every level needs as many numbers as the others") from error
    values = np.ma.masked_invalid(values)  # a missing one counts as average
    varies = np.ma.filled(values.max(0) > values.min(0), False)
    if not varies.any() and len(values) > 1:
        raise InputError("no number tells the levels apart")
    return ((values - values.mean(0)) / values.std(0))[:, varies].filled(0)


def _anchors(features: Any) -> np.ndarray:
    """The descriptors of all the levels, or of some from all over."""
    chosen = features[np.sort(np.random.default_rng(0).permutation(features.shape[0])[:ANCHORS])]
    return chosen.toarray() if sparse.issparse(chosen) else chosen


def _places(features: Any, anchors: np.ndarray) -> np.ndarray:
    """Few descriptors as they are, many as principal components; the variances sum to 1."""
    if sparse.issparse(features) or features.shape[1] > _WEIGHED_APART:
        axes = np.linalg.svd(anchors - anchors.mean(0), full_matrices=False)[2]
        features = features @ axes[:_COMPONENTS].T
    return (features - features.mean(0)) / (math.sqrt(features.var(0).sum()) or 1)


class LevelGraph:
    """The spectrum of a graph whose edges are heavier the closer two levels' descriptors are.

    Each level is tied to its near anchors, and two levels are joined by the anchors that they
    share (Liu, He and Chang, 2010). So the cost grows with the levels, and not with their square.

    Attributes:
        modes: [levels, modes] orthonormal eigenvectors of the Laplacian.
        rates: Their eigenvalues. Every other eigenvalue is taken as 1.
        time: How long heat takes to make two levels typically a quarter alike.
        places: [levels, coordinates] of the levels among their descriptors.
        weighed: Whether each coordinate is one descriptor, which may have a weight of its own.
    """

    def __init__(self, features: Any) -> None:
        anchors = _anchors(features)
        self.places, count = _places(features, anchors), len(anchors)
        self.weighed = not sparse.issparse(features) and 1 < features.shape[1] <= _WEIGHED_APART
        squares = np.asarray((features * features).sum(1))[:, None] + (anchors * anchors).sum(1)
        squares = np.maximum(squares - 2 * (features @ anchors.T), 0)
        ranks = min(1, count - 1), min(max(3, round(count**0.5)), count - 1)
        nearest, further = np.partition(squares, ranks, 1)[:, ranks].T[..., None]
        # With many descriptors all distances are alike, so they count from the nearest neighbour.
        reach = np.maximum(further - nearest, 0.05 * further + 1e-12)
        ties = np.exp(-_SHARPNESS * np.maximum(squares - nearest, 0) / reach) + _FAINT / count
        ties /= ties.sum(1, keepdims=True)
        ties /= np.sqrt(ties.sum(0))
        weights, vectors = np.linalg.eigh(ties.T @ ties)
        kept = np.flatnonzero(weights > 1e-9)[::-1][:_MODES]
        self.modes = ties @ (vectors[:, kept] / np.sqrt(weights[kept]))
        self.rates = np.maximum(1 - weights[kept], 0)
        rest = len(ties) - len(kept)

        def likeness(log_time: float) -> float:
            time = math.exp(log_time)
            trace = np.exp(-time * self.rates).sum() + rest * math.exp(-time)
            return float(1 / trace - 1 / len(ties) - _TYPICAL_LIKENESS * (1 - 1 / len(ties)))

        self.time = math.exp(brentq(likeness, -10, 30)) if len(ties) > 1 else 1.0

    def heat(self, time: complex, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """exp(-time L) between two lists of levels, scaled to a unit diagonal."""
        rest = np.exp(-time)
        kept = np.exp(-time * self.rates) - rest
        left, right = self.modes[a], self.modes[b]
        table = left @ (right * kept).T + rest * (a[:, None] == b)
        return table / np.sqrt(np.outer((left * left) @ kept + rest, (right * right) @ kept + rest))
