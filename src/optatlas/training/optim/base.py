"""What the matrix optimisers share: routing, stacking, Adam for the rest, and saved state."""

import math
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from optatlas.core.errors import InputError
from optatlas.training.optim.shards import mesh_of, own_part, spread, whole

Parameters = nn.Module | Iterable[Any]
Group = dict[str, Any]
State = dict[str, Tensor]

UPDATE_RMS = 0.2
# Stacking saves calls. On a CPU, copying large matrices costs more than that.
_STACKED_NUMBERS, _STACKED_ON_CPU = 1 << 25, 1 << 19
_UNNAMED = (
    "{0} was given matrices without names, so it preconditions embeddings and the output head too. "
    "Give it the model or its named_parameters(), or set each group's 'adam' key. With the Trainer "
    "of transformers, write optimizer_cls_and_kwargs=({0}, {{'params': model, 'lr': ...}})."
)
_ALL_ADAM = (
    "{0} takes none of these matrices for a hidden one, so it is plain Adam. A name with 'embed' "
    "in it marks an embedding. See describe(), and set each group's 'adam' key."
)
_SETTINGS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    **dict.fromkeys(
        ("lr", "weight_decay", "adam_weight_decay", "eps", "adam_eps", "damping", "max_side"),
        ("a number, 0 or more", lambda x: x >= 0),
    ),
    **dict.fromkeys(
        ("betas", "adam_betas"),
        ("two numbers in [0, 1)", lambda x: len(x) == 2 and all(0 <= beta < 1 for beta in x)),
    ),
    **dict.fromkeys(("interval", "heads"), ("at least 1", lambda x: x >= 1)),
    "adam_lr": ("a number, 0 or more", lambda x: x is None or x >= 0),
    "momentum": ("a number in [0, 1)", lambda x: 0 <= x < 1),
}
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
    bands of rows, each with a preconditioner of its own. :meth:`describe` shows the outcome.

    Adam runs at ``adam_lr`` if that is given, and a scheduler scales both rates alike. Its decay is
    ``adam_weight_decay``, or the ``weight_decay`` of a group that states only that.

    Parameters may be sharded, as by FSDP2. State is then sharded too, and each matrix is gathered
    for its update, so the result is that of one process.

    Attributes:
        refused: How often a non-finite preconditioner was passed over for the last good one.
    """

    _names: dict[Tensor, str]

    def __init__(
        self,
        params: Parameters,
        defaults: Group,
        *,
        adam_lr: float | None = None,
        adam_betas: tuple[float, float] = (0.9, 0.95),
        adam_eps: float = 1e-8,
        adam_weight_decay: float = 0.0,
        max_side: int = 8192,
    ) -> None:
        defaults |= {"adam": False, "heads": 1, "max_side": max_side, "adam_eps": adam_eps}
        defaults |= {"adam_betas": adam_betas, "adam_weight_decay": adam_weight_decay}
        defaults |= {"adam_lr": adam_lr, "adam_share": 1.0}
        names, self._unnamed = {}, 0
        if isinstance(params, nn.Module):
            names = {p: name for name, p in params.named_parameters()}
            hidden, rest = split_parameters(params)
            groups: list[Group] = [
                {"params": hidden, "adam": False},
                {"params": rest, "adam": True},
            ]
            params = [group for group in groups if group["params"]]
        super().__init__(params, defaults)
        self.__setstate__({"_names": names})
        if self._unnamed > 1:
            warnings.warn(_UNNAMED.format(type(self).__name__), stacklevel=3)
        groups = self.param_groups
        named = [(name, p, group) for group in groups for name, p in _named(group) if p.ndim > 1]
        if len(named) > 2 and all(_why_adam(*entry) for entry in named):
            warnings.warn(_ALL_ADAM.format(type(self).__name__), stacklevel=3)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_names": self._names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        vars(self).setdefault("_names", {})
        self._unnamed = vars(self).get("_unnamed", 0)
        self.refused: Tensor | int = 0
        for group in self.param_groups:  # as saved by an earlier release
            group.setdefault("adam_share", 1.0)

    def add_param_group(self, param_group: Group) -> None:
        """Add a group, after checking its settings."""
        if "weight_decay" in param_group:
            param_group.setdefault("adam_weight_decay", param_group["weight_decay"])
        routed, group = "adam" in param_group, self.defaults | param_group
        own_rate = group["adam"] and "lr" in param_group and "adam_lr" not in param_group
        _check_settings(group)
        if group.get("adam_lr") is not None and not own_rate:
            if not group["lr"] > 0:
                raise InputError("adam_lr needs a positive lr")
            param_group["adam_share"] = float(group["adam_lr"] / group["lr"])
        super().add_param_group(param_group)
        for p in self.param_groups[-1]["params"]:
            if p.is_complex():
                raise InputError("complex parameters are not supported")
            if p.ndim > 1 and len(p) % group["heads"]:
                raise InputError(f"{len(p)} rows cannot be cut into {group['heads']} heads")
            if not routed and "param_names" not in param_group:
                self._unnamed += p.ndim > 1

    def describe(self) -> dict[str, str]:
        """Say which rule each parameter gets.

        Returns:
            By name or else by place: the rule, why it is Adam if it is, the rate and the decay.
        """
        found = {}
        for number, group in enumerate(self.param_groups):
            for place, (name, p) in enumerate(_named(group)):
                why, lr = _why_adam(name, p, group), float(group["lr"])
                rule, decay = type(self).__name__, group["weight_decay"]
                if why:
                    rule, decay = f"Adam ({why})", group["adam_weight_decay"]
                    lr *= group["adam_share"]
                name = name or self._names.get(p, f"group {number}, parameter {place}")
                told = f"{rule}, lr {lr:.3g}, weight decay {decay:.3g}"
                found[name] = told if p.requires_grad else "frozen"
        return found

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
        for group in self.param_groups:
            alike, others = defaultdict(list), defaultdict(list)
            for name, p in _named(group):
                if p.grad is None or not p.numel():
                    continue
                if _why_adam(name, p, group):
                    others[p.device].append(p)
                else:
                    shape, step = (len(p), p.numel() // len(p)), self.state[p].get("step", 0)
                    alike[shape, p.dtype, p.device, mesh_of(p), step].append(p)
            for params in others.values():
                self._adam(params, group)
            for params in alike.values():
                room = _STACKED_ON_CPU if params[0].is_cpu else _STACKED_NUMBERS
                count = max(1, room // params[0].numel())
                with _full_precision(params[0].device):
                    for start in range(0, len(params), count):
                        self._update(params[start : start + count], group)
        return loss

    def _update(self, params: list[Tensor], group: Group) -> None:
        """Step matrices of one shape together. Each one's state is a view of the stack's."""
        first, states = params[0], [self.state[p] for p in params]
        shape = group["heads"], len(first) // group["heads"], -1
        parts = [whole(_dense(p)).reshape(shape) for p in params]
        g = (torch.stack(parts) if len(parts) > 1 else parts[0][None]).to(state_dtype(first))
        if flip := self.transposes(g.shape[-2], g.shape[-1], group):
            g = g.mT
        step = states[0].get("step", 0) + 1
        if (stack := _stack_behind(states, g.device)) is None:
            stack = self.initial(g, group)
            for i, state in enumerate(states):
                for name, values in stack.items():
                    state[name] = (
                        values[i].copy_(whole(state[name])) if name in state else values[i]
                    )
        u = self.direction(g, stack, group, step)
        updates = [
            own_part(update.reshape(p.shape), p)
            for p, update in zip(params, u.mT if flip else u, strict=True)
        ]
        weights = [own_part(p, p) for p in params]
        if decay := group["lr"] * group["weight_decay"]:
            torch._foreach_mul_(weights, 1 - decay)
        torch._foreach_add_(weights, updates, alpha=-float(group["lr"]))
        for p, state in zip(params, states, strict=True):
            state["step"] = step
            if mesh_of(p) is not None:
                state.update({name: spread(state[name], p) for name in stack})

    def _adam(self, params: list[Tensor], group: Group) -> None:
        weights = [own_part(p, p) for p in params]
        wide = [w.to(state_dtype(w)).contiguous() for w in weights]
        for p in params:
            if not (state := self.state[p]):
                zeros = torch.zeros_like(
                    p, dtype=state_dtype(p), memory_format=torch.contiguous_format
                )
                state.update(
                    mean=zeros, square=zeros.clone(), count=torch.zeros((), dtype=torch.float32)
                )
            for name in ("mean", "square", "count"):  # it may have been offloaded
                if state[name].device != p.device:
                    state[name] = state[name].to(p.device)
        adamw(
            wide,
            [own_part(_dense(p), p).to(state_dtype(p)).contiguous() for p in params],
            [own_part(self.state[p]["mean"], p) for p in params],
            [own_part(self.state[p]["square"], p) for p in params],
            [],
            [self.state[p]["count"] for p in params],
            fused=True,
            amsgrad=False,
            beta1=group["adam_betas"][0],
            beta2=group["adam_betas"][1],
            lr=group["lr"] * group["adam_share"],
            weight_decay=group["adam_weight_decay"],
            eps=group["adam_eps"],
            maximize=False,
        )
        for weight, new in zip(weights, wide, strict=True):
            if new is not weight:
                weight.copy_(new)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Load saved state at its own precision: torch would cast it to the parameters' type."""
        super().load_state_dict(state_dict)
        keys = chain.from_iterable(group["params"] for group in state_dict["param_groups"])
        params = chain.from_iterable(group["params"] for group in self.param_groups)
        for key, p in zip(keys, params, strict=True):
            for name, value in state_dict["state"].get(key, {}).items():
                if isinstance(value, Tensor):
                    self.state[p][name] = value.to(p.device, copy=True)


