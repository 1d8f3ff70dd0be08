"""One round of each scheme. The model moves by minus the mean of what the workers return."""

from collections.abc import Callable
from typing import Protocol

from numpy import ndarray

Compress = Callable[[ndarray], ndarray]


class Scheme(Protocol):
    """What a method is. Arrays are [runs, workers, size], and ``step`` is [runs, 1, 1]."""

    def __call__(self, g: ndarray, memory: ndarray, step: ndarray, compress: Compress, /) -> tuple:
        """Each worker's move and its new memory, which starts at zero."""


def gd(g: ndarray, memory: ndarray, step: ndarray, compress: Compress) -> tuple:
    """No compression."""
    return step * g, memory


def cgd(g: ndarray, memory: ndarray, step: ndarray, compress: Compress) -> tuple:
    """Send the compressed gradient, and forget the rest."""
    return step * compress(g), memory


def ef(g: ndarray, memory: ndarray, step: ndarray, compress: Compress) -> tuple:
    """Add what was left unsent to the next message."""
    sent = compress(v := memory + step * g)
    return sent, v - sent


def ef21(g: ndarray, memory: ndarray, step: ndarray, compress: Compress) -> tuple:
    """Keep an estimate of the gradient, and send a compressed correction to it."""
    estimate = memory + compress(g - memory)
    return step * estimate, estimate
