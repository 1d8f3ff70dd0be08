"""Choosing where torch computes."""

import glob

from optatlas.core.errors import InputError


def resolve_device(choice: str) -> str:
    """Turn ``auto`` into ``cuda`` or ``cpu``, and refuse ``cuda`` where there is no GPU."""
    if choice == "cpu":
        return choice
    if _has_gpu():
        return "cuda" if choice == "auto" else choice
    if choice == "auto":
        return "cpu"
    raise InputError(f"device is {choice}, but torch finds no GPU here; set device to cpu or auto")


def _has_gpu() -> bool:
    # Importing torch takes seconds, which a job that needs no torch should not pay to hear "no".
    if not any(map(glob.glob, ("/dev/nvidia*", "/dev/dxg", "/dev/kfd"))):
        return False
    import torch

    return torch.cuda.is_available()
