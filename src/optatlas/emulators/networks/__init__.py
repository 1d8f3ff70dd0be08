"""The networks and the linear baselines, one a module. Each is a ``NetworkBuilder``."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
