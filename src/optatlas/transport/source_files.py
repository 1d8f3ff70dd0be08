"""A case's source: a named law, a file of samples or an image."""

import io
import warnings
from pathlib import Path

import numpy as np

from optatlas.core.errors import InputError
from optatlas.formats.points import Points, read_points
from optatlas.formats.table_shapes import fold
from optatlas.formats.text import MIB, chunks, suffix
from optatlas.transport.settings import SourceOptions
from optatlas.transport.sources import Ball, Box, Gaussian, Image, Law, Mixture, Samples, Student

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".pgm")
MAX_PIXELS, MAX_IMAGE_BYTES = 64_000_000, 512 * MIB
_LUMA = (0.299, 0.587, 0.114)


def read_density(path: Path, mass: str = "dark") -> np.ndarray:
    """An image's darkness or lightness, as [rows, columns]. Transparent pixels weigh nothing."""
    from PIL import Image as Pillow
    from PIL import ImageOps

    content = io.BytesIO(b"".join(chunks(path, MAX_IMAGE_BYTES)))
    try:
        with warnings.catch_warnings(action="error", category=Pillow.DecompressionBombWarning):
            opened = Pillow.open(content)
        if opened.width * opened.height > MAX_PIXELS:
            raise Pillow.DecompressionBombWarning
        image = ImageOps.exif_transpose(opened)
        alpha: np.ndarray | float = 1.0
        if image.mode.startswith(("I", "F")):  # converting would clip these to 8 bits
            light = np.asarray(image, float)
            light = light / (65535 if image.mode.startswith("I;16") else max(light.max(), 1))
        else:
            pixels = np.asarray(image.convert("RGBA"))
            light, alpha = pixels[..., :3] @ _LUMA / 255, pixels[..., 3] / 255
    except (Pillow.DecompressionBombWarning, Pillow.DecompressionBombError) as error:
        raise InputError(f"{path}: has over {MAX_PIXELS:,} pixels; scale it down") from error
    except (OSError, SyntaxError, ValueError, EOFError, MemoryError) as error:
        raise InputError(f"{path}: is not an image, or is cut off; save it again as PNG") from error
    if not (light >= 0).all():
        raise InputError(f"{path}: has negative or missing pixels; set them to 0")
    density = (1 - light if mass == "dark" else light).round(12) * alpha
    if not density.any():
        other = "light" if mass == "dark" else "dark"
        raise InputError(
            f"{path}: has no {mass} pixel, so no mass; set source_options.mass={other}"
        )
    return density


def read_like(
    path: Path,
    names: list[str],
    columns: tuple[str, ...] | None = None,
    weight: str | None = "none",
) -> Points:
    """Read points that must match sites with the coordinates ``names``.

    Columns of the same names are taken in the sites' order, whatever their order in the file.
    """
    try:
        points = read_points(path, columns or names, weight)
        if columns or not names[0].isdigit():
            return _of_dimension(path, points, names)
    except InputError as error:
        if columns or "has no column" not in str(error):
            raise
    points = read_points(path, None, weight)
    unnamed = points.names[0].isdigit() or names[0].isdigit()
    # Latitude is read after longitude, which would swap the axes of sites given the other way.
    if not unnamed and fold(names[0]).startswith(("lat", "north", "y")):
        raise InputError(
            f"{path}: has no columns {', '.join(names)}; set coordinates, in that order"
        )
    return _of_dimension(path, points, names)


def _of_dimension(path: Path, points: Points, names: list[str]) -> Points:
    if len(points.names) != len(names):
        raise InputError(
            f"{path}: has {len(points.names)} coordinates, and the sites have {len(names)} "
            f"({', '.join(names)}); name the columns with coordinates"
        )
    return points


def make_source(source: str | Path, options: SourceOptions, sites: Points) -> Law:
    """The law that a name or a file describes, in the units of ``sites``."""
    dimension = len(sites.names)
    lengths = {
        "bounds": options.bounds,
        "center": options.center,
        "scale": options.scale if len(options.scale) > 1 else None,
        **{f"centers.{i}": center for i, center in enumerate(options.centers)},
    }
    for key, value in lengths.items():
        if value is not None and len(value) != dimension:
            raise InputError(
                f"source_options.{key}: has {len(value)} entries, "
                f"and the sites have {dimension} coordinates"
            )
    low, high = sites.coordinates.min(axis=0), sites.coordinates.max(axis=0)
    if options.bounds:
        low, high = np.transpose(options.bounds)
    if isinstance(source, Path) and suffix(source) in IMAGE_SUFFIXES:
        return Image(read_density(source, options.mass), low, high)
    if isinstance(source, Path):
        samples = read_like(source, sites.names, options.coordinates, options.weight)
        return Samples(samples.coordinates, samples.weights)
    center = options.center or np.zeros(dimension)
    if source == "student":
        return Student(center, options.scale, options.freedom)
    if source == "mixture":
        if not options.centers:
            raise InputError("a mixture needs source_options.centers, such as [[0, 0], [3, 1]]")
        return Mixture(options.centers, options.scale, options.shares)
    if source == "box":
        return Box(low, high)
    return {"ball": Ball, "gaussian": Gaussian}[source](center, options.scale)
