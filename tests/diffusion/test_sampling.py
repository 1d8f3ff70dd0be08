import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu

from optatlas.core.checkpoints import checkpointing
from optatlas.core.errors import InputError
from optatlas.diffusion import methods
from optatlas.diffusion.curvature import Gate, score, score_and_gradient, steer
from optatlas.diffusion.model import Model
from optatlas.diffusion.problems import PROBLEMS, Grid, Shapes
from optatlas.diffusion.samplers import sample
from optatlas.diffusion.scores import Repairs, auc, recall_at, sliced_wasserstein
from optatlas.diffusion.settings import Schedule, Steering, seed_range
from optatlas.diffusion.task import Task, calibrate
from optatlas.diffusion.thresholds import Thresholds, upper_cut
from optatlas.diffusion.training import Recipe, Trained, recipe_for, train
from optatlas.studies.rods.pooled import Trial
from optatlas.studies.rods.recipes import RECIPES
from optatlas.studies.rods.spec import METHODS

GRID, ONE = Grid(), np.zeros(1, int)
GAUSSIAN = Model(lambda x, sigma: x / (1 + sigma**2), (2,), dtype=torch.float64)
TWO_POINTS = Model(lambda x, sigma: (x / sigma**2).tanh(), (1,), dtype=torch.float64)


def exact_grid(x, sigma):
    centres, variance = torch.as_tensor(GRID.centres).to(x), GRID.deviation**2 + sigma**2
    mean = (-(x[:, None] - centres).square().sum(2) / (2 * variance)).softmax(1) @ centres
    return mean + GRID.deviation**2 * (x - mean) / variance


@pytest.fixture(scope="module")
def trained():
    return train(GRID.draw(20_000, np.random.default_rng(7)), recipe_for((2,), 2000), seed=7)


@pytest.fixture(scope="module")
def task():
    model = Model(exact_grid, (2,), dtype=torch.float64)
    return calibrate(model, Steering(window=(0.05, 0.6)), Schedule(steps=20), range(1000, 1100))


def test_gaussian_data_has_no_curvature_and_both_nudges_agree():
    x = GAUSSIAN.tensor([[3.0, 4.0]])
    s, g = score_and_gradient(GAUSSIAN, x, 1.0, ONE)
    assert np.allclose(s, [[-1.5, -2]])
    assert np.allclose(g, [[0.3, 0.4]])
    assert steer(GAUSSIAN, x, 1.0, ONE, Gate(0.5, {0: math.inf}), 0).curvature < 1e-15
    for nudge in ("cas", "sas"):  # x + δ = (3.3, 4.4)
        found = steer(GAUSSIAN, x, 1.0, ONE, Gate(0.5, {0: 0.0}, nudge), 0)
        assert np.allclose(found.score, [[-1.65, -2.2]])


@pytest.mark.parametrize(
    ("steps", "euler", "heun"),
    [
        (18, 0.8594554246, 1.0447288398),
        (40, 0.9360623974, 1.0079011098),
        (80, 0.9678678590, 1.0018164616),
    ],
)
def test_samplers_end_where_they_should(steps, euler, heun):
    levels, z = Schedule(steps=steps).levels(), GAUSSIAN.noise([0]).numpy()
    for second_order, end, calls in ((False, euler, steps), (True, heun, 2 * steps - 1)):
        found = sample(GAUSSIAN, [0], levels, heun=second_order)
        assert found.x == pytest.approx(end * z, rel=1e-9)
        assert found.forward == calls
    assert Schedule(steps=18).levels()[[1, 9, 18]] == pytest.approx([57.5859847212, 1.923339837, 0])


@pytest.mark.parametrize(("radius", "index"), [(0.05, 2.3049763759), (0.2, 8.809900638)])
def test_the_index_between_two_points(radius, index):
    x = TWO_POINTS.tensor([[0.1]])
    s, g = score_and_gradient(TWO_POINTS, x, 0.5, ONE)
    assert [s.item(), g.item()] == pytest.approx([1.119795849, 9.6902205773])
    for nudge, sign in (("cas", 1), ("sas", -1)):
        below, above = (
            steer(TWO_POINTS, x, 0.5, ONE, Gate(radius, {0: factor * index}, nudge), 0)
            for factor in (0.99, 1.01)
        )
        assert below.curvature.item() == pytest.approx(index)
        assert torch.equal(below.score, score(TWO_POINTS, x + sign * radius, 0.5, ONE))
        assert torch.equal(above.score, s)


