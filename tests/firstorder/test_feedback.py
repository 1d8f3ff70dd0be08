import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from optatlas.core.errors import InputError
from optatlas.firstorder.feedback import schemes
from optatlas.firstorder.feedback.advisor import advise, measured_eps, recommend
from optatlas.firstorder.feedback.functions import TorchProblem
from optatlas.firstorder.feedback.problems import Linear
from optatlas.firstorder.feedback.rates import Setting
from optatlas.firstorder.feedback.search import search, stated_rate
from optatlas.firstorder.feedback.simulation import best_run, simulate, worst_values
from optatlas.formats.libsvm import read_examples
from optatlas.numerics.compressors import Compression, Compressor
from optatlas.studies.error_feedback.gradients import recorded
from optatlas.studies.error_feedback.keys import Source
from optatlas.studies.error_feedback.sources import find_constants, load_problem
from speed.error_feedback import pepit_rate

THREE = ("ef", "ef21", "cgd")
KNOWN = [  # kappa, eps, then step and rate for EF, then for CGD
    (2, 0.01, 1.09090909, 0.2500000000, 1.29032258, 0.1758584807),
    (2, 0.81, 0.07017544, 0.9321832118, 1.02564103, 0.9000657462),
    (10, 0.25, 0.60606061, 0.8848082906, 1.29032258, 0.8751300728),
    (100, 0.25, 0.66006601, 0.9868711662, 1.32890365, 0.9867551131),
    (100, 0.99, 0.00497540, 0.9999004969, 1.00248739, 0.9998995019),
]


@pytest.mark.parametrize("row", KNOWN)
@pytest.mark.parametrize("scheme", THREE)
def test_formula_sdp_pepit_and_worst_case_agree_with_known_rates(scheme, row):
    setting, (step, rate) = (
        Setting(scheme, 3 / row[0], 3, row[1]),
        row[4:] if scheme == "cgd" else row[2:4],
    )
    assert 3 * setting.best_step == pytest.approx(step, abs=1e-8)
    assert [setting.best_rate, setting.rate(setting.best_step)] == pytest.approx(
        [rate] * 2, abs=1e-9
    )
    assert stated_rate(setting) == pytest.approx(rate, abs=1e-6)
    assert pepit_rate(Setting(scheme, 1 / row[0], 1, row[1])) == pytest.approx(rate, abs=1e-6)
    values = worst_values(setting, 10)
    np.testing.assert_allclose(values[1:] / values[:-1], rate, atol=1e-9, rtol=0)


def test_limits_and_other_steps():
    assert {round(Setting(s, 1, 4, 0).best_rate, 12) for s in (*THREE, "gd")} == {0.36}
    assert [search(Setting(s, 2, 2, 0.25)).rate for s in THREE] == pytest.approx([0.5, 0.5, 0.25])
    setting = Setting("ef", 0.1, 1, 0.25)
    assert setting.rate(np.array([0.9, 1.1]) * setting.best_step) == pytest.approx(
        [0.895794, 1], abs=1e-6
    )
    assert setting.stability_limit == pytest.approx(1.1 * setting.best_step)
    with pytest.raises(InputError, match="0 < mu <= L"):
        Setting("ef", 2, 1, 0.5)


@pytest.mark.parametrize("scheme", THREE)
def test_the_search_finds_the_rate_and_a_function_that_real_rounds_obey(scheme):
    setting = Setting(scheme, 0.1, 1, 0.25)
    found = search(setting, step := 0.8 * setting.best_step)
    assert found.rate == pytest.approx(setting.rate(step), abs=1e-5)
    assert min(found.multipliers.values()) > -1e-9
    assert search(setting, 1.05 * setting.stability_limit).P is None
    rng, size = np.random.default_rng(0), len(found.P)
    bend, gain, x, u = rng.uniform([0.1, 0.5, -1, -1], [1, 1.5, 1, 1], (2000, 4)).T

    def value(x, u):
        z = np.array([x, bend * x, u])[:size]
        return np.einsum("in,ij,jn->n", z, found.P, z) + found.p * bend * x * x / 2

    move, later = getattr(schemes, scheme)(bend * x, u, step, lambda v: gain * v)
    if scheme == "ef21":
        move = step * u
        later = u + gain * (bend * (x - move) - u)
    assert (value(x - move, later) <= found.rate * value(x, u) + 1e-7).all()


