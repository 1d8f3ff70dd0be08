"""Bundle-RochetNet: each offer draws its items independently."""

import torch
from torch import Tensor

from optatlas.auctions.batches import Batch
from optatlas.auctions.learning import maximise_revenue, price_rate
from optatlas.auctions.listed import ListedMenu, graded_bundles
from optatlas.auctions.menus import Menu
from optatlas.auctions.task import MenuTask


class _RochetNet(ListedMenu):
    frozen: Tensor

    def __init__(self, task: MenuTask) -> None:
        k, m = task.training.menu_size, len(task.train.items)
        super().__init__(torch.zeros(k))
        rng = torch.Generator().manual_seed(task.seed)
        # The same graded start as warm BundleFlow's, so that neither has the better one.
        self.logits = torch.nn.Parameter(6.0 * graded_bundles(k, 1, m, rng)[:, 0] - 3)
        # An exported offer is an equal lottery over fixed draws, which makes the menu truthful.
        self.register_buffer("frozen", torch.rand(k, task.training.outcomes(8), m, generator=rng))
        self.register_buffer("noise", torch.Generator().manual_seed(task.seed).get_state())

    def rates(self, progress: float) -> dict[str, float]:
        return {"logits": 0.03, "beta": price_rate(progress)}

    def options(self, batch: Batch, progress: float) -> tuple[Tensor, Tensor]:
        # Straight-through Gumbel samples; the difference of two Gumbels is logistic.
        rng = torch.Generator()
        rng.set_state(self.get_buffer("noise").cpu())
        noise = torch.rand(self.logits.shape, generator=rng).logit(eps=1e-6).to(self.logits.device)
        self.get_buffer("noise").copy_(rng.get_state())
        soft = (self.logits + noise).sigmoid()
        return batch.relaxed_worth(soft.round() + soft - soft.detach(), hardness=1), self.beta

    def lotteries(self, progress: float) -> tuple[Tensor, Tensor]:
        bundles = (self.frozen < self.logits.sigmoid()[:, None]).float()
        return bundles, torch.full_like(bundles[:, :, 0], 1 / bundles.shape[1])


def rochetnet(task: MenuTask) -> Menu:
    """Learn each offer's item probabilities and price."""
    return maximise_revenue(_RochetNet(task), task, "Bundle-RochetNet")
