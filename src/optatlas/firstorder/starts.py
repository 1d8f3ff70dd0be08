"""Start points, and objectives named as ``file.py:function``."""

import math
from pathlib import Path

import numpy as np

from optatlas.core.errors import InputError
from optatlas.firstorder.objectives import Smooth
from optatlas.formats.arrays import read_array
from optatlas.formats.text import suffix


def read_start(path: Path, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """An array of floats, of ``shape`` if that is given. One row or column of text is a vector."""
    start = read_array(path).astype(float)
    if suffix(path) not in (".npy", ".npz", ".h5", ".hdf5") and start.size == max(start.shape):
        start = start.ravel()
    if shape is None:
        return start
    if start.squeeze().shape != tuple(side for side in shape if side != 1):
        raise InputError(f"{path}: has shape {start.shape}, but the problem needs {shape}")
    return start.reshape(shape)


def user_objective(target: str, start: np.ndarray, device: str = "cpu") -> Smooth:
    """Load a torch function, and check that it works at ``start``."""
    from optatlas.firstorder.torch_objective import TorchObjective
    from optatlas.numerics.hessian import load_objective

    objective = TorchObjective(load_objective(target), start.shape, device)
    try:
        value, gradient = objective.both(start)
    except InputError as error:
        raise InputError(f"{error} (at the start, of shape {start.shape})") from error
    if not math.isfinite(value) or not np.isfinite(gradient).all():
        raise InputError(f"{target}: its value or gradient is NaN or infinite at the start")
    return objective
