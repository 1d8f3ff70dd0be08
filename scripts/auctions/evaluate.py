"""Sell each saved menu to held-out buyers, and try to cheat it."""

import numpy as np

from optatlas.auctions.buyers import Buyers
from optatlas.auctions.menu_files import load_menu
from optatlas.auctions.truthfulness import audit
from optatlas.pipeline.step import Step

AUDITED_BUYERS = 500


def main(step: Step) -> None:
    data = step.input("generate")
    validation, test = Buyers.load(data / "validation.npz"), Buyers.load(data / "test.npz")
    for seed in step.seeds():
        menu = load_menu(step.input("train") / f"menus/{seed}.json")
        payments = menu.sell(test).payments
        np.save(step / f"payments/{seed}.npy", payments)
        step.measure("revenue", payments.mean())
        step.measure("revenue_standard_error", payments.std() / np.sqrt(max(len(test) - 1, 1)))
        step.measure("validation_revenue", menu.revenue(validation))
        step.measure("offers", len(menu.prices))
        found = audit(menu, test.take(np.arange(min(len(test), AUDITED_BUYERS))), seed)
        step.measure("misreport_gain", found.gain, "mean best bids")
        step.measure("truthful_loss", found.loss, "mean best bids")
