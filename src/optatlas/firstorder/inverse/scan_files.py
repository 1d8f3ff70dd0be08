"""One slice of a scan as it is stored, and images as they are saved."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from optatlas.core.errors import InputError, damage_reported, listing, suggest
from optatlas.firstorder.inverse.tiff_files import TIFF, Frames, folder_frames, tiff_frames
from optatlas.formats.account import NOT_USED, note, note_all, warn
from optatlas.formats.array_files import is_hdf5, stored_arrays
from optatlas.formats.arrays import MAX_ARRAY_BYTES, loaded
from optatlas.formats.matrices import read_vector
from optatlas.formats.stored import Stored as StoredArray
from optatlas.formats.streams import first_bytes, suffix, unzipped
from optatlas.formats.tables import read_table

MAX_SLICE = 100_000_000
ARCHIVES = (".npz", ".mat", ".h5", ".hdf5", ".hdf", ".nxs", ".nx")
_TABLES = (".csv", ".tsv", ".txt", ".dat", ".xlsx")
_NAMES = {
    "angles": "theta thetas angles angle rotationangle rotationangles omega phi tilt tilts "
    "tiltangles degrees deg th",
    "white": "datawhite white whites flat flats flatfield flatfields ff",
    "dark": "datadark dark darks darkfield darkfields df",
    "kinds": "imagekey",
    "data": "sinogram sinograms sino projections proj projs radon data",
}
_ROLES = {"white": "flat field", "dark": "dark field", "kinds": "image key", "data": "scan"}
_UNITS = ("", "deg", "degrees", "rad", "radians")
_PROJECTION, _FLAT, _DARK = 0, 1, 2  # NeXus's image keys


@dataclass(frozen=True)
class Stored:
    """A 2-D slice, with whatever else its file holds. It may have NaNs."""

    values: np.ndarray
    stacked: bool
    """Whether it comes from a stack, which puts the angles first."""
    angles: np.ndarray | None = None
    white: np.ndarray | None = None
    dark: np.ndarray | None = None
    row: int = 0
    rows: int = 1
    unit: str = ""
    """That of the angles, where the file says: deg or rad."""


@dataclass(frozen=True)
class _Contents:
    frames: dict[str, Frames]
    """By role: data, and perhaps white, dark and kinds."""
    angles: np.ndarray | None = None
    unit: str = ""

    def row_axis(self, layout: str | None) -> int | None:
        """Which axis of a stack counts the slices. The angles' length may tell."""
        shape = self.frames["data"].shape
        if len(shape) < 3:
            return None
        fits = [self.angles is not None and side == len(self.angles) for side in shape]
        return 0 if layout == "rows_first" or (not layout and fits == [False, True, False]) else 1


