"""Matching a user's logged episodes and pairs to an environment."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from optatlas.bilevel.environments import MAX_CHOICES, Task
from optatlas.bilevel.offline import log_scales, logged_choices
from optatlas.bilevel.pairs import Pairs
from optatlas.bilevel.records import Log
from optatlas.core.errors import InputError


def warnings_about(pairs: Pairs) -> list[str]:
    sizes, ended = np.diff(pairs.spans)[..., 0], pairs.ended()
    uneven = ((sizes < sizes[:, ::-1]) & ~ended).any(1).sum()
    text = f"In {uneven} pairs the segments differ in length; they are compared by total reward."
    return [text] if uneven else []


def matching(task: Task, logged: Log, file: Path) -> Task:
    found = len(logged.observations), len(logged.actions)
    if found != (task.observations, len(task.low)):
        raise InputError(
            f"{file}: has {found[0]} obs_* and {found[1]} act_* columns, but {task.name} needs "
            f"{task.observations} and {len(task.low)}; add the missing column, or change env"
        )
    return task


def with_choices(logged: Log, task: Task, file: Path) -> Log:
    """The log, with the environment's discrete actions if it has those."""
    if not task.choices:
        return logged
    logged = replace(logged, choices=range(int(task.low[0]), int(task.high[0]) + 1))
    try:
        log_scales(logged).inputs(logged.rows)
    except InputError as error:
        raise InputError(f"{file}: in {logged.actions[0]}, {error}") from None
    return logged


def as_stated(logged: Log, discrete: bool | None, file: Path, warnings: list[str]) -> Log:
    """With no environment, the key or else the values say whether actions are discrete."""
    choices = None if discrete is False else logged_choices(logged)
    if discrete and not choices:
        raise InputError(
            f"{file}: discrete actions must be one act_* column of 2 to {MAX_CHOICES} evenly "
            "spaced whole numbers; number them from 0, or set env"
        )
    if choices and discrete is None:
        warnings.append(
            f"{logged.actions[0]} has only whole numbers, so it is read as a choice among "
            f"{len(choices)} actions; set discrete to true or false."
        )
    elif discrete is None and not (logged.rows[:, len(logged.observations) : -1] % 1).any():
        warnings.append(
            "The actions are whole numbers, but are read as amounts, so the policy may answer "
            "between them; number any choices from 0 in one column, or set discrete=false."
        )
    return replace(logged, choices=choices)
