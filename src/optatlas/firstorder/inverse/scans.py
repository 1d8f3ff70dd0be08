"""From a stored slice to a linear system: its layout, attenuation, angles, axis and binning."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from optatlas.core.errors import InputError
from optatlas.firstorder.inverse.radon import Geometry
from optatlas.firstorder.inverse.scan_files import Stored, read_slice
from optatlas.firstorder.inverse.settings import ScanKeys
from optatlas.firstorder.inverse.system import System
from optatlas.formats.matrices import read_vector

MAX_SIDE, MIN_SIDE, LEAST_TRANSMISSION = 160, 4, 1e-6
_CLEARLY = 2.0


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

    def system(self) -> System:
        """Its Radon matrix and data."""
        return System(self.geometry.matrix(), self.sinogram, geometry=self.geometry)


def read_scan(path: Path, keys: ScanKeys | None = None, angles: Path | None = None) -> Scan:
    """Read a scan, and work out what is left unsaid about it.

    Args:
        path: A sinogram, or a stack of projections.
        keys: The row, the span of angles, the axis and the binning, where they are known.
        angles: A file with one angle for each projection. They are taken as degrees if they span
            more than 2π.

    Returns:
        The ``sinogram`` [angles, detectors], its ``geometry`` and any ``warnings``. Its
        ``system()`` is the problem to solve.
    """
    keys, warnings = keys or ScanKeys(), list[str]()
    stored = read_slice(path, keys.row)
    given = read_vector(angles) if angles else None if keys.span else stored.angles
    if min(stored.values.shape) < 2 or not np.ptp(stored.values):
        raise InputError(
            f"{path}: of shape {stored.values.shape} is no sinogram; for a matrix, set data"
        )
    values = stored.values if _angles_first(path, stored, keys, given) else stored.values.T
    count, detectors = values.shape
    if given is not None and len(given) != count:
        raise InputError(f"{path}: has {count} projections, but there are {len(given)} angles")
    values = _attenuation(path, values, stored, keys.counts, warnings)
    if given is not None:
        radians = given.astype(float) if np.ptp(given) <= 2 * np.pi + 0.01 else np.radians(given)
    else:
        radians = np.radians(_even_angles(values, keys.span, warnings))
    axis = find_axis(values, radians, warnings) if keys.axis is None else keys.axis
    binning = keys.binning or math.ceil(detectors / MAX_SIDE)
    if (size := detectors // binning) < MIN_SIDE:
        raise InputError(f"{path}: {detectors} detectors binned by {binning} leave too few pixels")
    if not 0 <= axis <= detectors - 1:
        raise InputError(
            f"{path}: the axis, {axis:.1f}, is off its {detectors} detectors; set axis"
        )
    binned = values[:, : size * binning].reshape(count, size, binning).mean(2) / binning
    shift = (axis - (binning - 1) / 2) / binning - size // 2
    ends = np.degrees(radians[[0, -1]])
    about = (
        f"{count} projections from {ends[0]:.4g}° to {ends[1]:.4g}°, "
        f"with the axis at detector {axis:.1f} of {detectors}"
        + (f", binned by {binning} to {size} pixels." if binning > 1 else ".")
    )
    return Scan(binned, Geometry(size, radians, shift), axis, binning, about, warnings)


def _angles_first(path: Path, stored: Stored, keys: ScanKeys, angles: np.ndarray | None) -> bool:
    """Every projection has the same sum, but the detectors do not."""
    if keys.layout or stored.stacked:
        return keys.layout != "detectors_first"
    if angles is not None and stored.values.shape.count(len(angles)) == 1:
        return len(stored.values) == len(angles)
    rows, columns = stored.values.mean(1).std(), stored.values.mean(0).std()
    # In unstructured numbers the spread of a mean falls only with the root of its count.
    structured = max(rows, columns) > 0.2 * stored.values.std() + 1e-300
    chance = math.sqrt(max(stored.values.shape) / min(stored.values.shape))
    if not structured or max(rows, columns) < (_CLEARLY + 1) * min(chance, 2) * min(rows, columns):
        raise InputError(
            f"{path}: neither its rows nor its columns have the equal sums of projections; "
            "for a matrix set data, and for a sinogram set layout"
        )
    return bool(rows < columns)


def _attenuation(
    path: Path, values: np.ndarray, stored: Stored, counts: bool | None, warnings: list[str]
) -> np.ndarray:
    edges, white = float(np.median(values[:, [0, -1]])), stored.white
    if counts is None:  # in counts the air at the edges is brighter than the object
        counts = white is not None or bool(edges > values.mean() and values.min() >= 0)
    if not counts:
        return values
    if white is None:
        white = np.full(values.shape[1], edges)
        warnings.append(f"It is read as raw counts, with its edges' {edges:.6g} as the flat field.")
    dark = 0.0 if stored.dark is None else stored.dark
    if (live := white - dark > 0).sum() < len(white) / 2:
        raise InputError(
            f"{path}: the flat field is no brighter than the dark one; "
            "set counts=false if it holds attenuation"
        )
    passed = (values - dark)[:, live] / (white - dark)[live]
    if blocked := int((passed < LEAST_TRANSMISSION).sum()):
        warnings.append(
            f"{blocked:,} readings are no brighter than the dark field, and are clipped."
        )
    if not live.all():
        warnings.append(f"{(~live).sum()} dead detectors are filled in from their neighbours.")
    least = max(LEAST_TRANSMISSION, passed[passed > 0].min(initial=1))
    places = np.arange(len(live))
    return np.array([np.interp(places, places[live], row) for row in -np.log(passed.clip(least))])


def _fit(values: np.ndarray, angles: np.ndarray) -> tuple[float, float]:
    """c in the best c + a cos + b sin, and the misfit as a share of the values' spread."""
    basis = np.column_stack([np.ones(len(angles)), np.cos(angles), np.sin(angles)])
    weights = np.linalg.lstsq(basis, values)[0]
    spread = values.std() + 1e-9 * np.abs(values).max() + 1e-300
    return float(weights[0]), float((values - basis @ weights).std() / spread)


