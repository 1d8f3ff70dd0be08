"""Manhattan mask optimisation. Lengths are in nanometres, and images are indexed [y, x]."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
