"""Draw a case's figures."""

from scripts.experiments.plot_case import main

__all__ = ["main"]