@pytest.mark.parametrize("name", ["EDMEulerScheduler", "HeunDiscreteScheduler"])
def test_samplers_agree_with_diffusers(name, diffusers):
    heun = "Heun" in name
    options = {"use_karras_sigmas": True, "prediction_type": "sample"} if heun else {}
    scheduler = getattr(diffusers, name)(**options)
    scheduler.set_timesteps(12)
    own = np.unique(scheduler.sigmas.double().tolist())[::-1]
    assert heun or own == pytest.approx(Schedule(steps=12).levels(), rel=1e-5)
    model = Model(lambda x, sigma: (x / (1 + sigma**2)).tanh(), (3,))
    x = model.start(range(5), own[0])
    for i, t in enumerate(scheduler.timesteps):
        sigma = scheduler.sigmas[i]
        output = model.denoiser(x, sigma)
        if not heun:  # it applies its own preconditioning, for a deviation of 0.5
            scheduler.scale_model_input(x, t)
            variance = sigma**2 + 0.25
            output = (output - 0.25 * x / variance) * variance.sqrt() / (0.5 * sigma)
        x = scheduler.step(output, t, x).prev_sample
    assert sample(model, range(5), own, heun=heun).x == pytest.approx(x.numpy(), abs=2e-5)


def test_no_radius_or_no_firing_is_euler(task):
    plain = methods.euler(task, range(30)).x
    for radius, epsilon in ((0.0, 0.0), (0.1, math.inf)):
        gate = Gate(radius, dict.fromkeys(task.steps, epsilon))
        assert sample(task.model, range(30), task.levels, gate=gate).x == pytest.approx(plain)


@pytest.mark.parametrize("name", METHODS)
def test_a_method_counts_its_calls_and_heeds_neither_batches_nor_memory(name, task):
    rows = {"forward": 0, "backward": 0}

    def counting(x, sigma):
        rows["forward"] += len(x)
        rows["backward"] += len(x) * x.requires_grad
        return exact_grid(x, sigma)

    method, seeds = getattr(methods, name), seed_range(24)
    own = Task(Model(counting, (2,), dtype=torch.float64), task.thresholds)
    whole = method(own, seeds)
    assert rows == {"forward": whole.forward.sum(), "backward": whole.backward.sum()}
    own.model.batch = 13
    own.inspect(seeds)
    parts = method(own, seeds)
    for field in ("x", "fired", "forward", "backward"):
        assert np.allclose(parts[field], whole[field], atol=1e-9), field


def test_only_flagged_samples_change(task):
    plain = Task(task.model, task.thresholds).inspect(range(1000, 1100))
    flagged = task.risk(plain) >= task.thresholds.tau
    found = methods.rods(Task(task.model, task.thresholds), range(1000, 1100))
    assert flagged.sum() == 40
    assert np.array_equal(found.fired.any(1), flagged)
    assert np.array_equal(np.abs(found.x - plain.x).max(1) > 1e-12, flagged)


def test_an_interrupted_run_resumes_at_its_batch(task, tmp_path):
    calls = []

    def failing(x, sigma):
        calls.append(len(x))
        if len(calls) == 30:
            raise KeyboardInterrupt
        return exact_grid(x, sigma)

    model = Model(failing, (2,), dtype=torch.float64)
    model.batch = 4
    with pytest.raises(KeyboardInterrupt), checkpointing(tmp_path, every=0):
        sample(model, range(8), task.levels)
    with checkpointing(tmp_path, every=0):
        found = sample(model, range(8), task.levels)
    assert len(calls) == 50
    assert found.x == pytest.approx(methods.euler(task, range(8)).x)


def test_rods_detects_and_corrects_on_a_trained_grid(trained):
    task, seeds = calibrate(trained.model(), Steering()), seed_range(1500)
    plain = task.inspect(seeds)
    bad, risk = GRID.hallucinated(plain.x), task.risk(plain)
    assert 0.02 < bad.mean() < 0.4
    assert auc(risk, bad).value >= 0.8
    assert (risk[bad] >= task.thresholds.tau).mean() >= 0.7
    ours, chance, twice = (
        Repairs(bad, GRID.hallucinated(method(task, seeds).x))
        for method in (methods.rods, methods.random_nudge, methods.two_pass)
    )
    assert ours.corrected.value >= max(0.2, 2 * chance.corrected.value)
    assert ours.broken.value <= 0.002
    assert twice.corrected.value >= 0.7


def test_the_exact_score_hardly_hallucinates():
    found = sample(Model(exact_grid, (2,)), range(1000), Schedule().levels())
    assert GRID.hallucinated(found.x).mean() < 0.012
    assert len(set(GRID.modes(found.x))) == 25


def test_stored_networks_and_thresholds_come_back(trained, task, tmp_path):
    trained.save(tmp_path)
    own, back = (
        sample(t.model(), range(3), task.levels).x for t in (trained, Trained.load(tmp_path))
    )
    assert own == pytest.approx(back, abs=1e-5)
    task.thresholds.save(tmp_path / "t.json")
    assert Thresholds.load(tmp_path / "t.json") == task.thresholds
    with pytest.raises(InputError, match="another shape"):
        Task(TWO_POINTS, task.thresholds)
    with pytest.raises(InputError, match="is no file of thresholds"):
        Thresholds.load(tmp_path / "denoiser.json")


