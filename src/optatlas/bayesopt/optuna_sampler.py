"""The optimiser as an Optuna sampler. It needs the ``peers`` extra."""

import contextlib
import threading
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from optatlas.bayesopt.branches import Branches, Condition, find_conditions
from optatlas.bayesopt.campaign import SpaceUsedUp
from optatlas.bayesopt.factors import MAX_LEVELS
from optatlas.bayesopt.optimizer import Optimizer
from optatlas.core.errors import InputError, require
from optatlas.core.seeds import derive_seed

require("optuna", "peers")

from optuna import Study  # noqa: E402
from optuna import distributions as kinds  # noqa: E402
from optuna.samplers import BaseSampler, RandomSampler  # noqa: E402
from optuna.trial import FrozenTrial, TrialState  # noqa: E402

Distributions = dict[str, kinds.BaseDistribution]
_MOST_AWAITED = 32


class HeatSampler(BaseSampler):
    """Samples a study's parameters, for one objective or several.

    It learns from the finished trials which parameters there are, and when a conditional one
    exists; any other is drawn at random. Running trials count as pending, and failed or pruned
    ones as failed. Its draws follow the trial's number, so workers may share a seed or restart.

    Args:
        seed: The seed of every random choice; None takes a fresh one.
        distributions: Parameters that every trial has, for it to know from the first trial on.
            ``constraints`` and ``forbidden`` need them.
        constraints: As for :class:`Space`.
        forbidden: Likewise.
        descriptors: Likewise.
        options: Keywords of :class:`Optimizer`, such as ``rule`` or ``initial``. ``targets``
            names the objectives in their order, in place of the study's directions.
    """

    def __init__(
        self,
        seed: int | None = 0,
        *,
        distributions: Distributions | None = None,
        constraints: Sequence[Mapping[str, Any]] = (),
        forbidden: Sequence[Mapping[str, Any]] = (),
        descriptors: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        if (constraints or forbidden) and not distributions:
            raise InputError("give distributions too, or the first trial could break the rules")
        self._seed = int(np.random.default_rng().integers(2**31)) if seed is None else seed
        self._options = options
        self._known = {name: kind for name, kind in (distributions or {}).items() if _factor(kind)}
        self._rules: dict[str, Any] = {"constraints": constraints, "forbidden": forbidden}
        self._descriptors = dict(descriptors or {})
        self._forget()

    def _forget(self) -> None:
        self._lock = threading.Lock()
        self._searched: object = None
        self._told: set[int] = set()
        self._asked: dict[tuple[str, int], dict[str, float]] = {}

    def __getstate__(self) -> dict[str, Any]:
        kept = ("_seed", "_options", "_known", "_rules", "_descriptors")
        return {key: vars(self)[key] for key in kept}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"_known": {}, "_rules": {}, "_descriptors": {}} | state)
        self._forget()

    def reseed_rng(self) -> None:
        """Do nothing, for each trial has draws of its own already."""

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> Distributions:
        """The parameters to model."""
        return self._parameters(study)[0]

    def _parameters(self, study: Study) -> tuple[Distributions, dict[str, Condition | None]]:
        trials = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        seen: dict[str, Any] = {}
        for name, kind in (pair for trial in trials for pair in trial.distributions.items()):
            seen[name] = kind if seen.get(name, kind) == kind else None
        steady = {name: kind for name, kind in seen.items() if kind and _factor(kind)}
        runs = [_codes(trial, steady) for trial in trials]
        conditions = find_conditions(runs, sorted(steady)) | dict.fromkeys(self._known)
        return {name: (steady | self._known)[name] for name in conditions}, conditions

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: Distributions
    ) -> dict[str, Any]:
        """The next suggestion."""
        if not search_space:
            return {}
        with self._lock:
            parameters, conditions = self._parameters(study)
            if self._searched != (searched := (study.study_name, parameters, conditions)):
                self._start(study, parameters, conditions)
                self._searched = searched
            optimizer = self._optimizer
            try:
                # Earlier trials that show no parameters yet are taking the next suggestions.
                row = optimizer.ask(self._catch_up(study, trial, parameters) + 1)[-1]
            except SpaceUsedUp as error:
                warnings.warn(f"{error}; repeating one", stacklevel=2)
                rng = np.random.default_rng([self._seed, trial.number])
                row = self._space.decode(rng.choice(self._space.sample(64, rng)))
            codes = dict(zip(parameters, self._space.encode([row])[0].tolist(), strict=True))
            self._asked[study.study_name, trial.number] = codes
        shared = [name for name, kind in search_space.items() if parameters.get(name) == kind]
        return {name: parameters[name].to_external_repr(codes[name]) for name in shared}

    def _start(
        self, study: Study, parameters: Distributions, conditions: dict[str, Condition | None]
    ) -> None:
        factors = {name: _factor(kind) for name, kind in parameters.items()}
        described = {name: own for name, own in self._descriptors.items() if name in factors}
        self._space = Branches(factors, conditions, descriptors=described, **self._rules)
        goals = {f"objective {i}": way.name[:3].lower() for i, way in enumerate(study.directions)}
        options: dict[str, Any] = {"targets": goals} | self._options
        if len(options["targets"]) != len(goals):
            raise InputError(f"targets should name the study's {len(goals)} objectives")
        self._optimizer, self._told = Optimizer(self._space, seed=self._seed, **options), set()

    def _catch_up(self, study: Study, own: FrozenTrial, parameters: Distributions) -> int:
        """Tell the optimiser of the other trials, and count earlier ones that cannot be told."""
        optimizer, awaited = self._optimizer, 0
        optimizer.cancel_pending()
        trials = [t for t in study.get_trials(deepcopy=False) if t.number not in self._told]
        for trial in sorted(trials, key=lambda trial: not trial.state.is_finished()):
            asked = self._asked.get((study.study_name, trial.number), {})
            point = self._space.completed(asked | _codes(trial, parameters))
            if trial.state.is_finished():
                self._told.add(trial.number)
            if point is None:
                awaited += trial.state == TrialState.RUNNING and trial.number < own.number
                continue
            row, complete = self._space.decode(point), trial.state == TrialState.COMPLETE
            with contextlib.suppress(InputError):  # it was enqueued outside the space
                if not trial.state.is_finished():
                    optimizer.tell_pending([row])
                else:
                    values = (
                        zip(optimizer.targets.names, trial.values, strict=True) if complete else ()
                    )
                    optimizer.tell(row, dict(values))
        return min(awaited, _MOST_AWAITED)

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: kinds.BaseDistribution,
    ) -> Any:
        """A random value."""
        sampler = RandomSampler(derive_seed(self._seed, f"{trial.number} {param_name}") % 2**32)
        return sampler.sample_independent(study, trial, param_name, param_distribution)


def _codes(trial: FrozenTrial, parameters: Distributions) -> dict[str, float]:
    """Optuna's internal values, which are also a space's codes."""
    return {
        name: kind.to_internal_repr(trial.params[name])
        for name, kind in parameters.items()
        if trial.distributions.get(name) == kind
    }


def _factor(kind: kinds.BaseDistribution) -> dict[str, Any] | None:
    """A distribution as a factor of Optuna's internal values; None if it cannot be one."""
    if kind.single():
        return None
    if isinstance(kind, kinds.CategoricalDistribution):
        labels = [str(choice).strip() for choice in kind.choices]
        distinct = len(set(labels)) == len(labels)
        return {"type": "categorical", "levels": labels if distinct else range(len(labels))}
    if not isinstance(kind, kinds.IntDistribution | kinds.FloatDistribution):
        return None
    whole = isinstance(kind, kinds.IntDistribution)
    factor = {"type": "integer" if whole else "real", "low": kind.low, "high": kind.high}
    if kind.step is None or (whole and kind.step == 1):
        return factor | {"log": kind.log}
    return factor | {"step": kind.step} if kind.high - kind.low < MAX_LEVELS * kind.step else None
