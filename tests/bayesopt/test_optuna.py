import math
import pickle

import optuna
import pytest
from optuna.distributions import FloatDistribution

from optatlas.bayesopt.optuna_sampler import HeatSampler
from optatlas.core.errors import InputError


def distinct(rows):
    return len({tuple(row.items()) for row in rows})


def test_optuna_sampler():
    def objective(trial):
        kind = trial.suggest_categorical("kind", [None, "a", 3.5])
        rate, depth = (
            trial.suggest_float("rate", 1e-4, 1, log=True),
            trial.suggest_int("depth", 2, 12, step=2),
        )
        if trial.number == 4:
            raise optuna.TrialPruned
        if kind == "a":
            trial.suggest_float("only_for_a", 0, 1)
        return (kind is None) - (math.log10(rate) + 3) ** 2 - (depth - 8) ** 2 / 10

    study = optuna.create_study(sampler=HeatSampler(), direction="maximize")
    study.optimize(objective, n_trials=15)
    study.sampler = pickle.loads(pickle.dumps(study.sampler))
    study.optimize(objective, n_trials=15)
    assert study.best_value > 0.98


def test_optuna_sampler_repeats_no_running_or_finished_trial():
    grid = {name: optuna.distributions.IntDistribution(0, 2) for name in "xy"}
    study = optuna.create_study(sampler=HeatSampler())
    for number in range(9):
        trial = study.ask(grid)
        if number % 3 == 0:
            study.tell(trial, trial.params["x"] + number)
    assert distinct(trial.params for trial in study.trials) == 9
    with pytest.warns(UserWarning, match="used up"):
        study.ask(grid)


def worker(store, **keys):
    return optuna.create_study(storage=store, study_name="s", load_if_exists=True, **keys)


def test_a_conditional_study_is_searched_by_a_new_process_for_each_trial():
    def loss(trial):
        if trial.suggest_categorical("route", ["batch", "flow"]) == "batch":
            return 5 + trial.suggest_int("hours", 1, 40) / 10
        if trial.suggest_categorical("cooled", [False, True]):
            return 20 * (trial.suggest_float("rate", 0, 1) - 0.3) ** 2
        return 4

    store = optuna.storages.InMemoryStorage()
    for _ in range(22):
        (study := worker(store, sampler=HeatSampler())).optimize(loss, 1)
    assert distinct(trial.params for trial in study.trials) >= 21
    assert study.best_value < 0.05


@pytest.mark.parametrize("seed", [0, None])
def test_workers_that_start_together_differ(seed):
    store = optuna.storages.InMemoryStorage()
    for _ in range(3):  # from no trial at all, then the starting design, then the model
        studies = [worker(store, sampler=HeatSampler(seed)) for _ in range(3)]
        trials = [study.ask() for study in studies]
        values = [trial.suggest_float("x", 0, 1) for trial in reversed(trials)][::-1]
        assert len(set(values)) == 3
        for study, trial, x in zip(studies, trials, values, strict=True):
            study.tell(trial, math.sin(9 * x))


def test_several_objectives_under_a_constraint():
    parts = {name: FloatDistribution(0, 1) for name in "abc"}
    rule = [{"sum": list(parts), "equals": 1}]
    with pytest.raises(InputError, match="give distributions"):
        HeatSampler(constraints=rule)

    def results(trial):
        a, b, c = (trial.suggest_float(name, 0, 1) for name in parts)
        assert a + b + c == pytest.approx(1, abs=1e-9)
        return a, -b

    sampler = HeatSampler(distributions=parts, constraints=rule)
    study = optuna.create_study(sampler=sampler, directions=["maximize", "minimize"])
    study.optimize(results, 14)
    front = [trial.params["a"] for trial in study.best_trials if trial.params["c"] < 0.05]
    assert len(front) >= 5
    assert max(front) - min(front) > 0.5
