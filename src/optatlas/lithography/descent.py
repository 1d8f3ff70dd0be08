"""Adam without torch.optim, which takes seconds to import and keeps its step count on the host."""

import torch
from torch import Tensor


class Adam:
    """The direction of Adam's step for one tensor."""

    def __init__(self, like: Tensor, decays: tuple[float, float] = (0.8, 0.95)) -> None:
        self._decays = decays
        self.state = {name: torch.zeros_like(like) for name in ("mean", "square")}
        self.state["count"] = like.new_zeros(())

    def direction(self, gradient: Tensor, floor: float = 1e-8) -> Tensor:
        """Take in a gradient. Coordinates whose gradient stays under ``floor`` move less."""
        first, second = self._decays
        count = self.state["count"].add_(1)
        mean = self.state["mean"].lerp_(gradient, 1 - first)
        square = self.state["square"].lerp_(gradient * gradient, 1 - second)
        return mean / (1 - first**count) / (square / (1 - second**count)).sqrt_().add_(floor)
