"""One slice of a scan as it is stored, and images as they are saved."""

import logging
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from optatlas.core.errors import InputError, damage_reported
from optatlas.formats.arrays import MAX_ARRAY_BYTES, list_arrays, read_array
from optatlas.formats.isolation import isolated
from optatlas.formats.text import suffix, unzipped

_EXCHANGE = "exchange/data"
_LOSS = re.compile(
    r"invalid (?:page )?offset|circular reference|missing data|corrupted tag list|incorrect Strip"
)
MAX_SLICE = 100_000_000


@dataclass(frozen=True)
class Stored:
    """A 2-D slice, with whatever else its file holds."""

    values: np.ndarray
    stacked: bool
    """Whether it comes from a stack, which puts the angles first."""
    angles: np.ndarray | None = None
    white: np.ndarray | None = None
    dark: np.ndarray | None = None


def read_slice(path: Path, row: int | None = None) -> Stored:
    """Read TIFF, Data Exchange HDF5 or any array. A stack is [angles, rows, detectors]."""
    if suffix(path) in (".tif", ".tiff"):
        with unzipped(path, MAX_ARRAY_BYTES) as plain:
            array = isolated(path, partial(_tiff, path, plain))
    elif suffix(path) in (".h5", ".hdf5", ".hdf") and _EXCHANGE in (shapes := list_arrays(path)):
        return _exchange(path, shapes, row)
    else:
        array = read_array(path, finite=False)
    return Stored(_cut(path, array, row), array.ndim == 3)


def _cut(path: Path, stack: Any, row: int | None, name: str = "the scan") -> np.ndarray:
    if stack.ndim not in (2, 3) or stack.dtype.kind not in "biuf":
        raise InputError(
            f"{path}: {name} is {stack.dtype} of shape {stack.shape}, but must be real numbers, "
            "as a sinogram or as a stack of [angles, rows, detectors]"
        )
    rows = stack.shape[1] if stack.ndim == 3 else 1
    if (row := (rows - 1) // 2 if row is None else row) >= rows:
        raise InputError(f"{path}: {name} has rows 0 to {rows - 1}, so there is no row {row}")
    if stack.shape[0] * stack.shape[-1] > MAX_SLICE:
        raise InputError(f"{path}: a slice has over {MAX_SLICE:,} values, the limit; use a part")
    values = np.asarray(stack[:, row] if stack.ndim == 3 else stack[()], float)
    if not (good := np.isfinite(values)).all():
        index = tuple(int(i) for i in np.unravel_index(good.argmin(), values.shape))
        raise InputError(f"{path}: {name} has {values[index]} at index {index}; correct it")
    return values


def _exchange(path: Path, shapes: dict[str, tuple[int, ...]], row: int | None) -> Stored:
    """Only the one slice is loaded, since a whole scan may not fit in memory."""
    import h5py

    def field(file: Any, key: str) -> np.ndarray | None:
        if not math.prod(shapes.get(key, (0,))):
            return None
        if shapes[key] == shapes[_EXCHANGE][1:]:  # one frame
            return _cut(path, file[key][()][None], row, key)[0]
        if shapes[key][1:] != shapes[_EXCHANGE][1:]:
            raise InputError(f"{path}: {key} has shape {shapes[key]}, unlike {shapes[_EXCHANGE]}")
        return _cut(path, file[key], row, key).mean(0)

    with (
        unzipped(path, MAX_ARRAY_BYTES) as plain,
        damage_reported(path),
        h5py.File(plain, "r") as file,
    ):
        values = _cut(path, file[_EXCHANGE], row)
        white, dark = (field(file, f"{_EXCHANGE}_{kind}") for kind in ("white", "dark"))
    angles = read_array(path, "exchange/theta").ravel() if "exchange/theta" in shapes else None
    return Stored(values, True, angles, white, dark)


def _tiff(path: Path, plain: Path) -> np.ndarray:
    with (
        damage_reported(path, "is cut off or not a plain TIFF"),
        _losses_raised(),
        tifffile.TiffFile(plain) as file,
    ):
        if file.series[0].axes.endswith("S"):
            raise InputError(f"{path}: is a colour image; save it with one channel")
        if sum(part.nbytes for part in file.series) > MAX_ARRAY_BYTES:
            raise InputError(f"{path}: is over the limit for an array; use a part")
        return np.squeeze([part.asarray() for part in file.series])


@contextmanager
def _losses_raised() -> Iterator[None]:
    """tifffile logs that pages or pixels are missing, and returns the rest. Bad tags do no harm."""
    logger, losses = logging.getLogger("tifffile"), []

    def keep(record: logging.LogRecord) -> bool:
        losses.extend(_LOSS.findall(record.getMessage()))
        return False

    logger.addFilter(keep)
    try:
        yield
    finally:
        logger.removeFilter(keep)
    if losses:
        raise ValueError(losses[0])


def write_image(folder: Path, image: np.ndarray) -> None:
    """Write ``solution.tif`` with the values, and ``solution.png`` to look at."""
    from PIL import Image

    Image.fromarray(image.astype(np.float32)).save(folder / "solution.tif")
    low, high = np.quantile(image, [0.001, 0.999])
    grey = 255 * ((image - low) / (high - low or 1)).clip(0, 1)
    Image.fromarray(grey.round().astype(np.uint8)).save(folder / "solution.png")
