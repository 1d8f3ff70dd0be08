"""Batches of buyers as tensors: what training needs to know about their values."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from optatlas.auctions.buyers import Buyers, XorBuyers
from optatlas.auctions.packed import packed_values

_MAX_ROWS = 16_384


def bundle_values(bids: Tensor, values: Tensor, bundles: Tensor) -> Tensor:
    """[n, k] what k bundles ([k, m]) are worth to buyers with bids [n, b, m] of values [n, b]."""
    if bids.is_cuda:
        return fused_values(bids, values, bundles)
    return torch.from_numpy(packed_values(bids.numpy(), values.numpy(), bundles.detach().numpy()))


def fused_values(bids: Tensor, values: Tensor, bundles: Tensor) -> Tensor:
    """The same by one product: each missing item takes more off a bid than any bid is worth."""
    rows = torch.cat([bids * (values.max() + 1), values[:, :, None]], dim=2)
    return (rows @ pad(bundles - 1, (0, 1), value=1).T).amax(dim=1).clamp_(min=0)


@dataclass(frozen=True)
class XorBatch:
    """Bids [n, b, m] of values [n, b]; padding is an empty bid worth nothing."""

    bids: Tensor
    values: Tensor

    def worth(self, bundles: Tensor) -> Tensor:
        """[n, k] the exact values of 0/1 bundles [k, m]."""
        return bundle_values(self.bids, self.values, bundles)

    def relaxed_worth(self, bundles: Tensor, hardness: float) -> Tensor:
        """Those values, with the gradient of a fit of exp(-hardness × missing items)."""
        missing = self.bids @ (1 - bundles).T
        fit = (-hardness * missing).clamp(min=-40).exp()  # smaller floats are slow
        soft = (self.values[:, :, None] * fit).amax(dim=1)
        return self.worth(bundles.detach().round()) + soft - soft.detach()

    def demands(self, per_item: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The worth, size and summed item prices, each [n, c], of the sets worth considering."""
        sizes = self.bids.sum(dim=2).long()
        return self.values.masked_fill(sizes == 0, -torch.inf), sizes, self.bids @ per_item


@dataclass(frozen=True)
class AdditiveBatch:
    """Item values [n, m], with the methods of :class:`XorBatch`."""

    values: Tensor

    def worth(self, bundles: Tensor) -> Tensor:
        """[n, k] the values of bundles [k, m]."""
        return self.values @ bundles.T

    def relaxed_worth(self, bundles: Tensor, hardness: float) -> Tensor:
        """The same, which has a gradient already."""
        return self.worth(bundles)

    def demands(self, per_item: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The best set of each size."""
        order = (per_item - self.values).argsort(dim=1)
        sizes = torch.arange(1, order.shape[1] + 1, device=order.device).expand_as(order)
        return self.values.gather(1, order).cumsum(dim=1), sizes, per_item[order].cumsum(dim=1)


Batch = XorBatch | AdditiveBatch


class Sampler:
    """Draws batches of buyers, with their values divided by ``money``."""

    def __init__(self, buyers: Buyers, money: float, device: str) -> None:
        self.count, self.device = len(buyers), device
        self.values = torch.tensor(buyers.values / money, dtype=torch.float32, device=device)
        self.xor = isinstance(buyers, XorBuyers)
        self.widest = len(buyers.items)
        if isinstance(buyers, XorBuyers):
            # The last row is the padding.
            self.bundles = pad(torch.tensor(buyers.bundles, device=device), (0, 0, 0, 1))
            self.values = pad(self.values, (0, 1))
            self.starts = torch.tensor(buyers.starts)
            self.widest = int(buyers.counts.max())

    def draw(self, size: int, rng: torch.Generator) -> Batch:
        """``size`` random buyers, or fewer where each has so many bids that memory would fill."""
        size = min(size, max(4, _MAX_ROWS // self.widest))
        chosen = torch.randint(self.count, (size,), generator=rng)
        if not self.xor:
            return AdditiveBatch(self.values[chosen.to(self.device)])
        first, last = self.starts[chosen, None], self.starts[chosen + 1, None]
        rows = first + torch.arange(int((last - first).max()))
        rows = rows.masked_fill(rows >= last, -1).to(self.device)
        return XorBatch(self.bundles[rows].float(), self.values[rows])
