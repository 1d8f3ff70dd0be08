"""Gradient descent, Nesterov's method, and the universal methods that came before."""

import itertools
import math

from optatlas.firstorder.convex.task import Task
from optatlas.firstorder.sets import norm


def gd(task: Task) -> None:
    """Projected gradient descent with step 1/L."""
    x = task.start
    while True:
        x = task.project(x - task.gradient(x) / task.smoothness)
        task.report(x)


def nag(task: Task, *, restart: bool = False) -> None:
    """Nesterov's accelerated gradient, as FISTA."""
    x, y, t = task.start, task.start, 1.0
    while True:
        before, x = x, task.project(y - task.gradient(y) / task.smoothness)
        task.report(x)
        if restart and (y - x) @ (x - before) > 0:
            y, t = x, 1.0
            continue
        last, t = t, (1 + math.sqrt(1 + 4 * t * t)) / 2
        y = x + (last - 1) / t * (x - before)


def nag_restart(task: Task) -> None:
    """FISTA with the gradient restart of O'Donoghue and Candès."""
    nag(task, restart=True)


def nag_strong(task: Task) -> None:
    """Nesterov's method with the constant momentum of a strongly convex function."""
    root = math.sqrt(task.smoothness / task.mu)
    x = y = task.start
    while True:
        before, x = x, task.project(y - task.gradient(y) / task.smoothness)
        task.report(x)
        y = x + (root - 1) / (root + 1) * (x - before)


def unixgrad(task: Task) -> None:
    """UniXGrad (Kavis, Levy, Bach and Cevher, 2019): two gradients a round."""
    region, y, b, squares = task.bounded, task.start, task.start, 1.0
    diameter = region.diameter(y.shape)
    for t in itertools.count(1):
        tau, step = 2 / (t + 1), t * diameter * math.sqrt(2 / squares)
        hint = task.gradient(b + tau * (y - b))
        b = b + tau * (region.project(y - step * hint) - b)
        task.report(b)
        g = task.gradient(b)
        y = region.project(y - step * g)
        squares += (t * norm(g - hint)) ** 2


def jrgs(task: Task) -> None:
    """Optimistic dual averaging (Joulani, Raj, György and Szepesvári, 2020)."""
    region, b = task.bounded, task.start
    g, diameter = task.gradient(b), region.diameter(b.shape)
    total, squares = 0 * g, norm(g) ** 2
    for t in itertools.count(1):
        x = region.project(task.start - diameter / (math.sqrt(squares) or 1) * (total + t * g))
        b = b + 2 / (t + 1) * (x - b)
        task.report(b)
        hint, g = g, task.gradient(b)
        total, squares = total + t * g, squares + (t * norm(g - hint)) ** 2


def subgradient(task: Task) -> None:
    """Projected subgradient descent with AdaGrad-norm steps, averaged with weights t."""
    region, x, b, squares = task.bounded, task.start, task.start, 0.0
    diameter = region.diameter(x.shape)
    for t in itertools.count(1):
        g = task.gradient(x)
        squares += norm(g) ** 2
        x = region.project(x - diameter / (math.sqrt(2 * squares) or 1) * g)
        b = b + 2 / (t + 1) * (x - b)
        task.report(b)