def _moments(sinogram: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Each projection's centre of mass and variance; None if some has no mass."""
    masses, places = sinogram.sum(1), np.arange(sinogram.shape[1])
    if not (masses * np.sign(masses.mean()) > 0).all():
        return None
    centres = sinogram @ places / masses
    return centres, sinogram @ places**2 / masses - centres**2


def _even_angles(sinogram: np.ndarray, span: float | None, warnings: list[str]) -> np.ndarray:
    """Those that make the centre of mass a sine, and the variance one of twice the angle."""
    count, moments = len(sinogram), _moments(sinogram)

    def misfit(span: float, closed: bool = False) -> float:
        if moments is None or count < 6:
            return 1.0
        angles = np.radians(np.linspace(0, span, count, endpoint=closed))
        return _fit(moments[0], angles)[1] ** 2 + _fit(moments[1], 2 * angles)[1] ** 2 + 1e-9

    if span is None:
        half, whole = misfit(180), misfit(360)
        span = 360 if _CLEARLY * whole < half else 180
        if max(half, whole) <= _CLEARLY * min(half, whole):
            warnings.append("The angles are taken to cover 180°; if not, set span or angles.")
    closed = _CLEARLY * misfit(span, True) < misfit(span)
    return np.linspace(0, span, count, endpoint=closed)


def find_axis(sinogram: np.ndarray, angles: np.ndarray, warnings: list[str] | None = None) -> float:
    """The detector about which the projections' centres of mass swing."""
    moments, middle = _moments(sinogram), sinogram.shape[1] // 2
    if moments and len(angles) > 3 and np.ptp(angles) >= np.pi / 2:
        return _fit(moments[0], angles)[0]
    if warnings is not None:
        warnings.append(f"The axis cannot be found, and is taken as detector {middle}; set axis.")
    return middle
