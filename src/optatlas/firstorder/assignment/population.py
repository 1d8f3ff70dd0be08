"""A population of permutations, each improved by tabu search: a memetic algorithm.

A child takes the places near one site from one parent and the rest from the other (Drezner, 2003).
Once the population has stopped improving, it is built anew from the pairs of item and place that
the search has used least.
"""

import numpy as np

from optatlas.firstorder.assignment.local import Local
from optatlas.firstorder.assignment.relaxation import rounded
from optatlas.firstorder.dc.baselines import frank_wolfe
from optatlas.firstorder.dc.task import Task

START_CALLS, STEPS_AN_ITEM = 30, 20
FEWEST, MOST, CHILDREN_A_MEMBER = 4, 200, 30
PATIENCE, MUTANTS, RIVALS = 5, 0.5, 3
ALIKE, MOVED = 0.15, 0.25
"""The share of items in which two permutations may differ and be alike; that a mutation moves."""

Member = tuple[float, np.ndarray]


def memetic(task: Task) -> None:
    """Until the time is up: cross two members, improve the child, and let it replace one."""
    local = Local(task)
    search, steps = local.search, STEPS_AN_ITEM * local.size
    used = np.zeros((local.size,) * 2, np.float32)

    def improved(order: np.ndarray) -> Member:
        member = local.improve(order, steps)
        used[np.arange(local.size), member[1]] += 1
        return member

    def newcomer(first: bool) -> Member:
        if first or not search.can_relax(1 / 3):
            return improved(local.start(frank_wolfe, START_CALLS))
        rare = -used / used.max() - local.rng.random(used.shape) / 4
        return improved(rounded(rare, search.plain.banned))

    members, first = [newcomer(True)], True
    while search.go_on():
        # As many members as leave the time for each to have its children.
        start = search.meter.seconds
        members.append(improved(_child(local, members[0][1], search.at_random())))
        each = max(search.meter.seconds - start, 1e-5)
        size = np.clip(search.time_left / each / CHILDREN_A_MEMBER, FEWEST, MOST)
        while len(members) < size and search.go_on():
            members.append(newcomer(first))
        idle = 0
        while idle < PATIENCE * len(members) and search.go_on():
            child = improved(_child(local, *_parents(members, local.rng)))
            idle = 0 if _admit(members, child) else idle + 1
        members, first = [min(members, key=lambda member: member[0])], False


def _parents(members: list[Member], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Two members; or a good one twice, since on rugged landscapes crossing keeps nothing."""
    if rng.random() < MUTANTS:
        best = members[min(rng.choice(len(members), RIVALS), key=lambda i: members[i][0])]
        return best[1], best[1]
    one, other = rng.choice(len(members), 2, replace=False)
    return members[one][1], members[other][1]


def _child(local: Local, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    n, rng = local.size, local.rng
    far = local.search.plain.b[rng.integers(n)]
    near = np.zeros(n, bool)
    near[np.lexsort((rng.random(n), far))[: n // 2]] = True
    child = np.where(near[one], one, np.where(near[other], -1, other))
    free = np.ones(n, bool)
    free[child[child >= 0]] = False
    child[child < 0] = rng.permutation(np.flatnonzero(free))
    if (child != one).sum() <= ALIKE * n or (child != other).sum() <= ALIKE * n:
        moved = rng.permutation(n)[: max(2, int(MOVED * n))]
        child[moved] = child[np.roll(moved, 1)]
    return local.search.allowed(child)


def _admit(members: list[Member], child: Member) -> bool:
    """Let a child replace the member that it is much like, or else the worst, if it is better."""
    apart = (np.array([order for _, order in members]) != child[1]).sum(1)
    worst = max(range(len(members)), key=lambda i: members[i][0])
    rival = int(apart.argmin()) if apart.min() <= ALIKE * len(child[1]) else worst
    if better := child[0] < members[rival][0]:
        members[rival] = child
    return better
