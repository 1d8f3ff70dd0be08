"""Whether constraints can be met at all, decided as a mixed-integer programme."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from optatlas.bayesopt.constraints import Amounts, Constraint
from optatlas.bayesopt.repair import smallest_amounts
from optatlas.core.errors import InputError

_SECONDS, _INFEASIBLE = 5, 2


def solve(
    amounts: Amounts, among: Sequence[int], rng: np.random.Generator | None = None
) -> np.ndarray | None:
    """Amounts that meet these constraints, in a random corner if ``rng`` is given.

    None means that there are none, and NaN that the solver ran out of time.
    """
    # Each amount is a start plus a sum of variables: a real, a number of steps, or 0-or-1 choices.
    steps, tops, whole = [], [], []
    for grid, factor, span in zip(
        amounts.grids, amounts.factors, amounts.high - amounts.low, strict=True
    ):
        if grid is None:
            own, top = np.ones(1), span
        elif len(grid) > 1 and np.allclose(np.diff(grid), span / (len(grid) - 1), 1e-9, 0):
            own, top = np.array([span / (len(grid) - 1)]), len(grid) - 1
        else:
            own, top = grid - grid[0], 1
        steps.append(own[None])
        tops += [top] * len(own)
        whole += [factor.size < math.inf] * len(own)
    count, low = len(steps), amounts.low
    lift = sparse.csr_array(sparse.block_diag(steps))
    one = sparse.block_diag([np.full(own.shape, float(own.size > 1)) for own in steps])
    shift, rows = amounts.sums[among] @ low, list(among)
    # One more 0-or-1 variable for each amount says whether it differs from zero.
    diagonal = sparse.diags_array
    blocks = [
        (
            [sparse.csr_array(amounts.sums[rows]) @ lift, sparse.csr_array(amounts.counts[rows])],
            amounts.least[rows] - shift,
            amounts.most[rows] - shift,
        ),
        ([one, None], np.zeros(count), np.ones(count)),
        ([lift, diagonal(-amounts.high)], np.full(count, -np.inf), -low),
        (
            [
                lift,
                diagonal(
                    -np.where(
                        low < 0,
                        low,
                        smallest_amounts(amounts)
                        * (amounts.counts[rows][amounts.least[rows] > 0].any(0)),
                    )
                ),
            ],
            -low,
            np.full(count, np.inf),
        ),
    ]
    matrices, least, most = zip(*blocks, strict=True)
    cost = lift.T @ (rng.standard_normal(count) / amounts.width if rng else np.zeros(count))
    found = milp(
        np.append(cost, np.zeros(count)),
        constraints=LinearConstraint(
            sparse.block_array(matrices), np.hstack(least), np.hstack(most)
        ),
        integrality=np.append(whole, np.ones(count)),
        bounds=Bounds(
            np.append(np.zeros(len(tops)), ~amounts.may_vanish), np.append(tops, np.ones(count))
        ),
        options={"time_limit": _SECONDS, "mip_rel_gap": 0.5},
    )
    if found.x is None:
        return None if found.status == _INFEASIBLE else np.full(count, np.nan)
    values = low + lift @ np.where(whole, np.rint(found.x[:-count]), found.x[:-count])
    for j, grid in enumerate(amounts.grids):
        if grid is not None:
            values[j] = grid[np.abs(grid - values[j]).argmin()]
        else:
            values[j] = round(values[j], 12 - math.floor(math.log10(amounts.width[j])))
    return values.clip(low, amounts.high)


def refuse_unmet(
    constraints: Sequence[Constraint], can_hold: Callable[[list[int]], bool], what: str
) -> None:
    """If they cannot all hold, name some that conflict, of which none can be spared."""
    among = list(range(len(constraints)))
    if can_hold(among):
        return
    for c in reversed(range(len(constraints))):
        if (rest := [other for other in among if other != c]) and not can_hold(rest):
            among = rest
    names = " together with ".join(str(constraints[c]) for c in among)
    raise InputError(f"{what} can meet {names}; loosen that, or allow more settings")
