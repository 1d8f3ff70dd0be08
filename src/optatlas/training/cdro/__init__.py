"""Our reading of CdRO: repairing a language model's shortcuts through its causal matrices."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
