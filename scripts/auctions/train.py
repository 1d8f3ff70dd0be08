"""Fit one method's menu for each seed."""

import numpy as np

from optatlas.auctions.buyers import Buyers
from optatlas.auctions.menu_files import save_menu
from optatlas.auctions.settings import Training
from optatlas.auctions.task import MenuMethod, MenuTask
from optatlas.pipeline.step import Step


def main(step: Step) -> None:
    data, method = step.input("generate"), step.method(MenuMethod)
    train, validation = Buyers.load(data / "train.npz"), Buyers.load(data / "validation.npz")
    flow = next((job / "flow.safetensors" for job in step.inputs("flow")), None)
    for seed in step.seeds():
        task = MenuTask(
            train, validation, step.setting("training", Training), seed, step.device, flow
        )
        menu = method(task)
        taken = menu.sell(train).offers  # offers that nobody takes are dropped
        menu = menu.keep(np.unique(taken[taken >= 0]))
        save_menu(step / f"menus/{seed}.json", menu, step.method_name, validation)
        if task.trace:
            steps, seconds, revenue = zip(*task.trace, strict=True)
            step.trace("validation_revenue", revenue, x_name="step", x=steps)
            step.trace("validation_revenue", revenue, x_name="seconds", x=seconds, timed=True)
            step.measure("training_time", seconds[-1], "s", timed=True)
        for name, value in task.figures.items():
            step.measure(name, value)
