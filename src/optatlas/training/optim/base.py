"""What the matrix optimisers share: routing, stacking, Adam for the rest, and saved state."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

Parameters = nn.Module | Iterable[Any]
Group = dict[str, Any]
State = dict[str, Tensor]

UPDATE_RMS = 0.2
_STACKED_NUMBERS = 1 << 25
_NOT_HIDDEN = re.compile(r"embed|(^|[._])(wte|wpe|emb|head|classifier)\.weight$")


def split_parameters(model: nn.Module) -> tuple[list[nn.Parameter], list[nn.Parameter]]:
    """A model's hidden matrices, and the rest: vectors, embeddings and the output head.

    The head is what ``get_output_embeddings`` gives, or else the last of several linear or
    convolutional layers. A tied weight appears once.
    """
    modules = list(model.modules())
    layers = [m for m in modules if isinstance(m, nn.Linear | nn.modules.conv._ConvNd)]
    named = getattr(model, "get_output_embeddings", lambda: None)()
    heads = [named] if named is not None else layers[1:][-1:]
    outer = [*heads, *(m for m in modules if isinstance(m, nn.Embedding | nn.EmbeddingBag))]
    others = {p for module in outer for p in module.parameters()}
    others |= {p for name, p in model.named_parameters() if p.ndim < 2 or "embed" in name}
    everything = list(model.parameters())
    return [p for p in everything if p not in others], [p for p in everything if p in others]


def rescaled(u: Tensor) -> Tensor:
    """Give each matrix of a stack a root mean square of 0.2, in place. Zero stays zero."""
    norm = torch.linalg.vector_norm(u, dim=(-2, -1), keepdim=True)
    size = UPDATE_RMS * math.sqrt(u.shape[-2] * u.shape[-1])
    return u.mul_(torch.where(norm > 0, size / norm, 0))


def state_dtype(p: Tensor) -> torch.dtype:
    """State is never narrower than float32."""
    return torch.promote_types(p.dtype, torch.float32)


@contextmanager
def _full_precision(device: torch.device) -> Iterator[None]:
    with torch.autocast(device.type, enabled=False):
        if device.type != "cuda":
            yield
            return
        matmul = torch.backends.cuda.matmul
        before, matmul.fp32_precision = matmul.fp32_precision, "ieee"
        try:
            yield
        finally:
            matmul.fp32_precision = before


class MatrixOptimizer(torch.optim.Optimizer):
    """An optimiser for a whole model: a subclass's rule for hidden matrices, Adam for the rest.

    Give it a module, and it finds the embeddings and the head itself. Given parameters or groups,
    it goes by their names if they have any, and by a group's ``adam`` key. Vectors always get
    Adam, as do matrices whose shorter side is over ``max_side``. A convolution is taken as a
    matrix of outputs by the rest. A group's ``heads`` key cuts each of its matrices into so many
    bands of rows, each with a preconditioner of its own.

    Attributes:
        refused: How often a non-finite preconditioner was passed over for the last good one.
    """

    def __init__(
        self,
        params: Parameters,
        defaults: Group,
        *,
        adam_betas: tuple[float, float] = (0.9, 0.95),
        adam_eps: float = 1e-8,
        adam_weight_decay: float = 0.0,
        max_side: int = 8192,
    ) -> None:
        defaults |= {"adam": False, "heads": 1, "max_side": max_side, "adam_eps": adam_eps}
        defaults |= {"adam_betas": adam_betas, "adam_weight_decay": adam_weight_decay}
        if isinstance(params, nn.Module):
            hidden, rest = split_parameters(params)
            groups: list[Group] = [{"params": hidden}, {"params": rest, "adam": True}]
            params = [group for group in groups if group["params"]]
        super().__init__(params, defaults)
        self.__setstate__({})

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._stacks: dict[tuple[int, ...], State] = {}
        self.refused: Tensor | int = 0

    def add_param_group(self, param_group: Group) -> None:
        """Add a group, after checking its settings."""
        group = self.defaults | param_group
        for key in ("lr", "weight_decay", "adam_weight_decay", "eps", "damping"):
            if not group.get(key, 0) >= 0:
                raise ValueError(f"{key} must not be negative, and is {group[key]}")
        for beta in (*group.get("betas", [group.get("momentum")]), *group["adam_betas"]):
            if not 0 <= beta < 1:
                raise ValueError(f"betas and momentum must be in [0, 1), not {beta}")
        if group.get("interval", 1) < 1:
            raise ValueError(f"interval must be at least 1, not {group['interval']}")
        super().add_param_group(param_group)
        for p in self.param_groups[-1]["params"]:
            if p.is_complex():
                raise ValueError("complex parameters are not supported")
            if p.ndim > 1 and len(p) % group["heads"]:
                raise ValueError(f"{len(p)} rows cannot be cut into {group['heads']} heads")

    def transposes(self, rows: int, columns: int, group: Group) -> bool:
        """Whether :meth:`direction` gets matrices of this shape transposed."""
        return rows > columns

    def initial(self, g: Tensor, group: Group) -> State:
        """The state of a stack of gradients [..., rows, columns], before its first step."""
        return {"momentum": torch.zeros_like(g)}

    def direction(self, g: Tensor, state: State, group: Group, step: int) -> Tensor:
        """Update ``state`` in place, and return U of W <- W - lr U. ``step`` starts at 1.

        This default is the gradient itself.
        """
        return g

    def keep_finite(self, kept: Tensor, new: Tensor) -> None:
        """Copy the finite matrices of ``new`` into ``kept``, with no wait for the device."""
        good = new.sum((-2, -1), keepdim=True).isfinite()
        self.refused = self.refused + (~good).sum().to("cpu" if new.is_cpu else "cuda")
        torch.where(good, new, kept, out=kept)

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update every parameter that has a gradient.

        Args:
            closure: Computes the loss and its gradients.

        Returns:
            What ``closure`` returned, or None.
        """
        with torch.enable_grad():
            loss = None if closure is None else closure()
        earlier, self._stacks = self._stacks, {}
        for group in self.param_groups:
            alike, others = defaultdict(list), defaultdict(list)
            names = group.get("param_names") or [""] * len(group["params"])
            for name, p in zip(names, group["params"], strict=True):
                if p.grad is None or not p.numel():
                    continue
                shape = (len(p), p.numel() // len(p)) if p.ndim > 1 else None
                if (
                    not shape
                    or group["adam"]
                    or min(shape) > group["max_side"]
                    or _NOT_HIDDEN.search(name)
                ):
                    others[p.device].append(p)
                else:
                    alike[shape, p.dtype, p.device, self.state[p].get("step", 0)].append(p)
            for params in others.values():
                self._adam(params, group)
            for params in alike.values():
                count = max(1, _STACKED_NUMBERS // params[0].numel())
                with _full_precision(params[0].device):
                    for start in range(0, len(params), count):
                        self._update(params[start : start + count], group, earlier)
        return loss

    def _update(self, params: list[Tensor], group: Group, earlier: dict[Any, State]) -> None:
        """Step matrices of one shape together. Each one's state is a view of the stack's."""
        first, key = params[0], tuple(map(id, params))
        g = torch.stack([_dense(p) for p in params]).to(state_dtype(first))
        g = g.reshape(len(params), group["heads"], len(first) // group["heads"], -1)
        if flip := self.transposes(g.shape[-2], g.shape[-1], group):
            g = g.mT
        states = [self.state[p] for p in params]
        step = states[0].get("step", 0) + 1
        if step == 1 or (stack := earlier.pop(key, None)) is None:
            stack = self.initial(g, group)
            for i, state in enumerate(states):
                for name, values in stack.items():
                    state[name] = values[i].copy_(state[name]) if name in state else values[i]
        self._stacks[key] = stack
        u = self.direction(g, stack, group, step)
        updates = (u.mT if flip else u).reshape(len(params), *first.shape).unbind()
        if decay := group["lr"] * group["weight_decay"]:
            torch._foreach_mul_(params, 1 - decay)
        torch._foreach_add_(params, updates, alpha=-float(group["lr"]))
        for state in states:
            state["step"] = step

    def _adam(self, params: list[Tensor], group: Group) -> None:
        wide = [p.to(state_dtype(p)).contiguous() for p in params]
        for p, like in zip(params, wide, strict=True):
            if not self.state[p]:
                self.state[p] = {"mean": torch.zeros_like(like), "square": torch.zeros_like(like)}
                self.state[p]["count"] = torch.zeros((), dtype=torch.float32, device=p.device)
        means, squares, counts = (
            [self.state[p][k] for p in params] for k in ("mean", "square", "count")
        )
        adamw(
            wide,
            [_dense(p).to(state_dtype(p)).contiguous() for p in params],
            means,
            squares,
            [],
            counts,
            fused=True,
            amsgrad=False,
            beta1=group["adam_betas"][0],
            beta2=group["adam_betas"][1],
            lr=group["lr"],
            weight_decay=group["adam_weight_decay"],
            eps=group["adam_eps"],
            maximize=False,
        )
        for p, new in zip(params, wide, strict=True):
            if new is not p:
                p.copy_(new)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Load saved state at its own precision: torch would cast it to the parameters' type."""
        super().load_state_dict(state_dict)
        keys = chain.from_iterable(group["params"] for group in state_dict["param_groups"])
        params = chain.from_iterable(group["params"] for group in self.param_groups)
        for key, p in zip(keys, params, strict=True):
            for name, value in state_dict["state"].get(key, {}).items():
                if isinstance(value, Tensor):
                    self.state[p][name] = value.to(p.device, copy=True)


def _dense(p: Tensor) -> Tensor:
    assert p.grad is not None
    return p.grad.to_dense() if p.grad.is_sparse else p.grad


def identities(g: Tensor, size: int) -> Tensor:
    """One identity matrix for each matrix of a stack."""
    return torch.eye(size, dtype=g.dtype, device=g.device).repeat(*g.shape[:-2], 1, 1)
