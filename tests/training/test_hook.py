"""The hook on two real gloo processes, with models that are not ours."""

import copy
import gc
import io
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from optatlas.core.errors import InputError
from optatlas.firstorder.feedback import schemes
from optatlas.numerics.compressors import Compression, Compressor
from optatlas.training.compression.hook import FeedbackState, feedback_hook
from optatlas.training.compression.pair import on_two_ranks
from optatlas.training.compression.trial import Trial

STEPS, RESUME, SMALL = 50, 23, 8
CASES = [("ef", name) for name in ("topk:20%", "randk:3", "sign", "rank:1", "powersgd:2")]
CASES += [("ef21", "topk:4"), ("ef21", "powersgd:1"), ("cgd", "topk:4")]


def network():
    torch.manual_seed(0)
    layers = [nn.Conv1d(2, 3, 2), nn.Flatten(), nn.Linear(9, 11), nn.Tanh(), nn.Linear(11, 2)]
    return nn.Sequential(*layers).double()


def loss(model, step, rank):
    x = torch.tensor(np.random.default_rng([step, rank]).normal(rank, 1, (6, 2, 4)))
    return (model(x) - x[..., 0].sin()).square().mean()


def rate(step):
    return 0.05 / (1 + step // 10)


def hooked(model, scheme, compressor, hook=feedback_hook):
    ddp = DistributedDataParallel(model, bucket_cap_mb=1e-4)
    sgd = torch.optim.SGD(model.parameters(), 1)
    state = FeedbackState(ddp, compressor, scheme, optimizer=sgd, whole_below=SMALL)
    ddp.register_comm_hook(state, hook)
    return ddp, sgd, state


def train(ddp, sgd, steps, rank):
    for step in steps:
        sgd.param_groups[0]["lr"] = rate(step)
        sgd.zero_grad()
        loss(ddp, step, rank).backward()
        sgd.step()


def simulated(scheme, compressor):
    model = network()
    shapes, x = (
        [tuple(p.shape) for p in model.parameters()],
        parameters_to_vector(model.parameters()).detach(),
    )
    compress = Compression(Compressor.parse(compressor), shapes, whole_below=SMALL)
    memory = np.zeros((1, 2, len(x)))
    for step in range(STEPS):
        vector_to_parameters(x, model.parameters())
        slopes = [
            torch.autograd.grad(loss(model, step, r), list(model.parameters())) for r in (0, 1)
        ]
        g = torch.stack([parameters_to_vector(each) for each in slopes]).numpy()[None]
        move, memory = getattr(schemes, scheme)(g, memory, rate(step), compress)
        x = x - torch.tensor(move[0].mean(0))
    return x


@pytest.mark.parametrize(("scheme", "compressor"), CASES)
def test_the_hook_equals_the_simulation_across_a_rebuild_and_a_resume(scheme, compressor):
    wanted, layouts = simulated(scheme, compressor), set()

    def watched(state, bucket):
        if bucket.index() == 0:
            layouts.add(tuple(p.shape for p in bucket.parameters()))
        return feedback_hook(state, bucket)

    def work(rank):
        ddp, sgd, state = hooked(model := network(), scheme, compressor, watched)
        train(ddp, sgd, range(RESUME), rank)
        torch.save([model.state_dict(), state.state_dict()], stream := io.BytesIO())
        weights, memory = torch.load(io.BytesIO(stream.getvalue()), weights_only=True)
        (model := network()).load_state_dict(weights)
        ddp, sgd, state = hooked(model, scheme, compressor)
        state.load_state_dict(memory)
        train(ddp, sgd, range(RESUME, STEPS), rank)
        return parameters_to_vector(model.parameters()).detach(), state

    found, state = on_two_ranks(work)
    assert len(layouts) == 2
    assert (found - wanted).abs().max() < 1e-12
    assert 0 < state.bytes_sent < state.bytes_uncompressed == STEPS * wanted.nbytes


@pytest.mark.parametrize("compressor", ["topk:2", "randk:2", "sign", "rank:1", "powersgd:1"])
def test_a_bad_gradient_on_one_rank_shows_on_all_and_leaves_the_memory(compressor):
    def work(rank):
        ddp, sgd, state = hooked(model := network(), "ef", compressor)
        train(ddp, sgd, range(2), rank)
        before, spike = copy.deepcopy(state.state_dict()), torch.ones(11, 9)
        spike[3, 4] = torch.inf if rank else 1
        model[2].weight.register_hook(lambda g: g * spike)
        loss(ddp, 2, rank).backward()
        with pytest.raises(InputError, match="not for ef21"):
            FeedbackState(model, compressor, "ef21").load_state_dict(before)
        return before["memory"], state.state_dict()["memory"], model[2].weight.grad

    before, after, gradient = on_two_ranks(work)
    torch.testing.assert_close(before, after, atol=0, rtol=0)
    assert gradient.isnan().all()


def test_half_precision_tied_and_unused_weights_learn(foreign):
    def work(rank):
        model = foreign().bfloat16()
        model.forward, inner = (lambda step: model.loss(step)), copy.copy(model)
        model.loss = inner.loss
        ddp = DistributedDataParallel(model, find_unused_parameters=True)
        ddp.register_comm_hook(state := FeedbackState(ddp, "sign", whole_below=0), feedback_hook)
        adam, losses = torch.optim.Adam(model.parameters(), 0.05), []
        for step in range(25):
            adam.zero_grad()
            (found := ddp(2 * step + rank)).backward()
            adam.step()
            losses.append(found.item())
        return losses, state.state_dict()["memory"]

    losses, memory = on_two_ranks(work)
    assert losses[-1] < losses[0] / 2
    assert {entry["error"].dtype for entry in memory.values()} == {torch.float32}


def test_our_hooks_match_torch_s_power_hook_at_equal_bytes():
    hooks = ("torch PowerSGD", "EF, power step", "EF, top-k")
    theirs, *ours = on_two_ranks(lambda _: [Trial(hook, 0.1, 60, 0).run() for hook in hooks])
    for run in ours:
        assert run.test < 1.15 * theirs.test
        assert run.bytes_sent < theirs.bytes_sent
    assert ours[1].bytes_sent == pytest.approx(ours[0].bytes_sent, rel=0.02)


def test_a_parameter_that_is_unused_in_some_steps_loses_no_gradient():
    class Heads(nn.ModuleList):
        def forward(self, x, task):
            return self[task](x)

    def work(rank):
        lost = []
        for compressor in ("topk:5%", "randk:5%", "sign", "rank:1", "powersgd:1"):
            torch.manual_seed(0)
            net = Heads(nn.Linear(32, 16, bias=False) for _ in range(2)).double()
            ddp = DistributedDataParallel(net, find_unused_parameters=True)
            ddp.register_comm_hook(state := FeedbackState(ddp, compressor), feedback_hook)
            torch.manual_seed(1 + rank)
            x, y, true, owed = torch.randn(8, 32).double(), torch.randn(8, 16).double(), 0, 0
            for step in range(12):
                task = (step, step // 2)[rank] % 2  # used by both ranks, by one, or by none
                net.zero_grad()
                (ddp(x, task) * y).sum().backward()
                true = true + (task == 0) * y.T @ x
                owed = owed - (0 if net[0].weight.grad is None else net[0].weight.grad)
            owed = owed + true - state.state_dict()["memory"]["0.weight"]["error"]
            torch.distributed.all_reduce(owed)
            lost.append(float(owed.norm() / true.norm()))
        return lost

    assert max(on_two_ranks(work)) < 1e-12


def test_a_fault_on_another_rank_is_the_one_that_is_raised():
    def work(rank):
        if rank:
            raise InputError("only here")
        torch.distributed.barrier()

    with pytest.raises(InputError, match="only here"):
        on_two_ranks(work)


def test_a_rank_leaves_the_garbage_of_an_earlier_run_alone():
    """Freeing a process group joins its threads, which a forked rank does not have."""
    kept = on_two_ranks(lambda rank: [torch.distributed.group.WORLD])

    def collect(rank):
        if rank:
            signal.alarm(10)  # ends a rank that hangs
            gc.collect()
        return rank

    gc.disable()
    try:
        kept.append(kept)
        del kept
        assert on_two_ranks(collect) == 0
    finally:
        gc.enable()


def test_ranks_take_a_backward_pass_where_torch_sees_an_accelerator():
    code = """
import sys, types, torch
torch.utils.backend_registration._setup_privateuseone_for_python_backend()
from optatlas.training.compression.pair import on_two_ranks
script = sys.modules["script"] = types.ModuleType("script")  # as a job loads one, by its path
exec(sys.argv[1], vars(script))
script.slope(0)
print(on_two_ranks(script.work))
"""
    script = """
import torch
def slope(rank):
    (x := torch.tensor(rank + 1.0, requires_grad=True)).square().backward()
    return x.grad
def work(rank):
    torch.distributed.all_reduce(total := slope(rank))
    return total.item()
"""
    assert subprocess.check_output([sys.executable, "-c", code, script], timeout=120) == b"6.0\n"
