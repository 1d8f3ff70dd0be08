"""A model with its data and its loss: the one way in which a model enters the trainer."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from torch import Tensor, nn

from optatlas.core.errors import InputError
from optatlas.training.batches import examples_in


@dataclass(frozen=True, eq=False)
class Workload:
    """What to train, on what, and for what. The trainer moves each batch to the model's device."""

    model: nn.Module
    """The model. Its parameters that require a gradient are trained."""
    train: Iterable[Any]
    """Batches that can be gone through again and again, such as a DataLoader or a list."""
    validation: Iterable[Any]
    """Batches of the same kind, on which settings are chosen."""
    loss: Callable[[Any, Any], Tensor]
    """``loss(model, batch)`` gives the batch's mean loss, as a tensor with one number."""
    test: Iterable[Any] | None = None
    """Batches for the reported loss, which choose nothing. Without them it is the validation's."""
    size: Callable[[Any], int] = examples_in
    """The examples in a batch. By default it is the length of the batch's first tensor."""

    def __post_init__(self) -> None:
        if not isinstance(self.model, nn.Module):
            raise InputError(f"model must be a torch.nn.Module, not {_kind(self.model)}")
        if not any(p.requires_grad for p in self.model.parameters()):
            raise InputError("model has no parameter that requires a gradient")
        for name in ("train", "validation", "test")[: 2 if self.test is None else 3]:
            source = getattr(self, name)
            if isinstance(source, Iterator):
                raise InputError(f"{name} can be read only once; give a DataLoader or a list")
            if not isinstance(source, Iterable) or isinstance(source, str | bytes | Mapping):
                raise InputError(
                    f"{name} must hold batches, and is {_kind(source)}; give a DataLoader or a list"
                )
        if not _takes_model_and_batch(self.loss):
            raise InputError(
                f"loss must be a function of the model and a batch, not {_kind(self.loss)} of "
                "anything else, as in lambda model, batch: F.mse_loss(model(batch[0]), batch[1])"
            )

    def loss_on(self, batch: Any) -> Tensor:
        """The loss of one batch, checked to be one number."""
        value = self.loss(self.model, batch)
        if not isinstance(value, Tensor):
            fix = "; return its .loss" if hasattr(value, "loss") else ""
            raise InputError(f"loss must return a tensor, not {_kind(value)}{fix}")
        if value.numel() != 1:
            raise InputError(f"loss returned shape {tuple(value.shape)}; return the mean")
        return value.reshape(())


class WorkloadFunction(Protocol):
    """What ``--input file.py:function`` is for the training studies."""

    def __call__(self, seed: int, /) -> Workload:
        """Build a new model with its data. It is called once for each run.

        Args:
            seed: The run's seed. The global random generators are already seeded with it.

        Returns:
            The workload.
        """


def _takes_model_and_batch(loss: Any) -> bool:
    if not callable(loss) or getattr(loss, "__module__", "").startswith("torch.nn"):
        return False
    try:
        inspect.signature(loss).bind(None, None)
    except TypeError:
        return False
    return True


def _kind(thing: object) -> str:
    return "None" if thing is None else f"a {type(thing).__name__}"
