"""A case's source: a named law, a file of samples or an image."""

import io
import warnings
from pathlib import Path

import numpy as np

from optatlas.core.errors import InputError
from optatlas.formats.account import note, warn
from optatlas.formats.column_kinds import spellings, unit
from optatlas.formats.points import PointFile, Points, read_points
from optatlas.formats.roles import bare, quoted
from optatlas.formats.text import MIB, chunks, suffix
from optatlas.transport.settings import SourceOptions
from optatlas.transport.sources import Ball, Box, Gaussian, Image, Law, Mixture, Samples, Student

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".pgm")
MAX_PIXELS, MAX_IMAGE_BYTES = 64_000_000, 512 * MIB
_LUMA = (0.299, 0.587, 0.114)


class Customers(Samples):
    """Samples that keep their file's ``rows``. ``demand`` is the weights' sum, or the count."""

    def __init__(self, rows: Points) -> None:
        super().__init__(rows.coordinates, rows.weights)
        self.rows = rows
        self.demand = float(len(self.points) if rows.weights is None else rows.weights.sum())


def latitude_of(names: list[str]) -> int | None:
    """Which of two coordinates is the latitude, where their headers say that they are degrees."""
    words = [set(spellings(name)[-1].split()) for name in names]
    north = [bool(found & {"lat", "latitude"}) for found in words]
    east = [bool(found & {"lon", "long", "lng", "longitude"}) for found in words]
    return north.index(True) if len(names) == 2 and any(north) and north == east[::-1] else None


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
    key: str | None = None,
    within: str = "",
) -> Points:
    """Read points that must match sites with the coordinates ``names``.

    Columns of the same names are taken in the sites' order, whatever their order in the file.
    ``within`` begins the names of the keys that a message gives.
    """
    like, settles = () if names[0].isdigit() else tuple(names), f"{within}coordinates"
    weight_key = f"{within}weight" if within or weight != "none" else ""
    kind = PointFile("points", None, settles, weight_key, f"{within}key", like, len(names))
    points = read_points(path, columns, weight, key=key, kind=kind)
    if len(points.names) != len(names):
        raise InputError(
            f"{path}: has {len(points.names)} coordinates, and the sites have {len(names)} "
            f"({', '.join(names)}); name the columns with {settles}"
        )
    if columns or points.names[0].isdigit() or not like:
        return points
    own, wanted = ([bare(name) for name in given] for given in (points.names, names))
    # Latitude is read after longitude, which would swap the axes of sites given the other way.
    if own != wanted and wanted[0].startswith(("lat", "north", "y")):
        raise InputError(f"{path}: has no columns {', '.join(names)}; set {settles}, in that order")
    units = [{unit(a), unit(b)} - {""} for a, b in zip(points.names, names, strict=True)]
    degrees = {given[0].startswith(("lon", "lng")) for given in (own, wanted)}
    if len(degrees) > 1 or any(len(pair) > 1 for pair in units):
        warn(
            path,
            f"{quoted(points.names)} are taken as the sites' {quoted(names)}, though their units "
            f"may differ; convert them, or set {settles}",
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
    if isinstance(source, Path):
        image, given = suffix(source) in IMAGE_SUFFIXES, options.model_dump(exclude_defaults=True)
        for key in (key for key in given if image != (key in ("bounds", "mass"))):
            warn(source, f"source_options.{key} does not apply to this kind of file; leave it out")
    if isinstance(source, Path) and suffix(source) in IMAGE_SUFFIXES:
        note(source, "pixels", "density", guessed=True)
        return Image(read_density(source, options.mass), low, high)
    if isinstance(source, Path):
        samples = read_like(
            source, sites.names, options.coordinates, options.weight, options.key, "source_options."
        )
        return Customers(samples)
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
