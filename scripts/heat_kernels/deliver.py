"""Write the next experiments."""

from optatlas.studies.shared.campaigns.deliver import deliver as main

__all__ = ["main"]
