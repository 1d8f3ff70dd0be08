"""Gradient ascent on revenue, with buyers who choose by a softmax that slowly hardens."""

import copy
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from optatlas.auctions.batches import Batch, Sampler
from optatlas.auctions.menus import Menu
from optatlas.auctions.task import MenuTask
from optatlas.core.checkpoints import Loop

W = 800.0
"""Values are rescaled to this mean best bid, which the step sizes assume."""
_CHECKS = 20
_CHECKED_BUYERS = 2000


def geometric(start: float, end: float, progress: float) -> float:
    """A schedule from ``start`` to ``end`` as progress goes from 0 to 1."""
    return start * (end / start) ** progress


def price_rate(progress: float) -> float:
    """The step size of listed prices on the short schedule."""
    return geometric(0.02 * W, 0.001 * W, progress)


def money_unit(task: MenuTask) -> float:
    """One unit of rescaled money, in the user's."""
    return float(task.train.best_values().mean()) / W or 1.0


def floored_softmax(logits: Tensor) -> Tensor:
    """The softmax of each row. Without a floor most chances are denormal, and many times slower."""
    return (logits - logits.detach().amax(dim=1, keepdim=True)).clamp(min=-30).softmax(dim=1)


class SoftMenu(torch.nn.Module, ABC):
    """A menu's parameters, in rescaled money."""

    sharpness: tuple[float, float] = (2 / W, 150 / W)
    """The softmax's inverse temperature at the start and the end."""

    @abstractmethod
    def rates(self, progress: float) -> dict[str, float]:
        """Adam's step size for each parameter that learns, by name."""

    @abstractmethod
    def options(self, batch: Batch, progress: float) -> tuple[Tensor, Tensor]:
        """What each option is worth to each buyer, [n, k], and its price, [k] or [n, k]."""

    @abstractmethod
    def project(self) -> None:
        """Put the parameters back in their bounds after a step."""

    @abstractmethod
    def export(self, items: tuple[str, ...], money: float, progress: float) -> Menu:
        """Freeze the menu, with prices multiplied by ``money``."""

    def revenue(self, batch: Batch, progress: float) -> Tensor:
        """The batch's mean payment under soft choice, which training maximises."""
        worth, prices = self.options(batch, progress)
        logits = geometric(*self.sharpness, progress) * (worth - prices)
        chances = floored_softmax(pad(logits, (1, 0)))  # the first option is to buy nothing
        return (chances[:, 1:] * prices).sum(dim=1).mean()


def maximise_revenue(model: SoftMenu, task: MenuTask, label: str) -> Menu:
    """Train ``model``, and return its checkpoint of the best hard-choice validation revenue."""
    items, steps, money = task.train.items, task.training.steps, money_unit(task)
    sampler, rng = Sampler(task.train, money, task.device), torch.Generator().manual_seed(task.seed)
    checked = task.validation.take(np.arange(min(len(task.validation), _CHECKED_BUYERS)))
    model.to(task.device)
    optimiser = torch.optim.Adam([{"params": model.get_parameter(name)} for name in model.rates(0)])
    best: dict[str, Any] = {"revenue": -1.0}

    loop = Loop(
        steps, label, model=model, optimiser=optimiser, rng=rng, best=best, trace=task.trace
    )
    for step in loop:
        progress = step / max(steps - 1, 1)
        for group, rate in zip(optimiser.param_groups, model.rates(progress).values(), strict=True):
            group["lr"] = rate
        optimiser.zero_grad()
        (-model.revenue(sampler.draw(task.training.batch, rng), progress)).backward()
        optimiser.step()
        with torch.no_grad():
            model.project()
        if (step + 1) * _CHECKS // steps > step * _CHECKS // steps:
            with loop.paused(), torch.no_grad():
                revenue = model.export(items, money, progress).revenue(checked)
                task.trace.append((step + 1, loop.seconds, revenue))
                if revenue >= best["revenue"]:
                    state = copy.deepcopy(model.state_dict())
                    best.update(revenue=revenue, progress=progress, state=state)
    model.load_state_dict(best["state"])
    with torch.no_grad():
        return model.export(items, money, best["progress"])
