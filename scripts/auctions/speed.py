"""Speed of valuing bundles."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

from optatlas.auctions.learning import bundle_values
from optatlas.report.speed import Row, best_seconds


def product_and_mask(bids: Tensor, values: Tensor, bundles: Tensor) -> Tensor:
    """The usual form: count the items shared, mask the bids that do not fit, take the best."""
    fits = bids @ bundles.T >= bids.sum(dim=2, keepdim=True)
    return (fits * values[:, :, None]).max(dim=1).values


def rows() -> Iterator[Row]:
    rng = torch.Generator().manual_seed(0)
    for items, target in ((50, 1 / 4), (150, None)):
        bids = (torch.rand(128, 6, items, generator=rng) < 10 / items).float()
        bundles = (torch.rand(4096, items, generator=rng) < 0.8).float()
        data = bids, 800 * torch.rand(128, 6, generator=rng), bundles
        torch.testing.assert_close(bundle_values(*data), product_and_mask(*data))
        ours, theirs = (
            best_seconds(partial(f, *data), 20) for f in (bundle_values, product_and_mask)
        )
        work = f"value 4,096 bundles for 768 bids, {items} items"
        yield Row(work, ours, "product and mask", theirs, at_most=target)
