"""Scans in TIFF: one file, or a folder with a file for each projection."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile

from optatlas.core.errors import InputError, damage_reported, listing
from optatlas.formats.account import NOT_USED, note, warn
from optatlas.formats.arrays import MAX_ARRAY_BYTES
from optatlas.formats.isolation import isolated
from optatlas.formats.streams import plain_name, suffix, unzipped

TIFF, MAX_FILES = (".tif", ".tiff"), 100_000
_LOSS = re.compile(
    r"invalid (?:page )?offset|circular reference|missing data|corrupted tag list|incorrect Strip"
)
_KINDS = {
    "dark": re.compile(r"dark|(?<![a-z])(df|di|dc)(?![a-z])"),
    "white": re.compile(r"flat|white|bright|open|(?<![a-z])(ff|io|ob|refs?)(?![a-z])"),
}
_ANGLE_FILE = re.compile(r".*(angle|theta).*\.(txt|csv|dat|npy)|.*\.(raw)?tlt")
_NUMBER = re.compile(r"(?:(?<![^_ ])[-+])?\d+(?:\.\d+)?")  # in p-001 the dash is no sign
_SECONDS_A_FILE = 1.0


class Frames(NamedTuple):
    """An array of which a part can be loaded."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    take: Callable[[Any], np.ndarray]


def tiff_frames(path: Path) -> Frames:
    """The pages of one file."""

    def take(index: Any) -> np.ndarray:
        return isolated(path, partial(_part, path, index))

    return Frames(*isolated(path, partial(_header, path)), take)


def folder_frames(folder: Path) -> tuple[dict[str, Frames], Path | None]:
    """A folder's ``data``, ``white`` and ``dark`` images in numbered order, and its file of angles.

    Flat and dark fields are told by their names, or those of the folders that they are in.
    """
    files = [f for pattern in ("[!.]*", "[!.]*/[!.]*") for f in folder.glob(pattern) if f.is_file()]
    if len(files) > MAX_FILES:
        raise InputError(f"{folder}: has over {MAX_FILES:,} files, the limit; use a part")
    series: dict[str, list[Path]] = {}
    for file in sorted((f for f in files if suffix(f) in TIFF), key=_numbers):
        pattern = _NUMBER.sub("#", str(file.relative_to(folder).with_name(plain_name(file).stem)))
        series.setdefault(pattern, []).append(file)
    if not series:
        raise InputError(f"{folder}: is a folder with no TIFF files; name a scan's file or folder")
    longest = max(series, key=lambda pattern: len(series[pattern]))
    kinds: dict[str, list[str]] = {}
    for pattern in series:
        # Words that the projections' names have too say nothing, as in dark_bread_0001.tif.
        own = " ".join(_words(pattern) - _words(longest))
        words = (kind for kind, names in _KINDS.items() if names.search(own))
        kinds.setdefault(next(words, "data"), []).append(pattern)
    if len(others := [p for p in kinds["data"] if p != longest]) and any(
        len(series[pattern]) > 1 for pattern in others
    ):
        raise InputError(
            f"{folder}: holds several series of images ({listing(kinds['data'])}); keep one, and "
            "put flat or dark in the names of such fields"
        )
    kinds["data"] = [longest]
    if others:
        warn(folder, f"{listing(series[p][0].name for p in others)} is left out of the projections")
    _warn_of_gaps(folder, series[longest])
    roles = {"data": "scan", "white": "flat field", "dark": "dark field"}
    for pattern in series:
        role = next((roles[kind] for kind in kinds if pattern in kinds[kind]), NOT_USED)
        note(folder, pattern, role, guessed=True)
    angles = [file for file in files if _ANGLE_FILE.fullmatch(file.name.lower())]
    if len(angles) > 1:
        warn(folder, f"any of {listing(f.name for f in angles)} may hold the angles; set angles")
    frames = {k: _stacked(folder, [f for p in ps for f in series[p]]) for k, ps in kinds.items()}
    return frames, angles[0] if len(angles) == 1 else None


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+", name.lower()))


def _numbers(file: Path) -> list[float]:
    return [float(number) for number in _NUMBER.findall(str(file))]


def _warn_of_gaps(folder: Path, files: list[Path]) -> None:
    numbers = np.array([_numbers(file) for file in files])
    if len(files) > 2 and (counting := np.ptp(numbers, axis=0) > 0).sum() == 1:
        steps = np.diff(numbers[:, counting].ravel())
        if after := [files[k].name for k in np.flatnonzero(steps > 1.5 * np.median(steps))]:
            warn(
                folder, f"the numbering jumps after {listing(after)}; if files are lost, set angles"
            )


def _stacked(folder: Path, files: list[Path]) -> Frames:
    if len(files) == 1:
        return tiff_frames(files[0])
    shape, dtype = isolated(files[0], partial(_header, files[0]))

    def parts(index: Any) -> np.ndarray:
        first, *rest = index if isinstance(index, tuple) and index else (slice(None),)
        if isinstance(first, int):
            return _part(files[first], tuple(rest), shape)
        return np.array([_part(file, tuple(rest), shape) for file in files])

    def take(index: Any) -> np.ndarray:
        return isolated(folder, partial(parts, index), seconds=5 + _SECONDS_A_FILE * len(files))

    return Frames((len(files), *shape), dtype, take)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, tuple[int, ...]]]:
    with (
        unzipped(path, MAX_ARRAY_BYTES) as plain,
        damage_reported(path, "is cut off or not a plain TIFF"),
        _losses_raised(),
        tifffile.TiffFile(plain) as file,
    ):
        if file.series[0].axes.endswith("S"):
            raise InputError(f"{path}: is a colour image; save it with one channel")
        if sum(part.nbytes for part in file.series) > MAX_ARRAY_BYTES:
            raise InputError(f"{path}: is over the limit for an array; use a part")
        yield file.series, tuple(n for n in (len(file.series), *file.series[0].shape) if n != 1)


def _header(path: Path) -> tuple[tuple[int, ...], np.dtype[Any]]:
    with _opened(path) as (series, shape):
        return shape, series[0].dtype


def _part(path: Path, index: Any, like: tuple[int, ...] | None = None) -> np.ndarray:
    with _opened(path) as (series, shape):
        if like not in (None, shape):
            raise InputError(f"{path}: has shape {shape}, unlike the {like} of the first image")
        if len(series) > 1:
            return np.squeeze([part.asarray() for part in series])[index].copy()
        # Plain pixels are mapped, so that one row costs no more than itself.
        plain = series[0].dataoffset is not None and series[0].keyframe.is_memmappable
        return np.array(series[0].asarray(out="memmap" if plain else None).squeeze()[index])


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
