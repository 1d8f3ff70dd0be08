"""Draw a case's figures, which are those of heat_kernels."""

from scripts.heat_kernels.plot_case import main

__all__ = ["main"]
