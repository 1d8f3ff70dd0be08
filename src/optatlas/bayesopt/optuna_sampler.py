"""The optimiser as an Optuna sampler. It needs the ``peers`` extra."""

import threading
import warnings
from typing import Any

from optatlas.bayesopt.campaign import SpaceUsedUp
from optatlas.bayesopt.factors import MAX_LEVELS
from optatlas.bayesopt.optimizer import Optimizer
from optatlas.bayesopt.space import Goal, Row, Space
from optatlas.core.errors import InputError, require

require("optuna", "peers")

from optuna import Study  # noqa: E402
from optuna import distributions as kinds  # noqa: E402
from optuna.samplers import BaseSampler, RandomSampler  # noqa: E402
from optuna.search_space import intersection_search_space  # noqa: E402
from optuna.trial import FrozenTrial, TrialState  # noqa: E402

Distributions = dict[str, kinds.BaseDistribution]


class HeatSampler(BaseSampler):
    """Samples the parameters that all finished trials share; any others are drawn at random.

    Running trials count as pending, and failed or pruned ones as failed.

    Args:
        seed: The seed of every random choice.
        options: Keywords of :class:`Optimizer`, such as ``rule`` or ``initial``.
    """

    def __init__(self, seed: int = 0, **options: Any) -> None:
        self._seed, self._options, self._random = seed, options, RandomSampler(seed)
        self._forget()

    def _forget(self) -> None:
        self._lock = threading.Lock()
        self._searched: tuple[str, Distributions] | None = None
        self._optimizer: Optimizer | None = None
        self._told: set[int] = set()
        self._asked: dict[int, Row] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {key: vars(self)[key] for key in ("_seed", "_options", "_random")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._forget()

    def reseed_rng(self) -> None:
        """Give each of Optuna's threads its own random draws."""
        self._random.reseed_rng()

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> Distributions:
        """The parameters to model."""
        if len(study.directions) > 1:
            raise InputError("HeatSampler optimises one objective; combine yours into one number")
        shared = intersection_search_space(study.get_trials(deepcopy=False))
        return {name: kind for name, kind in shared.items() if _factor(kind)}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: Distributions
    ) -> dict[str, Any]:
        """The next suggestion."""
        if not search_space:
            return {}
        with self._lock:
            try:
                (row,) = self._caught_up(study, search_space).ask()
            except SpaceUsedUp as error:
                warnings.warn(f"{error}; repeating a random one", stacklevel=2)
                return {}
            self._asked[trial.number] = row
        return {
            name: kind.to_external_repr(float(row[name])) for name, kind in search_space.items()
        }

    def _caught_up(self, study: Study, shared: Distributions) -> Optimizer:
        if self._optimizer is None or self._searched != (study.study_name, shared):
            space = Space({name: _factor(kind) for name, kind in shared.items()})
            goal: Goal = "max" if study.direction.name == "MAXIMIZE" else "min"
            self._optimizer = Optimizer(space, goal, self._seed, **self._options)
            self._searched, self._told, self._asked = (study.study_name, shared), set(), {}
        self._optimizer.pending.clear()
        for trial in study.get_trials(deepcopy=False):
            if trial.number in self._told:
                continue
            row = self._asked.get(trial.number, {}) | {
                name: kind.to_internal_repr(trial.params[name])
                for name, kind in shared.items()
                if trial.distributions.get(name) == kind
            }
            try:
                if trial.state.is_finished():
                    self._told.add(trial.number)
                    complete = trial.state == TrialState.COMPLETE
                    self._optimizer.tell(row, trial.value if complete else None)
                else:
                    self._optimizer.tell_pending([row])
            except InputError:
                continue  # it lacks a parameter, or was enqueued outside the space
        return self._optimizer

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: kinds.BaseDistribution,
    ) -> Any:
        """A random value."""
        return self._random.sample_independent(study, trial, param_name, param_distribution)


def _factor(kind: kinds.BaseDistribution) -> dict[str, Any] | None:
    """A distribution as a factor of Optuna's internal values; None if it cannot be one."""
    if kind.single():
        return None
    if isinstance(kind, kinds.CategoricalDistribution):
        return {"type": "categorical", "levels": range(len(kind.choices))}
    if not isinstance(kind, kinds.IntDistribution | kinds.FloatDistribution):
        return None
    whole = isinstance(kind, kinds.IntDistribution)
    factor = {"type": "integer" if whole else "real", "low": kind.low, "high": kind.high}
    if kind.step is None or (whole and kind.step == 1):
        return factor | {"log": kind.log}
    return factor | {"step": kind.step} if kind.high - kind.low < MAX_LEVELS * kind.step else None
