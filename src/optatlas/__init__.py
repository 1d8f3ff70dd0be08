"""Recent optimisation methods, run on your data and measured against strong baselines."""

import lazy_loader

from optatlas import _moved  # noqa: F401

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
