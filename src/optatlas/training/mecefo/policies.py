"""What to do while ranks are dead."""

from itertools import accumulate

from optatlas.training.mecefo.plans import Layout, Node, Pipeline, Plan, pipeline_time

DEGRADED_COST = 0.72
"""What balancing takes a degraded block to cost, as a share of an exact one."""


def _takeover(layout: Layout, down: frozenset[int], degrade: bool, spread: bool = False) -> Plan:
    pipelines, usual = [], layout.sizes(layout.stages)
    for replica in range(layout.replicas):
        first = replica * layout.stages
        if not (live := [s for s in range(layout.stages) if first + s not in down]):
            continue
        if spread:
            sizes = layout.sizes(len(live))
            burdened = [size > max(usual) for size in sizes]
        else:
            nearest = [min((abs(s - stage), s) for s in live)[1] for stage in range(layout.stages)]
            sizes = [sum(n for n, to in zip(usual, nearest, strict=True) if to == s) for s in live]
            burdened = [nearest.count(s) > 1 for s in live]
        nodes = (
            Node(first + stage, tuple(range(end - size, end)), degrade and extra)
            for stage, size, end, extra in zip(
                live, sizes, accumulate(sizes), burdened, strict=True
            )
        )
        batches = range(replica * layout.micro_batches, (replica + 1) * layout.micro_batches)
        pipelines.append(Pipeline(tuple(nodes), tuple(batches)))
    return Plan(tuple(pipelines))


def _dealt(layout: Layout, plan: Plan) -> Plan:
    """Give each of the step's micro-batches to the pipeline that would finish it first."""
    if not plan.pipelines:
        return plan
    counts = [1] * len(plan.pipelines)
    while sum(counts) < layout.replicas * layout.micro_batches:
        ends = [
            pipeline_time(pipeline.nodes, count + 1, DEGRADED_COST)
            for pipeline, count in zip(plan.pipelines, counts, strict=True)
        ]
        counts[ends.index(min(ends))] += 1
    shares = zip(plan.pipelines, counts, accumulate(counts), strict=True)
    return Plan(tuple(Pipeline(p.nodes, tuple(range(end - n, end))) for p, n, end in shares))


def mecefo(layout: Layout, down: frozenset[int]) -> Plan:
    """The nearest live stage, lower first, does both, with all of its blocks degraded."""
    return _takeover(layout, down, degrade=True)


def exact(layout: Layout, down: frozenset[int]) -> Plan:
    """The same neighbour does both, with no approximation."""
    return _takeover(layout, down, degrade=False)


def mecefo_balanced(layout: Layout, down: frozenset[int]) -> Plan:
    """Blocks are spread over the replica's live ranks, and micro-batches over the replicas.

    A rank with more blocks than any has in health runs degraded.
    """
    return _dealt(layout, _takeover(layout, down, degrade=True, spread=True))


def exact_balanced(layout: Layout, down: frozenset[int]) -> Plan:
    """The same balancing with no approximation: every step has its failure-free gradient."""
    return _dealt(layout, _takeover(layout, down, degrade=False, spread=True))


def drop(layout: Layout, down: frozenset[int]) -> Plan:
    """A replica with a dead rank sits out, and its data is skipped."""
    pipelines = exact(layout, down).pipelines
    return Plan(tuple(p for p in pipelines if len(p.nodes) == layout.stages))


def restart(layout: Layout, down: frozenset[int]) -> Plan:
    """Start every rank again from the last checkpoint, with a spare for the dead one."""
    return Plan(restart=True, spare=True) if down else exact(layout, down)


def restart_waiting(layout: Layout, down: frozenset[int]) -> Plan:
    """Likewise, once the dead rank is back."""
    return Plan(restart=True) if down else exact(layout, down)
