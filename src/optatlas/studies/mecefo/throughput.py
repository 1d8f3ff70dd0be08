"""Throughput if each rank had a processor of its own. With fewer cores than ranks, a death frees
a core, and wall time misleads."""

import functools
import math
import statistics

from optatlas.pipeline.step import Step
from optatlas.training.mecefo.ledger import Ledger
from optatlas.training.mecefo.plans import Layout, Policy, checked_plan, throughput
from optatlas.training.mecefo.traces import PAPER_NODES, SCHEDULES, dead_ranks, draw_trace

PAPER, PAPER_PROBLEM = Layout(4, 8, 32, 64), "4 x 8 modelled, 32 blocks, 64 micro-batches"
MOMENTS, DRAWS = 400, 3
SHAPE = (4, 256)  # the batch and context at which a block's cost is measured


def model_drops(step: Step, policy: Policy, layout: Layout, cost: float, ledger: Ledger) -> None:
    """The share of throughput lost with one rank dead, and on average under each schedule."""

    @functools.cache
    def rate(down: frozenset[int]) -> float:
        return throughput(checked_plan(policy, layout, down), cost)

    drops, whole = {}, rate(frozenset())
    if policy(layout, frozenset({0})).spare:  # Young's loss, with this run's times and real hours
        waits = [entry.seconds_lost for entry in ledger.entries if entry.seconds_lost] or [math.nan]
        for name, (hours, _) in SCHEDULES.items():
            gap = 3600 * hours * PAPER_NODES / len(layout.ranks)
            drops[name] = (
                math.sqrt(2 * ledger.save_seconds * gap) + statistics.median(waits)
            ) / gap
    else:
        drops["one_dead"] = 1 - statistics.fmean(rate(frozenset({r})) for r in layout.ranks) / whole
        for name in SCHEDULES:
            traces = (draw_trace(name, layout, MOMENTS, seed) for seed in range(DRAWS))
            rates = [rate(down) for trace in traces for down in dead_ranks(trace, MOMENTS)]
            drops[name] = 1 - statistics.fmean(rates) / whole
    problem = (
        f"{layout.replicas} x {layout.stages} modelled, {layout.blocks} blocks, "
        f"{layout.micro_batches} micro-batches"
    )
    for name, drop in drops.items():
        step.measure(f"drop_{name}", round(100 * drop, 9), "%", timed=True, problem=problem)
