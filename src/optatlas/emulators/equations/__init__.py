"""Finding the equation behind trajectories, and stepping it. Nothing here loads torch."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
