"""Timing CdRO beside full fine-tuning."""

from pathlib import Path

import numpy as np

from optatlas.training.cdro.hub import load_backbone
from optatlas.training.cdro.methods import cdro, full
from optatlas.training.cdro.policy import Policy
from optatlas.training.cdro.preparing import Data
from optatlas.training.cdro.settings import Effort
from optatlas.training.cdro.trainer import clock
from optatlas.training.cdro.tuning import default_rates, settle


def race(
    model: Path | str, data: Data, effort: Effort, turns: int, device: str = "cpu"
) -> tuple[np.ndarray, list[int]]:
    """Seconds [method, turn] and bytes of optimiser state, CdRO first."""
    seconds, states = np.zeros((2, turns)), [0, 0]
    for turn in range(turns):
        for i in (turn % 2, 1 - turn % 2):
            policy = Policy(load_backbone(model, device), data.task)
            settings, _ = settle(effort, policy, data.train)
            lr, method = default_rates(policy.backbone.width, "cdro")[0], (cdro, full)[i]
            if not turn and policy.backbone.size < 1e6:  # first calls would show in so short a run
                method(policy, data.train, lr, settings.replace(steps=1), 0)
            begun = clock(policy)
            states[i] = method(policy, data.train, lr, settings, turn).state_bytes
            seconds[i, turn] = clock(policy) - begun
    return seconds, states
