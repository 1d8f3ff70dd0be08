"""Data whose hallucinations can be labelled by rule, after Aithal et al. No torch is loaded."""

import math
from typing import Protocol

import numpy as np
from scipy import ndimage

from optatlas.diffusion.scores import sliced_wasserstein


class Labelled(Protocol):
    """A law, and its rule."""

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """True samples."""

    def hallucinated(self, x: np.ndarray) -> np.ndarray:
        """Whether each sample is one that the law does not give."""

    def lost(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Whether each sample lost content on the way, even if what is left is legal."""

    def modes(self, x: np.ndarray) -> np.ndarray:
        """The mode of each sample, as a small whole number."""

    def quality(self, x: np.ndarray) -> dict[str, float]:
        """Figures that show a correction which only shrinks or empties the samples."""


class Grid:
    """25 narrow Gaussians. A sample over 5 deviations from every centre is hallucinated."""

    deviation = 0.02
    centres = np.stack(np.meshgrid(*[np.linspace(-1, 1, 5)] * 2, indexing="ij"), -1).reshape(-1, 2)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """True samples."""
        return rng.choice(self.centres, count) + self.deviation * rng.normal(size=(count, 2))

    def _distances(self, x: np.ndarray) -> np.ndarray:
        return np.linalg.norm(x[:, None] - self.centres, axis=2)

    def hallucinated(self, x: np.ndarray) -> np.ndarray:
        """Whether each sample lies between the modes."""
        return self._distances(x).min(1) > 5 * self.deviation

    def lost(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """A point has nothing to lose."""
        return np.zeros(len(before), bool)

    def modes(self, x: np.ndarray) -> np.ndarray:
        """The nearest centre."""
        return self._distances(x).argmin(1)

    def quality(self, x: np.ndarray) -> dict[str, float]:
        """The median distance of the clean samples to their centres."""
        clean = self._distances(x).min(1)[~self.hallucinated(x)]
        return {"spread": float(np.median(clean)) if len(clean) else math.nan}


class Shapes:
    """Images in {-1, 1} of three columns, each holding its own shape or nothing.

    Args:
        zoom: The side of a cell in pixels; an image has 12 by 12 cells.
        margin: Blank pixels around them.
    """

    templates = np.array(
        [
            [[1, 1, 1], [1, 1, 1], [1, 1, 1]],
            [[0, 1, 0], [1, 1, 1], [0, 1, 0]],
            [[1, 0, 0], [1, 1, 0], [1, 1, 1]],
        ],
        bool,
    )

    def __init__(self, zoom: int = 1, margin: int = 0) -> None:
        self.zoom, self.margin = zoom, margin

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """True samples, [count, 1, side, side]."""
        cells = np.zeros((count, 12, 12), bool)
        for column, template in enumerate(self.templates):
            present, tops = rng.random(count) < 0.5, rng.integers(0, 10, count)
            for image in np.flatnonzero(present):
                cells[image, tops[image] : tops[image] + 3, 4 * column : 4 * column + 3] = template
        pixels = cells.repeat(self.zoom, 1).repeat(self.zoom, 2)
        pixels = np.pad(pixels, [(0, 0), *[(self.margin, self.margin)] * 2])
        return np.where(pixels, np.float32(1), np.float32(-1))[:, None]

    def lit(self, x: np.ndarray) -> np.ndarray:
        """[n, 12, 12]: the cells whose mean is above 0."""
        inner = slice(self.margin, self.margin + 12 * self.zoom)
        return x[:, 0, inner, inner].reshape(-1, 12, self.zoom, 12, self.zoom).mean((2, 4)) > 0

    def objects(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The objects in each column [n, 3], and whether any is malformed [n].

        An object is a 4-connected part of two cells or more.
        """
        counts, malformed = np.zeros((len(x), 3), int), np.zeros(len(x), bool)
        for image, cells in enumerate(self.lit(x)):
            parts, _ = ndimage.label(cells)
            for number, box in enumerate(ndimage.find_objects(parts), 1):
                if (own := parts[box] == number).sum() > 1:
                    column = (box[1].start + box[1].stop - 1) // 8
                    counts[image, column] += 1
                    wrong = own.shape != (3, 3) or (own != self.templates[column]).sum() > 1
                    malformed[image] |= wrong
        return counts, malformed

    def hallucinated(self, x: np.ndarray) -> np.ndarray:
        """Whether a column holds two objects, or an object is malformed."""
        counts, malformed = self.objects(x)
        return (counts > 1).any(1) | malformed

    def lost(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Whether a column that held an object is now empty."""
        return ((self.objects(before)[0] > 0) & (self.objects(after)[0] == 0)).any(1)

    def modes(self, x: np.ndarray) -> np.ndarray:
        """The number of objects."""
        return self.objects(x)[0].sum(1)

    def quality(self, x: np.ndarray) -> dict[str, float]:
        """The sliced Wasserstein distance to held-out images, and the objects in an image."""
        held_out = self.draw(len(x), np.random.default_rng(2**40))
        counts, _ = self.objects(x)
        return {
            "sliced_wasserstein": sliced_wasserstein(x, held_out),
            "objects": float(counts.sum(1).mean()),
            "duplicates": float((counts > 1).any(1).mean()),
        }


PROBLEMS: dict[str, Labelled] = {"grid": Grid(), "shapes": Shapes(), "large_shapes": Shapes(5, 2)}
