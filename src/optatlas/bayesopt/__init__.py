"""Bayesian optimisation: one Gaussian process and one ask/tell loop; heat kernels, GP-UCB."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__.remove("HeatSampler")  # `import *` must work without Optuna
