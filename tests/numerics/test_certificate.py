import json
import math

import numpy as np
import pytest
import torch
from torch import nn

from optatlas.core.errors import InputError
from optatlas.numerics.certificate import certify_products
from optatlas.numerics.hessian import as_function, certify, certify_model, load_objective
from optatlas.numerics.lanczos import extreme_eigenpair


def diagonal(spectrum, **options):
    return certify_products(0.0, np.zeros(len(spectrum)), lambda v: spectrum * v, **options)


@pytest.mark.parametrize("size", [1, 2, 60])
def test_lanczos_agrees_with_a_dense_solver(size):
    matrix = np.random.default_rng(size).standard_normal((size, size))
    matrix += matrix.T
    for largest, expected in enumerate(np.linalg.eigvalsh(matrix)[[0, -1]]):
        pair = extreme_eigenpair(matrix.dot, size, largest=bool(largest))
        assert pair.value == pytest.approx(expected, abs=1e-10)
        assert np.linalg.norm(matrix @ pair.vector - pair.value * pair.vector) < 1e-6


def test_no_planted_saddle_passes():
    spectrum = np.append(-0.0101, np.linspace(0, 1, 499))
    verdicts = {diagonal(spectrum, gamma=0.01, seed=seed).verdict for seed in range(200)}
    assert verdicts == {"saddle"}


def test_a_short_run_is_inconclusive_and_a_long_one_passes():
    spectrum = np.linspace(0, 1, 2000)
    assert diagonal(spectrum, gamma=0.01, max_products=20).verdict == "inconclusive"
    # The a priori count of Kuczynski and Wozniakowski is always enough.
    enough = 1 + math.ceil(math.log(2.75 * 2000 / 0.01**2) * math.sqrt(1 / 0.01) / 2)
    found = diagonal(spectrum, gamma=0.01, failure_probability=0.01, max_products=enough)
    assert found.verdict == "second-order stationary"


def test_the_direction_is_right_when_the_basis_is_not_kept():
    spectrum = np.append(-0.02, np.linspace(0, 1, 1999))
    found = diagonal(spectrum, gamma=0.01, memory=5 * 8 * 2000)
    assert found.verdict == "saddle"
    assert found.direction @ (spectrum * found.direction) == pytest.approx(-0.02, rel=1e-5)


@pytest.mark.parametrize("weights", [(1, -1.05), (-1.05, 1)])
def test_a_saddle_whose_largest_curvature_is_negative(weights):
    for seed in range(10):
        found = certify(lambda x: x**2 @ torch.tensor(weights) / 2, np.zeros(2), seed=seed)
        assert (found.verdict, found.least_eigenvalue) == ("saddle", pytest.approx(-1.05))


def test_other_verdicts_and_the_file(tmp_path):
    assert certify(lambda x: x.sum(), torch.zeros(3)).verdict == "not stationary"
    assert certify(lambda x: (x**4).sum(), torch.zeros(3)).verdict == "second-order stationary"
    certify(lambda x: -(x**2).sum(), torch.zeros(2, 3)).save(tmp_path / "c.json")
    stored = json.loads((tmp_path / "c.json").read_text())
    assert (stored["verdict"], np.shape(stored["direction"])) == ("saddle", (2, 3))


def test_a_float32_model_agrees_with_its_dense_hessian_and_is_left_alone():
    torch.manual_seed(0)
    layers = nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Tanh(), nn.Dropout(), nn.Linear(4, 1)
    model, x, y = nn.Sequential(*layers), torch.randn(20, 3), torch.randn(20, 1)
    before = {name: value.clone() for name, value in model.state_dict().items()}

    def loss(net):
        return nn.functional.mse_loss(net(x), y)

    found = certify_model(model, loss, eps=1e3, gamma=0.01)
    dense = torch.autograd.functional.hessian(*as_function(model, loss))
    assert found.least_eigenvalue == pytest.approx(float(torch.linalg.eigvalsh(dense)[0]), 1e-8)
    assert (found.verdict, found.warnings, model.training) == ("saddle", (), True)
    assert all(torch.equal(value, model.state_dict()[name]) for name, value in before.items())


def test_attention_is_examined_and_relu_is_flagged():
    model, x = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True), torch.randn(2, 3, 4)
    found = certify_model(model, lambda net: net(x)[..., 0].square().mean())
    assert "relu" in found.warnings[0]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("x * 2", r"must return a scalar tensor, not a tensor of shape \(2,\)"),
        ("1.0", "not a float"),
        ("x.sum() * 1j", "complex"),
        ("x.detach().sum()", "does not depend"),
        ("x.log().sum()", "NaN or infinite"),
        ("x[5]", "raised IndexError at f.py line 1"),
    ],
)
def test_a_faulty_function_is_named(tmp_path, body, message):
    (tmp_path / "f.py").write_text(f"def f(x): return {body}\n")
    with pytest.raises(InputError, match=f"f.py:f: .*{message}"):
        certify(load_objective(f"{tmp_path}/f.py:f"), np.zeros(2))


@pytest.mark.gpu
def test_a_point_on_the_gpu():
    assert certify(lambda x: -(x**2).sum(), torch.zeros(5, device="cuda")).verdict == "saddle"
