import json

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from optatlas.core.errors import InputError
from optatlas.training.compression.pair import on_two_ranks
from optatlas.training.mecefo import policies
from optatlas.training.mecefo.blocks import block_bases, degraded_forward
from optatlas.training.mecefo.costs import ABLATIONS, block_costs
from optatlas.training.mecefo.dropin import average_gradients, means, pack
from optatlas.training.mecefo.emulation import emulate
from optatlas.training.mecefo.plans import (
    Layout,
    Node,
    Plan,
    checked_plan,
    replayed_time,
    throughput,
)
from optatlas.training.mecefo.settings import Job, Savings, Supervision
from optatlas.training.mecefo.traces import Event, dead_ranks, draw_trace, read_trace
from optatlas.training.model import LanguageModel
from optatlas.training.optim.methods import adamw
from optatlas.training.settings import ModelSize
from optatlas.training.trainer import backward, draw_windows, schedule

JOB = Job(model={"width": 16, "heads": 2}, steps=8, batch=2, context=16, accumulation=2)
SQUARE, PAPER = Layout(2, 2, 2, 4), Layout(4, 8, 32, 64)
BUILT_IN = [
    getattr(policies, name)
    for name in ("mecefo", "exact", "mecefo_balanced", "exact_balanced", "drop", "restart")
]


