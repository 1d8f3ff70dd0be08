"""BundleFlow's second stage: offers whose bundles are points pushed through the frozen flow."""

from collections.abc import Callable

from torch import Tensor, nn

from optatlas.auctions.flow import load_flow, positions, train_flow
from optatlas.auctions.listed import ListedMenu
from optatlas.auctions.task import MenuTask

Carrier = Callable[[Tensor], tuple[Tensor, Tensor]]
"""Takes points [..., m] to their ends and their log-densities, as a flow does."""


class FlowMenu(ListedMenu):
    """K offers of D point masses each: positions θ [K, D, m], logits w [K, D] and prices β [K]."""

    def __init__(
        self, task: MenuTask, theta: Tensor, w: Tensor, beta: Tensor, flow: Carrier | None = None
    ) -> None:
        super().__init__(beta)
        items = len(task.train.items)
        self.flow = flow or (
            load_flow(task.flow) if task.flow else train_flow(items, device=task.device)
        )
        self.theta, self.w = nn.Parameter(theta), nn.Parameter(w)

    def positions(self) -> Tensor:
        """The point masses μ."""
        return positions(self.theta)
