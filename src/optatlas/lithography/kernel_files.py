"""Kernels and source maps in files."""

from pathlib import Path

import numpy as np
from PIL import Image

from optatlas.core.errors import InputError
from optatlas.core.files import atomic
from optatlas.formats.arrays import list_arrays, read_array
from optatlas.formats.text import read_text, suffix
from optatlas.lithography.optics import MAX_RADIUS, SOURCE_GRID, Kernels
from optatlas.lithography.settings import Optics

_FOLDERS = {"focus": "M1OPC", "defocus": "M1OPC_def"}
_HEADER_BYTES = 20
MAX_PICTURE_PIXELS = 8192**2


def read_kernels(path: Path | str, optics: Optics | None = None) -> Kernels:
    """Read an array file or an ICCAD-2013 folder that holds ``M1OPC`` and ``M1OPC_def``.

    An array file holds ``focus_kernels``, ``focus_scales``, ``defocus_kernels`` and
    ``defocus_scales``. The window, threshold and dose range come from ``optics``.
    """
    path, optics, stacks = Path(path), optics or Optics(), []
    for name, folder in _FOLDERS.items():
        kernels, scales = _contest(path, folder) if path.is_dir() else _arrays(path, name)
        side = kernels.shape[-1]
        if kernels.shape[1:] != (side, side) or side % 2 == 0 or side > 2 * MAX_RADIUS + 1:
            raise InputError(
                f"{path}: the {name} kernels have shape {kernels.shape}; they must be "
                f"(count, side, side), with an odd side up to {2 * MAX_RADIUS + 1}"
            )
        if scales.shape != kernels.shape[:1] or not (scales >= 0).all() or not scales.any():
            raise InputError(f"{path}: needs {len(kernels)} positive {name} scales, one a kernel")
        stacks.append(kernels.astype(complex) * np.sqrt(scales.astype(float))[:, None, None])
        if not (np.isfinite(stacks[-1]).all() and stacks[-1].any()):
            raise InputError(f"{path}: the {name} kernels are zero or not finite; copy them again")
    focus, defocus = stacks
    if focus.shape[1:] != defocus.shape[1:]:
        raise InputError(f"{path}: the focus and defocus kernels must have the same side")
    return Kernels(focus, defocus, optics.window, optics.threshold, optics.dose_range)


def _arrays(path: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    if list(list_arrays(path)) == [""]:
        raise InputError(f"{path}: holds one array; kernels need {name}_kernels and {name}_scales")
    kernels = read_array(path, f"{name}_kernels", allow_complex=True)
    return kernels, read_array(path, f"{name}_scales").ravel()


def _contest(root: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    path = root / name / "scales.txt"
    if not path.is_file():
        raise InputError(f"{root}: has no {name}/scales.txt; name the folder that holds {name}")
    try:
        count, *scales = map(float, read_text(path).split())
        kernels = []
        for number in range(int(count)):
            path = root / name / f"fh{number}.bin"
            data = path.read_bytes()
            rows, columns = np.frombuffer(data, ">i4", 2).tolist()
            values = np.frombuffer(data, ">c8", rows * columns, _HEADER_BYTES)
            kernels.append(values.reshape(rows, columns).T)
        return np.stack(kernels), np.array(scales)
    except (OSError, ValueError, OverflowError) as error:
        raise InputError(f"{path}: is missing, cut off or damaged; copy it again") from error


def save_kernels(path: Path, kernels: Kernels) -> None:
    """Write an ``.npz`` file that :func:`read_kernels` and :func:`load_kernels` read."""
    with atomic(path) as partial:
        np.savez(
            partial,
            focus_kernels=kernels.focus,
            focus_scales=np.ones(len(kernels.focus)),
            defocus_kernels=kernels.defocus,
            defocus_scales=np.ones(len(kernels.defocus)),
            process=[kernels.window, kernels.threshold, kernels.dose_range],
        )


def load_kernels(path: Path) -> Kernels:
    """Read what :func:`save_kernels` wrote, with its window, threshold and dose range."""
    window, threshold, dose_range = read_array(path, "process").tolist()
    process = {"window": int(window), "threshold": threshold, "dose_range": dose_range}
    return read_kernels(path, Optics.model_validate(process))


def read_picture(path: Path) -> np.ndarray:
    """A picture's brightness from 0 to 1, with its bottom row first."""
    try:
        with Image.open(path) as picture:
            if picture.width * picture.height > MAX_PICTURE_PIXELS:
                raise Image.DecompressionBombError
            values = np.asarray(picture.convert("F"))[::-1]
    except Image.DecompressionBombError as error:
        raise InputError(f"{path}: has over {MAX_PICTURE_PIXELS:,} pixels, the limit") from error
    except (OSError, ValueError, SyntaxError, MemoryError) as error:
        raise InputError(f"{path}: is not a picture, or is cut off; save it as PNG") from error
    return values / max(values.max(), 1e-30)


def read_source(path: Path) -> np.ndarray:
    """A square map of the source's brightness, from a PNG or an array file."""
    source = read_picture(path) if suffix(path) == ".png" else read_array(path)
    if source.ndim != 2 or len(source) != source.shape[1] or len(source) < 2 or source.min() < 0:
        raise InputError(f"{path}: has shape {source.shape}; a source is square and not negative")
    if len(source) > SOURCE_GRID:
        picture = Image.fromarray(source.astype(np.float32))
        source = np.asarray(picture.resize((SOURCE_GRID, SOURCE_GRID), Image.Resampling.BOX))
    return source.astype(float)
