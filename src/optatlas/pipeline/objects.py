"""Turning Python's objects into the files and keys of a config."""

import inspect
import os
import tempfile
import typing
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from optatlas.core.errors import InputError
from optatlas.formats.frames import write_frame
from optatlas.pipeline.config import nest
from optatlas.pipeline.hashes import HashCache


def as_file(value: Any, folder: Path, suffixes: Sequence[str]) -> str:
    """A path or ``file.py:function`` for ``value``. Data is saved in ``folder`` and named by its
    content, so that the same data re-runs nothing and other data replaces no result."""
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if inspect.isfunction(value) or inspect.isclass(value):
        return _function(value)
    if hasattr(value, "detach"):
        value = value.detach().cpu().numpy()
    if not isinstance(value, pd.DataFrame | pd.Series | np.ndarray | list | tuple):
        raise InputError(
            f"the input is a {type(value).__name__}; give a path, a DataFrame or an array"
        )
    if isinstance(value, np.ma.MaskedArray):
        value = np.ma.filled(value.astype(float), np.nan)
    is_table = isinstance(value, pd.DataFrame | pd.Series) or np.asarray(value).dtype.kind in "OUSV"
    suffix = ".npy" if not is_table and ".npy" in suffixes else ".csv"
    if suffix == ".csv" and (".csv" not in suffixes or np.ndim(value) > 2):
        raise InputError(f"this study reads no such data; give a {' or '.join(suffixes[:2])} file")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        file = Path(scratch, f"data{suffix}")
        np.save(file, value) if suffix == ".npy" else write_frame(file, pd.DataFrame(value))
        named = folder / f"data-{HashCache().content(file)[:8]}{suffix}"
        return str(named if named.exists() else file.rename(named))


def _function(function: Any) -> str:
    file = inspect.getsourcefile(inspect.unwrap(function))
    if function.__module__ == "__main__" or not file or not function.__qualname__.isidentifier():
        raise InputError(
            f"jobs run in other processes, which cannot see {function.__qualname__}; define it at "
            "the top level of a file of its own, and import it from there"
        )
    return f"{file}:{function.__name__}"


def as_keys(
    keys: Mapping[str, Any], model: type[BaseModel], folder: Path, suffixes: Sequence[str]
) -> dict[str, Any]:
    """Keys as a config holds them. Data given for a key that takes a file is saved as one."""

    def plain(value: Any, takes_file: bool) -> Any:
        if isinstance(value, BaseModel):
            value = {name: getattr(value, name) for name in value.model_fields_set}
        if isinstance(value, Mapping):
            return {str(key): plain(item, False) for key, item in value.items()}
        if isinstance(value, list | tuple | range):
            return [plain(item, takes_file) for item in value]
        is_data = isinstance(value, pd.DataFrame) or (takes_file and getattr(value, "ndim", 0) > 0)
        if (
            is_data
            or isinstance(value, os.PathLike)
            or inspect.isfunction(value)
            or inspect.isclass(value)
        ):
            return as_file(value, folder, (".npy", ".csv", *suffixes))
        return value.tolist() if hasattr(value, "tolist") else value

    files = {name for name, field in model.model_fields.items() if _has_path(field.annotation)}
    return nest({key: plain(value, key in files) for key, value in keys.items()}.items())


def _has_path(kind: Any) -> bool:
    return kind is Path or any(map(_has_path, typing.get_args(kind)))
