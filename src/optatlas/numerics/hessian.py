"""Gradients, Hessian-vector products and certificates of torch functions and models.

Everything is computed in float64, whatever the function's own constants are.
"""

import contextlib
import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import BackwardCFunction
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode

from optatlas.core.errors import InputError
from optatlas.formats.functions import guarded
from optatlas.numerics.certificate import Certificate, certify_products
from optatlas.numerics.differences import (
    REPLACED,
    Differences,
    Judge,
    checked,
    checked_against_values,
)
from optatlas.numerics.lanczos import Product

_KINKS = (
    "Relu", "LeakyRelu", "Prelu", "Threshold", "Hard", "Abs", "Clamp", "Max", "Min", "Amax", "Amin",
    "AdaptiveMax",
)  # fmt: skip
_SINGULAR = ("Where", "Std", "Norm", "LinalgVectorNorm", "Cdist", "Pdist", "Euclidean", "Sqrt")


class Function(Protocol):
    """From a tensor to one number."""

    def __call__(self, x: Tensor, /) -> Any:
        """The loss at ``x``."""


class _Promoting(TorchFunctionMode):
    """Lets float32 constants meet float64 arguments, which matrix products refuse."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, getattr(func, "__name__", "")
        if any(t.dtype == torch.float64 for t in _tensors([args, list(kwargs.values())])):
            writes = name == "__setitem__" or (name.endswith("_") and not name.endswith("__"))
            kept = int(writes or name in ("__iadd__", "__isub__", "__imul__", "__itruediv__"))
            args = (*args[:kept], *_doubled(list(args[kept:])))
            kwargs = {key: _doubled(value) for key, value in kwargs.items()}
        return func(*args, **kwargs)


def _tensors(nested: Any) -> list[Tensor]:
    if isinstance(nested, list | tuple):
        return [tensor for item in nested for tensor in _tensors(item)]
    return [nested] if isinstance(nested, Tensor) else []


def _doubled(nested: Any) -> Any:
    if type(nested) in (list, tuple):
        return type(nested)(map(_doubled, nested))
    return nested.double() if isinstance(nested, Tensor) and nested.is_floating_point() else nested


class ScalarFunction:
    """A user's function, held to returning one real, differentiable number.

    NaN and infinity pass, since a line search may try a point outside the domain.
    """

    def __init__(self, function: Function, name: str | None = None) -> None:
        self.function, self.name = function, name or getattr(function, "__name__", "the function")
        self._promote = False

    def __call__(self, x: Tensor, /) -> Tensor:
        """The value at ``x``, with no dimensions."""
        result = self._evaluate(x)
        if not isinstance(result, Tensor) or result.numel() != 1:
            got = type(result).__name__
            got = f"tensor of shape {tuple(result.shape)}" if isinstance(result, Tensor) else got
            raise InputError(
                f"{self.name}: must return a scalar tensor, not a {got}; "
                "compute it with torch and end with .sum() or .mean()"
            )
        if result.is_complex():
            raise InputError(f"{self.name}: returned a complex number; return a real one")
        if x.requires_grad and torch.is_grad_enabled() and not result.requires_grad:
            raise InputError(
                f"{self.name}: its result does not depend on its argument through torch; "
                "remove detach(), item() and numpy calls"
            )
        return result.reshape(())

    def _evaluate(self, x: Tensor) -> Any:
        if not self._promote:
            try:
                return self.function(x)
            except (RuntimeError, ValueError) as error:
                if not any(word in str(error).lower() for word in ("float", "double", "dtype")):
                    raise
                self._promote = True
        with _Promoting():
            return self.function(x)

    def gradient(self, x: Tensor, *, graph: bool = False) -> tuple[Tensor, Tensor]:
        """The value and gradient at ``x``, which must require gradients."""
        with torch.enable_grad():
            value = self(x)
            try:
                return value, torch.autograd.grad(value, x, create_graph=graph)[0]
            except RuntimeError as error:
                reason = " ".join(str(error).split())[:160]
                raise InputError(f"{self.name}: cannot be differentiated: {reason}") from error


def load_objective(target: str) -> ScalarFunction:
    """The function that ``file.py:name`` names, with its faults as errors that name it."""
    return ScalarFunction(guarded(target, Function, finite=False), target)


class Curvature:
    """The loss, gradient and Hessian products at one point. All products share one graph.

    Args:
        function: A torch function from a float64 tensor to a scalar.
        point: Real numbers, in the shape that the function takes.

    Attributes:
        loss: The value.
        gradient: An array shaped like the point.
        warnings: Reasons to doubt the Hessian, as sentences.
    """

    def __init__(self, function: Function, point: Tensor | np.ndarray) -> None:
        f = function if isinstance(function, ScalarFunction) else ScalarFunction(function)
        point = torch.as_tensor(point)
        if point.is_complex():
            raise InputError("the point is complex; pass its real and imaginary parts as reals")
        self._function, self._point = f, point.detach().double().clone().requires_grad_()
        with sdpa_kernel(SDPBackend.MATH):  # the fused attention kernels have no second derivative
            value, self._gradient = f.gradient(self._point, graph=True)
        self.loss, self.gradient = float(value.detach()), self._gradient.detach().cpu().numpy()
        if not math.isfinite(self.loss) or not np.isfinite(self.gradient).all():
            raise InputError(f"{f.name}: its value or gradient is NaN or infinite at this point")
        nodes = _nodes(value)
        names = {node.name().partition("Backward")[0] for node in nodes}
        self.warnings = _warnings(names, value.dtype)
        self._suspect = any(isinstance(node, BackwardCFunction) for node in nodes) or any(
            name.startswith(_SINGULAR) for name in names
        )
        # A kink may show in a few directions only.
        self._directions = 12 if any(name.startswith((*_KINKS, "Where")) for name in names) else 2

    def product(self, vector: np.ndarray) -> np.ndarray:
        """Multiply by the Hessian; by differences of gradients, where autograd is plainly wrong.

        Args:
            vector: [size], where size is the number of entries of the point.

        Returns:
            [size] in float64.
        """
        return self._product(vector)

    @cached_property
    def _product(self) -> Product:
        if not self._suspect:
            return self._by_autograd
        near, given = self._near(1.0), None
        probe, size = np.random.default_rng(0).standard_normal(near.point.size), math.nan
        with contextlib.suppress(InputError):
            size = float(np.linalg.norm(self._by_autograd(probe)) / np.linalg.norm(probe))
        if math.isfinite(size):
            given = self._by_autograd
        audit = near.audit(given, size if size > 0 else 1e-30, 0.01)
        if audit.agrees or not audit.step:
            return self._by_autograd
        self.warnings += (REPLACED,)
        return near.product(audit.step)

    def _by_autograd(self, vector: np.ndarray) -> np.ndarray:
        if not self._gradient.requires_grad:  # a linear function
            return np.zeros(vector.size)
        along = torch.as_tensor(vector).to(self._gradient).reshape(self._gradient.shape)
        try:
            (result,) = torch.autograd.grad(
                self._gradient, self._point, along, retain_graph=True, materialize_grads=True
            )
        except RuntimeError as error:
            name, reason = self._function.name, " ".join(str(error).split())[:160]
            raise InputError(f"{name}: has no second derivative: {reason}") from error
        return result.reshape(-1).numpy(force=True)

    def _both(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        at = torch.tensor(x).to(self._point).reshape(self._point.shape).requires_grad_()
        value, gradient = self._function.gradient(at)
        return float(value.detach()), gradient.reshape(-1).numpy(force=True)

    def _near(self, factor: float) -> Differences:
        point = self._point.detach().reshape(-1).cpu().numpy()
        return Differences(lambda x: factor * self._both(x)[1], point)

    def examine(self, judge: Judge, factor: float = 1.0) -> Certificate:
        """Reach a verdict on products that differences of gradients confirm or replace.

        Args:
            judge: Gives the verdict, from products and a bound on their error.
            factor: Multiplies the products, for a norm in which the gradient grows by its root.

        Returns:
            The verdict, with the reasons to doubt the Hessian.
        """
        found = checked(
            judge,
            lambda v: factor * self._by_autograd(v),
            near := self._near(factor),
            directions=self._directions,
            units=math.sqrt(factor),
        )
        found = checked_against_values(found, self._both, near.point, factor)
        return replace(found, warnings=tuple(dict.fromkeys(self.warnings + found.warnings)))


def _nodes(value: Tensor) -> set[Any]:
    seen, waiting = set(), [value.grad_fn]
    while waiting:
        if (node := waiting.pop()) is not None and node not in seen:
            seen.add(node)
            waiting += [before for before, _ in node.next_functions]
    return seen


def _warnings(names: set[str], dtype: torch.dtype) -> tuple[str, ...]:
    found = []
    if kinks := sorted(name.lower() for name in names if name.startswith(_KINKS)):
        found.append(
            f"The function uses {', '.join(kinks)}, so it may not be twice differentiable: "
            "the Hessian describes only the smooth piece that the point lies on."
        )
    if dtype != torch.float64:
        found.append(f"The function computes in {dtype}, so small values may be rounding.")
    return tuple(found)


def certify(function: Function, point: Tensor | np.ndarray, **options: Any) -> Certificate:
    """Test whether a point from any optimiser is a minimum or a saddle.

    Autograd's Hessian is checked against differences of gradients. Those replace it where they are
    smooth and disagree, and at a kink the verdict is inconclusive.

    Args:
        function: A torch function from a float64 tensor to a scalar.
        point: Real numbers, in the shape that the function takes.
        options: Keywords of :func:`optatlas.numerics.certificate.certify_products`, such as
            ``eps``, the tolerance of the gradient's norm, and ``gamma``, that of the curvature.

    Returns:
        The verdict, with the gradient's norm, the least curvature found and its direction.
    """
    at, given = Curvature(function, point), options.pop("error", 0.0)
    return at.examine(
        lambda product, error: certify_products(
            at.loss, at.gradient, product, error=given + error, **options
        )
    )


class _Loss(nn.Module):
    def __init__(self, model: nn.Module, loss: Callable[[nn.Module], Tensor]) -> None:
        super().__init__()
        self.model, self._loss = model, loss

    def forward(self) -> Tensor:
        modes = [(module, module.training) for module in self.model.modules()]
        self.model.eval()
        try:
            return self._loss(self.model)
        finally:
            for module, training in modes:
                module.training = training


def as_function(
    model: nn.Module, loss: Callable[[nn.Module], Tensor]
) -> tuple[ScalarFunction, Tensor]:
    """``loss(model)`` in eval mode as a function of one vector, and the model's own vector.

    The vector holds the trainable parameters in order. The model is left as it is.
    """
    whole = _Loss(model, loss)
    trained = {name: p for name, p in whole.named_parameters() if p.requires_grad}
    if not trained or any(p.is_complex() for p in trained.values()):
        raise InputError("the model needs trainable parameters, all of them real")

    def function(x: Tensor, /) -> Tensor:
        parts = zip(trained.items(), x.split([p.numel() for p in trained.values()]), strict=True)
        return torch.func.functional_call(whole, {n: v.view_as(p) for (n, p), v in parts})

    point = torch.cat([p.detach().reshape(-1).double() for p in trained.values()])
    return ScalarFunction(function, "the model's loss"), point


def certify_model(
    model: nn.Module, loss: Callable[[nn.Module], Tensor], **options: Any
) -> Certificate:
    """Test whether a model's trainable parameters are at a minimum or a saddle.

    Args:
        model: The module.
        loss: ``loss(model)`` gives a scalar. It must use fixed data.
        options: Keywords of :func:`optatlas.numerics.certificate.certify_products`, such as
            ``eps``, the tolerance of the gradient's norm, and ``gamma``, that of the curvature.

    Returns:
        The verdict, with the gradient's norm, the least curvature found and its direction.
    """
    return certify(*as_function(model, loss), **options)
