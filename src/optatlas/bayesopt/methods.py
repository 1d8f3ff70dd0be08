"""The model-based methods: one optimiser, with different kernels, rules and trust regions."""

from typing import Any

from optatlas.bayesopt.bodi import dictionary_kernel
from optatlas.bayesopt.kernels import hamming_kernel, matern52, rational
from optatlas.bayesopt.optimizer import Optimizer
from optatlas.bayesopt.rules import Rule, ucb_4
from optatlas.bayesopt.structured import additive_kernel, invariant_kernel
from optatlas.bayesopt.task import Task
from optatlas.bayesopt.trust import PAPER_SCHEDULE


def _optimizer(task: Task, **choices: Any) -> Optimizer:
    effort: dict[str, Any] = {"initial": task.initial, "generations": task.generations}
    effort |= {"targets": task.targets, "replicates": task.replicates}
    return Optimizer(task.space, task.goal, task.seed, **effort, **choices)


def heat(task: Task) -> Optimizer:
    """The heat kernel, expected improvement, and a trust region that shrinks quickly."""
    return _optimizer(task)


def heat_paper(task: Task) -> Optimizer:
    """The same with the paper's trust region, which shrinks slowly and restarts."""
    return _optimizer(task, trust=PAPER_SCHEDULE)


def hamming_matern(task: Task) -> Optimizer:
    """Matern 5/2 of the root of the Hamming distance, the kernel of Optuna's GPSampler."""
    return _optimizer(task, kernel=hamming_kernel(matern52))


def hamming_rational(task: Task) -> Optimizer:
    """The rational quadratic Hamming kernel."""
    return _optimizer(task, kernel=hamming_kernel(rational))


def additive(task: Task) -> Optimizer:
    """Main effects and pair interactions."""
    return _optimizer(task, kernel=additive_kernel())


def invariant(task: Task) -> Optimizer:
    """For results that depend only on how often each level is used."""
    return _optimizer(task, kernel=invariant_kernel())


def bodi(task: Task) -> Optimizer:
    """BODi's kernel in the same loop."""
    return _optimizer(task, kernel=dictionary_kernel)


def with_rule(task: Task, rule: Rule = ucb_4) -> Optimizer:
    """GP-UCB, or another acquisition rule, over the whole space."""
    return _optimizer(task, rule=rule, trust=None)
