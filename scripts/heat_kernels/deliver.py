"""Write the next experiments."""

from scripts.experiments.deliver import deliver as main

__all__ = ["main"]
