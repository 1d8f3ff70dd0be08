"""Speed of valuing bundles and of a training step, and memory at 500 items."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from torch import Tensor

from optatlas.auctions import batches
from optatlas.auctions.batches import bundle_values
from optatlas.auctions.bundleflow import bundleflow
from optatlas.auctions.flow import EULER_STEPS, Flow, save_flow
from optatlas.auctions.generators import generate_buyers
from optatlas.auctions.settings import Market, Training
from optatlas.auctions.task import MenuTask
from optatlas.report.speed import Row, best_seconds, peak_megabytes


def product_and_mask(bids: Tensor, values: Tensor, bundles: Tensor) -> Tensor:
    """The usual form: count the items shared, mask the bids that do not fit, take the best."""
    fits = (bids @ bundles.T >= bids.sum(dim=2, keepdim=True)).float()
    return (fits * values[:, :, None]).max(dim=1).values


def network_at_each_step(flow: Flow, start: Tensor) -> tuple[Tensor, Tensor]:
    """The usual Euler loop, which evaluates the whole vector field at each step."""
    end, density = start, torch.zeros(())
    for step in range(EULER_STEPS):
        rate = flow.eta(torch.tensor([step / EULER_STEPS])) * flow.q(start) / EULER_STEPS
        end, density = end + rate * end, density - rate.sum(dim=-1)
    return end, density


def step_seconds(items: int, offers: int, steps: int) -> float:
    """The shortest step in which points move, with an untrained flow of the right size."""
    train, validation = generate_buyers(Market(items=items, buyers=2000)).split(
        [0.01], np.random.default_rng(0)
    )
    with tempfile.TemporaryDirectory() as folder:
        save_flow(flow := Path(folder, "flow.safetensors"), Flow(items))
        task = MenuTask(
            train, validation, Training(menu_size=offers, steps=steps, batch=128), flow=flow
        )
        with mock.patch("optatlas.auctions.bundleflow.MOVING", 1):
            bundleflow(task)
    return float(np.diff([seconds for _, seconds, _ in task.trace]).min())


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

    ours = step_seconds(50, 512, 10)
    with (
        mock.patch.object(batches, "bundle_values", product_and_mask),
        mock.patch.object(Flow, "forward", network_at_each_step),
    ):
        theirs = step_seconds(50, 512, 10)
    yield Row(
        "a BundleFlow step, 512 offers", ours, "that, and the network at each Euler step", theirs
    )

    step_seconds(500, 1250, 2)
    quarter = peak_megabytes()
    step_seconds(500, 5000, 2)
    work = "peak memory of BundleFlow, 500 items, 5,000 offers of 8 bundles"
    yield Row(
        work, peak_megabytes(), "a quarter of the offers", quarter, "MB", at_most=4, budget=4000
    )