def _check_settings(group: Group) -> None:
    for key, (wanted, allows) in _SETTINGS.items():
        try:
            fits = key not in group or allows(group[key])
        except TypeError:  # YAML reads 1e-3 as text
            fits = False
        if not fits:
            raise InputError(f"{key} must be {wanted}, not {group[key]!r}")


def _named(group: Group) -> Iterator[tuple[str, Tensor]]:
    return zip(
        group.get("param_names") or [""] * len(group["params"]), group["params"], strict=True
    )


def _why_adam(name: str, p: Tensor, group: Group) -> str:
    """Empty for a hidden matrix."""
    if p.ndim < 2 or not p.numel():
        return "a vector"
    if group["adam"] or _NOT_HIDDEN.search(name):
        return "not a hidden matrix"
    return "over max_side" if min(len(p), p.numel() // len(p)) > group["max_side"] else ""


def _stack_behind(states: list[dict[str, Any]], device: torch.device) -> State | None:
    """The stack of which these states are still the views. Loading or offloading parts them from
    it, and since only they refer to it, that also frees it."""
    stack = {name: value._base for name, value in states[0].items() if name != "step"}
    for name, base in stack.items():
        if base is None or mesh_of(base) is not None or base.device != device:
            return None
        if base.shape != (len(states), *states[0][name].shape):
            return None
        start, stride = base.data_ptr(), base.stride(0) * base.element_size()
        if any(state[name].data_ptr() != start + i * stride for i, state in enumerate(states)):
            return None
    return stack or None


def _dense(p: Tensor) -> Tensor:
    assert p.grad is not None
    return p.grad.to_dense() if p.grad.is_sparse else p.grad


def identities(g: Tensor, size: int) -> Tensor:
    """One identity matrix for each matrix of a stack."""
    return torch.eye(size, dtype=g.dtype, device=g.device).repeat(*g.shape[:-2], 1, 1)
