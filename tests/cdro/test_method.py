"""Known answers and oracles for the method, on the built-in model."""

import numpy as np
import pytest
import torch

from optatlas.training.cdro import methods, objective, responses, selector
from optatlas.training.cdro import policy as policies
from optatlas.training.cdro.examples import examples_of
from optatlas.training.cdro.policy import Policy
from optatlas.training.cdro.preparing import prepare_problem
from optatlas.training.cdro.scoring import summarise
from optatlas.training.cdro.settings import Effort, Problem, Repair
from optatlas.training.cdro.shortcuts import SHORTCUTS
from optatlas.training.cdro.trainer import draw_batches
from optatlas.training.cdro.tuning import default_rates, settle, tune

SHORT = Repair(steps=6, batch=4, every=2)


def weights(policy):
    return {name: value.clone() for name, value in policy.backbone.net.state_dict().items()}


def test_cdro_repairs_the_shortcut(biased, figures):
    load, data = biased
    assert figures(load(), data.tests["shifted"])["accuracy"] < 0.3
    scores = {}
    for method in (methods.cdro, methods.lora, methods.originals):
        rates = [1e-5, 0.01] if method is methods.cdro else [0.01]
        policy, _, trials = tune(method, load, data.train, data.validation, rates, Repair())
        assert trials[0].lr == 0.01
        scores[method] = figures(policy, data.tests["shifted"])["accuracy"]
    assert scores[methods.cdro] >= max(scores[methods.lora] - 0.02, 0.95)
    assert scores[methods.cdro] >= scores[methods.originals] + 0.3


def test_free_answers_lose_their_confident_errors(figures):
    policy, data = prepare_problem(Problem(task="destinations", bias_steps=150))
    assert figures(policy, data.tests["shifted"])["confident_wrong"] > 0.5
    methods.cdro(policy, data.train, 0.01, Repair(batch=8))
    after = figures(policy, data.tests["shifted"])
    assert after["accuracy"] > 0.8
    assert after["confident_wrong"] < 0.05


def test_relative_difference():
    a = torch.randn(5, 3)
    found = selector.relative_differences([a, a, 0 * a, a], [a, -a, 0 * a, 3 * a])
    assert found == pytest.approx([0, 1, 0, 0.5])


def test_features_match_one_example_at_a_time(biased):
    load, data = biased
    policy = load()
    (triples,) = draw_batches(policy, data.train, Repair(steps=1, batch=3), 0)
    triples[0] = tuple(item._replace(prompt=item.prompt[2:]) for item in triples[0])  # padding
    phi, _ = selector.probe(policy, triples)
    module, seen, slopes = list(policy.backbone.matrices.values())[9], [], []
    module.register_forward_hook(lambda _, __, output: seen.append(output.detach()[0].mean(0)))
    for v in range(3):
        loss = sum(policy.cross_entropy([triple[v]]) for triple in triples) / 3
        slopes.append(torch.autograd.grad(loss, module.weight)[0])
    means = torch.stack(seen).unflatten(0, (3, 3))
    pairs = [(x[0], x[v]) for x in (slopes, means) for v in (1, 2)]
    expected = [(a - b).norm() / (a.norm() + b.norm()) for a, b in pairs]
    expected.append(slopes[1].square().mean().sqrt().log())
    assert phi[9] == pytest.approx(np.array(expected), abs=1e-4)


def test_a_paraphrase_equal_to_the_original_gives_zeros_and_no_nan(biased):
    load, data = biased
    policy, chooser = load(), selector.Selector()
    (triples,) = draw_batches(policy, data.train, Repair(steps=1), 0)
    phi, _ = selector.probe(policy, [(o, c, o) for o, c, _ in triples])
    assert not phi[:, [1, 3]].any()
    assert phi[:, [0, 2]].all()
    chooser.observe(phi)
    assert np.isfinite(chooser.probabilities).all()


def test_the_selector_agrees_with_scikit_learn():
    from sklearn.linear_model import LogisticRegression

    rng, chooser = np.random.default_rng(0), selector.Selector()
    chooser.observe(rng.normal(size=(40, 5)))
    useful = selector.top(chooser.mean[:, 1] + rng.normal(size=40), 10)
    chooser.learn(useful, steps=3000)
    oracle = LogisticRegression(C=1 / (2 * 0.005 * 40), fit_intercept=False, tol=1e-10)
    assert chooser.weights == pytest.approx(oracle.fit(chooser.design, useful).coef_[0], abs=1e-4)