def shrink(x, sigma):
    return x / (1 + sigma**2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Model("net", (2,)), "denoiser: should be a function"),
        (lambda: Model(shrink, 2), "shape: should be sizes"),
        (lambda: Model(shrink, (0,)), "shape: should be sizes"),
        (lambda: calibrate(shrink), "should be a Model"),
        (lambda: calibrate(Model(shrink, (2,)), seeds=[]), "needs 2 or more"),
        (lambda: calibrate(Model(shrink, (2,)), seeds=["a", "b"]), "list of integers"),
        (lambda: calibrate(Model(shrink, (2,)), seeds=[0.5, 1.5]), "list of integers"),
        (lambda: calibrate(Model(lambda x, sigma: x[:, :1], (2,))), "should return a tensor"),
        (lambda: calibrate(Model(lambda x, sigma: x.detach() / 2, (2,))), "cannot differentiate"),
        (lambda: methods.rods(Model(shrink, (2,)), [0]), "should be a Task"),
        (lambda: train(np.zeros((4, 8, 8))), "does not suit the network"),
        (lambda: train(np.zeros((4, 2)), {"updates": 1}), "should be a Recipe"),
    ],
)
def test_a_wrong_argument_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_broken_model_and_an_empty_window_are_named():
    with pytest.raises(InputError, match="NaN or infinity for seed 5"):
        sample(Model(lambda x, sigma: x * math.nan, (2,)), [5], Schedule(steps=2).levels())
    with pytest.raises(InputError, match=r"window: none of the 40 .* lies in \[90, 99\]"):
        calibrate(GAUSSIAN, Steering(window=(99, 90)))


@given(st.lists(st.integers(1, 999), min_size=2, unique=True), st.floats(0.01, 0.99))
def test_a_cut_flags_its_share_and_touches_no_value(values, rate):
    cut = upper_cut(np.array(values), rate)
    assert cut not in values
    assert abs((np.array(values) >= cut).sum() - rate * len(values)) <= 1


@given(*[st.lists(st.integers(0, 9), min_size=1, max_size=20)] * 2)
def test_auc_is_mann_and_whitneys_and_the_area_under_the_curve(bad, clean):
    scores, labels = np.array(bad + clean), np.arange(len(bad + clean)) < len(bad)
    wanted = mannwhitneyu(bad, clean, method="asymptotic").statistic / len(bad) / len(clean)
    assert auc(scores, labels).value == pytest.approx(wanted)
    rates = (np.arange(2 * len(clean)) + 0.5) / (2 * len(clean))
    assert recall_at(scores, labels, rates).mean() == pytest.approx(wanted)


def test_sliced_wasserstein_of_a_shift():
    x = np.random.default_rng(0).normal(size=(50, 4))
    assert sliced_wasserstein(x, x + 1) == pytest.approx(1, rel=0.1)


def test_the_rule_for_shapes():
    images = -np.ones((6, 1, 12, 12))
    images[1:, 0, :3, :3] = 1
    images[2, 0, 5:8, :3] = 1  # a duplicate
    images[3, 0, 3, 0] = 1  # too tall
    images[4, 0, 1, 1] = images[4, 0, 0, 0] = -1  # two pixels off
    images[5, 0, 1, 1], images[5, 0, 9, 9] = -1, 1  # one off, and a speck
    assert Shapes().hallucinated(images).tolist() == [False, False, True, True, True, False]


@pytest.mark.parametrize("kind", PROBLEMS)
def test_true_samples_pass_and_each_network_trains(kind):
    data = PROBLEMS[kind].draw(100, np.random.default_rng(0))
    assert not PROBLEMS[kind].hallucinated(data).any()
    recipe = Recipe(**vars(RECIPES[kind][1]) | {"updates": 2, "batch": 2})
    found = sample(train(data, recipe).model(), [0], Schedule(steps=2).levels())
    assert found.x.shape == (1, *data.shape[1:])


def test_a_collapsed_model_fails_the_validity_gate():
    fair = {"bad": np.arange(10) < 1, "data_rate": 0, "data_gap": 0.05}
    assert Trial(0, fair).fault is None
    assert "0.0% of seeds" in Trial(0, fair | {"bad": np.zeros(10)}).fault
    assert "total variation" in Trial(0, fair | {"data_gap": 0.8}).fault


@pytest.mark.gpu
@pytest.mark.parametrize("name", METHODS)
def test_cuda_agrees_with_the_cpu(name, task):
    model = Model(exact_grid, (2,), device="cuda", dtype=torch.float64)
    found, wanted = (
        getattr(methods, name)(t, range(50)) for t in (Task(model, task.thresholds), task)
    )
    assert found.x == pytest.approx(wanted.x, abs=1e-6)


@pytest.mark.gpu
def test_training_on_cuda_agrees_with_the_cpu():
    data, levels = GRID.draw(100, np.random.default_rng(0)), Schedule(steps=5).levels()
    models = [train(data, recipe_for((2,), 5), device=d).model(d) for d in ("cpu", "cuda")]
    assert np.allclose(*(sample(model, range(5), levels).x for model in models), atol=1e-3)
