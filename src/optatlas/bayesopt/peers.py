"""Optuna's samplers as searchers, for comparison. They need the ``peers`` extra."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from optatlas.bayesopt.space import Row
from optatlas.bayesopt.task import Task
from optatlas.core.errors import InputError, require

PEER_LABELS = {"optuna_gp": "Optuna GPSampler", "optuna_tpe": "Optuna TPE"}
_MISSES = 1000


class OptunaSearcher:
    """A sampler at its defaults, but for the size of the start. It may repeat a row."""

    def __init__(self, peer: str, task: Task) -> None:
        optuna = self._optuna = require("optuna", "peers")
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        space = self._space = task.space
        kind = optuna.samplers.GPSampler if peer == "optuna_gp" else optuna.samplers.TPESampler
        with warnings.catch_warnings(action="ignore"):
            sampler = kind(seed=task.seed, n_startup_trials=task.initial or 10)
        self._study = optuna.create_study(sampler=sampler, direction=f"{task.goal}imize")
        self._asked: list[tuple[Row, Any]] = []
        self._distributions = {}
        for i, factor in enumerate(space.factors):
            if i in space.unordered or i in space.graphs:
                found = optuna.distributions.CategoricalDistribution(range(int(factor.size)))
            elif np.isfinite(factor.size):
                found = optuna.distributions.IntDistribution(0, int(factor.size) - 1)
            else:
                found = optuna.distributions.FloatDistribution(0, 1)
            self._distributions[factor.name] = found

    def ask(self, count: int = 1) -> list[Row]:
        """See :class:`Searcher`."""
        space, rows, misses = self._space, list[Row](), 0
        while len(rows) < count:
            trial = self._study.ask(self._distributions)
            point = np.array([trial.params[name] for name in space.names], float)
            for i, factor in space.numeric.items():
                finite = np.isfinite(factor.size)
                point[i] = factor.codes[int(point[i])] if finite else factor.nearest(point[[i]])[0]
            listed = space.listed is None or (space.listed == point).all(1).any()
            if listed and space.allows(point[None])[0]:
                rows.append(space.decode(point))
                self._asked.append((rows[-1], trial))
            elif (misses := misses + 1) > _MISSES:
                raise InputError("Optuna keeps suggesting rows that are not allowed")
            else:  # a row that does not exist costs no evaluation
                self._study.tell(trial, state=self._optuna.trial.TrialState.FAIL)
        return rows

    def tell(self, row: Mapping[str, Any], value: float | None) -> None:
        """See :class:`Searcher`."""
        if asked := [i for i, (other, _) in enumerate(self._asked) if other == row]:
            self._study.tell(self._asked.pop(asked[0])[1], value)
            return
        space = self._space
        point = space.encode([row])[0]
        params: dict[str, float] = {n: int(c) for n, c in zip(space.names, point, strict=True)}
        for i, factor in space.numeric.items():
            if np.isfinite(factor.size):
                params[factor.name] = int(np.searchsorted(factor.codes, point[i]))
            else:
                params[factor.name] = float(factor.unit(point[i]))
        trial = self._optuna.trial.create_trial(
            params=params, distributions=self._distributions, value=value
        )
        self._study.add_trial(trial)
