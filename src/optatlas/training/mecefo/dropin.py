"""MeCeFO's three savings and its averaging, for a model and a loop of your own."""

import warnings
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from optatlas.core.errors import InputError
from optatlas.training.mecefo.blocks import low_rank_linear, right_basis
from optatlas.training.mecefo.patches import Forward, Switch, patched


class Degraded:
    """Forward passes made inside ``with`` give the same values, and cheaper gradients.

    The backward pass may come after ``with``, also under gradient checkpointing.

    Args:
        attention: Modules whose output is added to a residual stream. They get no backward pass.
        feed_forward: Modules that are recomputed, and whose ``nn.Linear`` and Hugging Face
            ``Conv1D`` weights get low-rank gradients. Any other matrix in them gives a warning.
        rank: Of those gradients; by default an eighth of each matrix's shorter side.
        refresh: Uses of ``with`` between singular value decompositions.
        recompute: Whether the feed-forward modules are recomputed.
        low_rank: Whether their gradients are of low rank.
    """

    def __init__(
        self,
        attention: Iterable[nn.Module],
        feed_forward: Iterable[nn.Module],
        rank: int | None = None,
        refresh: int = 100,
        *,
        recompute: bool = True,
        low_rank: bool = True,
    ) -> None:
        for name, value in (("rank", 1 if rank is None else rank), ("refresh", refresh)):
            if not hasattr(value, "__index__") or value < 1:
                raise InputError(f"{name} must be a whole number of at least 1, not {value!r}")
        self._attention = _modules("attention", attention)
        self._layers = {
            module: _linear_layers(module) if low_rank else []
            for module in _modules("feed_forward", feed_forward)
        }
        self.rank, self.refresh, self._uses, self._recompute = rank, refresh, 0, recompute
        self._wrappers: dict[nn.Module, Forward] = {}
        self._switches: list[list[Switch]] = []

    def __enter__(self) -> Self:
        if self._uses % self.refresh == 0:
            self._wrappers = dict.fromkeys(self._attention, _without_gradients)
            for module, layers in self._layers.items():
                bases = {layer: self._basis(_matrix(layer)) for layer in layers}
                self._wrappers[module] = partial(_cheaply, bases, self._recompute)
        self._uses += 1
        self._switches.append([Switch.on(*pair) for pair in self._wrappers.items()])
        return self

    def __exit__(self, *error: object) -> None:
        for switch in self._switches.pop():
            switch.off()

    def _basis(self, matrix: Tensor) -> Tensor:
        return right_basis(matrix, self.rank or max(1, min(matrix.shape) // 8))


def _modules(name: str, given: Any) -> list[nn.Module]:
    found: list[Any] = list(given) if isinstance(given, Iterable) else [None]
    if not all(isinstance(module, nn.Module) for module in found):
        raise InputError(f"{name} must be a list of modules, such as [block.{name}]")
    return found


def _is_conv1d(layer: nn.Module) -> bool:
    """GPT-2's linear layer, whose weight is stored transposed."""
    return type(layer).__name__ == "Conv1D" and type(layer).__module__.startswith("transformers.")


def _matrix(layer: Any) -> Tensor:
    return layer.weight.T if _is_conv1d(layer) else layer.weight


def _linear_layers(module: nn.Module) -> list[nn.Module]:
    layers = []
    for layer in module.modules():
        if not any(p.ndim > 1 and p.requires_grad for p in layer.parameters(recurse=False)):
            continue
        if type(layer).forward is nn.Linear.forward or _is_conv1d(layer):
            layers.append(layer)
        else:
            message = f"a {type(layer).__name__} is no linear layer, so its gradient stays exact"
            warnings.warn(message, stacklevel=4)
    return layers


def _without_gradients(forward: Forward, /, *args: Any, **kwargs: Any) -> Any:
    with torch.no_grad():
        return forward(*args, **kwargs)


def _cheaply(
    bases: dict[nn.Module, Tensor], recompute: bool, forward: Forward, /, *args: Any, **kwargs: Any
) -> Any:
    linears = {layer: partial(_linear, layer, basis) for layer, basis in bases.items()}
    forward = linears.get(getattr(forward, "__self__", None), forward)  # type: ignore[arg-type]

    def run(*inputs: Any) -> Any:  # patched here, since a repeat may come after ``with``
        with patched(linears):
            return forward(*inputs, **kwargs)

    return checkpoint(run, *args, use_reentrant=False) if recompute else run(*args)


def _linear(layer: Any, basis: Tensor, x: Tensor) -> Tensor:
    y = low_rank_linear(x, _matrix(layer), basis)
    return y if layer.bias is None else y + layer.bias.to(y.dtype)


def average_gradients(parameters: Iterable[Tensor], group: Any = None) -> None:
    """Average each gradient over the ranks that have one, in one all-reduce.

    Where none has, ``.grad`` stays None, so that an optimiser applies no moments and no decay.

    Args:
        parameters: The same parameters in the same order on every rank. Their ``.grad`` is
            replaced.
        group: The process group; by default all ranks.
    """
    trained = [p for p in parameters if p.requires_grad]
    counts = [float(p.grad is not None) for p in trained]
    flat = pack([torch.zeros_like(p) if p.grad is None else p.grad for p in trained], counts)
    torch.distributed.all_reduce(flat, group=group)
    for p, mean in zip(trained, means(flat, trained), strict=True):
        p.grad = None if mean is None else mean.to(p.dtype)


def pack(sums: Sequence[Tensor], counts: Sequence[float]) -> Tensor:
    """Sums of gradients, then how many each holds, as one vector to add up over ranks."""
    tail = torch.tensor(counts, dtype=torch.float32, device=sums[0].device)
    return torch.cat([*(g.reshape(-1) for g in sums), tail])


def means(flat: Tensor, like: Sequence[Tensor]) -> list[Tensor | None]:
    """Divide a packed vector in place. A tensor with a count of 0 gives None."""
    *sums, counts = flat.split([*(p.numel() for p in like), len(like)])
    return [
        total.div_(count).view_as(p) if count else None
        for total, count, p in zip(sums, counts.tolist(), like, strict=True)
    ]
