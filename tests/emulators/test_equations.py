import json

import numpy as np
import pytest
import torch
from pytest import approx  # noqa: PT013
from scipy.integrate import solve_ivp

from optatlas.core.checkpoints import checkpointing
from optatlas.core.errors import InputError
from optatlas.emulators.equations.discovery import find_equation
from optatlas.emulators.equations.samples import KNOWN, simulate
from optatlas.emulators.equations.stepping import Stepper
from optatlas.emulators.equations.terms import Equation, Term
from optatlas.emulators.invariants import find_invariants
from optatlas.emulators.metrics import errors
from optatlas.emulators.model_files import load_emulator, save_emulator
from optatlas.emulators.networks.equation import equation
from optatlas.emulators.networks.fno import fno
from optatlas.emulators.networks.hybrid import hybrid
from optatlas.emulators.networks.multiplier import multiplier
from optatlas.emulators.networks.resnet import resnet
from optatlas.emulators.problems import fourier_states
from optatlas.emulators.schemes import advect
from optatlas.emulators.settings import Domain, Size
from optatlas.emulators.training import train_emulator
from optatlas.studies.emulators.keys import CASE_TRAINING

BRIEF, SMALL = CASE_TRAINING.replace(updates=3, checks=0), Size(width=4, depth=1, modes=3)


def share(model, data):
    """The last frame's error over persistence's."""
    last = model.rollout(data[:, 0], data.shape[1] - 1)[:, -1:]
    return errors(last, data[:, -1:]).mean() / errors(data[:, :1], data[:, -1:]).mean()


def diffused(grid, ends, source=lambda u: u - u**3, count=3, steps=10):
    """u_t = 0.01 Δu + source(u) on a unit box by SciPy. ``ends`` is fixed, or a mode of np.pad."""
    u = fourier_states(count, np.random.default_rng(1), grid=tuple(2 * n for n in grid), modes=2)
    u = u[(..., *[slice(None, None, 2) if ends == "wrap" else slice(n) for n in grid])]
    rim, core = [(0, 0)] * 2 + [(1, 1)] * len(grid), (..., *[slice(1, -1)] * len(grid))

    def rate(_, flat):
        v = np.pad(flat.reshape(u.shape), rim, "edge" if ends == "fixed" else ends)
        bends = [
            n**2 * (np.roll(v, 1, a) + np.roll(v, -1, a) - 2 * v) for a, n in enumerate(grid, 2)
        ]
        found = (0.01 * sum(bends) + source(v))[core]
        return (np.pad(found[core], rim) if ends == "fixed" else found).ravel()

    times = 0.05 * np.arange(steps + 1)
    frames = solve_ivp(rate, times[[0, -1]], u.ravel(), t_eval=times, rtol=1e-8, atol=1e-10).y.T
    kind = "periodic" if ends == "wrap" else "open"
    domain = Domain(grid=grid, boundary=[kind] * len(grid), dt=0.05, spacing=[1 / n for n in grid])
    return frames.reshape(-1, *u.shape).swapaxes(0, 1), domain


@pytest.mark.parametrize(
    ("name", "noise", "most"), [("KdV", 0, 1e-3), *((name, 0.01, 0.1) for name in KNOWN)]
)
def test_one_trajectory_gives_an_equation_for_other_states(name, noise, most):
    data, domain = simulate(name, 7, count=2, steps=30, noise=noise)
    model = train_emulator(equation, data[:1], CASE_TRAINING, domain=domain)
    assert share(model, data[1:]) < most
    if (name, noise) == ("KdV", 0):
        assert model.equation.lines(domain) == ["u_t = -u_xxx - 3 (u^2)_x"]


def test_another_solvers_equation_is_found_in_its_units(public_data):
    u = np.load(public_data / "emulators/ks1d_etdrk4.npz")["u"]
    domain = Domain.periodic((128,), dt=0.1, spacing=[60 / 128])
    assert find_equation(u, domain).lines(domain) == ["u_t = -u_xx - u_xxxx - 0.5 (u^2)_x"]


@pytest.mark.parametrize(
    ("grid", "ends"), [((24,), "reflect"), ((14, 12), "edge"), ((10, 9, 11), "fixed")]
)
def test_walls_of_each_kind_in_one_to_three_axes(grid, ends):
    data, domain = diffused(grid, ends)
    model = train_emulator(equation, data[1:], domain=domain)
    bends = " + ".join(f"0.01 u_{axis * 2}" for axis in "xyz"[: len(grid)])
    assert model.equation.lines(domain) == [f"u_t = u + {bends} - u^3"]
    assert share(model, data[:1]) < 1e-3


def test_shuffled_frames_give_no_good_equation():
    data, domain = simulate("Allen-Cahn", 0, count=2, steps=12)
    shuffled = data[:1, np.random.default_rng(0).permutation(13)]
    assert share(train_emulator(equation, shuffled, domain=domain), data[1:]) > 0.5


