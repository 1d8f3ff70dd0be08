"""Extent measures of point clouds: kernels that keep every width, and enclosing shapes."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