@given(
    arrays(float, st.sampled_from([(1,), (7,), (3, 4), (2, 3, 2)]), elements=st.integers(-9, 9)),
    st.sampled_from(["topk:2", "topk:30%", "sign", "rank:1", "rank:9", "none"]),
)
def test_every_deterministic_compressor_keeps_its_eps(v, name):
    rule = Compressor.parse(name)
    sent = Compression(rule, [v.shape])(v.reshape(1, 1, -1))
    assert np.square(sent - v.ravel()).sum() <= rule.eps(v.shape) * np.square(v).sum() + 1e-9


def test_known_errors_payloads_and_bad_names():
    v, rule = np.array([3.0, 0, -1, 2]), Compressor.parse
    assert measured_eps(rule("sign"), (4,), [v, 0 * v]) == pytest.approx([1 - 36 / (4 * 14)])
    assert measured_eps(rule("Rand-K: 25%"), (4,), [v] * 2000).mean() == pytest.approx(
        0.75, abs=0.02
    )
    assert measured_eps(rule("powersgd:1"), (2, 2), [v] * 20)[-1] == pytest.approx(
        measured_eps(rule("rank:1"), (2, 2), [v])[0]
    )
    names = ("topk:1%", "randk:1%", "sign", "rank:2", "none")
    assert [rule(name).payload((10, 70)) for name in names] == [56, 28, 92, 640, 2800]
    for name in ("topk", "topk:0", "topk:0.1", "topk:200%", "rank:5%", "sign:1", "tpok:1"):
        with pytest.raises(InputError, match=r"compressor|needs"):
            rule(name)


def test_on_three_unlike_workers_cgd_diverges_and_feedback_converges():
    a = torch.tensor([[-3.0, 2, 2], [2, -3, 2], [2, 2, -3]])
    problem, top = (
        TorchProblem(lambda x: (a @ x) ** 2 + x @ x / 4, np.ones(3)),
        Compressor("topk", 1),
    )
    assert problem.curvature() == pytest.approx((0.5, 34.5))
    (run,) = simulate(problem, schemes.cgd, top, [0.005], 20)
    assert run.gap == pytest.approx((1 + 11 * 0.005 / 6) ** 40)
    for scheme in (schemes.ef, schemes.ef21):
        x, memory, compress = np.ones(3), np.zeros((1, 3, 3)), Compression(top, [(3,)])
        for _ in range(3300):
            g = 2 * (a.numpy() @ x)[:, None] * a.numpy() + x / 2
            move, memory = scheme(g[None], memory, 0.005, compress)
            x = x - move[0].mean(0)
        assert 1e-9 < np.linalg.norm(x) < 1e-8


@pytest.mark.parametrize("loss", ["logistic", "squared", "squared_hinge", "huber"])
def test_linear_losses_agree_with_torch(loss):
    rng = np.random.default_rng(0)
    features, labels, w = rng.normal(size=(11, 3)), rng.choice([-1.0, 1], 11), rng.normal(size=3)
    x, y = torch.tensor(w, requires_grad=True), torch.tensor(labels)
    m, f = torch.tensor(features) @ x, torch.nn.functional
    losses = {"logistic": f.softplus(-y * m), "squared": (m - y) ** 2 / 2}
    losses |= {"squared_hinge": (1 - y * m).relu() ** 2, "huber": f.huber_loss(m, y)}
    (value := losses[loss].mean() + 0.05 * x @ x).backward()
    problem = Linear(features, labels, loss, 0.1, workers=3, split="unlike")
    assert problem.values(w[None])[0] == pytest.approx(value.item())
    np.testing.assert_allclose(problem.gradients(w[None])[0].mean(0), x.grad)


