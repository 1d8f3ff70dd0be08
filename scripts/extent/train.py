"""Train a kernel network for each seed."""

import time

from optatlas.extent.settings import NetworkSpec
from optatlas.extent.training import train_network
from optatlas.pipeline.step import Step


def main(step: Step) -> None:
    for seed in step.seeds():
        start = time.process_time()
        network = train_network(step.setting("spec", NetworkSpec), seed, step.device)
        network.save(step / f"networks/{seed}")
        step.measure("training_time", time.process_time() - start, "s", timed=True)
        step.measure("parameters", sum(p.numel() for p in network.parameters()))
