"""Recent optimisation methods, run on your data and measured against strong baselines."""

from optatlas import _moved  # noqa: F401
