"""Throughput if each rank had a processor of its own. With fewer cores than ranks, a death frees
a core, and wall time misleads."""

import functools
import math
import statistics
from dataclasses import replace
from typing import Any

from optatlas.pipeline.step import Step
from optatlas.training.mecefo.ledger import Ledger
from optatlas.training.mecefo.plans import Layout, Policy, checked_plan, throughput
from optatlas.training.mecefo.traces import PAPER_NODES, SCHEDULES, dead_ranks, draw_trace

PAPER, PAPER_PROBLEM = Layout(4, 8, 32, 64), "4 x 8 modelled, 32 blocks, 64 micro-batches"
MICRO_BATCHES, FREQUENT = (1, 2, 3, 4, 8, 16, 32, 64), "4 x 8 modelled, frequent failures"
DEAD, REAL, MODELLED = 1, "real ranks, one dead", "modelled, one dead"
PAPER_DROP = 4.18
MOMENTS, DRAWS = 400, 3
SHAPE = (4, 256)  # the batch and context at which a block's cost is measured


def scheduled_drop(policy: Policy, layout: Layout, cost: float, schedule: str) -> float:
    """The mean share of throughput that is lost under a schedule."""
    traces = (draw_trace(schedule, layout, MOMENTS, seed) for seed in range(DRAWS))
    return _drop(policy, layout, cost, [down for t in traces for down in dead_ranks(t, MOMENTS)])


def _drop(policy: Policy, layout: Layout, cost: float, downs: list[frozenset[int]]) -> float:
    @functools.cache
    def rate(down: frozenset[int]) -> float:
        return throughput(checked_plan(policy, layout, down), cost)

    return 1 - statistics.fmean(map(rate, downs)) / rate(frozenset())


def model_drops(step: Step, policy: Policy, layout: Layout, cost: float, ledger: Ledger) -> None:
    """The share of throughput lost with one rank dead, and on average under each schedule."""
    drops = {}
    if policy(layout, frozenset({0})).spare:  # Young's loss, with this run's times and real hours
        waits = [entry.seconds_lost for entry in ledger.entries if entry.seconds_lost] or [math.nan]
        for name, (hours, _) in SCHEDULES.items():
            gap = 3600 * hours * PAPER_NODES / len(layout.ranks)
            drops[name] = (
                math.sqrt(2 * ledger.save_seconds * gap) + statistics.median(waits)
            ) / gap
    else:
        drops["one_dead"] = _drop(policy, layout, cost, [frozenset({r}) for r in layout.ranks])
        drops |= {name: scheduled_drop(policy, layout, cost, name) for name in SCHEDULES}
        if layout == PAPER:
            layouts = (replace(layout, micro_batches=count) for count in MICRO_BATCHES)
            lost = [100 * scheduled_drop(policy, each, cost, "high") for each in layouts]
            curve: dict[str, Any] = {"x_name": "micro-batches", "x": MICRO_BATCHES}
            step.trace("drop", lost, "%", timed=True, problem=FREQUENT, **curve)
    problem = (
        f"{layout.replicas} x {layout.stages} modelled, {layout.blocks} blocks, "
        f"{layout.micro_batches} micro-batches"
    )
    labels: dict[str, Any] = {"timed": True, "problem": problem, "seed": step.spec.seeds[0]}
    for name, drop in drops.items():
        step.measure(f"drop_{name}", round(100 * drop, 9), "%", **labels)