@pytest.mark.parametrize("rule", ["learnt", "frozen", "random", "largest"])
def test_only_chosen_matrices_move(biased, rule):
    load, data = biased
    policy = load()
    before = weights(policy)
    old = [module.weight.clone() for module in policy.backbone.matrices.values()]
    history = methods.cdro(policy, data.train, 0.01, SHORT.replace(updates=2), rule=rule)
    ever = np.any([made.chosen for made in history.rounds], 0)
    now = [module.weight for module in policy.backbone.matrices.values()]
    assert [not torch.equal(a, b) for a, b in zip(old, now, strict=True)] == list(ever)
    assert sum(not torch.equal(before[k], v) for k, v in weights(policy).items()) == ever.sum()
    assert [made.chosen.sum() for made in history.rounds] == [4] * 3  # every rule chooses as often


def test_choosing_every_matrix_equals_the_baseline(biased):
    load, data = biased
    chosen, every = load(), load()
    methods.cdro(chosen, data.train, 0.01, SHORT.replace(share=1))
    methods.all_matrices(every, data.train, 0.01, SHORT, 0)
    torch.testing.assert_close(weights(chosen), weights(every), rtol=0, atol=0)


def test_rewards_and_advantages():
    right, zero = np.ones((3, 8), bool), np.zeros((3, 8))
    assert objective.rewards(right, zero + 0.8, zero, np.zeros(3)) == pytest.approx(zero + 1.49)
    right[2] = False  # one partner is wrong; then none is there
    assert objective.rewards(right, zero + 0.8, zero, np.zeros(3))[:, 0] == pytest.approx(
        [1.24, 1.24, -0.16]
    )
    assert objective.rewards(right, zero + 1, zero + 1, np.arange(3))[0, 0] == pytest.approx(0.99)
    assert not objective.advantages(zero + np.array([[0.1], [1.49], [-0.3]])).any()
    assert objective.advantages(np.array([[0.0, 1], [5, 5]]))[0] == pytest.approx(
        [-(2**0.5), 2**0.5]
    )


def test_the_whole_loss_against_a_model_that_has_moved(biased):
    load, data = biased
    policy, rng = load(), np.random.default_rng
    (triples,) = draw_batches(policy, data.train, Repair(steps=1, batch=2), 0)
    items = selector.items_of(triples)
    prompts, targets = [item.prompt for item in items], policy.targets(items).numpy()
    made = objective.Objective(policy, triples, Repair(), rng(0))
    start = policy.label_log_probs(prompts).detach().numpy()
    policy.backbone.head.weight.data.mul_(-0.3)
    now = policy.label_log_probs(prompts).detach().numpy()
    drawn = objective.draw_labels(now, 8, rng(0))
    own, first = (np.take_along_axis(table, drawn, 1) for table in (now, start))
    c = (drawn == targets[:, None]).astype(float)
    partners = (c.reshape(2, 3, 8).sum(1).repeat(3, 0) - c) / 2
    r = c + 0.5 * c * partners - 0.25 * (np.exp(own) - c) ** 2 - 0.01 * (own - first)
    r -= r.mean(1, keepdims=True)
    wanted = -(r / r.std() * own).mean() - 0.5 * now[range(6), targets].mean()
    assert next(made.losses(triples)).item() == pytest.approx(wanted, abs=1e-5)


def test_usefulness_is_the_fall_of_a_fresh_loss_along_the_gradient(biased):
    load, data = biased
    policy = load()
    triples, fresh = draw_batches(policy, data.train, Repair(steps=2, batch=3), 0)
    own, other = (
        responses.gradients(policy, policy.cross_entropy(selector.items_of(batch)))
        for batch in (triples, fresh)
    )
    wanted = [3 * float((a * b).sum()) for a, b in zip(own, other, strict=True)]
    assert selector.probe(policy, triples, fresh)[1] == pytest.approx(wanted, rel=1e-3, abs=1e-6)


@pytest.mark.parametrize("task", SHORTCUTS)
def test_no_test_sentence_is_trained_on_whatever_its_opener(task):
    def sentences(**how):
        groups = SHORTCUTS[task].draw(300, np.random.default_rng(0), **how)
        return {example.texts[0].split(maxsplit=1)[1] for example in examples_of(groups)}

    assert sentences().isdisjoint(sentences(clean=True) | sentences(clean=True, shifted=True))


