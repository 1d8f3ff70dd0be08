"""Choosing where torch computes."""

import glob
import os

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


def may_have_gpu() -> bool:
    """Whether a GPU's driver is here. Only then is it worth the seconds of importing torch."""
    return any(map(glob.glob, ("/dev/nvidia*", "/dev/dxg", "/dev/kfd")))


def _has_gpu() -> bool:
    if not may_have_gpu():
        return False
    import torch

    return torch.cuda.is_available()


def job_threads() -> int:
    """The threads that this job was given; outside the workflow, one for each core."""
    return int(os.environ.get("OMP_NUM_THREADS", "").split(",")[0] or os.cpu_count() or 1)
