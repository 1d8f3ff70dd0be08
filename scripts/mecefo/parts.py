"""What needs no ranks: the cost of a block with each set of savings, and the theorem's rate."""

import numpy as np

from optatlas.core.files import write_json
from optatlas.pipeline.step import Step
from optatlas.studies.mecefo.throughput import SHAPE
from optatlas.training.mecefo.costs import block_costs
from optatlas.training.mecefo.rate import mean_square_gradient


def main(step: Step) -> None:
    for width in step.setting("widths", list[int]):
        costs = block_costs(width, SHAPE, step.setting("turns", int), step.device)
        exact = costs["exact"]
        np.save(step / f"times/{width}.npy", [costs["degraded"].seconds, exact.seconds])
        for name, cost in costs.items():
            held = 1 if name == "exact" else 2  # the neighbour has two stages
            peak = held * (cost.stored_bytes + cost.state_bytes)
            share, problem = cost.seconds.mean() / exact.seconds.mean(), f"block of width {width}"
            step.measure("time_share", share, timed=True, problem=problem, method=name)
            for metric, value in {
                "activation_share": cost.stored_bytes / exact.stored_bytes,
                "node_memory_share": peak / (exact.stored_bytes + exact.state_bytes),
            }.items():
                step.measure(metric, value, problem=problem, method=name)
    share = costs["degraded"].seconds.mean() / exact.seconds.mean()
    write_json(step / "cost.json", {"degraded": share})

    runs = [(2 << i, t) for i, t in enumerate(sorted(step.setting("rate_steps", list[int])))]
    for seed in step.seeds():
        values = [mean_square_gradient(n, t, seed) for n, t in runs]
        x = [n * t for n, t in runs]
        step.trace("square_gradient", values, x_name="nT", x=x, problem="momentum SGD")
