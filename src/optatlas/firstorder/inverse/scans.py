"""From a stored slice to a linear system: its layout, attenuation, angles, axis and binning."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from optatlas.core.errors import InputError
from optatlas.firstorder.inverse import alignment, corrections
from optatlas.firstorder.inverse.alignment import find_axis as find_axis
from optatlas.firstorder.inverse.corrections import LEAST_TRANSMISSION as LEAST_TRANSMISSION
from optatlas.firstorder.inverse.corrections import filled
from optatlas.firstorder.inverse.radon import MAX_ENTRIES, Geometry
from optatlas.firstorder.inverse.scan_files import Stored, read_angles, read_slice
from optatlas.firstorder.inverse.settings import ScanKeys
from optatlas.firstorder.inverse.system import System

MAX_SIDE, MIN_SIDE, MAX_PIXELS = 160, 4, 8192


@dataclass(frozen=True)
class Scan:
    """A sinogram that is ready to reconstruct."""

    sinogram: np.ndarray
    """[angles, detectors], binned, and scaled so that the image is per unbinned pixel."""
    geometry: Geometry
    axis: float
    """In the file's own detectors."""
    binning: int
    about: str
    warnings: list[str]
    missing: np.ndarray | None = None
    """Which rays were not measured. The sinogram has them filled in, and the system omits them."""
    keys: ScanKeys | None = None
    """The keys that it was read with, and what was found for the layout, row and counts."""

    def system(self, *, stored: bool | None = None) -> System:
        """Its Radon transform and data.

        Args:
            stored: Whether to store a matrix, or to use a ``Projector``, which is faster and takes
                no memory. By default the matrix is stored if it is within its limit.
        """
        from optatlas.firstorder.inverse.projector import Projector  # reading needs no numba

        geometry = self.geometry
        stored = geometry.entries <= MAX_ENTRIES if stored is None else stored
        matrix = geometry.matrix() if stored else Projector(geometry)
        system = System(matrix, self.sinogram, geometry=geometry)
        return system if self.missing is None else system.part(~self.missing.ravel())


