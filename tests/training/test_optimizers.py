import copy
import io
import itertools
import math
from functools import partial

import numpy as np
import pytest
import torch
from torch import nn

from optatlas.core.errors import InputError
from optatlas.training import convex
from optatlas.training.optim import roots
from optatlas.training.optim.asgo import ASGO, DASGO, AnalysedASGO
from optatlas.training.optim.base import split_parameters
from optatlas.training.optim.methods import asgo
from optatlas.training.optim.rivals import SOAP, Muon, Shampoo
from optatlas.training.optim.shards import whole

ITERATED = partial(ASGO, root="newton-schulz")
ALL = [ASGO, ITERATED, asgo, DASGO, Muon, Shampoo, SOAP, AnalysedASGO]


def random(*shape, dtype=torch.float64):
    return torch.randn(*shape, dtype=dtype, generator=torch.Generator().manual_seed(1))


def moved(make, gradients):
    w = nn.Parameter(torch.zeros_like(gradients[0]))
    optimizer = make([w])
    for g in gradients:
        w.grad = g.clone()
        optimizer.step()
    return w.detach()


def run(model, optimizer, steps):
    for step in steps:
        torch.manual_seed(step)
        optimizer.zero_grad()
        loss = optimizer.step(lambda step=step: (x := model.loss(step), x.backward())[0])
    return loss.item()


@pytest.mark.parametrize("shape", [(4, 7), (7, 4), (5, 5)])
def test_without_memory_the_update_is_the_polar_factor(shape):
    u, _, v = torch.linalg.svd(g := random(*shape), full_matrices=False)
    found = moved(partial(ASGO, lr=1, betas=(0, 0), damping=0), [g])
    torch.testing.assert_close(found, -0.2 * math.sqrt(max(shape)) * u @ v, atol=1e-12, rtol=0)


@pytest.mark.parametrize("method", [ASGO, ITERATED, DASGO])
def test_a_diagonal_gradient_and_the_size_of_an_update(method):
    found = moved(partial(method, lr=0.5), [torch.diag(torch.tensor([3.0, 4.0]))])
    torch.testing.assert_close(found, -0.1 * math.sqrt(2) * torch.eye(2))
    assert moved(method, [random(3, 9)]).square().mean().sqrt() == pytest.approx(0.002)


def test_the_update_follows_the_formula_and_ignores_scale_and_rotation():
    gradients, m, v, w = random(6, 4, 7), 0, 0, 0
    for g in gradients:
        m, v = 0.9 * m + 0.1 * g, 0.8 * v + 0.2 * g @ g.T
        values, vectors = torch.linalg.eigh(v)
        u = vectors / values.sqrt() @ vectors.T @ m
        w = 0.999 * w - 0.01 * 0.2 * math.sqrt(28) * u / u.norm()
    torch.testing.assert_close(moved(partial(ASGO, damping=0), gradients), w)
    q, r = torch.linalg.qr(random(4, 4)).Q, torch.linalg.qr(random(7, 7)).Q
    torch.testing.assert_close(
        moved(ASGO, 1e-9 * q @ gradients @ r), q @ moved(ASGO, gradients) @ r
    )


def test_nesterov_with_stale_roots_and_dasgo_follow_their_formulas():
    gradients, m, v, columns, ours, diagonal = random(7, 4, 7), 0, 0, 0, 0, 0
    for step, g in enumerate(gradients, 1):
        m, v = 0.9 * m + 0.1 * g, 0.8 * v + 0.2 * g @ g.T
        columns = 0.95 * columns + 0.05 * g.square().sum(0)
        if step in (1, 2, 3, 6):
            values, vectors = torch.linalg.eigh(v)
        u, d = vectors / values.sqrt() @ vectors.T @ (0.9 * m + 0.1 * g), m / columns.sqrt()
        ours = 0.999 * ours - 0.002 * math.sqrt(28) * u / u.norm()
        diagonal = 0.999 * diagonal - 0.002 * math.sqrt(28) * d / d.norm()
    found = moved(partial(ASGO, damping=0, nesterov=True, interval=3), gradients)
    torch.testing.assert_close((found, moved(DASGO, gradients)), (ours, diagonal))


def test_heads_are_preconditioned_apart():
    gradients = random(3, 6, 8)
    found = moved(lambda w: ASGO([{"params": w, "heads": 2}]), gradients)
    torch.testing.assert_close(found[3:], moved(ASGO, gradients[:, 3:]))


