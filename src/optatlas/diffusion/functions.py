"""A user's own functions: a denoiser, and a rule that labels samples."""

import sys
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from optatlas.core.errors import InputError
from optatlas.diffusion.model import Denoiser, Model
from optatlas.formats.functions import guarded, load_function


class Labeller(Protocol):
    """A rule that tells hallucinations."""

    def __call__(self, samples: Tensor) -> Any:
        """One true or false for each of [n, *shape] finished samples, in the data's units."""


def load_denoiser(target: str, shape: tuple[int, ...] | None = None, device: str = "cpu") -> Model:
    """``file.py:function`` as a model. The shape may be its ``shape``, or its file's ``SHAPE``."""
    function = load_function(target)
    if isinstance(function, torch.nn.Module):
        function.to(device).eval().requires_grad_(False)
    module = sys.modules.get(function.__module__)
    stated = shape or getattr(function, "shape", None) or getattr(module, "SHAPE", None)
    sides = np.atleast_1d(stated or 0).tolist()
    if not all(isinstance(side, int) and side > 0 for side in sides):
        raise InputError(
            f"{target}: the shape of one sample is needed; set shape, as in shape=[2] or "
            "shape=[3,32,32]"
        )
    model = Model(guarded(target, Denoiser), sides, device=device)
    x = model.noise(range(3)).requires_grad_()
    denoised = model.denoiser(x, model.tensor(1.0))
    if denoised.shape != x.shape:
        raise InputError(
            f"{target}: returned shape {list(denoised.shape)} for {list(x.shape)}; they must agree"
        )
    if (
        not denoised.requires_grad
        or torch.autograd.grad(denoised.sum(), x, allow_unused=True)[0] is None
    ):
        raise InputError(
            f"{target}: torch cannot differentiate it in x; remove no_grad, detach and NumPy"
        )
    return model


def load_labeller(target: str, model: Model) -> Callable[[np.ndarray], np.ndarray]:
    """``file.py:function`` as a judge of samples in the model's units."""
    function = guarded(target, Labeller)

    def judge(x: np.ndarray) -> np.ndarray:
        samples = model.restore(x).astype(np.float32)
        try:
            answer = function(torch.tensor(samples))
        except InputError as error:
            try:  # it may be written for NumPy
                answer = function(samples)
            except InputError:
                raise error from error.__cause__
        verdicts = np.asarray(answer.tolist() if hasattr(answer, "tolist") else answer)
        if verdicts.shape not in ((len(x),), (len(x), 1)):
            raise InputError(
                f"{target}: must return one label for each of {len(x)} samples, not shape "
                f"{list(verdicts.shape)}"
            )
        if wrong := [value for value in verdicts.ravel().tolist() if value not in (0, 1)]:
            raise InputError(f"{target}: returned the label {wrong[0]!r}; use true or false")
        return verdicts.ravel().astype(bool)

    return judge