def test_tuned_feedback_on_a1a_takes_the_known_rounds(public_data):
    examples = read_examples(public_data / "firstorder/libsvm/a1a")
    problem, top = Linear(examples.features, examples.signs()), Compressor("topk", 12)
    advice = advise(*problem.curvature(), top, problem.shape)
    for name, multiple, rounds in (
        ("ef", 64, 170),
        ("ef21", 64, 240),
        ("cgd", 2, 2160),
    ):
        (run,) = simulate(
            problem, getattr(schemes, name), top, [multiple * advice[name].step], 3000
        )
        assert run.rounds == pytest.approx(rounds, rel=0.15)
        assert run.rounds < advice[name].rounds


def test_advice_says_what_is_not_certified():
    certified = lambda *a, **k: [n for n, x in advise(0.1, 1, *a, **k).items() if x.certified]  # noqa: E731
    assert certified("topk:3", 4) == ["ef21", "ef", "cgd", "gd"]
    assert certified("topk:3", 4, workers=2) == ["ef21", "gd"]
    assert certified("powersgd:1", 9) == ["gd"]
    assert certified("sign", 4, local=True) == []
    advice = advise(0.1, 1, "topk:3", 4)["ef"]
    assert advice.bytes == 24 * math.ceil(math.log(1e-6) / math.log(0.8848082906))


def test_the_advisor_recommends_ef21_for_unlike_workers(public_data):
    examples, top = read_examples(public_data / "firstorder/libsvm/a1a"), Compressor("topk", 12)
    problem = Linear(examples.features, examples.signs(), workers=5, split="unlike")
    runs = {
        name: best_run(simulate(problem, getattr(schemes, name), top, [0.06, 0.25, 1], 1000))
        for name in THREE
    }
    assert recommend(runs) == ["ef21", "ef", "cgd"]
    assert runs["ef21"].gap <= 1e-6 < 1e-4 < runs["ef"].gap


def test_recorded_gradients(tmp_path):
    np.save(tmp_path / "g.npy", [[1.0, 1, 1, 1], [0, 0, 5, 0], [0, 0, 0, 0]])
    found = recorded(tmp_path / "g.npy", Compressor("topk", 1), (4,))
    assert found == {"count": 2, "mean": 0.375, "largest": 0.75}
    with pytest.raises(InputError, match="holds 12 numbers"):
        recorded(tmp_path / "g.npy", Compressor("topk", 1), (5,))


def test_other_inputs_and_bad_ones(tmp_path):
    def constants(name, text, **keys):
        (tmp_path / name.partition(":")[0]).write_text(text)
        source = {key: field.default for key, field in Source.model_fields.items()}
        source |= {"input": str(tmp_path / name), "start": tmp_path / "x.npy", **keys}
        return find_constants(source, load_problem(source))

    np.save(tmp_path / "x.npy", np.ones(2))
    assert constants("a.yaml", "mu: 1e-2\nL: 4\nsize: 1e3").shape == (1000,)
    found = constants("f.py:f", "def f(x):\n    return x[0] ** 2 + 3 * x[1] ** 2")
    assert (found.mu, found.L, found.local) == pytest.approx((2, 6, True))
    found = constants("a.csv", "a;b;y\n1;0;0,5\n0;2;1\n0;0;3", l2=0)
    assert (found.mu, found.L) == pytest.approx((1 / 3, 4 / 3))
    for name, text, keys, message in (
        ("a.yaml", "mu: 1\nl: 4", {}, "did you mean 'L'"),
        ("a", "1 1:1\n-1 2:1\n", {"l2": 0}, "raise l2"),
        ("a", "1 1:1\n-1 2:1\n", {"workers": 3}, "2 rows to share"),
        ("g.py:f", "def f(x):\n    return x @ x", {"workers": 2}, "one loss for each worker"),
        ("h.py:f", "def f(x):\n    return 1.0", {}, "must return a scalar tensor"),
    ):
        with pytest.raises(InputError, match=message):
            constants(name, text, **keys)