def test_the_analysed_form_is_scalar_adagrad_on_a_row_and_matches_the_convex_runs():
    gradients = random(5, 1, 6)
    sums = gradients.square().sum(2, keepdim=True).cumsum(0)
    torch.testing.assert_close(
        moved(AnalysedASGO, gradients), -0.01 * (gradients / sums.sqrt()).sum(0)
    )
    rng = np.random.default_rng(0)
    target, objective = convex.solution(rng), convex.low_rank(16, rng)
    optimizer = AnalysedASGO([w := torch.zeros(16, 32, dtype=torch.float64)], 0.5)
    for _ in range(20):
        w.grad = torch.tensor(objective(w.numpy()[None] - target)[1][0])
        optimizer.step()
    found = convex.descend("ASGO, left", objective, target, np.array([0.5]), 20)
    np.testing.assert_allclose(found.weights[0], w, atol=1e-9)
    assert 0.3 < found.mean_gap[0] / found.bound[0] <= 1


@pytest.mark.parametrize(("condition", "error"), [(1e2, 1e-5), (1e4, 3e-4), (1e6, 2e-2)])
def test_newton_schulz_finds_the_root_in_single_precision(condition, error):
    basis, values = torch.linalg.qr(random(64, 64)).Q, torch.tensor(np.geomspace(1, condition, 64))
    root = basis * values.rsqrt() @ basis.T
    found = roots.newton_schulz((basis * values @ basis.T).float(), 0)
    assert (found - root).norm() < error * root.norm()


@pytest.mark.parametrize("method", [ASGO, ITERATED])
@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_a_low_rank_gradient_gives_its_polar_factor(method, scale):
    u, _, v = torch.linalg.svd(g := random(64, 4) @ random(4, 96), full_matrices=False)
    found, polar = moved(method, [scale * g.float()]), u[:, :4] @ v[:4]
    assert (found / found.norm() + polar / 2).norm() < 5e-3


@pytest.mark.parametrize("method", ALL)
def test_zero_gradients_move_nothing(method):
    assert not moved(partial(method, lr=0.1), torch.zeros(12, 3, 5)).any()


@pytest.mark.parametrize("method", [ASGO, ITERATED])
def test_a_root_that_is_not_finite_is_passed_over(method):
    optimizer = method([w := torch.zeros(3, 5)])
    for scale in (1, 1e19):
        w.grad = scale * 10 * random(3, 5).float()
        optimizer.step()
    assert w.isfinite().all()
    assert optimizer.refused == 1


@pytest.mark.parametrize(
    ("method", "dtype"), [(asgo, torch.float32), *((method, torch.bfloat16) for method in ALL)]
)
def test_a_foreign_model_learns_and_resumes_bit_for_bit(foreign, method, dtype):
    model = foreign().to(dtype)
    first = run(model, optimizer := method(model, 0.05), [0])
    run(model, optimizer, range(1, 8))
    torch.save(optimizer.state_dict(), stream := io.BytesIO())
    twin = copy.deepcopy(model)
    resumed = method(twin, 0.05)
    resumed.load_state_dict(torch.load(io.BytesIO(stream.getvalue()), weights_only=True))
    assert run(model, optimizer, range(8, 22)) == run(twin, resumed, range(8, 22)) < 0.7 * first
    assert all(map(torch.equal, model.parameters(), twin.parameters()))
    kinds = {v.dtype for s in resumed.state.values() for v in s.values() if torch.is_tensor(v)}
    assert kinds == {torch.float32}


def test_routing_schedulers_and_the_adam_part(foreign):
    model = foreign()
    assert split_parameters(model)[0] == [
        model.conv.weight,
        model.unused.weight,
        model.hidden.weight,
    ]
    optimizer = ASGO(model)
    scheduler = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.1, total_steps=5)
    run(model, optimizer, [0])
    scheduler.step()
    assert optimizer.state[model.conv.weight]["gram"].shape == (1, 8, 8)
    assert "square" in optimizer.state[model.table.weight]
    assert model.unused.weight not in optimizer.state
    adam = partial(torch.optim.Adam, lr=0.01, betas=(0.9, 0.95))
    for ours in (partial(ASGO, max_side=2), lambda w: ASGO([("wte.weight", w[0])])):
        torch.testing.assert_close(moved(ours, random(4, 3, 5)), moved(adam, random(4, 3, 5)))


