"""A compressor's error on the gradients that the user saved."""

import math
from pathlib import Path

import numpy as np

from optatlas.core.errors import InputError
from optatlas.firstorder.feedback.advisor import measured_eps
from optatlas.formats.gradients import gradient_files, read_gradients
from optatlas.numerics.compressors import Compressor


def recorded(source: Path, rule: Compressor, shape: tuple[int, ...]) -> dict[str, float]:
    vectors, size = [], math.prod(shape)
    for file in gradient_files(source).values() if source.is_dir() else [source]:
        flat = np.concatenate([array.ravel() for array in read_gradients(file).values()])
        if len(flat) % size:
            raise InputError(
                f"{file}: holds {len(flat):,} numbers, but a gradient of this problem has {size:,}"
            )
        vectors += list(flat.reshape(-1, size))
    if not len(errors := measured_eps(rule, shape, vectors)):
        raise InputError(f"{source}: holds no gradient that is finite and not zero")
    return {"count": len(errors), "mean": errors.mean(), "largest": errors.max()}