def read_scan(
    path: Path, keys: ScanKeys | None = None, angles: Path | None = None, *, side: int = MAX_SIDE
) -> Scan:
    """Read a scan, and work out what is left unsaid about it.

    Args:
        path: A sinogram, a stack of projections, or a folder of them.
        keys: The row, the span of angles, the axis and the binning, where they are known.
        angles: A file with one angle for each projection. They are taken as degrees if they span
            more than 2π.
        side: Unless the keys give ``binning``, a scan is binned to at most so many pixels.

    Returns:
        The ``sinogram`` [angles, detectors], its ``geometry`` and any ``warnings``. Its
        ``system()`` is the problem to solve.
    """
    keys, warnings = keys or ScanKeys(), list[str]()
    stored = read_slice(path, keys.row, key=keys.key, layout=keys.layout)
    given, unit = (None, "") if keys.span else (stored.angles, stored.unit)
    if angles and angles != path:
        given, unit = read_angles(angles)
    whole = filled(_readings(path, stored))
    if min(whole.shape) < 2 or not np.ptp(whole):
        raise InputError(f"{path}: of shape {whole.shape} is no sinogram; for a matrix, set data")
    if not keys.layout and not _angles_first(path, whole, stored.stacked, given):
        keys = keys.replace(layout="detectors_first")
    values, keys = _corrected(path, stored, keys, warnings)
    (count, detectors), whole = values.shape, filled(values)
    if given is None:
        given, unit = alignment.even_angles(whole, keys.span, warnings), "rad"
    if len(given) != count:
        raise InputError(f"{path}: has {count} projections, but there are {len(given)} angles")
    if not np.isfinite(given).all() or not np.ptp(given):
        raise InputError(f"{path}: its angles are all equal or not finite; set span or angles")
    radians = alignment.in_radians(whole, given, unit, warnings)
    axis = find_axis(whole, radians, warnings) if keys.axis is None else keys.axis
    if not 0 <= axis <= detectors - 1:
        raise InputError(
            f"{path}: the axis, {axis:.1f}, is off its {detectors} detectors; set axis"
        )
    binning = keys.binning or math.ceil(detectors / side)
    if (size := detectors // binning) < MIN_SIDE:
        raise InputError(f"{path}: {detectors} detectors binned by {binning} leave too few pixels")
    if size > MAX_PIXELS:
        raise InputError(f"{path}: is over {MAX_PIXELS:,} pixels wide, the limit; raise binning")
    if binning > 1 and not keys.binning:
        warnings.append(
            f"Its {detectors:,} detectors are binned by {binning} to {size:,} pixels; "
            "for the full size, set binning=1."
        )
    shift = (axis - (binning - 1) / 2) / binning - size // 2
    ends = np.degrees([radians.min(), radians.max()])
    about = (
        f"{count} projections from {ends[0]:.4g}° to {ends[1]:.4g}°, "
        f"with the axis at detector {axis:.1f} of {detectors}"
        + (f", binned by {binning} to {size} pixels." if binning > 1 else ".")
    )
    if stored.rows > 1 and keys.row is None:
        warnings.append(
            f"Only row {stored.row} of rows 0 to {stored.rows - 1} is reconstructed; "
            "set row for another, or rows=all."
        )
    binned, missing = _binned(_unstriped(values, axis, keys.stripes, warnings), binning)
    geometry, keys = Geometry(size, radians, shift), keys.replace(row=stored.row)
    return Scan(binned, geometry, axis, binning, about, warnings, missing, keys)


def read_row(path: Path, like: Scan, row: int) -> Scan:
    """Read another slice of a scan, with the first one's angles, axis and binning.

    Args:
        path: The scan's file or folder.
        like: A slice from :func:`read_scan`.
        row: The slice to read, from 0.

    Returns:
        That slice, corrected in the same way.
    """
    keys, warnings = (like.keys or ScanKeys()).replace(row=row), list[str]()
    stored = read_slice(path, row, key=keys.key, layout=keys.layout)
    values = _unstriped(
        _corrected(path, stored, keys, warnings)[0], like.axis, keys.stripes, warnings
    )
    binned, missing = _binned(values, like.binning)
    return Scan(binned, like.geometry, like.axis, like.binning, like.about, warnings, missing, keys)


def _readings(path: Path, stored: Stored) -> np.ndarray:
    if not (finite := np.isfinite(stored.values)).size or finite.mean() <= 0.5:
        raise InputError(f"{path}: half or more of row {stored.row} is missing, NaN or infinite")
    return np.where(finite, stored.values, np.nan)


def _corrected(
    path: Path, stored: Stored, keys: ScanKeys, warnings: list[str]
) -> tuple[np.ndarray, ScanKeys]:
    """Attenuation as [angles, detectors], and the keys with ``counts`` settled."""
    values = _readings(path, stored)
    values = values.T if keys.layout == "detectors_first" else values
    values = corrections.without_faults(values, warnings)
    if keys.counts is None:
        keys = keys.replace(counts=stored.white is not None or corrections.holds_counts(values))
        if keys.counts and stored.white is None:
            warnings.append(
                "It is read as raw counts, with its edges as the flat field; "
                "if it holds attenuation, set counts=false."
            )
    if keys.counts:
        values = corrections.attenuation(path, values, stored, warnings)
    air = corrections.air_level(filled(values), warnings) if keys.air is None else keys.air
    return values - air, keys


def _unstriped(
    values: np.ndarray, axis: float, wanted: bool | None, warnings: list[str]
) -> np.ndarray:
    if wanted is None:
        return values - corrections.clear_stripes(filled(values), axis, warnings)
    return values - corrections.stripes(filled(values)) if wanted else values


def _binned(values: np.ndarray, binning: int) -> tuple[np.ndarray, np.ndarray | None]:
    """The sinogram, and the rays of which no part was measured."""

    def bins(array: np.ndarray) -> np.ndarray:
        size = array.shape[1] // binning
        return array[:, : size * binning].reshape(len(array), size, binning)

    missing = np.isnan(bins(values)).all(2)
    return bins(filled(values)).mean(2) / binning, missing if missing.any() else None


def _angles_first(path: Path, values: np.ndarray, stacked: bool, angles: np.ndarray | None) -> bool:
    """Every projection has the same sum, but the detectors do not."""
    if angles is not None and values.shape.count(len(angles)) == 1:
        return len(values) == len(angles)
    if stacked:
        return True
    # A blank projection or a dead detector is a constant line, whose sum is unlike the others'.
    values = _varying(_varying(values).T).T
    rows, columns = values.mean(1).std(), values.mean(0).std()
    # In unstructured numbers the spread of a mean falls only with the root of its count.
    structured = max(rows, columns) > 0.2 * values.std() + 1e-300
    chance = math.sqrt(max(values.shape) / min(values.shape))
    if not structured or max(rows, columns) < 3 * min(chance, 2) * min(rows, columns):
        raise InputError(
            f"{path}: neither its rows nor its columns have the equal sums of projections; "
            "for a matrix set data, and for a sinogram set layout"
        )
    return bool(rows < columns)


def _varying(lines: np.ndarray) -> np.ndarray:
    constant = np.ptp(lines, axis=1) == 0
    return lines[~constant] if constant.mean() < 0.1 else lines
