"""One round of each scheme. The model moves by minus the mean of what the workers return."""

from collections.abc import Callable
from typing import Protocol

from numpy import ndarray

Compress = Callable[[ndarray], ndarray]


class Scheme(Protocol):
    """A way to send compressed gradients."""

    def __call__(self, g: ndarray, memory: ndarray, step: ndarray, compress: Compress, /) -> tuple:
        """Take one round.

        Args:
            g: [runs, workers, size] gradients.
            memory: What the last round returned, in the same shape. It starts at zero.
            step: [runs, 1, 1] step sizes.
            compress: The compressor, on arrays of that shape.

        Returns:
            Each worker's move and its new memory, both shaped like ``g``.
        """


def gd(g: ndarray, memory: ndarray, step: ndarray, compress: Compress) -> tuple:
    """No compression."""
    return step * g, memory


def cgd(g: ndarray, memory: ndarray, step: ndarray, compress: Compress) -> tuple:
    """Send the compressed gradient, and forget the rest.

    Args:
        g: [runs, workers, size] gradients.
        memory: What the last round returned, in the same shape. It starts at zero.
        step: [runs, 1, 1] step sizes.
        compress: The compressor, on arrays of that shape.

    Returns:
        Each worker's move and its new memory, both shaped like ``g``.
    """
    return step * compress(g), memory


def ef(g: ndarray, memory: ndarray, step: ndarray, compress: Compress) -> tuple:
    """Add what was left unsent to the next message.

    Args:
        g: [runs, workers, size] gradients.
        memory: What the last round returned, in the same shape. It starts at zero.
        step: [runs, 1, 1] step sizes.
        compress: The compressor, on arrays of that shape.

    Returns:
        Each worker's move and its new memory, both shaped like ``g``.
    """
    sent = compress(v := memory + step * g)
    return sent, v - sent


def ef21(g: ndarray, memory: ndarray, step: ndarray, compress: Compress) -> tuple:
    """Keep an estimate of the gradient, and send a compressed correction to it.

    Args:
        g: [runs, workers, size] gradients.
        memory: What the last round returned, in the same shape. It starts at zero.
        step: [runs, 1, 1] step sizes.
        compress: The compressor, on arrays of that shape.

    Returns:
        Each worker's move and its new memory, both shaped like ``g``.
    """
    estimate = memory + compress(g - memory)
    return step * estimate, estimate
