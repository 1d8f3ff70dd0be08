"""MeCeFO's three savings and its averaging, for a model and a loop of your own."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from optatlas.training.mecefo.blocks import low_rank_linear, right_basis


class Degraded:
    """Forward passes made inside ``with`` give the same values, and cheaper gradients.

    Args:
        attention: Modules whose output is added to a residual stream. They get no backward pass.
        feed_forward: Modules that are recomputed, and whose ``nn.Linear`` weights get low-rank
            gradients.
        rank: Of those gradients; by default an eighth of each matrix's shorter side.
        refresh: Uses of ``with`` between singular value decompositions.
    """

    def __init__(
        self,
        attention: Iterable[nn.Module],
        feed_forward: Iterable[nn.Module],
        rank: int | None = None,
        refresh: int = 100,
    ) -> None:
        if refresh < 1 or (rank is not None and rank < 1):
            raise ValueError(f"rank and refresh must be at least 1, not {rank} and {refresh}")
        self._attention, self._feed_forward = list(attention), list(feed_forward)
        self.rank, self.refresh, self._uses = rank, refresh, 0
        self._bases: dict[nn.Linear, Tensor] = {}
        self._patches = _Patches({})

    def __enter__(self) -> Self:
        if self._uses % self.refresh == 0:
            self._bases = {
                layer: right_basis(layer.weight, self.rank or max(1, min(layer.weight.shape) // 8))
                for module in self._feed_forward
                for layer in module.modules()
                if type(layer) is nn.Linear
            }
        self._uses += 1
        forwards = {module: torch.no_grad()(module.forward) for module in self._attention}
        for module in self._feed_forward:
            run = partial(_with_low_rank, module.forward, self._bases)
            forwards[module] = partial(checkpoint, run, use_reentrant=False)
        self._patches = _Patches(forwards).__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        self._patches.__exit__()


class _Patches:
    def __init__(self, forwards: dict[Any, Callable[..., Any]]) -> None:
        self._forwards = forwards
        self._before = {module: vars(module).get("forward") for module in forwards}

    def __enter__(self) -> Self:
        for module, forward in self._forwards.items():
            module.forward = forward
        return self

    def __exit__(self, *error: object) -> None:
        for module, forward in self._before.items():
            if forward is None:
                del module.forward
            else:
                module.forward = forward


def _with_low_rank(
    forward: Callable[..., Any], bases: dict[nn.Linear, Tensor], *args: Any, **kwargs: Any
) -> Any:
    # Patched here, since the recomputation may come after the caller has left ``with``.
    with _Patches({layer: partial(_linear, layer, basis) for layer, basis in bases.items()}):
        return forward(*args, **kwargs)


def _linear(layer: nn.Linear, basis: Tensor, x: Tensor) -> Tensor:
    y = low_rank_linear(x, layer.weight, basis)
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
