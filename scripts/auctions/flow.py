"""Train BundleFlow's flow for one number of items."""

import numpy as np
import torch

from optatlas.auctions.buyers import Buyers
from optatlas.auctions.flow import save_flow, train_flow
from optatlas.auctions.settings import FlowTraining
from optatlas.pipeline.step import Step


def main(step: Step) -> None:
    items = step.optional("items", int)
    items = items or len(Buyers.load(step.input("generate") / "test.npz").items)
    flow = train_flow(items, step.setting("flow", FlowTraining), device=step.device)
    save_flow(step / "flow.safetensors", flow)
    if items == 2:  # for a picture
        axis = torch.linspace(0.08, 0.92, 8)
        np.save(step / "pictures/paths.npy", flow.path(torch.cartesian_prod(axis, axis)).numpy())
