import itertools
import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist, pdist

from optatlas.core.errors import InputError
from optatlas.extent import kernels, network
from optatlas.extent.cloud_files import read_clouds
from optatlas.extent.exact import SOLVERS
from optatlas.extent.families import clouds, whiten_batch
from optatlas.extent.kernels import Task, find_kernel, relaxed_points
from optatlas.extent.measures import apply_case
from optatlas.extent.network import KernelNetwork, OutlineNetwork, best_points, mean_points
from optatlas.extent.outline_loss import expected_error
from optatlas.extent.outlines import matched, matching
from optatlas.extent.settings import SHAPE_MODELS, NetworkSpec, ShapeTraining
from optatlas.extent.shape_models import decode, encode, labelled, shape_clouds, train_shape_model
from optatlas.extent.training import staggered, train_network
from optatlas.extent.widths import Cloud, even_directions, widths
from optatlas.pipeline.config import load_config
from tests.cases import run_case

CLASSICAL = [kernels.grid, kernels.nearest, kernels.greedy, kernels.construction]
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def draw(family, n=300, d=2, count=1, seed=0):
    return clouds([family], count, n, d, np.random.default_rng(seed))


@pytest.fixture(scope="module")
def published():
    return train_network(NetworkSpec(tuned=False, steps=250))


def test_width_error_and_the_rim():
    square = Cloud([[0, 0], [1, 0], [1, 1], [0, 1]])
    assert square.width_error([0, 1, 2]) == pytest.approx(1 / 2, abs=0.005)
    thin = Cloud(square.points * [1e6, 1])
    assert thin.width_error([0, 2]) > 0.99
    cloud = Cloud(draw("heavy", d=3)[0])
    assert set(cloud.rim) == set(ConvexHull(cloud.points).vertices)
    np.testing.assert_allclose(abs(whiten_batch(cloud.points[None])[0]), abs(cloud.whitened))


def test_classical_kernels_on_a_circle():
    cloud = Cloud(even_directions(1600, 2) * [50, 1] + 5e6)
    for method in CLASSICAL:
        error = cloud.width_error(find_kernel(method, Task(cloud, 16)))
        assert error == pytest.approx(1 - np.cos(np.pi / 16), abs=0.002)
    sites, cloud = 3 * even_directions(9, 3), Cloud(draw("box", d=3)[0])
    assert list(kernels.nearest(Task(cloud, 9))) == list(cdist(sites, cloud.whitened).argmin(1))


@settings(max_examples=25)
@given(st.integers(0, 999), st.integers(4, 40), st.floats(1e-3, 0.5))
def test_the_construction_keeps_its_bound(seed, size, eps):
    points, tested = draw("mixture", 50, seed=seed)[0], even_directions(200, 2)
    few = relaxed_points(points, even_directions(size, 2), eps)
    loss = (tested @ points.T).max(1) - (tested @ few.T).max(1)
    assert -1e-12 <= loss.min() <= loss.max() <= (eps + np.pi / size) * pdist(points).max()


def test_a_wrong_kernel_is_refused():
    task = Task(Cloud(draw("box")[0]), 4)
    for answer, message in (([0, 300], "below 300"), ([0.5], "float64"), (range(5), "5 points")):
        with pytest.raises(InputError, match=message):
            find_kernel(lambda _, answer=answer: list(answer), task)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("keys", [{}, {"tuned": False}, {"processor": "transformer"}])
def test_order_repeats_padding_and_streaming_change_nothing(keys, device, monkeypatch):
    torch.manual_seed(0)
    model, points = KernelNetwork(NetworkSpec(**keys)).to(device), draw("box", 30)[0]
    x = torch.tensor(points[None], dtype=torch.float32, device=device)
    few, mask = model(x), torch.arange(35, device=device)[None] < 30
    for other in (
        model(x.flip(1)),
        model(x.repeat(1, 3, 1)),
        model(torch.cat([x, 9 + x[:, :5]], 1), mask),
    ):
        torch.testing.assert_close(other, few, atol=1e-4, rtol=0)
    few, rows, along = few[0].detach().cpu().numpy(), model.kernel(points), even_directions(50, 2)
    assert (widths(few, along) <= widths(points, along) + 1e-6).all()
    monkeypatch.setattr(network, "ROWS", 7)
    np.testing.assert_allclose(model.kernel(points, relaxed=True), few, atol=1e-4)
    np.testing.assert_array_equal(model.kernel(points), rows)


def test_the_matching_staggers_its_gaps_and_wastes_no_point():
    assert list(matching(np.array([[9, 8], [0, 0], [7, 1]]))) == [0, 2]
    circle = Cloud(even_directions(1600, 2))
    error = circle.width_error(matched(Task(circle, 16)))
    assert error == pytest.approx((1 - np.cos(np.pi / 15)) / 2, abs=0.001)
    octagon = Cloud(np.vstack([even_directions(40, 2)[[0, 1, 2, 3, 4, 15, 25, 39]], [[0, 0]]]))
    assert list(matched(Task(octagon, 8))) == list(range(8))
    sphere, even = Cloud(even_directions(3000, 3)), even_directions(64, 3)
    moved = staggered(torch.tensor(even), 100, 0).numpy()
    assert sphere.width_error(moved) < 0.8 * sphere.width_error(even)