def test_a_matrix_without_a_gradient_leaves_its_stack_and_comes_back():
    gradients, weights = random(12, 2, 3, 5), [torch.zeros(3, 5, dtype=torch.float64) for _ in "ab"]
    optimizer = ASGO([{"params": weights, "adam": False}])
    for step, pair in enumerate(gradients):
        weights[0].grad = None if step in (2, 3) else pair[0]
        weights[1].grad = None if step in (6, 7) else pair[1]
        optimizer.step()
    torch.testing.assert_close(weights[0], moved(ASGO, gradients[[0, 1, *range(4, 12)], 0]))
    torch.testing.assert_close(weights[1], moved(ASGO, gradients[[*range(6), *range(8, 12)], 1]))


def test_rivals_agree_with_their_oracles():
    import pytorch_optimizer

    gradients = random(14, 6, 6, dtype=torch.float32)
    muon = partial(torch.optim.Muon, lr=0.01, adjust_lr_fn="match_rms_adamw")
    ours, theirs = (moved(make, gradients[:, :4]) for make in (Muon, muon))
    assert (ours - theirs).norm() < 0.03 * theirs.norm()  # torch's is in bfloat16
    ours, theirs = (
        moved(partial(make, lr=0.01, weight_decay=0), gradients)
        for make in (SOAP, pytorch_optimizer.SOAP)
    )
    assert (ours - theirs).norm() < 0.03 * theirs.norm()
    u, _, v = torch.linalg.svd(g := random(5, 5))
    torch.testing.assert_close(moved(partial(Shampoo, lr=1, damping=0), [g]), -0.2 * 5**0.5 * u @ v)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("lr", -1),
        ("lr", "1e-3"),
        ("adam_lr", "1e-3"),
        ("weight_decay", None),
        ("betas", (0.9, 1)),
        ("betas", 0.9),
        ("adam_betas", (0.9,)),
        ("interval", 0),
        ("root", "x"),
    ],
)
def test_bad_settings_are_refused(key, value):
    with pytest.raises(InputError, match=f"^{key} must be"):
        ASGO([torch.zeros(2, 2)], **{key: value})


def test_a_group_has_at_least_one_head():
    with pytest.raises(InputError, match="heads must be"):
        ASGO([{"params": [torch.zeros(2, 2)], "heads": 0}])


@pytest.mark.gpu
def test_a_gpu_agrees_with_the_cpu():
    gradients = random(5, 16, 32).float()
    with torch.autocast("cuda", torch.bfloat16):
        found = moved(ASGO, gradients.cuda()).cpu()
    torch.testing.assert_close(found, moved(ASGO, gradients), atol=1e-5, rtol=1e-3)


def test_adam_lr_follows_a_scheduler_and_a_group_s_decay_reaches_vectors():
    matrix, vector, kept = (nn.Parameter(torch.ones(shape)) for shape in ((2, 2), (2,), (2,)))
    groups = [{"params": [matrix, vector], "weight_decay": 0.5}, {"params": [kept]}]
    optimizer = ASGO(groups, lr=0.2, adam_lr=0.02)
    torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 0.5)
    for p in (matrix, vector, kept):
        p.grad = torch.ones_like(p)
    optimizer.step()
    found = [p.mean().item() for p in (matrix, vector, kept)]
    assert found == pytest.approx([1 - 0.05 - 0.02, 1 - 0.005 - 0.01, 1 - 0.01])


def test_describe_names_the_rule_that_each_parameter_gets(foreign):
    model = foreign()
    model.unused.weight.requires_grad_(False)
    told = ASGO(model, 0.01, adam_lr=0.001, max_side=6).describe()
    assert told["hidden.weight"] == "ASGO, lr 0.01, weight decay 0.1"
    assert told["table.weight"] == "Adam (not a hidden matrix), lr 0.001, weight decay 0"
    assert told["conv.weight"].startswith("Adam (over max_side)")
    assert (told["norm.bias"][:15], told["unused.weight"]) == ("Adam (a vector)", "frozen")
    assert told.keys() == dict(model.named_parameters()).keys()


