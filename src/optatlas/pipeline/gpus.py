"""Sharing this machine's GPUs among the jobs of a local run."""

import itertools
import os
import subprocess
import sys
from pathlib import Path

from optatlas.core.devices import may_have_gpu
from optatlas.pipeline.layout import WORK
from optatlas.pipeline.locks import Lock

GPUS = "OPTATLAS_GPUS"
"""The variable that holds their number, so that jobs and queued Snakemakes need not count."""
_VISIBLE = "CUDA_VISIBLE_DEVICES"


def count_gpus() -> int:
    """How many GPUs local jobs may use. Another process asks torch, which is slow to load."""
    if GPUS not in os.environ and may_have_gpu():
        code = "import torch; print(torch.cuda.device_count() * torch.cuda.is_available())"
        asked = subprocess.run([sys.executable, "-Pc", code], capture_output=True, text=True)
        os.environ[GPUS] = "0" if asked.returncode else asked.stdout.split()[-1]
    return int(os.environ.get(GPUS, 0))


def take_gpus(root: Path, wanted: int) -> None:
    """Show this process only the least used ``wanted`` GPUs, and hold them until it ends."""
    if not wanted or not (count := count_gpus()):
        return
    names = os.environ[_VISIBLE].split(",") if _VISIBLE in os.environ else range(count)
    slots = (n for n in itertools.count() if Lock(root / WORK / f"locks/gpu-{n}").take())
    taken = (str(names[n % min(count, len(names))]) for n in itertools.islice(slots, wanted))
    os.environ[_VISIBLE] = ",".join(dict.fromkeys(taken))
