import numpy as np
import pytest
import torch
from pytest import approx  # noqa: PT013

from optatlas.core.checkpoints import checkpointing
from optatlas.core.errors import InputError
from optatlas.emulators.metrics import errors, superiority
from optatlas.emulators.model import Emulator
from optatlas.emulators.model_files import ARCHITECTURES, load_emulator, save_emulator
from optatlas.emulators.networks.layers import pad
from optatlas.emulators.problems import fourier_states, set_up
from optatlas.emulators.schemes import advect
from optatlas.emulators.settings import Domain, Problem, Size, Training
from optatlas.emulators.training import learning_rate, train_emulator, unrolled_loss
from optatlas.emulators.windows import Windows
from optatlas.formats.functions import load_function
from optatlas.studies.emulators.keys import CASE_TRAINING, METHODS

BUILD = {name: load_function(method.target) for name, method in METHODS.items()}
PAPER_COUNTS = {
    "convnet": 31757,
    "resnet": 32943,
    "dilated_resnet": 31777,
    "unet": 27193,
    "fno": 32527,
    "transformer": 28869,
}
SMALL = Size(width=4, depth=1, modes=3)


def waves(count, steps, grid=(16,), **states):
    u = fourier_states(count, np.random.default_rng(count), grid=grid, **states)
    return advect(u, steps, -0.6, "explicit")


def test_every_method_can_be_reloaded():
    assert set(ARCHITECTURES) == set(METHODS)


@pytest.mark.parametrize("name", PAPER_COUNTS)
def test_paper_networks_have_their_parameter_counts_and_train(name):
    model = train_emulator(BUILD[name], waves(4, 1, (100,)), Training(updates=2))
    assert sum(parameter.numel() for parameter in model.parameters()) == PAPER_COUNTS[name]
    assert all(parameter.grad.abs().sum() > 0 for parameter in model.parameters())


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize(
    "boundary", [("wall",), ("periodic", "open"), ("periodic", "wall", "open")], ids="-".join
)
def test_any_grid_trains_and_reloads(name, boundary, tmp_path):
    grid = (7, 10, 5)[: len(boundary)]
    domain = Domain(grid=grid, boundary=boundary, channels=("a", "b"), constants=("c",))
    data = np.random.default_rng(0).normal(size=(2, 3, 3, *grid))
    if name in ("equation", "hybrid"):  # a search through pure noise is slow
        data = data[:, :1] * 0.9 ** np.arange(3).reshape(3, 1, *[1] * len(grid))
    settings = {"size": Size() if name == "stencil" else SMALL.replace(depth=2), "domain": domain}
    if name == "transformer" and len(grid) > 1:
        with pytest.raises(InputError, match="takes 1-D grids"):
            train_emulator(BUILD[name], data, **settings)
        return
    model = train_emulator(BUILD[name], data, CASE_TRAINING.replace(updates=2), **settings)
    save_emulator(tmp_path, model, name)
    rollout = model.rollout(data[:, 0], 2)
    assert np.array_equal(load_emulator(tmp_path).rollout(data[:, 0], 2), rollout)
    assert np.isfinite(rollout).all()
    assert rollout[:, 2, 2] == approx(data[:, 0, 2])


@pytest.mark.parametrize("name", ["convnet", "resnet", "dilated_resnet", "unet", "fno"])
def test_periodic_networks_commute_with_shifts(name):
    model = Emulator(BUILD[name], Domain.periodic((8, 12)), SMALL)
    u = torch.randn(1, 1, 8, 12)
    torch.testing.assert_close(model(u.roll((2, 4), (2, 3))), model(u).roll((2, 4), (2, 3)))


@pytest.mark.parametrize("reach", [1, 4])
@pytest.mark.parametrize(
    ("kind", "mode"), [("periodic", "wrap"), ("wall", "constant"), ("open", "edge")]
)
def test_padding_agrees_with_numpy(kind, mode, reach):
    x = np.arange(15.0).reshape(1, 1, 3, 5)
    expected = np.pad(x, [(0, 0), (0, 0), (reach, reach), (reach, reach)], mode)
    assert np.array_equal(pad(torch.tensor(x), reach, (kind, kind)), expected)


@pytest.mark.parametrize("name", ["stencil", "multiplier"])
@pytest.mark.parametrize("training", [Training(), CASE_TRAINING], ids=["plain", "standardised"])
def test_least_squares_recovers_a_linear_scheme(name, training):
    scales = np.array([1e4, 1e-3] if training.standardise else [1, 1])[:, None, None]
    train, test = (waves(n, 3, (8, 9), modes=2, channels=2, offset=1) * scales for n in (12, 2))
    found = train_emulator(BUILD[name], train, training).rollout(test[:, 0], 3)
    assert found / scales == approx(test / scales, abs=1e-4)


