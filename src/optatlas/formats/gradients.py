"""Saved gradients: one file a step, each a mapping of names to tensors."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from optatlas.core.errors import InputError
from optatlas.formats.arrays import MAX_ARRAY_BYTES, list_arrays, read_array
from optatlas.formats.text import MIB, suffix, unzipped

GRADIENT_SUFFIXES = (".npz", ".npy", ".safetensors", ".pt", ".pth")


def gradient_files(source: Path) -> dict[int, Path]:
    """A file, or a folder's files, by step; empty if there are no gradients among them.

    Steps are the last numbers in the names where those all differ, and otherwise count from 0.
    """
    files = [source] if source.is_file() else sorted(source.iterdir())
    files = [f for f in files if suffix(f) in GRADIENT_SUFFIXES and not f.name.startswith(".")]
    numbers = [
        re.findall(r"\d+", file.name[: file.name.lower().rindex(suffix(file))]) for file in files
    ]
    steps = [int(found[-1]) for found in numbers if found]
    return dict(
        sorted(zip(steps, files, strict=True))
        if len(set(steps)) == len(files)
        else enumerate(files)
    )


def read_gradients(path: Path) -> dict[str, np.ndarray]:
    """One file's tensors, which may hold NaN. A ``.pt`` file is read as weights only."""
    if suffix(path) not in (".safetensors", ".pt", ".pth"):
        found = {k or "gradient": read_array(path, k, finite=False) for k in list_arrays(path)}
    else:
        found = _from_torch(path)
    if not any(array.size for array in found.values()):
        raise InputError(f"{path}: holds no gradients; save them after backward, before zero_grad")
    return found


def _from_torch(path: Path) -> dict[str, np.ndarray]:
    import torch
    from safetensors.torch import load_file

    with unzipped(path, MAX_ARRAY_BYTES) as plain:
        if plain.stat().st_size > MAX_ARRAY_BYTES:
            raise InputError(f"{path}: is over the limit of {MAX_ARRAY_BYTES // MIB:,} MiB")
        try:
            safe = suffix(path) == ".safetensors"
            stored: Any = load_file(plain) if safe else torch.load(plain, "cpu", weights_only=True)
        except Exception:  # each format has its own ways to fail on damaged bytes
            raise InputError(
                f"{path}: is damaged, or holds more than tensors; save it again"
            ) from None
    if not isinstance(stored, Mapping):
        stored = (
            dict(enumerate(stored)) if isinstance(stored, list | tuple) else {"gradient": stored}
        )
    found = {}
    for name, value in stored.items():
        if value is None:
            continue
        if not isinstance(value, torch.Tensor) or value.is_complex():
            raise InputError(
                f"{path}: '{name}' is not a real tensor; save names and gradients only"
            )
        wide = torch.float64 if value.dtype == torch.float64 else torch.float32
        found[str(name)] = value.detach().to_dense().to(wide).numpy()
    return found
