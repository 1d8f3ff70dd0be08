"""BayBE and BoTorch as searchers, for ``make speed``. They need the ``planners`` extra."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from optatlas.bayesopt.space import Row, Space
from optatlas.bayesopt.task import Task
from optatlas.core.errors import InputError, require

_RESULT = "result of the run"


class BayBESearcher:
    """BayBE's default model and rule on a listed space, with labels as categories."""

    def __init__(self, task: Task) -> None:
        baybe, space = require("baybe", "planners"), task.space
        if space.listed is None:
            raise InputError("BayBE is compared on tables only")
        require("baybe.settings", "planners").Settings(random_seed=task.seed).activate()
        parameters = [
            baybe.parameters.NumericalDiscreteParameter(factor.name, factor.codes.tolist())
            if i in space.numeric
            else baybe.parameters.CategoricalParameter(
                factor.name, [str(factor.decode(code)) for code in factor.codes]
            )
            for i, factor in enumerate(space.factors)
        ]
        rows = pd.DataFrame(map(space.decode, space.listed))
        self._campaign = baybe.Campaign(
            baybe.searchspace.SearchSpace.from_dataframe(rows, parameters),
            baybe.targets.NumericalTarget(_RESULT, minimize=task.goal == "min").to_objective(),
            allow_recommending_already_measured=False,
        )
        self._told: list[Row] = []

    def ask(self, count: int = 1) -> list[Row]:
        """See :class:`Searcher`."""
        with warnings.catch_warnings(action="ignore"):
            if self._told:
                self._campaign.add_measurements(pd.DataFrame(self._told))
                self._told = []
            return list(self._campaign.recommend(count).to_dict("records"))

    def tell(self, row: Mapping[str, Any], value: Any) -> None:
        """See :class:`Searcher`."""
        self._told.append({**row, _RESULT: value})


class HypervolumeSearcher:
    """BoTorch's qLogNEHVI on real factors, with the settings of BoTorch's own tutorial.

    It minimises every target, and is given the reference point by which it will be judged.
    """

    def __init__(self, space: Space, reference: Sequence[float], seed: int) -> None:
        self._botorch, self._torch = require("botorch", "planners"), require("torch", "planners")
        self._space, self._reference = space, [-value for value in reference]
        self._torch.manual_seed(seed)
        self._rows: list[Mapping[str, Any]] = []
        self._results: list[list[float]] = []

    def ask(self, count: int = 1) -> list[Row]:
        """See :class:`Searcher`."""
        botorch, torch, space = self._botorch, self._torch, self._space
        x = torch.tensor(space.scaled(space.encode(self._rows)))
        y = -torch.tensor(self._results, dtype=x.dtype)
        rules = require("botorch.acquisition.multi_objective.logei", "planners")
        likelihood = require("gpytorch.mlls", "planners").SumMarginalLogLikelihood
        with warnings.catch_warnings(action="ignore"):
            parts = (botorch.models.SingleTaskGP(x, own[:, None]) for own in y.T)
            model = botorch.models.ModelListGP(*parts)
            botorch.fit_gpytorch_mll(likelihood(model.likelihood, model))
            rule = rules.qLogNoisyExpectedHypervolumeImprovement(
                model, self._reference, x, prune_baseline=True
            )
            found, _ = botorch.optim.optimize_acqf(
                rule,
                torch.tensor([[0.0], [1.0]], dtype=x.dtype).repeat(1, len(space)),
                q=count,
                num_restarts=10,
                raw_samples=512,
                options={"batch_limit": 5, "maxiter": 200},
                sequential=True,
            )
        columns = [space.numeric[i].nearest(unit) for i, unit in enumerate(found.numpy().T)]
        return [space.decode(point) for point in np.column_stack(columns)]

    def tell(self, row: Mapping[str, Any], value: Any) -> None:
        """See :class:`Searcher`."""
        self._rows.append(row)
        self._results.append(list(value))