def test_a_network_beats_the_solver_that_taught_it():
    setup, rng = set_up(Problem(equation="advection")), np.random.default_rng(0)
    data, states = setup.coarse(setup.states(300, rng), 1), setup.states(10, rng)
    size = Size(width=8, depth=4, modes=8)
    model = train_emulator(BUILD["fno"], data, Training(updates=400), size=size)
    frames = (solver(states, 10) for solver in (model.rollout, setup.coarse, setup.reference))
    xi = superiority(*frames, "rmse")
    assert xi[1] == approx(1, abs=0.03)
    assert xi[10] < 0.8


def test_unrolled_gradients_pass_through_every_step():
    model = Emulator(
        lambda shape, size: torch.nn.Conv1d(1, 1, 1, bias=False), Domain.periodic((4,)), SMALL
    )
    torch.nn.init.constant_(model.network.weight, 2.0)
    loss = unrolled_loss(model, torch.ones(3, 1, 1, 4))  # (w − 1)² + (w² − 1)²
    loss.backward()
    assert (loss.item(), model.network.weight.grad.item()) == (10, 26)


def test_the_schedule_rises_and_decays():
    training = Training(updates=100, rate=2, warmup=0.2)
    assert [learning_rate(i, training) for i in (9, 20, 60, 100)] == approx([1, 2, 1, 0])


def test_validation_chooses_the_checkpoint():
    """Training learns a decay that the validation data lacks, so an early checkpoint is best."""

    def scaling(shape, size):
        layer = torch.nn.Conv1d(1, 1, 1, bias=False)
        torch.nn.init.zeros_(layer.weight)
        return layer

    still = np.ones((2, 2, 1, 4))
    data, training = still * [[[1]], [[0.5]]], Training(updates=20, rate=0.03, increment=True)
    models = [
        train_emulator(scaling, data, training.replace(checks=n), validation=still) for n in (0, 10)
    ]
    last, chosen = (errors(model.rollout(still[:, 0], 1), still)[0, 1] for model in models)
    assert chosen < last / 4


def test_an_interrupted_training_resumes_to_the_same_weights(tmp_path):
    calls = []

    def interrupt(*_):
        calls.append(1)
        if len(calls) == 4:
            raise KeyboardInterrupt

    def build(shape, size):
        network = BUILD["convnet"](shape, size)
        network.register_forward_hook(interrupt)
        return network

    def train(builder):
        return train_emulator(builder, waves(30, 2), Training(updates=6), size=SMALL).state_dict()

    with pytest.raises(KeyboardInterrupt), checkpointing(tmp_path, 0):
        train(build)
    with checkpointing(tmp_path, 0):
        resumed = train(build)
    assert len(calls) == 7
    torch.testing.assert_close(resumed, train(BUILD["convnet"]), rtol=0, atol=0)


def test_a_small_pool_gives_true_windows_from_all_the_data():
    data = np.arange(20 * 30.0).reshape(20, 30, 1, 1).repeat(4, 3)
    windows = Windows(data, 3, 4, seed=0, pool_bytes=16 * 24)
    drawn = np.concatenate([windows.draw(update, 3)[:, :, 0, 0].T for update in range(200)])
    assert windows.pool().nbytes <= 16 * 24
    assert (np.diff(drawn) == 1).all()
    assert (drawn[:, 0] // 30 == drawn[:, 2] // 30).all()
    assert set(drawn[:, 0] // 30) == set(range(20))
    assert np.array_equal(Windows(data, 3, 4, 0, 16 * 24).draw(77, 3), windows.draw(77, 3))


def test_a_card_never_runs_code_and_damage_is_named(tmp_path):
    model = Emulator(BUILD["convnet"], Domain.periodic((8,)), SMALL)
    save_emulator(tmp_path, model, "mine")
    with pytest.raises(InputError, match=r"network=FILE\.py:mine"):
        load_emulator(tmp_path)
    with pytest.raises(InputError, match=r"takes \[sample, 1, 8\]"):
        load_emulator(tmp_path, BUILD["convnet"]).rollout(np.ones((2, 8)), 1)
    (tmp_path / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match="damaged"):
        load_emulator(tmp_path, BUILD["convnet"])


@pytest.mark.gpu
@pytest.mark.parametrize("name", METHODS)
def test_training_on_cuda(name):
    data, size = waves(4, 2), Size() if name == "stencil" else SMALL
    training = CASE_TRAINING.replace(updates=2)
    models = [
        train_emulator(BUILD[name], data, training, size=size, device=d) for d in ("cpu", "cuda")
    ]
    assert models[1].rollout(data[:, 0], 1) == approx(models[0].rollout(data[:, 0], 1), abs=1e-2)
