"""Who computes what: a plan for each set of dead ranks, and the time that it takes."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from optatlas.core.errors import InputError

TIED = -1
"""In place of a block's number: the weights that a model's two ends share."""


@dataclass(frozen=True)
class Layout:
    """Rank ``replica * stages + stage`` holds that stage of that replica while all are well."""

    replicas: int
    """Data-parallel copies of the model."""
    stages: int
    """Pipeline stages in each."""
    blocks: int
    """The model's transformer blocks."""
    micro_batches: int
    """In a step, for each replica."""

    @property
    def ranks(self) -> range:
        """All of them."""
        return range(self.replicas * self.stages)

    def sizes(self, parts: int) -> list[int]:
        """The blocks in each of so many even parts. The last, which has the head, is smallest."""
        return [self.blocks // parts + (i < self.blocks % parts) for i in range(parts)]


@dataclass(frozen=True)
class Node:
    """A rank's share of a pipeline."""

    rank: int
    """The rank."""
    blocks: tuple[int, ...]
    """The blocks that it holds, counted from 0."""
    degraded: bool = False
    """Whether it takes MeCeFO's cheaper gradients."""


@dataclass(frozen=True)
class Pipeline:
    """Nodes that hold the whole model between them, in order."""

    nodes: tuple[Node, ...]
    """From the first block to the last."""
    batches: tuple[int, ...]
    """Micro-batches; number ``replica * micro_batches + i`` is that replica's i-th."""


@dataclass(frozen=True)
class Plan:
    """What runs until a rank dies or returns. With no pipeline, the job waits."""

    pipelines: tuple[Pipeline, ...] = ()
    """Those that run side by side, each with the whole model."""
    restart: bool = False
    """Whether to end every rank, and go back to the last checkpoint."""
    spare: bool = False
    """Whether dead ranks are replaced at once."""

    @property
    def nodes(self) -> list[Node]:
        """Those of all pipelines."""
        return [node for pipeline in self.pipelines for node in pipeline.nodes]

    @property
    def micro_batches(self) -> int:
        """How many a step takes in."""
        return sum(len(pipeline.batches) for pipeline in self.pipelines)

    def holders(self, block: int) -> tuple[int, ...]:
        """The ranks that hold a block. Both ends of each pipeline hold ``TIED``."""
        if block == TIED:
            return tuple(sorted({p.nodes[end].rank for p in self.pipelines for end in (0, -1)}))
        return tuple(sorted(node.rank for node in self.nodes if block in node.blocks))

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Plan":
        """The pipelines of what ``dataclasses.asdict`` gave."""
        pipelines = []
        for each in stored["pipelines"]:
            nodes = (Node(n["rank"], tuple(n["blocks"]), n["degraded"]) for n in each["nodes"])
            pipelines.append(Pipeline(tuple(nodes), tuple(each["batches"])))
        return cls(tuple(pipelines))


class Policy(Protocol):
    """What a method is."""

    def __call__(self, layout: Layout, down: frozenset[int], /) -> Plan:
        """Decide who does what.

        Args:
            layout: The replicas, stages and blocks.
            down: The ranks that are dead.

        Returns:
            The plan to follow while they are.
        """


def checked_plan(policy: Policy, layout: Layout, down: frozenset[int]) -> Plan:
    """Ask a policy, and refuse a plan that would hang or train on the wrong data."""
    plan = policy(layout, down)
    ranks = [node.rank for node in plan.nodes]
    batches = [batch for pipeline in plan.pipelines for batch in pipeline.batches]
    rules = {
        "use only live ranks, each once": _within(ranks, set(layout.ranks) - down),
        "use each micro-batch at most once": _within(
            batches, set(range(layout.replicas * layout.micro_batches))
        ),
        "give each pipeline a micro-batch, and every block in order": all(
            p.batches
            and all(node.blocks for node in p.nodes)
            and [block for node in p.nodes for block in node.blocks] == [*range(layout.blocks)]
            for p in plan.pipelines
        ),
        "train when every rank is alive": bool(down or (plan.pipelines and not plan.restart)),
    }
    for rule, kept in rules.items():
        if not kept:
            name = getattr(policy, "__name__", "the policy")
            raise InputError(f"{name}: with ranks {sorted(down)} dead, its plan must {rule}")
    return plan


def _within(items: Sequence[int], allowed: set[int]) -> bool:
    return len(set(items)) == len(items) and set(items) <= allowed


def pipeline_time(nodes: Sequence[Node], micro_batches: int, degraded_cost: float) -> float:
    """(Sum of node times) + (M - 1)(largest node time), in units of one exact block's pass."""
    times = [len(node.blocks) * (degraded_cost if node.degraded else 1) for node in nodes]
    return sum(times) + (micro_batches - 1) * max(times)


def replayed_time(passes: Sequence[Sequence[tuple[bool, float]]]) -> float:
    """How long a pipeline's measured passes would take if each node had a processor of its own.

    Each node lists its passes in order, as (whether it is forward, seconds). A forward pass waits
    for that of the node before, and a backward pass for that of the node after.
    """
    waiting, clocks = [deque(own) for own in passes], [0.0] * len(passes)
    ends = [{True: list[float](), False: list[float]()} for _ in passes]
    for _ in range(sum(map(len, passes))):  # each sweep finishes at least one
        for node, own in enumerate(waiting):
            while own:
                forward, seconds = own[0]
                done, peer = ends[node][forward], node - 1 if forward else node + 1
                if 0 <= peer < len(passes):
                    if len(arrived := ends[peer][forward]) <= len(done):
                        break
                    clocks[node] = max(clocks[node], arrived[len(done)])
                clocks[node] += seconds
                done.append(clocks[node])
                own.popleft()
        if not any(waiting):
            break
    return max(clocks)


def throughput(plan: Plan, degraded_cost: float) -> float:
    """Micro-batches in one exact block's time, if each rank has a processor of its own."""
    times = [pipeline_time(p.nodes, len(p.batches), degraded_cost) for p in plan.pipelines]
    return plan.micro_batches / max(times) if times else 0.0