def test_the_expected_error_is_that_of_all_draws():
    scores = torch.tensor(np.random.default_rng(0).normal(size=(1, 4, 2)))
    leaders = torch.tensor([[[0, 1, 2, 3], [3, 2, 1, 0]]])
    gaps = torch.tensor([[[0, 0.01, 0.02, 0.05], [0, 0.02, 0.03, 0.04]]]).double()
    chances = scores[0].softmax(0)
    draws = {(i, j): chances[i, 0] * chances[j, 1] for i in range(4) for j in range(4)}
    moment = sum(  # the two ends of a width are taken as independent
        draws[a] * draws[b] * (gaps[0, 0, min(a)] + gaps[0, 1, 3 - max(b)]) ** 8
        for a, b in itertools.product(draws, draws)
    )
    assert expected_error(scores, leaders, gaps) == pytest.approx(moment ** (1 / 8))


@pytest.mark.parametrize("device", DEVICES)
def test_the_outline_network_ignores_inner_points_order_and_padding(device, tmp_path):
    train_network(NetworkSpec(extremes=True, steps=3, size=8), device=device).save(tmp_path)
    model, points = KernelNetwork.load(tmp_path, device), Cloud(draw("ball")[0]).whitened
    assert isinstance(model, OutlineNetwork)
    few = np.unique(model.kernel(points, relaxed=True), axis=0)
    assert len(few) == 8
    other = torch.tensor(np.vstack([points[::-1], points / 2, points + 9])[None], device=device)
    found = model(other, torch.arange(900, device=device)[None] < 600)[0].cpu().numpy()
    np.testing.assert_array_equal(np.unique(found, axis=0), few)


def test_the_published_network_learns_and_takes_thin_clouds(published, tmp_path):
    published.save(tmp_path)
    loaded, fresh = KernelNetwork.load(tmp_path), KernelNetwork(published.spec)

    def error(method, model):
        tested = map(Cloud, draw("thin", 1000, count=8))
        return np.mean([c.width_error(method(Task(c, 16, network=model))) for c in tested])

    assert error(best_points, loaded) < error(mean_points, loaded) < 0.15
    assert error(mean_points, fresh) > 0.5
    with pytest.raises(InputError, match="takes 2 coordinates"):
        loaded.kernel(draw("box", d=3)[0])
    (tmp_path / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match=r"model\.safetensors: is damaged"):
        KernelNetwork.load(tmp_path)


@pytest.mark.parametrize("kind", SOLVERS)
def test_labels_decode_to_the_exact_shape(kind):
    points = draw("mixture", 40, 3)[0]
    exact = SOLVERS[kind](points)
    again = decode(kind, encode(exact), np.zeros(3), 1.0)
    assert again.size == pytest.approx(exact.size)
    assert again.enclosing(points).size == pytest.approx(exact.size)


def test_a_frozen_processor_passes_gradients_and_stays_as_it_was(published):
    sizes, batch = ShapeTraining(steps=150), shape_clouds("ellipsoid", 32, 32, 2, 0)
    data = labelled("ellipsoid", batch)
    model = train_shape_model("ellipsoid", "frozen", published, data, sizes)
    torch.testing.assert_close(model.network.state_dict(), published.state_dict())
    assert model.encoder[0].weight.grad.any()
    found = model(torch.tensor(data[0]).float()).detach().numpy()
    assert ((found - data[1]) ** 2).sum() < 0.5 * data[1].var(0).sum() * 32
    moved = 100 * batch + 5e6
    for raw, points in zip(model.predict(moved), moved, strict=True):
        assert not raw.enclosing(points).outside(points).any()


@pytest.mark.parametrize("device", DEVICES)
def test_the_models_of_the_paper_size_take_two_steps(device):
    paper = load_config({"benchmarks": ["extent"], "size": "paper"}).benchmarks["extent"]
    brief = {"steps": 2, "batch": 1, "points": 16}
    specs = [paper.problems[name].spec(tuned=True) for name in ("2d-k16-transformer", "5d-k200")]
    for spec in (*specs, NetworkSpec(**dict(paper.shapes.latent), tuned=False)):
        model = train_network(spec.replace(**brief), device=device)
        assert model.head[0].weight.grad.isfinite().all()
    batch = shape_clouds("shell", 2, 16, 2, 0)
    for variant in SHAPE_MODELS:
        sizes, data = paper.shapes.replace(**brief), labelled("shell", batch)
        shell = train_shape_model("shell", variant, model, data, sizes, 0, device).predict(batch)[0]
        assert 0 <= shell.inner_radius <= shell.outer_radius < 10


def test_a_forced_case_on_the_bunny_and_its_saved_network(public_data, tmp_path):
    bunny = public_data / "extent/bunny.ply"
    case = run_case(tmp_path, "extent", bunny, method="network", network={"steps": 20})
    found = json.loads((case / "extent.json").read_text())
    assert found["ball"]["radius"] == pytest.approx(0.1000814, rel=1e-6)
    assert -0.05 < found["raw"]["network"]["ball"]["gap"] < 1e-9
    kernel = pd.read_csv(case / "kernel.csv").to_numpy()
    assert len(kernel) <= 64
    assert Cloud(read_clouds(bunny).points[""]).width_error(kernel) <= 0.05

    options = dict.fromkeys(["columns", "cloud_id", "key", "kernel_size", "directions"])
    apply_case(
        case, public_data / "extent", out := tmp_path / "all.json", SimpleNamespace(**options)
    )
    every = json.loads(out.read_text())["clouds"]
    assert every["points_agisoft.xyz"]["ball"]["radius"] == pytest.approx(21.038020)