def read_slice(
    path: Path, row: int | None = None, *, key: str | None = None, layout: str | None = None
) -> Stored:
    """Read one slice of an array, a TIFF, a folder of TIFFs, or an archive with its angles.

    A stack is [angles, rows, detectors]. Of HDF5 and plain TIFF only that slice is loaded.
    """
    with _opened(path, key) as found:
        data, axis = found.frames["data"], found.row_axis(layout)
        rows = 1 if axis is None else data.shape[axis]
        if (row := (rows - 1) // 2 if row is None else row) >= rows:
            raise InputError(f"{path}: the scan has rows 0 to {rows - 1}, so there is no row {row}")
        if math.prod(data.shape) > MAX_SLICE * rows:
            raise InputError(
                f"{path}: a slice has over {MAX_SLICE:,} values, the limit; use a part"
            )
        index = () if axis is None else (*[slice(None)] * axis, row)
        values, angles = np.array(data.take(index), float), found.angles
        fields: dict[str, np.ndarray] = {
            k: _field(path, k, found, row, rows) for k in ("white", "dark") if k in found.frames
        }
        if "kinds" in found.frames:
            kinds = found.frames["kinds"].take(()).ravel()
            if len(kinds) != len(values):
                raise InputError(f"{path}: has {len(values)} images, but {len(kinds)} image keys")
            for name, kind in (("white", _FLAT), ("dark", _DARK)):
                fields |= {name: values[kinds == kind].mean(0)} if kind in kinds else {}
            if angles is not None and len(angles) == len(values):
                angles = angles[kinds == _PROJECTION]
            values = values[kinds == _PROJECTION]
    white, dark = fields.get("white"), fields.get("dark")
    stacked = axis is not None or path.is_dir() or "kinds" in found.frames
    return Stored(values, stacked, angles, white, dark, row, rows, found.unit)


def read_angles(path: Path) -> tuple[np.ndarray, str]:
    """A vector, or the column of a table that is named like the angles; and any unit it states."""
    if suffix(path) in _TABLES:
        table = read_table(path, header=None)
        if len(named := [name for name in table.columns if _role(name) == "angles"]) == 1:
            note_all(path, table.columns, {named[0]: "angles"})
            return table.numbers(named[0]), _unit(named[0])
    return read_vector(path), ""


def _unit(text: str) -> str:
    return next((unit for unit in ("deg", "rad") if unit in text.lower()), "")


def count_rows(path: Path, key: str | None = None, layout: str | None = None) -> int:
    """How many slices a scan has."""
    with _opened(path, key) as found:
        axis = found.row_axis(layout)
        return 1 if axis is None else found.frames["data"].shape[axis]


def names_a_scan(path: Path) -> bool:
    """Whether an archive's names say that it holds a scan, and not a matrix and its data."""
    if suffix(path) not in ARCHIVES:
        return False
    with _arrays(path) as (arrays, _):
        return any(_role(name) and _bare(name) != "data" for name in arrays)


def _field(path: Path, name: str, found: _Contents, row: int, rows: int) -> np.ndarray:
    """One row of a flat or dark field, as the mean of its frames."""
    field, shape = found.frames[name], found.frames["data"].shape
    if rows == 1 and math.prod(field.shape) <= MAX_SLICE:
        if field.shape[-1] in shape[-2:] and field.shape[-1] > 1:
            return np.asarray(field.take(()), float).reshape(-1, field.shape[-1]).mean(0)
        if len(field.shape) == 2 and field.shape[0] in shape:  # a column, as MATLAB has it
            return np.asarray(field.take(()), float).mean(1)
    elif field.shape[-2:] == (rows, shape[-1]) and len(field.shape) <= 3:
        index = (slice(None), row)[3 - len(field.shape) :]
        return np.atleast_2d(np.asarray(field.take(index), float)).mean(0)
    raise InputError(
        f"{path}: the {_ROLES[name]} has shape {field.shape}, unlike the scan's {shape}"
    )


@contextmanager
def _opened(path: Path, key: str | None) -> Iterator[_Contents]:
    if path.is_dir():
        frames, file = folder_frames(path)
        yield _checked(path, _Contents(frames, *(read_angles(file) if file else (None, ""))))
    elif suffix(path) in TIFF:
        yield _checked(path, _Contents({"data": tiff_frames(path)}))
    elif suffix(path) in _TABLES:  # a blank cell is a missing reading
        cells = read_table(path, header=None).matrix(missing=True)
        if np.isnan(cells[-1, -1]) and not np.isnan(cells[:-1, -1]).any():
            raise InputError(f"{path}: its last row ends early; is the file cut off?")
        yield _Contents({"data": Frames(cells.shape, cells.dtype, cells.__getitem__)})
    else:
        with _arrays(path) as (arrays, units):
            names = _resolve(path, arrays, key)
            frames, angles, unit = {role: arrays[name] for role, name in names.items()}, None, ""
            if name := names.get("angles"):
                angles = np.asarray(frames["angles"].take(()), float).ravel()
                unit = _unit(units.get(name, "") + _bare(name))
            yield _checked(path, _Contents(frames, angles, unit))


def _checked(path: Path, found: _Contents) -> _Contents:
    data = found.frames["data"]
    if len(data.shape) not in (2, 3) or data.dtype.kind not in "biuf":
        raise InputError(
            f"{path}: the scan is {data.dtype} of shape {data.shape}, but must be real numbers, "
            "as a sinogram or as a stack of [angles, rows, detectors]"
        )
    return found


@contextmanager
def _arrays(path: Path) -> Iterator[tuple[dict[str, Frames], dict[str, str]]]:
    """A file's numeric arrays, and the units that it gives them."""

    def whole(name: str, array: StoredArray, index: Any) -> np.ndarray:
        return loaded(path, name, array, MAX_ARRAY_BYTES, finite=False)[index]

    if not is_hdf5(path) or first_bytes(path, 6) == b"MATLAB":
        with stored_arrays(path) as stored:
            kept = {n: a for n, a in stored.items() if a.sides or len(stored) == 1}
            yield {n: Frames(a.shape, a.dtype, partial(whole, n, a)) for n, a in kept.items()}, {}
        return
    import h5py

    with unzipped(path, MAX_ARRAY_BYTES) as plain, damage_reported(path), h5py.File(plain) as file:
        names: list[str] = []
        file.visit_links(names.append)  # NeXus keeps its images behind links, even to other files
        if lost := [n for n in names if _bare(n) == "data" and file.get(n) is None]:
            raise InputError(f"{path}: {lost[0]} links to a file that is not there; put it beside")
        nodes = {node: name for name in reversed(names) if (node := file.get(name))}
        nodes |= {file[name]: name for name in reversed(names) if _role(name) and file.get(name)}
        sets = {
            name: node
            for node, name in nodes.items()
            if isinstance(node, h5py.Dataset)
            and node.dtype.kind in "biufc"
            and (node.size or 0) > 1
        }
        yield (
            {name: Frames(node.shape, node.dtype, node.__getitem__) for name, node in sets.items()},
            {name: str(node.attrs.get("units", "")) for name, node in sets.items()},
        )


def _bare(name: str) -> str:
    return "".join(filter(str.isalpha, name.rpartition("/")[2].lower()))


def _role(name: str) -> str | None:
    spellings = {_bare(name).removesuffix(unit) for unit in _UNITS}
    return next((role for role, words in _NAMES.items() if spellings & set(words.split())), None)


def _resolve(path: Path, arrays: dict[str, Frames], key: str | None) -> dict[str, str]:
    """The name of the array in each role."""
    if list(arrays) == [""]:
        return {"data": ""}
    if key is not None and (key := key.lstrip("/")) not in arrays:
        raise InputError(f"{path}: has no array '{key}'; {suggest(key, arrays)}")
    sides = {name: sum(side > 1 for side in array.shape) for name, array in arrays.items()}
    images = [name for name in arrays if sides[name] > 1 and _role(name) in (None, "data")]
    named = [name for name in images if name == "exchange/data"] or list(filter(_role, images))
    if len(options := [key] if key else named or images or list(arrays)) != 1:
        shapes = listing(f"{name} {arrays[name].shape}" for name in options)
        raise InputError(f"{path}: holds {len(options)} arrays ({shapes}); name the scan with key")
    names, shape = {"data": options[0]}, arrays[options[0]].shape

    def unlikely(name: str) -> tuple[bool, bool]:
        apart = name.rpartition("/")[0] != names["data"].rpartition("/")[0]
        return math.prod(arrays[name].shape) not in shape, apart

    vectors = [name for name in arrays if sides[name] == 1]
    for role in ("angles", "kinds", "white", "dark"):
        among = vectors if role in ("angles", "kinds") else arrays
        if suited := [name for name in among if _role(name) == role and name != key]:
            names[role] = min(suited, key=unlikely)
    left = [name for name in vectors if name not in names.values() and not unlikely(name)[0]]
    if "angles" not in names and len(left) == 1:
        names["angles"] = left[0]
        warn(path, f"'{left[0]}' is taken as the angles; if it is not, set span or angles")
    roles = {name: _ROLES.get(role, role) for role, name in names.items()}
    if key is None and (others := [name for name in images if name not in roles]):
        warn(path, f"'{names['data']}' is taken as the scan, not {listing(others)}; set key")
    for name in arrays:
        note(path, name, roles.get(name, NOT_USED), guessed=name != key)
    return names


def write_image(folder: Path, image: np.ndarray) -> None:
    """Write ``solution.tif`` with the values, and ``solution.png`` to look at."""
    from PIL import Image

    Image.fromarray(image.astype(np.float32)).save(folder / "solution.tif")
    low, high = np.quantile(image, [0.001, 0.999])
    grey = 255 * ((image - low) / (high - low or 1)).clip(0, 1)
    Image.fromarray(grey.round().astype(np.uint8)).save(folder / "solution.png")
