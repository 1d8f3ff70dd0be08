"""AdamW in the l1 norm (Li, Dong and Lin, arXiv 2505.11840): its theorem, and a gradient probe."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
