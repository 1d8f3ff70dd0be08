"""Draw a case's figures."""

from optatlas.studies.shared.campaigns.plot_case import main

__all__ = ["main"]