@pytest.mark.parametrize("points", [33, 1100])
def test_stiff_diffusion_between_walls_decays_as_it_should(points):
    """The small grid takes the matrix exponential, and the large one explicit steps."""
    heat = Equation(rates=[[(20.0, Term((0,), (2,)))]], closures=[("fixed", "fixed")])
    u = np.sin(np.linspace(0, np.pi, points))[None, None]
    after = Stepper(heat, Domain(grid=(points,), boundary=["wall"]))(u)
    assert after == approx(u * np.exp(-20 * (np.pi / (points - 1)) ** 2), abs=1e-5)


def test_a_network_learns_what_the_equation_leaves_over(tmp_path):
    data, domain = diffused((16,), "wrap", lambda u: 1 - 2 * np.abs(u), count=24, steps=5)
    training, size = CASE_TRAINING.replace(updates=200, rate=0.02), SMALL.replace(width=12)
    alone, both = (
        train_emulator(build, data[6:], training, size=size, domain=domain, validation=data[3:6])
        for build in (equation, hybrid)
    )
    assert share(both, data[:3]) < 0.6 * share(alone, data[:3])
    save_emulator(tmp_path, both, "hybrid")
    assert share(load_emulator(tmp_path), data[:3]) == share(both, data[:3])
    card = json.loads((tmp_path / "model.json").read_text())
    card["equation"]["rates"][0][0][1]["factors"] = [5]
    (tmp_path / "model.json").write_text(json.dumps(card))
    with pytest.raises(InputError, match="names a field or an axis that its domain lacks"):
        load_emulator(tmp_path)


def test_a_barely_trained_network_holds_walls_and_means(tmp_path):
    def rolled(ends):
        data, domain = diffused((12, 10), ends, lambda u: 0)
        save_emulator(
            tmp_path, train_emulator(resnet, data, BRIEF, size=SMALL, domain=domain), "resnet"
        )
        return load_emulator(tmp_path).rollout(data[:, 0] + 1, 8)[:, :, 0]

    u = rolled("fixed")
    assert (u[:, :, [0, -1]] == u[:, :1, [0, -1]]).all()
    assert (u[..., [0, -1]] == u[:, :1, :, [0, -1]]).all()
    assert np.ptp(u.mean((2, 3)), axis=1).min() > 1e-4
    assert np.ptp(rolled("edge").mean((2, 3)), axis=1).max() < 1e-5
    assert np.ptp(np.trapezoid(np.trapezoid(rolled("reflect"))) / 99, axis=1).max() < 1e-5


def test_only_what_the_data_keeps_is_enforced():
    data, domain = diffused((16,), "edge", lambda u: 0.01 * u)
    found = find_invariants(data, domain)
    assert (found.walls, found.means) == ((), ())
    data[:, 1:, 0, -1] = 2  # a solver that sets its wall in the first step
    model = train_emulator(resnet, data, BRIEF, size=SMALL, domain=domain)
    assert (model.rollout(data[:, 0], 2)[:, 1:, 0, -1] == 2).all()


@pytest.mark.parametrize("build", [fno, multiplier, equation])
def test_spectral_models_give_the_same_field_on_a_finer_grid(build):
    states = fourier_states(8, np.random.default_rng(0), grid=(36, 32), modes=2, offset=1)
    data = advect(states[..., ::3, ::2], 5, -0.4, "exact")
    model = train_emulator(build, data, BRIEF.replace(updates=20), size=SMALL)
    coarse, fine = model.rollout(data[:, 0], 3), model.rollout(states, 3)[..., ::3, ::2]
    assert np.abs(fine - coarse).max() < 0.01 * np.abs(coarse[:, 3] - coarse[:, 0]).max()
    with pytest.raises(InputError, match=r"takes \[sample, 1, 12, 16\]"):
        model.rollout(states[..., ::6, ::4], 1)


def test_an_interrupted_correction_resumes_to_the_same_weights(tmp_path):
    data, domain = diffused((16,), "wrap", lambda u: 1 - 2 * np.abs(u), steps=2)
    updates = []

    def interrupt(network, *_):
        if network.training and torch.is_grad_enabled():
            updates.append(1)
            if len(updates) == 4:
                raise KeyboardInterrupt

    def build(shape, size):
        (network := hybrid(shape, size)).register_forward_hook(interrupt)
        return network

    def train(builder):
        training, size = CASE_TRAINING.replace(updates=6), SMALL.replace(degree=1)
        keys = {"size": size, "domain": domain, "validation": data[:1]}
        return train_emulator(builder, data[1:], training, **keys).state_dict()

    with pytest.raises(KeyboardInterrupt), checkpointing(tmp_path, 0):
        train(build)
    with checkpointing(tmp_path, 0):
        resumed = train(build)
    assert len(updates) == 7
    torch.testing.assert_close(resumed, train(hybrid), rtol=0, atol=0)
