"""Bridges, breaks, and missing and extra prints, by connected components."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

KINDS = ("bridge", "extra", "break", "missing")
_EIGHT = np.ones((3, 3), bool)


def find_defects(
    target: np.ndarray, printed: np.ndarray, parts: tuple[np.ndarray, int] | None = None
) -> Iterator[tuple[str, np.ndarray, int]]:
    """Yield each defect's kind, its pixel as (x, y), and its length in pixels. ``parts`` is the
    target's labelling, where it is known."""
    targets, prints = parts or ndimage.label(target), ndimage.label(printed, _EIGHT)
    both = target & printed
    both[:, 1:] &= ~both[:, :-1]  # the first pixel of a run speaks for it
    links = np.unique(targets[0][both].astype(np.int64) * (prints[1] + 1) + prints[0][both])
    of_target, of_print = np.divmod(links, prints[1] + 1)
    yield from _faults(prints, of_print, targets[0], "bridge", "extra")
    yield from _faults(targets, of_target, prints[0], "break", "missing")


def _faults(
    own: tuple[np.ndarray, int],
    linked: np.ndarray,
    other: np.ndarray,
    joins: str,
    alone: str,
) -> Iterator[tuple[str, np.ndarray, int]]:
    """Components that meet none of the other image's, and the places where one joins two."""
    labels, count = own
    meetings = np.bincount(linked, minlength=count + 1)
    if (meetings[1:] == 1).all():
        return
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        if meetings[label] == 1:
            continue
        corner, inside = np.array([box[1].start, box[0].start]), labels[box] == label
        if meetings[label] == 0:
            pixels = np.argwhere(inside)[:, ::-1]
            middle = np.abs(pixels - pixels.mean(0)).sum(1).argmin()
            yield alone, corner + pixels[middle], max(inside.shape)
        else:
            for pixel, gap in _joints(inside, other[box] * inside):
                yield joins, corner + pixel, gap


def _joints(inside: np.ndarray, seeds: np.ndarray) -> Iterator[tuple[np.ndarray, int]]:
    """Where the territories of two seeds meet within ``inside``, and the gap between them there."""
    distance, nearest = ndimage.distance_transform_edt(seeds == 0, return_indices=True)
    owner = seeds[tuple(nearest)] * inside
    best: dict[tuple[int, int], tuple[float, int, int]] = {}
    for dy, dx in ((0, 1), (1, 0)):
        here, there = owner[: len(owner) - dy, : owner.shape[1] - dx], owner[dy:, dx:]
        for y, x in np.argwhere((here != there) & (here > 0) & (there > 0)).tolist():
            pair = min(here[y, x], there[y, x]), max(here[y, x], there[y, x])
            found = distance[y, x] + distance[y + dy, x + dx], x, y
            best[pair] = min(best.get(pair, found), found)
    for gap, x, y in best.values():
        yield np.array([x, y]), round(gap)
