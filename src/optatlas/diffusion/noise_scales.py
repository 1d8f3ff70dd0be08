"""A ``diffusers`` scheduler's samples and predictions, in terms of x = clean + σ · noise."""

import math
from typing import Any

import numpy as np
from torch import Tensor

from optatlas.core.errors import InputError
from optatlas.diffusion.settings import PURE_NOISE

PREDICTIONS = ("epsilon", "v_prediction", "sample")


def _floats(values: Any) -> np.ndarray:
    return np.array(values.tolist(), float)


class NoiseScale:
    """One scheduler's conventions.

    A flow has (1 - s) clean + s noise, which is x / (1 + σ) with σ = s / (1 - s). Other schedulers
    give their network x / √(1 + σ²), and hold either that or x.
    """

    def __init__(self, scheduler: Any) -> None:
        config, name = scheduler.config, type(scheduler).__name__
        self.flows = "FlowMatch" in name or bool(config.get("use_flow_sigmas"))
        self.prediction = "flow" if self.flows else config.get("prediction_type", "epsilon")
        known = self.flows or (
            hasattr(scheduler, "alphas_cumprod") and self.prediction in PREDICTIONS
        )
        if not known or scheduler.order != 1 or config.get("invert_sigmas"):
            raise InputError(
                f"its scheduler ({name}) is not supported; give it one that calls the network once "
                "a step, such as Euler's, DDIM or DPM-Solver"
            )
        self._holds_x = not self.flows and float(scheduler.init_noise_sigma) != 1
        self._span = config.get("num_train_timesteps", 1000)
        if not self.flows:
            shares = _floats(scheduler.alphas_cumprod).clip(1 / PURE_NOISE**2)
            self._table = np.sqrt((1 - shares) / shares)
        self._times: dict[float, float] = {}

    def levels(self, scheduler: Any) -> np.ndarray:
        """σ at each of its time steps, and then 0. Pure noise counts as a high, finite σ."""
        times = _floats(scheduler.timesteps)
        if not hasattr(scheduler, "sigmas"):
            sigmas = self._table[times.astype(int)]
        else:
            sigmas = _floats(scheduler.sigmas)[: len(times)]
        if self.flows:
            sigmas = sigmas / np.maximum(1 - sigmas, 1 / PURE_NOISE)
        self._times |= zip(sigmas.tolist(), times.tolist(), strict=True)
        return np.append(sigmas, 0.0)

    def time(self, sigma: float) -> float:
        """The scheduler's time at a noise level."""
        if sigma in self._times:
            return self._times[sigma]
        if self.flows:
            return self._span * sigma / (1 + sigma)
        return float(np.interp(math.log(sigma), np.log(self._table), np.arange(len(self._table))))

    def of_input(self, sigma: float) -> float:
        """x over what the network reads."""
        return 1 + sigma if self.flows else math.sqrt(1 + sigma**2)

    def of_sample(self, sigma: float) -> float:
        """x over what the scheduler holds."""
        return 1.0 if self._holds_x else self.of_input(sigma)

    def _weights(self, sigma: float) -> tuple[float, float]:
        """a and b in D = a x + b output."""
        scale = self.of_input(sigma)
        return {
            "epsilon": (1.0, -sigma),
            "sample": (0.0, 1.0),
            "v_prediction": (1 / scale**2, -sigma / scale),
            "flow": (1 / scale, -sigma / scale),
        }[self.prediction]

    def denoised(self, x: Tensor, sigma: float, output: Tensor) -> Tensor:
        """D, from the network's output."""
        a, b = self._weights(sigma)
        return a * x + b * output

    def output(self, x: Tensor, sigma: float, denoised: Tensor) -> Tensor:
        """The output that stands for D."""
        a, b = self._weights(sigma)
        return (denoised - a * x) / b
