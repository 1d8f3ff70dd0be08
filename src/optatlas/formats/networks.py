"""A network's weights as safetensors. Only the modules that need torch import this one."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from safetensors.torch import load_file, save
from torch import nn
from torch.nn.modules.module import register_module_parameter_registration_hook

from optatlas.core.errors import damage_reported
from optatlas.core.files import atomic

M = TypeVar("M", bound=nn.Module)

WEIGHTS, CARD = "model.safetensors", "model.json"
_SPARE = 4  # a constructor may make parameters that it then replaces or ties


def save_network(path: Path, network: nn.Module, metadata: dict[str, str] | None = None) -> None:
    """Store the state of ``network`` atomically."""
    state = {name: value.cpu().clone().contiguous() for name, value in network.state_dict().items()}
    with atomic(path) as partial:
        partial.write_bytes(save(state, metadata))


def load_network(path: Path, build: Callable[[], M]) -> M:
    """What ``build`` makes from a stored description, with the weights in ``path``."""
    with damage_reported(path, "is damaged, or does not fit its description", "run the case again"):
        state = load_file(path)
        room = _SPARE * sum(value.numel() + 1 for value in state.values())

        def count(module: nn.Module, name: str, parameter: nn.Parameter | None) -> None:
            nonlocal room  # a damaged description may ask for billions of layers
            if parameter is not None and not nn.parameter.is_lazy(parameter):
                room -= parameter.numel() + 1
            if room < 0:
                raise ValueError("that describes a larger network")

        with register_module_parameter_registration_hook(count):
            network = build()
        network.load_state_dict(state)
    return network
