"""Training data: vectors in a table or an array, and images in a folder or an array."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from optatlas.core.errors import InputError, listing
from optatlas.core.progress import track
from optatlas.formats.arrays import read_array
from optatlas.formats.points import ARRAY_SUFFIXES
from optatlas.formats.roles import Role, resolve
from optatlas.formats.tables import read_table
from optatlas.formats.text import suffix

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".tif", ".tiff", ".pgm", ".ppm")
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "WEBP", "TIFF", "PPM")
FEWEST, MAX_VALUES, MAX_COORDINATES = 8, 2**28, 4096
RESOLUTION = 32
_COORDINATE = Role("coordinate", "columns", numeric=True, many=True, required=True, rest=True)


@dataclass(frozen=True)
class Data:
    """What a denoiser is trained on."""

    values: np.ndarray
    """Vectors [n, d] in their own units, or images [n, channels, height, width] in [-1, 1]."""
    reading: str
    """How the input was understood, as a sentence."""
    names: list[str] = field(default_factory=list)
    """A table's columns."""


def read_data(
    path: Path,
    columns: Sequence[str] | None = None,
    key: str | None = None,
    resolution: int = RESOLUTION,
) -> Data:
    """Read training data.

    Args:
        path: A folder of images, an array of vectors or images, or a table.
        columns: A table's coordinates; by default every numeric column but a row number.
        key: The array, where a file has several.
        resolution: Images with a longer side are shrunk to it.
    """
    is_array = not path.is_dir() and suffix(path) in ARRAY_SUFFIXES
    if suffix(path) in (".safetensors", ".bin", ".ckpt", ".pt", ".pth", ".json", *IMAGE_SUFFIXES):
        raise InputError(f"{path}: is one file of a model or of a set of images; give its folder")
    if suffix(path) == ".py":
        raise InputError(f"{path}: name the denoiser in it, as {path.name}:function")
    if columns and (is_array or path.is_dir()):
        raise InputError(f"{path}: is no table, so it has no column '{columns[0]}'")
    if path.is_dir():
        data = _from_folder(path, resolution)
    else:
        data = _from_array(path, key, resolution) if is_array else _from_table(path, columns)
    values = data.values
    if len(values) < FEWEST:
        raise InputError(f"{path}: has {len(values)} examples; training needs {FEWEST} or more")
    if values.ndim == 2 and values.shape[1] > MAX_COORDINATES:
        raise InputError(
            f"{path}: has {values.shape[1]:,} coordinates, over the limit of {MAX_COORDINATES:,}; "
            "save one example a row, or images as [n, height, width]"
        )
    if (values == values[0]).all():
        raise InputError(f"{path}: all its examples are the same, so there is nothing to learn")
    return data


def _from_table(path: Path, columns: Sequence[str] | None) -> Data:
    named = [name for name in columns or () if not name.isdigit()]
    table = read_table(path, named, header=None)
    if not len(table):
        raise InputError(f"{path}: has a header but no rows")
    names = resolve(table, [_COORDINATE], {"columns": columns or None})[_COORDINATE.name]
    return Data(table.matrix(names), f"{len(table):,} rows of the columns {listing(names)}", names)


def _from_array(path: Path, key: str | None, resolution: int) -> Data:
    array = read_array(path, key, limit=4 * MAX_VALUES)
    if array.ndim in (1, 2):
        values = array.reshape(len(array), -1).astype(float)
        return Data(values, f"{len(values):,} vectors of {values.shape[1]} coordinates")
    shape, array = array.shape, array[:, None] if array.ndim == 3 else array
    if array.ndim == 4 and array.shape[1] not in (1, 3):
        array = array.transpose(0, 3, 1, 2)
    if array.ndim != 4 or array.shape[1] not in (1, 3):
        raise InputError(
            f"{path}: has shape {shape}; save vectors as [n, d], or images as [n, height, width] "
            "or with an axis of 1 or 3 channels"
        )
    low, high = float(array.min()), float(array.max())
    size = _shrunk((array.shape[3], array.shape[2]), resolution)
    values = np.stack([_fitted((image - low) / (high - low or 1), size) for image in array])
    reading = f"{_describe(values)}, with the values from {low:g} to {high:g} taken to [-1, 1]"
    return Data(values, reading)


def _from_folder(folder: Path, resolution: int) -> Data:
    files = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in IMAGE_SUFFIXES
        and path.is_file()
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    )
    if not files:
        raise InputError(
            f"{folder}: holds neither a diffusers model (model_index.json or config.json) nor "
            f"images ({listing(IMAGE_SUFFIXES)})"
        )
    if len(files) * 3 * resolution**2 > MAX_VALUES:
        raise InputError(
            f"{folder}: {len(files):,} images at resolution {resolution} are over the limit of "
            f"{MAX_VALUES:,} values; use a part, or lower resolution"
        )
    # Each is kept at twice the resolution, which leaves room to crop to the commonest form.
    images = [_read_image(path, 2 * resolution) for path in track(files, "image")]
    sizes = Counter((image.shape[2], image.shape[1]) for image in images)
    size = _shrunk(sizes.most_common(1)[0][0], resolution)
    channels = max(map(len, images))
    values = np.stack([np.broadcast_to(_fitted(i, size), (channels, *size[::-1])) for i in images])
    cropped = ", cropped about their centres to the commonest form" if len(sizes) > 1 else ""
    return Data(values, _describe(values) + cropped)


def _read_image(path: Path, longest: int) -> np.ndarray:
    """[1 or 3, height, width] in [0, 1], upright. What is transparent becomes white."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            with Image.open(path, formats=_FORMATS) as opened:
                image = ImageOps.exif_transpose(opened)
    except (OSError, ValueError, SyntaxError, Warning, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: cannot be read as an image ({error}); remove it") from error
    size = _shrunk(image.size, longest)
    if image.mode.startswith(("I", "F")):
        planes = np.asarray(image, np.float32)[None] / (1 if image.mode == "F" else 65535)
        if not (planes.min() >= 0 and planes.max() <= 1):
            raise InputError(
                f"{path}: has values beyond black and white; save it with 8 or 16 bits"
            )
        return (_fitted(planes, size) + 1) / 2
    flat = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    planes = np.asarray(flat.convert("RGB").resize(size), np.float32).transpose(2, 0, 1) / 255
    return planes[:1].copy() if (planes == planes[0]).all() else planes


def _shrunk(size: tuple[int, int], longest: int) -> tuple[int, int]:
    factor = min(longest / max(size), 1)
    return max(round(size[0] * factor), 1), max(round(size[1] * factor), 1)


def _fitted(planes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Planes in [0, 1], cropped and resized to (width, height), and taken to [-1, 1]."""
    planes = planes.astype(np.float32)
    if planes.shape[:0:-1] != size:
        planes = np.stack([np.asarray(ImageOps.fit(Image.fromarray(p), size)) for p in planes])
    return 2 * planes.clip(0, 1) - 1


def _describe(images: np.ndarray) -> str:
    count, channels, height, width = images.shape
    return f"{count:,} {'grey' if channels == 1 else 'colour'} images at {width} × {height} pixels"