def test_the_sampled_gradient_is_seven_eighths_of_the_enumerated_one():
    p, reward = np.array([0.5, 0.3, 0.2]), np.array([1.4, -0.1, 0.2])
    drawn = objective.draw_labels(np.tile(np.log(p), (40_000, 1)), 8, np.random.default_rng(0))
    r = reward[drawn]
    scale = (r - r.mean(1, keepdims=True)).std()
    sampled = (scale * objective.advantages(r)[..., None] * (np.eye(3)[drawn] - p)).mean((0, 1))
    assert sampled == pytest.approx(7 / 8 * p * (reward - p @ reward), abs=3e-3)


def test_clipping_stops_a_large_step():
    log_probs = torch.tensor([0.0, 0.5, 0.5], requires_grad=True)
    objective.clipped_loss(log_probs, torch.zeros(3), torch.tensor([3.0, 3, -3])).backward()
    assert log_probs.grad.tolist() == pytest.approx([-1, 0, np.exp(0.5)])


def test_a_topic_only_classifier(biased):
    _, data = biased
    found = {}
    for name, groups in data.tests.items():
        said = [("film" in e.texts[0] or "movie" in e.texts[0], e) for e in examples_of(groups)]
        right = np.array([good == (e.label == "positive") for good, e in said])
        found[name] = summarise(groups, right, np.full(len(right), 0.95))
    assert found["in distribution"]["accuracy"] == pytest.approx(0.95, abs=0.03)
    wrong = 1 - found["shifted"]["accuracy"]
    assert wrong == pytest.approx(0.95, abs=0.03)
    assert found["shifted"]["confident_wrong"] == pytest.approx(wrong)
    assert found["shifted"]["calibration_error"] == pytest.approx(wrong - 0.05)
    assert found["pairs"]["both_right"] == 0


def test_small_passes_give_the_same_gradient(biased, monkeypatch):
    load, data = biased
    policy = load()
    items = [policy.item(example) for example in examples_of(data.train[:4])]
    items = [item._replace(prompt=item.prompt[i % 4 :]) for i, item in enumerate(items)]
    whole = responses.respond(policy, items)
    monkeypatch.setitem(policies.PASS_WORK, "cpu", 20 * policy.backbone.size)
    torch.testing.assert_close(tuple(responses.respond(policy, items)), tuple(whole))


def test_free_answers_are_compared_with_the_starting_model(biased):
    from dataclasses import replace

    load, data = biased
    policy = Policy(load().backbone, replace(data.task, words={}, answer_tokens=2))
    (triples,) = draw_batches(policy, data.train, Repair(steps=1, batch=2), 0)
    made = objective.Objective(policy, triples, Repair(), np.random.default_rng(0))
    items, before = selector.items_of(triples), weights(policy)
    _, (own, _), _, reference, _ = made._answers(items)
    assert own.detach().numpy() == pytest.approx(reference, abs=1e-5)
    policy.backbone.head.weight.data.mul_(0.5)
    _, (own, _), _, reference, _ = made._answers(items)
    assert abs(own.detach().numpy() - reference).max() > 0.1
    assert torch.equal(policy.backbone.head.weight, before["head.weight"] * 0.5)


def test_effort_follows_the_budget(biased):
    load, data = biased
    policy = load()
    assert settle(Effort(), policy, data.train) == (Repair(), 3)
    policy.backbone.size = 10**9
    assert settle(Effort(), policy, data.train) == (Repair(steps=20, batch=4), 1)
    assert settle(Effort(steps=7, batch=2, trials=2), policy, data.train)[0].steps == 7
    assert sorted(default_rates(32, "cdro")) == pytest.approx([1e-3, 3e-3, 1e-2], rel=0.07)


@pytest.mark.gpu
@pytest.mark.parametrize("method", [methods.cdro, methods.lora, methods.full])
def test_a_gpu_agrees_with_the_cpu(biased, figures, method):
    load, data = biased
    found = []
    for device in ("cpu", "cuda"):
        method(policy := load(device), data.train, 1e-3, SHORT, 0)
        found.append(figures(policy, data.validation)["brier_score"])
    assert found[0] == pytest.approx(found[1], abs=0.01)
