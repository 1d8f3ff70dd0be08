"""Handing work to another process: by a fork where that is safe, and otherwise as a pickle."""

import os
import sys
from collections.abc import Callable
from typing import Any

import cloudpickle
import torch

from optatlas.core.forks import fork


def can_fork() -> bool:
    """Where torch knows of any other device, a backward pass fails in a child forked after one."""
    if sys.platform != "linux" or torch.accelerator.is_available():
        return False
    if (pid := fork()) == 0:
        try:
            with torch.enable_grad():
                torch.ones((), requires_grad=True).backward()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(pid, 0)[1] == 0


def pickled(job: object, function: Callable[..., Any] | None) -> bytes:
    """Pickle ``job`` with the module of ``function`` in it, which a new process may not find."""
    home = sys.modules.get(getattr(function, "__module__", ""))
    if not home or home.__name__.startswith("optatlas."):
        return cloudpickle.dumps(job)
    cloudpickle.register_pickle_by_value(home)
    try:
        return cloudpickle.dumps(job)
    finally:
        cloudpickle.unregister_pickle_by_value(home)
