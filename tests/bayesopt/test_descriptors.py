import numpy as np
import pandas as pd
import pytest
from scipy.linalg import expm

from optatlas.bayesopt.gp import GaussianProcess
from optatlas.bayesopt.kernels import hamming_kernel
from optatlas.bayesopt.optimizer import Optimizer
from optatlas.bayesopt.space import Space
from optatlas.core.errors import InputError


def ligands(count, width):
    numbers = np.random.default_rng(0).standard_normal((count, width))
    table = pd.DataFrame(numbers * 10.0 ** np.arange(width), [f"L{i}" for i in range(count)])
    factors = {"ligand": list(table.index), "base": ["a", "b"]}
    return Space(factors, descriptors={"ligand": table}), numbers


def test_the_graphs_kernel_is_a_matrix_exponential():
    graph, levels = ligands(15, 3)[0].graphs[0], np.arange(15)
    weights = (graph.modes * (1 - graph.rates)) @ graph.modes.T
    assert weights.min() > 0
    heat = expm(-2 * (np.diag(weights.sum(1)) - weights))
    scale = np.sqrt(np.outer(heat.diagonal(), heat.diagonal()))
    assert graph.heat(2, levels, levels) == pytest.approx(heat / scale, abs=1e-7)


def test_with_no_diffusion_it_is_the_kernel_of_plain_labels():
    space = ligands(6, 2)[0]
    kernel = hamming_kernel(per_factor=False)(space, 1, None)
    theta = np.append([-1, -1, 50, -50], kernel.prior_mean[4:])
    features, points = kernel.features(space.listed), space.listed
    plain = np.exp(-np.exp(-1) * (points[:, None] != points).sum(2))
    assert kernel.matrix(theta, features, features) == pytest.approx(plain)


@pytest.mark.parametrize("described", [True, False])
def test_gradients_with_hundreds_of_levels(described):
    space, rng = ligands(300, 4)[0], np.random.default_rng(1)
    space = space if described else Space({"a": list("pq"), "b": [f"L{i}" for i in range(300)]})
    model = GaussianProcess(kernel := hamming_kernel()(space, 30, rng))
    points = space.sample(20, rng).repeat(2, 0)
    data = kernel.features(points), rng.standard_normal(40)
    theta = np.append(model.theta[:-1] + 0.3, 0)
    steps = 1e-5 * np.eye(len(theta))
    slopes = [
        (model.loss(theta + h, *data)[0] - model.loss(theta - h, *data)[0]) / 2e-5 for h in steps
    ]
    assert model.loss(theta, *data)[1] == pytest.approx(slopes, rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("count", [40, 20_000])
def test_untried_levels_are_predicted(count):
    space, numbers = ligands(count, 5)
    truth, optimizer = numbers[:, 0] - numbers[:, 1] ** 2 / 3, Optimizer(space, "max")
    for i in range(25):
        optimizer.tell({"ligand": f"L{i}", "base": "ab"[i % 2]}, truth[i] + i % 2)
    mean, _ = optimizer.predict({"ligand": f"L{i}", "base": "a"} for i in range(25, 40))
    assert np.corrcoef(mean, truth[25:40])[0, 1] > 0.9
    assert truth[int(optimizer.ask()[0]["ligand"][1:])] > np.quantile(truth, 0.8)


def test_molecules_are_alike_by_structure():
    alcohols = ["CCO", "CCCO", "CCCCO", "CC(C)CO"]
    arenes = ["c1ccccc1", "Cc1ccccc1", "Clc1ccccc1", "Cc1ccccc1C"]
    optimizer = Optimizer(Space({"solvent": {"type": "smiles", "levels": alcohols + arenes}}))
    for smiles, value in zip(alcohols[:3] + arenes[:3], [80, 76, 83, 20, 25, 18], strict=True):
        optimizer.tell({"solvent": smiles}, value)
    mean, _ = optimizer.predict([{"solvent": alcohols[3]}, {"solvent": arenes[3]}])
    assert mean[0] > mean[1] + 25


@pytest.mark.parametrize(
    ("factor", "known", "message"),
    [
        (["a", "b"], {"a": [1]}, "nothing is given for 'b'"),
        (["a", "b"], {"a": [1], "b": [1, 2]}, "as many numbers"),
        (["a", "b"], {"a": [1], "b": [1]}, "no number tells"),
        (["CCO", "C1CC", "XPhos"], "smiles", "cannot read 'C1CC', 'XPhos'"),
        ([1, 2, 3], {}, "only a categorical factor"),
    ],
)
def test_bad_descriptors_are_named(factor, known, message):
    with pytest.raises(InputError, match=f"descriptors of 'x': .*{message}"):
        Space({"x": factor}, descriptors={"x": known})
