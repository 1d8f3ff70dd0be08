"""Error feedback as a communication hook: ``ddp.register_comm_hook(state, feedback_hook)``."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch._C._distributed_c10d import GradBucket
from torch.futures import Future

from optatlas.core.errors import InputError, suggest
from optatlas.numerics.compressors import Compressor
from optatlas.training.compression import codecs

SCHEMES = ("ef", "ef21", "cgd")
_WHOLE = Compressor("none")
Exchange = tuple[Future, Callable[[], tuple[list[Tensor], Tensor]]]
"""A collective under way, and how to read its result: each mean message, and the flags."""


@dataclass
class _Item:
    """One parameter's passage through the hook."""

    name: str
    number: int
    rule: Compressor
    v: Tensor
    sent: Tensor = field(init=False)
    memory: dict[str, Tensor]


class FeedbackState:
    """One rank's memory. It is kept by parameter, since DDP reorders its buckets after a step.

    Args:
        model: The module, wrapped or not.
        compressor: Such as ``topk:1%``, ``randk:5%``, ``sign``, ``rank:2`` or ``powersgd:2``.
            The default trained a small Llama clearly worse than ``powersgd:2`` did.
        scheme: ``ef``, ``ef21`` or ``cgd``, which has no memory.
        optimizer: Give it if the rate changes: EF's memory is then rescaled by old / new rate.
        group: The process group; by default all ranks.
        whole_below: Tensors with fewer entries are sent whole.
        seed: Of what ranks draw alike. It must be the same on all.

    Attributes:
        bytes_sent: What this rank has put into collectives.
        bytes_uncompressed: What plain DDP would have.
    """

    def __init__(
        self,
        model: nn.Module,
        compressor: str | Compressor = "topk:1%",
        scheme: str = "ef",
        *,
        optimizer: torch.optim.Optimizer | None = None,
        group: Any = None,
        whole_below: int = 256,
        seed: int = 0,
    ) -> None:
        if scheme not in SCHEMES:
            raise InputError(f"there is no scheme '{scheme}'; {suggest(scheme, SCHEMES)}")
        if isinstance(model, nn.parallel.DistributedDataParallel):
            model, group = model.module, group or model.process_group
        if any(p.is_complex() for p in model.parameters()):
            raise InputError("complex parameters cannot be compressed")
        self.compressor, self.scheme = Compressor.parse(compressor), scheme
        self.optimizer, self.group, self.whole_below, self.seed = (
            optimizer,
            group,
            whole_below,
            seed,
        )
        self._places: dict[Tensor, tuple[str, int]] = {
            p: (name, i) for i, (name, p) in enumerate(model.named_parameters())
        }
        self.rounds = self.bytes_sent = self.bytes_uncompressed = 0
        self._memory: dict[str, dict[str, Tensor]] = {}
        self._staged: dict[str, dict[str, Tensor]] = {}
        self._flags: list[Tensor] = []

    def _settle(self) -> None:
        """Keep the last round's memory only if every rank's gradient was finite in every bucket."""
        if self._flags:
            if all(flag.isfinite() for flag in self._flags):
                self._memory |= self._staged
            self._staged, self._flags, self.rounds = {}, [], self.rounds + 1

    def state_dict(self) -> dict[str, Any]:
        """This rank's state, by parameter name. Each rank must save its own."""
        self._settle()
        counts = {key: getattr(self, key) for key in ("rounds", "bytes_sent", "bytes_uncompressed")}
        return {"made_by": self._identity(), "memory": dict(self._memory), **counts}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Carry on from :meth:`state_dict`."""
        if state["made_by"] != self._identity():
            raise InputError(f"this state is for {state['made_by']}, not for {self._identity()}")
        if unknown := set(state["memory"]) - {name for name, _ in self._places.values()}:
            raise InputError(f"the model has no parameter '{min(unknown)}', which this state has")
        self._memory, self._staged, self._flags = dict(state["memory"]), {}, []
        for key in ("rounds", "bytes_sent", "bytes_uncompressed"):
            setattr(self, key, state[key])

    def _identity(self) -> str:
        rank, size = distributed.get_rank(self.group), distributed.get_world_size(self.group)
        return f"{self.scheme} with {self.compressor} on rank {rank} of {size}"

    def _items(self, bucket: GradBucket) -> list[_Item]:
        groups = self.optimizer.param_groups if self.optimizer and self.scheme == "ef" else []
        rates, items = {p: float(g["lr"]) for g in groups for p in g["params"]}, []
        for p, g in zip(bucket.parameters(), bucket.gradients(), strict=True):
            name, number = self._places[p]
            v = g.to(torch.promote_types(g.dtype, torch.float32))
            old = {key: value.to(v.device) for key, value in self._memory.get(name, {}).items()}
            rule = self.compressor if g.numel() >= max(1, self.whole_below) else _WHOLE
            if "error" in old:
                share = float(old["rate"]) / rates[p] if rates.get(p) and "rate" in old else 1.0
                v = v.add(old["error"], alpha=share)
            elif "estimate" in old:
                v = v - old["estimate"]
            if p in rates:
                old["rate"] = torch.tensor(rates[p], dtype=torch.float64)
            items.append(_Item(name, number, rule, v, old))
        return items

    def _start(self, collective: Callable[..., Any], *tensors: Any) -> Any:
        self.bytes_sent += tensors[-1].nbytes
        return collective(*tensors, group=self.group, async_op=True)

    def _gathered(self, items: list[_Item], flag: Tensor, size: int) -> Exchange:
        messages = [codecs.encode(item.rule, item.v) for item in items]
        for item, parts in zip(items, messages, strict=True):
            item.sent = codecs.add_decoded(item.rule, parts, item.v.new_zeros(item.v.shape))
        like = [flag, *(part for parts in messages for part in parts)]
        own = codecs.to_bytes(like)
        everyone = [torch.empty_like(own) for _ in range(size)]

        def read() -> tuple[list[Tensor], Tensor]:
            totals, flags = [item.v.new_zeros(item.v.shape) for item in items], []
            for data in everyone:
                found = iter(codecs.from_bytes(data, like))
                flags.append(next(found))
                for item, parts, total in zip(items, messages, totals, strict=True):
                    codecs.add_decoded(item.rule, [next(found) for _ in parts], total)
            return [total.div_(size) for total in totals], torch.stack(flags).sum(0)

        return self._start(distributed.all_gather, everyone, own).get_future(), read

    def _summed(self, items: list[_Item], flag: Tensor, size: int) -> Exchange:
        """Rand-k and the power step are the same linear map on every rank, so messages add up."""
        lefts = self._subspaces([item for item in items if item.rule.kind == "powersgd"])
        parts, expanders = [], []
        for item in items:
            part, expand = self._projected(item, lefts.get(item.name))
            item.sent = expand(part)
            parts.append(part)
            expanders.append(expand)
        flat = torch.cat([flag, *(part.reshape(-1) for part in parts)])

        def read() -> tuple[list[Tensor], Tensor]:
            flags, *pieces = flat.div_(size).split([len(flag), *(part.numel() for part in parts)])
            means = [piece.view(part.shape) for piece, part in zip(pieces, parts, strict=True)]
            for item, mean in zip(items, means, strict=True):
                if item.name in lefts:  # a zero column would stay zero for ever
                    item.memory["basis"] = torch.where(mean.any(0), mean, item.memory["basis"])
            return [expand(m) for expand, m in zip(expanders, means, strict=True)], flags

        return self._start(distributed.all_reduce, flat).get_future(), read

    def _projected(self, item: _Item, left: Tensor | None) -> tuple[Tensor, Callable[..., Tensor]]:
        v = item.v
        if left is not None:
            return codecs.as_matrix(v).T @ left, lambda right: codecs.from_factors(left, right, v)
        if item.rule.kind == "none":
            return v, lambda values: values
        drawn = item.rule.shared_entries(tuple(v.shape), self.seed, self.rounds, item.number)
        entries = torch.from_numpy(drawn).to(v.device)
        return v.take(entries), lambda values: v.new_zeros(v.shape).put_(entries, values)

    def _subspaces(self, items: list[_Item]) -> dict[str, Tensor]:
        """The first of the power step's two all-reduces. Waiting keeps all ranks in one order."""
        if not items:
            return {}
        for item in items:
            if "basis" not in item.memory:
                first = item.rule.first_basis(tuple(item.v.shape), self.seed, item.number)
                item.memory["basis"] = torch.from_numpy(first).to(item.v)
        products = [codecs.as_matrix(item.v) @ item.memory["basis"] for item in items]
        flat = torch.cat([product.reshape(-1) for product in products])
        self._start(distributed.all_reduce, flat).wait()
        pieces = flat.nan_to_num_(0, 0, 0).split([product.numel() for product in products])
        return {
            item.name: torch.linalg.qr(piece.view(product.shape)).Q
            for item, piece, product in zip(items, pieces, products, strict=True)
        }

    def _finish(self, item: _Item, mean: Tensor) -> Tensor:
        """Stage the new memory, and return the gradient that the optimiser sees."""
        memory = self._staged[item.name] = item.memory
        if item.rule.kind == "none" or self.scheme == "cgd":
            return mean
        if self.scheme == "ef":
            memory["error"] = item.v - item.sent
            return mean
        memory["estimate"] = item.sent + memory.get("estimate", 0)
        memory["mean"] = mean + memory.get("mean", 0)
        return memory["mean"]

    def reduce(self, bucket: GradBucket) -> Future[Tensor]:
        """Start one bucket's exchange."""
        if bucket.index() == 0:
            self._settle()
        buffer, size = bucket.buffer(), distributed.get_world_size(self.group)
        if buffer.is_sparse:  # small already
            work = distributed.all_reduce(buffer.div_(size), group=self.group, async_op=True)
            return work.get_future().then(lambda done: done.value()[0])
        self.bytes_uncompressed += buffer.nbytes
        items, gradients = self._items(bucket), bucket.gradients()
        # For each parameter, 0 if it has no gradient here, and otherwise 1. NaN tells every rank
        # of a bad entry that the compressor would have left out.
        largest = torch.stack([g.abs().max() if g.numel() else g.sum() for g in gradients])
        flag = (0 * largest + (largest > 0)).to(items[0].v.dtype)
        exchange = self._gathered if self.compressor.gathered else self._summed
        future, read = exchange(items, flag, size)

        def finish(done: Future) -> Tensor:
            done.wait()
            means, flags = read()
            for item, mean, gradient, used in zip(
                items, means, gradients, flags.tolist(), strict=True
            ):
                # DDP discards the result for a parameter that no rank used. Its memory must wait.
                if used:
                    gradient.copy_(self._finish(item, mean))
            self._flags.append(spoilt := 0 * flags.sum())
            return buffer.add_(spoilt)

        return future.then(finish)


def feedback_hook(state: FeedbackState, bucket: GradBucket) -> Future[Tensor]:
    """Give every rank the mean of the compressed messages or, with EF21, of the estimates.

    Args:
        state: This rank's memory, as given to ``register_comm_hook``.
        bucket: The gradients, which DDP passes.

    Returns:
        A future of the bucket's buffer, with the gradients that the optimiser will see.
    """
    return state.reduce(bucket)
