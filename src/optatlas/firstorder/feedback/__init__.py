"""Compressed gradient descent and error feedback: tight rates, certificates and an advisor
(Berg Thomsen, Taylor and Dieuleveut, arXiv 2506.05271)."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
