"""Gradient ascent on revenue, with buyers who choose by a softmax that slowly hardens."""

import copy
from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor

from optatlas.auctions.menus import Menu
from optatlas.auctions.task import MenuTask
from optatlas.core.checkpoints import Loop

W = 800.0
"""Values are rescaled to this mean best bid, which the step sizes assume."""
_CHECKS = 10


def geometric(start: float, end: float, progress: float) -> float:
    """A schedule from ``start`` to ``end`` as progress goes from 0 to 1."""
    return start * (end / start) ** progress


def bundle_values(bids: Tensor, values: Tensor, bundles: Tensor) -> Tensor:
    """[n, k] what k bundles ([k, m]) are worth to buyers with bids [n, b, m] of values [n, b].

    One fused product: each missing item takes more off a bid than any bid is worth.
    """
    n, b, m = bids.shape
    penalty = (bundles - 1) * (values.max() + 1)
    fitted = torch.addmm(values.reshape(-1, 1), bids.reshape(-1, m), penalty.T)
    return fitted.view(n, b, -1).amax(dim=1).clamp_(min=0)


class SoftMenu(torch.nn.Module, ABC):
    """A menu's parameters, in rescaled money."""

    sharpness: tuple[float, float] = (2 / W, 150 / W)
    """The softmax's inverse temperature at the start and the end."""

    @abstractmethod
    def groups(self) -> list[dict[str, Any]]:
        """Parameter groups for Adam."""

    @abstractmethod
    def rates(self, progress: float) -> list[float]:
        """Each group's step size."""

    @abstractmethod
    def options(self, bids: Tensor, values: Tensor, progress: float) -> tuple[Tensor, Tensor]:
        """What each option is worth to each buyer, [n, k], and its price, [k] or [n, k]."""

    @abstractmethod
    def project(self) -> None:
        """Put the parameters back in their bounds after a step."""

    @abstractmethod
    def export(self, items: tuple[str, ...], money: float, progress: float) -> Menu:
        """Freeze the menu, with prices multiplied by ``money``."""


def money_unit(task: MenuTask) -> float:
    """One unit of rescaled money, in the user's."""
    return float(task.train.best_values().mean()) / W or 1.0


def maximise_revenue(model: SoftMenu, task: MenuTask, label: str) -> Menu:
    """Train ``model``, and return its checkpoint of the best hard-choice validation revenue."""
    train, steps, money = task.train, task.training.steps, money_unit(task)
    bundles = torch.from_numpy(train.bundles).to(task.device)
    values = torch.from_numpy(train.values / money).float().to(task.device)
    slots = torch.from_numpy(train.slots()).to(task.device)
    optimiser = torch.optim.Adam(model.to(task.device).groups())
    rng = torch.Generator().manual_seed(task.seed)
    best: dict[str, Any] = {"revenue": -1.0}

    loop = Loop(
        steps, label, model=model, optimiser=optimiser, rng=rng, best=best, trace=task.trace
    )
    for step in loop:
        progress = step / max(steps - 1, 1)
        for group, rate in zip(optimiser.param_groups, model.rates(progress), strict=True):
            group["lr"] = rate
        rows = slots[torch.randint(len(train), (task.training.batch,), generator=rng)]
        worth, prices = model.options(bundles[rows].float(), values[rows], progress)
        logits = geometric(*model.sharpness, progress) * (worth - prices)
        choice = torch.nn.functional.pad(logits, (1, 0)).softmax(dim=1)[:, 1:]  # 0: buy nothing
        optimiser.zero_grad()
        (-(choice * prices).sum(dim=1).mean()).backward()
        optimiser.step()
        with torch.no_grad():
            model.project()
        if (step + 1) * _CHECKS // steps > step * _CHECKS // steps:
            with loop.paused(), torch.no_grad():
                revenue = model.export(train.items, money, progress).revenue(task.validation)
                task.trace.append((step + 1, loop.seconds, revenue))
                if revenue >= best["revenue"]:
                    best.update(
                        revenue=revenue, progress=progress, state=copy.deepcopy(model.state_dict())
                    )
    model.load_state_dict(best["state"])
    with torch.no_grad():
        return model.export(train.items, money, best["progress"])