def test_the_trainer_of_transformers_gets_a_warning_and_its_advice_works(tmp_path, recwarn):
    import transformers as hf

    model = hf.GPT2LMHeadModel(hf.GPT2Config(vocab_size=20, n_embd=8, n_layer=1, n_head=2))
    options = hf.TrainingArguments(tmp_path, report_to=[], use_cpu=True)

    def made(**keys):
        return hf.Trainer(model, options, optimizer_cls_and_kwargs=(ASGO, keys)).create_optimizer()

    assert made(params=model).describe()["transformer.wte.weight"].startswith("Adam")
    assert not [w for w in recwarn if "embeddings" in str(w.message)]
    with pytest.warns(UserWarning, match="preconditions embeddings.*'params': model"):
        made(lr=0.01)


@pytest.mark.parametrize("in_place", [False, True])
def test_saved_state_stays_true_after_offloading(foreign, in_place):
    models = foreign(), foreign()
    plain, offloaded = (ASGO(model) for model in models)
    for step in range(3):
        run(models[0], plain, [step])
        run(models[1], offloaded, [step])
        for state in offloaded.state.values():
            for name in (name for name in state if name != "step"):
                if in_place:
                    state[name].data = state[name].clone()
                else:
                    state[name] = state[name].clone()
    torch.testing.assert_close(offloaded.state_dict()["state"], plain.state_dict()["state"])


def test_state_saved_by_the_first_release_loads(foreign):
    run(model := foreign(), optimizer := ASGO(model), [0])
    saved = copy.deepcopy(optimizer.state_dict())
    for group in saved["param_groups"]:
        del group["adam_lr"], group["adam_share"]
    (again := ASGO(twin := copy.deepcopy(model))).load_state_dict(saved)
    assert run(twin, again, [1, 2]) == run(model, optimizer, [1, 2])


@pytest.mark.parametrize("shape", [(400, 410), (410, 400)])
def test_a_large_matrix_gets_the_whole_gram_matrix(shape):
    optimizer = ASGO([w := torch.zeros(shape, dtype=torch.float64)])
    w.grad = random(*shape)
    optimizer.step()
    g = w.grad if shape[0] < shape[1] else w.grad.T
    torch.testing.assert_close(optimizer.state[w]["gram"][0], 0.2 * g @ g.T)


def test_sharded_parameters_equal_one_process_across_a_resume():
    from torch.distributed.checkpoint import state_dict as saving
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard
    from torch.distributed.tensor import Replicate, parallel

    from optatlas.training.compression.pair import on_two_ranks

    def network():
        torch.manual_seed(0)
        sides = (5, 8, 7, 7, 7, 1)  # odd sides give uneven shards, and 1 an empty one
        layers = [nn.Sequential(nn.Linear(*pair), nn.Tanh()) for pair in itertools.pairwise(sides)]
        return nn.Sequential(*layers).double()

    def steps(model, optimizer, batches):
        for x in batches:
            optimizer.zero_grad()
            (model(x) - x[:, :1]).square().mean().backward()
            optimizer.step()

    def by_fsdp(model, mesh):
        return fully_shard(model, mesh=mesh)

    def by_tensor(model, mesh):
        plan = {"0.0": parallel.ColwiseParallel(), "1.0": parallel.RowwiseParallel()}
        plan["2.0"] = parallel.ColwiseParallel(output_layouts=Replicate())
        return parallel.parallelize_module(model, mesh, plan)

    def work(rank):
        mesh, errors, shares = init_device_mesh("cpu", (2,)), [], []
        for cut, method in ((by_fsdp, asgo), (by_fsdp, ASGO), (by_fsdp, Muon), (by_tensor, ASGO)):
            data = random(8, 16, 5)
            steps(alone := network(), method(alone, 0.02), data)
            own = data[:, rank::2] if cut is by_fsdp else data
            steps(model := cut(network(), mesh), first := method(model, 0.02), own[:4])
            saved = saving.get_optimizer_state_dict(model, first)
            model.zero_grad()
            saving.set_optimizer_state_dict(model, second := method(model, 0.02), saved)
            steps(model, second, own[4:])
            for p, q in zip(model.parameters(), alone.parameters(), strict=True):
                errors.append(float((whole(p) - q).detach().abs().max()))
            held = second.state[model[1][0].weight]["momentum"]
            shares.append(held.to_local().untyped_storage().nbytes() / (8 * held.numel()))
        return max(errors), shares

    error, shares = on_two_ranks(work)
    assert error < 1e-9
    assert shares == [0.5] * 4
