"""The conversions as ``torch.optim.Optimizer`` classes, for full-batch convex losses."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

from optatlas.core.errors import InputError
from optatlas.firstorder.convex.conversion import (
    Conversion,
    Convex,
    Learner,
    Projection,
    StronglyConvex,
    Universal,
)


class OnlineToBatch(torch.optim.Optimizer):
    """The conversion with any learner, on all parameters as one flat vector.

    Between steps the parameters hold the look-ahead point, where the next gradient is needed.
    The result is the average: evaluate inside :meth:`averaged`, and end with :meth:`finish`.
    """

    def __init__(self, params: ParamsT, learner: Learner) -> None:
        super().__init__(params, {})
        if len(self.param_groups) != 1:
            raise InputError("the conversion treats all parameters as one vector; use one group")
        self._params: list[Tensor] = self.param_groups[0]["params"]
        if any(p.is_complex() for p in self._params):
            raise InputError("the parameters must be real")
        self._conversion = Conversion(learner, None)

    @property
    def _state(self) -> dict[str, Any]:
        return self.state[self._params[0]]

    def _restored(self) -> Conversion:
        """``state`` is the one record, so that ``load_state_dict`` needs no help."""
        conversion = self._conversion
        if not self._state:
            conversion.x = conversion.b = conversion.z = _flat(self._params)
        for key, value in self._state.items():
            owner, _, name = key.rpartition(".")
            setattr(conversion.learner if owner else conversion, name, value)
        return conversion

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Take one round, from the gradients that ``closure`` or the caller has computed.

        Args:
            closure: Computes the loss and its gradients.

        Returns:
            What ``closure`` returned, or None.
        """
        with torch.enable_grad():
            loss = closure() if closure else None
        gradient = _flat([torch.zeros_like(p) if p.grad is None else p.grad for p in self._params])
        if not gradient.isfinite().all():
            raise InputError("the gradient holds NaN or infinity; the step was not taken")
        conversion = self._restored()
        conversion.update(gradient)
        self._state.update({name: getattr(conversion, name) for name in ("x", "b", "z", "tau")})
        learned = vars(conversion.learner).items()
        self._state.update({f"learner.{k}": v for k, v in learned if k != "project"})
        self._write(conversion.z)
        return loss

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """Hold the result in the parameters for this block."""
        self._write(self._restored().b)
        try:
            yield
        finally:
            self._write(self._conversion.z)

    def finish(self) -> None:
        """Leave the result in the parameters. Call it after the last step."""
        self._write(self._restored().b)

    @torch.no_grad()
    def _write(self, vector: Tensor) -> None:
        parts = vector.split([p.numel() for p in self._params])
        for p, part in zip(self._params, parts, strict=True):
            p.copy_(part.view_as(p))


def _flat(tensors: list[Tensor]) -> Tensor:
    return torch.cat([tensor.detach().to_dense().reshape(-1) for tensor in tensors])


class ConvexO2B(OnlineToBatch):
    """The online-to-batch conversion for a smooth convex loss.

    Evaluate inside :meth:`averaged`, and call :meth:`finish` after the last step.

    Args:
        params: The parameters, which are treated as one flat vector.
        smoothness: L, the Lipschitz constant of the gradient.
        project: Maps that vector to the nearest feasible one; None is no constraint.
        tight: Whether to use the largest weights and step that the proof allows, and not the
            paper's.
        restart: Whether to restart whenever the average moves uphill.
    """

    def __init__(
        self,
        params: ParamsT,
        smoothness: float,
        project: Projection | None = None,
        *,
        tight: bool = False,
        restart: bool = False,
    ) -> None:
        super().__init__(params, Convex(smoothness, project, tight=tight, restart=restart))


class StronglyConvexO2B(OnlineToBatch):
    """The online-to-batch conversion for a smooth, strongly convex loss.

    Evaluate inside :meth:`averaged`, and call :meth:`finish` after the last step.

    Args:
        params: The parameters, which are treated as one flat vector.
        smoothness: L, the Lipschitz constant of the gradient.
        mu: The modulus of strong convexity.
        project: Maps that vector to the nearest feasible one; None is no constraint.
        tight: Whether to use the constants with Nesterov's rate. The paper's are four times
            slower, and take no ``project``.
    """

    def __init__(
        self,
        params: ParamsT,
        smoothness: float,
        mu: float,
        project: Projection | None = None,
        *,
        tight: bool = True,
    ) -> None:
        super().__init__(params, StronglyConvex(smoothness, mu, project, tight=tight))


class UniversalO2B(OnlineToBatch):
    """The online-to-batch conversion for any convex loss, with nothing to tune.

    Evaluate inside :meth:`averaged`, and call :meth:`finish` after the last step.

    Args:
        params: The parameters, which are treated as one flat vector.
        diameter: That of the feasible set. Give it with ``project``, or give neither.
        project: Maps that vector to the nearest feasible one; None is no constraint.
    """

    def __init__(
        self, params: ParamsT, diameter: float | None = None, project: Projection | None = None
    ) -> None:
        super().__init__(params, Universal(diameter, project))
