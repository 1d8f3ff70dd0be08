"""Training that carries on when a node dies (MeCeFO: Hu, He, Yan, Sun, Yuan and Yuan,
arXiv 2510.16415), on real processes."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