def gradients(block, forward):
    x = torch.randn(3, 5, 16, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    block.zero_grad()
    (y := forward(x.requires_grad_())).square().sum().backward()
    return y, {"x": x.grad} | {name: p.grad for name, p in block.named_parameters()}


@pytest.mark.parametrize("recompute", [False, True])
@pytest.mark.parametrize("rank", [2, 48])
def test_a_degraded_block_projects_the_exact_gradient(rank, recompute):
    block = LanguageModel(ModelSize(width=16, heads=2)).blocks["0"].double()
    savings = Savings(rank=rank, recompute=recompute)
    bases = block_bases(block, savings)
    y, exact = gradients(block, block)
    z, found = gradients(block, lambda x: degraded_forward(block, x, bases, savings))
    assert torch.equal(y, z)
    absent = [name.split(".")[0] for name, g in found.items() if g is None]
    assert absent == ["norm1", "q", "k", "v", "o"]
    torch.testing.assert_close(found["norm2.weight"], exact["norm2.weight"])
    for name in ("gate", "up", "down"):
        v = torch.linalg.svd(getattr(block, name).weight.detach()).Vh[:rank]
        torch.testing.assert_close(found[f"{name}.weight"], exact[f"{name}.weight"] @ v.T @ v)
    assert not torch.allclose(found["x"], exact["x"])
    block.o.weight.data.zero_()
    _, found = gradients(block, lambda x: degraded_forward(block, x, bases, savings))
    torch.testing.assert_close(found["x"], gradients(block, block)[1]["x"])


def test_a_degraded_block_stores_its_input_alone_and_works_under_autocast():
    costs = block_costs(32, (2, 16), 1, ablations=ABLATIONS)
    assert costs["degraded"].stored_bytes == 2 * 16 * 32 * 4 < costs["exact"].stored_bytes / 10
    block, x = LanguageModel().blocks["0"], torch.randn(2, 8, 64, requires_grad=True)
    found = []
    for low in (False, True):
        with torch.autocast("cpu", enabled=low):
            y = degraded_forward(block, x, block_bases(block, Savings()), Savings())
        found += torch.autograd.grad(y.square().sum(), block.up.weight)
    assert 0 < (found[0] - found[1]).norm() < 0.03 * found[0].norm()


def test_attention_is_averaged_over_the_healthy_replicas():
    ranks = [pack([torch.tensor([g]), torch.zeros(2)], [g > 0, 0]) for g in (1.0, 2.0, 3.0, 0.0)]
    assert means(sum(ranks), [torch.empty(1), torch.empty(2)]) == [2, None]


def test_the_emulation_is_plain_training_on_the_joined_batch(corpus):
    model = LanguageModel(JOB.model)
    optimizer = adamw(model, JOB.lr)
    for step in range(JOB.steps):
        for group in optimizer.param_groups:
            group["lr"] = JOB.lr * schedule(step, JOB.steps)
        joined = torch.cat([draw_windows(corpus.train, JOB, 0, step, r) for r in range(2)], 1)
        backward(model, joined, JOB.clip)
        optimizer.step()
    close = {"atol": 1e-5, "rtol": 0}
    torch.testing.assert_close(emulate(JOB, corpus).model.state_dict(), model.state_dict(), **close)
    balanced = emulate(JOB, corpus, policies.exact_balanced, [Event(2, 0), Event(4, 1)])
    torch.testing.assert_close(balanced.model.state_dict(), model.state_dict(), **close)


def test_a_tensor_that_no_replica_computes_is_left_alone(corpus):
    run = emulate(JOB.replace(replicas=1), corpus, trace=[Event(0, 1)], check_every=4)
    first, last = LanguageModel(JOB.model).blocks["1"], run.model.blocks["1"]
    assert torch.equal(first.q.weight, last.q.weight)
    assert not torch.equal(first.up.weight, last.up.weight)
    assert list(run.errors) == [0, 4]
    assert all(0 < error < 1 for error in run.errors.values())


def test_the_neighbour_and_known_throughputs():
    nodes = policies.mecefo(Layout(1, 4, 4, 1), frozenset({1})).nodes
    assert nodes == [Node(0, (0, 1), True), Node(2, (2,)), Node(3, (3,))]
    long = Layout(4, 8, 32, 1000)
    plans = [policies.exact(long, frozenset())]
    plans += [policy(long, frozenset({9})) for policy in BUILT_IN]
    shares = [throughput(plan, 0.71) / throughput(plans[0], 0.71) for plan in plans[1:]]
    assert shares == pytest.approx([1 / 1.42, 0.5, 1, 0.95, 0.75, 0], abs=0.005)


def test_measured_passes_wait_for_their_neighbours():
    def passes(order, seconds):
        return [(kind == "f", seconds * (1 if kind == "f" else 2)) for kind in order]

    assert replayed_time([passes("ffbfbb", 1), passes("fbfbfb", 1)]) == 3 * (2 + 2)
    # The slow last node never waits after its first input, and the first then has a pass left.
    assert replayed_time([passes("ffbfbb", 1), passes("fbfbfb", 2)]) == 1 + 3 * 6 + 2


@given(st.integers(1, 4), st.integers(1, 5), st.integers(0, 6), st.integers(1, 4), st.data())
def test_every_plan_is_sound(replicas, stages, more, micro, data):
    layout = Layout(replicas, stages, stages + more, micro)
    down = data.draw(st.frozensets(st.sampled_from(layout.ranks)))
    plans = [checked_plan(policy, layout, down) for policy in BUILT_IN]
    assert down or all(plan == plans[0] for plan in plans)
    assert plans[3].micro_batches == (replicas * micro if plans[0].pipelines else 0)


def test_bad_plans_and_settings_are_refused():
    with pytest.raises(InputError, match="only live ranks"):
        checked_plan(lambda layout, _: policies.exact(layout, frozenset()), SQUARE, frozenset({1}))
    with pytest.raises(InputError, match="train when every rank is alive"):
        checked_plan(lambda *_: Plan(), SQUARE, frozenset())
    with pytest.raises(ValueError, match="3 stages need a block each"):
        Job(stages=3, model={"blocks": 2})
    assert Job(stages=3).layout.blocks == 3
    with pytest.raises(ValueError, match="HOST:PORT"):
        Supervision(listen="29400")


@pytest.mark.parametrize(("schedule", "mean"), [("low", 2), ("mid", 3), ("high", 4)])
def test_schedules_keep_the_paper_s_share_of_dead_ranks(schedule, mean):
    for layout in (PAPER, Layout(4, 4, 4, 1)):
        downs = list(dead_ranks(draw_trace(schedule, layout, 2000, 0), 2000))[400:]
        share = sum(map(len, downs)) / len(downs) / len(layout.ranks)
        assert share == pytest.approx(mean / 32, rel=0.05)
        assert all(
            set(range(s, len(layout.ranks), layout.stages)) - d for d in downs for s in (0, 1)
        )


@given(st.permutations([(3, 1, "fail"), (9, 1, "recover"), (9, 1, "FAIL"), (4, 2, "fail")]))
def test_a_trace_reads_alike_in_any_order_and_form(tmp_path, rows):
    table = "".join(f"{step};{rank // 2};{rank % 2}; {kind}\r\n" for step, rank, kind in rows)
    (tmp_path / "a.CSV").write_text("Outages\n\nStep;Replica;Stage;Event\n" + table, "utf-16")
    lines = [json.dumps({"step": s, "rank": r, "event": e}) for s, r, e in rows]
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    wanted = [Event(3, 1), Event(4, 2), Event(9, 1, False), Event(9, 1)]
    assert read_trace(tmp_path / "a.CSV", SQUARE) == read_trace(tmp_path / "a.jsonl", SQUARE)
    assert read_trace(tmp_path / "a.jsonl", SQUARE) == wanted


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("step,rank,event\n1,4,fail", "row 2, column 'rank'.*0 to 3"),
        ("step,rank,event\n1.5,0,fail", "whole number"),
        ("time_s,rank,event\n-1,0,fail", "is negative"),
        ("step,rank,event\n1,0,fial", "did you mean 'fail'"),
        ("step,rank,event\n1,0,recover", "has not failed"),
        ("step,rank,event\n2,0,fail\n1,0,fail", "row 2.*dead already"),
        ("step,replica,event\n1,0,fail", "give rank, or replica and stage"),
        ("rank,event\n0,fail", "either step or time_s"),
    ],
)
def test_a_bad_trace_names_its_row(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_trace(tmp_path / "a.csv", SQUARE)


def test_averaging_in_another_loop_skips_the_ranks_without_a_gradient():
    def work(rank):
        weights = [torch.zeros(2, requires_grad=True) for _ in range(3)]
        ((rank + 1) * weights[0].sum() + (4 * weights[1].sum() if rank else 0)).backward()
        average_gradients(weights)
        return [None if w.grad is None else w.grad.tolist() for w in weights]

    assert on_two_ranks(work) == [[1.5, 1.5], [4, 4], None]
