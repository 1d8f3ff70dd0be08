"""The best menu for a small sample of buyers, by linear or mixed-integer programming.

Buyer i gets outcome a with chance x_ia and pays p_i. No buyer may lose, or prefer another's deal.
The outcomes are the buyer's own bids, or for additive buyers the items, so any m works; but there
are n² constraints. The optimum bounds the revenue on that sample only.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from optatlas.auctions.buyers import Buyers, XorBuyers
from optatlas.auctions.menus import Menu
from optatlas.auctions.task import MenuTask

_MAX_NODES = 2000
# The optimum leaves buyers indifferent. A discount in proportion settles each tie our way.
_SHADE = 1 - 1e-5


@dataclass(frozen=True)
class Optimum:
    """A menu, and the most that any menu of its kind earns on the sample."""

    menu: Menu
    bound: float


def optimal_menu(
    buyers: Buyers, *, lotteries: bool = True, weights: np.ndarray | None = None
) -> Optimum:
    """Solve for the menu; ``weights`` are the buyers' probabilities, equal by default."""
    n, m = len(buyers), len(buyers.items)
    if isinstance(buyers, XorBuyers):
        outcomes, owners = buyers.bundles, buyers.owners
    else:
        outcomes, owners = np.tile(np.eye(m, dtype=bool), (n, 1)), np.repeat(np.arange(n), m)
    money = float(buyers.best_values().mean()) or 1.0
    worth, count = buyers.value_of(outcomes) / money, len(owners)

    # Row (i, j) is what buyer i gains from j's deal, over the variables (x, p).
    who, outcome = np.nonzero(worth)
    gains = sparse.coo_array(
        (worth[who, outcome], (who * n + owners[outcome], outcome)), (n * n, count)
    )
    deals = sparse.hstack([gains, -sparse.vstack([sparse.eye_array(n)] * n)], format="csr")
    own = np.arange(n) * (n + 1)
    constraints = [
        LinearConstraint(sparse.vstack([deals[own], deals[np.repeat(own, n)] - deals]), lb=0)
    ]
    if isinstance(buyers, XorBuyers):
        one_bid = sparse.coo_array((np.ones(count), (owners, np.arange(count))), (n, count + n))
        constraints.append(LinearConstraint(one_bid, ub=1))
    is_chance = np.arange(count + n) < count
    solved = milp(
        np.concatenate([np.zeros(count), -(np.full(n, 1 / n) if weights is None else weights)]),
        constraints=constraints,
        integrality=is_chance & (not lotteries),
        bounds=Bounds(0, np.where(is_chance, 1, np.inf)),
        options={"node_limit": _MAX_NODES, "mip_rel_gap": 1e-8},
    )
    if solved.x is None:
        raise RuntimeError(f"the solver found no menu: {solved.message}")
    chances = solved.x[:count].round(8 if lotteries else 0).clip(0, 1)
    prices = solved.x[count:].clip(0) * money * _SHADE
    offers = [_lottery(buyers, outcomes[owners == i], chances[owners == i]) for i in range(n)]
    bound = solved.fun if lotteries else solved.mip_dual_bound
    return Optimum(Menu.of_lotteries(buyers.items, offers, prices), -float(bound) * money)


def _lottery(
    buyers: Buyers, outcomes: np.ndarray, chances: np.ndarray
) -> list[tuple[float, np.ndarray]]:
    if not isinstance(buyers, XorBuyers):  # nested sets give each item its chance
        levels = np.unique(chances)
        outcomes, chances = chances >= levels[:, None], np.diff(levels, prepend=0)
    chances = chances / max(chances.sum(), 1)
    lottery = [
        *zip(chances, outcomes, strict=True),
        (1 - chances.sum(), np.zeros_like(outcomes[0])),
    ]
    return [(chance, bundle) for chance, bundle in lottery if chance > 1e-12]


def _on_sample(task: MenuTask, *, lotteries: bool) -> Menu:
    count = min(task.training.exact_sample, task.training.menu_size)
    sample = task.train.take(np.random.default_rng(task.seed).permutation(len(task.train))[:count])
    optimum = optimal_menu(sample, lotteries=lotteries)
    task.figures["in_sample_optimum"] = optimum.bound
    return optimum.menu


def exact_lp(task: MenuTask) -> Menu:
    """The best menu for a sample of the training buyers."""
    return _on_sample(task, lotteries=task.training.lotteries)


def exact_milp(task: MenuTask) -> Menu:
    """The best menu without lotteries for a sample of the training buyers."""
    return _on_sample(task, lotteries=False)
