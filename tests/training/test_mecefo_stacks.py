"""Takeover for models that are not ours."""

import copy
import os
import threading
from contextlib import nullcontext
from dataclasses import replace

import pytest
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader

from optatlas.core.errors import InputError
from optatlas.training import Workload, fit
from optatlas.training.batches import Batches, seeded
from optatlas.training.mecefo import Degraded, Event, Job, Parts, Supervision, Supervisor, policies
from optatlas.training.mecefo.launcher import Launcher
from optatlas.training.trainer import schedule

pytestmark = pytest.mark.filterwarnings("ignore:`gradient_checkpointing_enable` is deprecated")

JOB = Job(steps=8, batch=2, context=8, evaluation_windows=8, weight_decay=0)
PATIENT = Supervision(patience=120, frozen_after=60)


def hub_model(kind):
    import transformers as hf

    sizes = {"vocab_size": 256, "num_hidden_layers": 3, "num_attention_heads": 2}
    sizes |= {"hidden_size": 16, "bos_token_id": 0, "eos_token_id": 0}
    if kind == "llama":
        return hf.LlamaForCausalLM(hf.LlamaConfig(intermediate_size=24, **sizes))
    rates = dict.fromkeys(["resid_pdrop", "embd_pdrop", "attn_pdrop"], 0.0)
    return hf.GPT2LMHeadModel(hf.GPT2Config(n_positions=16, **rates, **sizes))


def parts_of(model):
    if hasattr(model, "transformer"):
        return [(block.attn, block.mlp) for block in model.transformer.h]
    return [(block.self_attn, block.mlp) for block in model.model.layers]


def gradients(model):
    return {name: p.grad for name, p in model.named_parameters()}


@pytest.mark.parametrize(("kind", "reentrant"), [("llama", False), ("gpt2", True)])
def test_the_savings_drop_into_a_hugging_face_model_with_or_without_checkpoints(kind, reentrant):
    model, tokens = hub_model(kind), torch.arange(12)[None]
    exact, saving = copy.deepcopy(model), copy.deepcopy(model)
    saving.gradient_checkpointing_enable({"use_reentrant": reentrant})

    def loss(net):
        return net(tokens, labels=tokens, use_cache=False).loss

    def degraded_loss(net):
        attention, feed_forward = parts_of(net)[-1]
        with Degraded([attention], [feed_forward], rank=3):
            return loss(net)

    (found := degraded_loss(model)).backward()
    (wanted := loss(exact)).backward()
    assert found == wanted
    assert not any("forward" in vars(module) for module in model.modules())
    (attention, ours), (_, theirs) = parts_of(model)[-1], parts_of(exact)[-1]
    assert all(p.grad is None for p in attention.parameters())
    turn = torch.t if kind == "gpt2" else torch.clone  # Conv1D stores its weight transposed
    for low, full in zip(ours.parameters(), theirs.parameters(), strict=True):
        if low.ndim == 2:
            v = torch.linalg.svd(turn(low.detach())).Vh[:3]
            torch.testing.assert_close(turn(low.grad), turn(full.grad) @ v.T @ v)

    for each, twin in [(degraded_loss(saving), model), (loss(saving), exact)]:  # both in flight
        saving.zero_grad()
        each.backward()
        torch.testing.assert_close(gradients(saving), gradients(twin))


def test_degraded_says_what_it_cannot_do():
    with pytest.warns(UserWarning, match="a Conv2d is no linear layer"):
        Degraded([], [nn.Conv2d(1, 1, 1)])
    with pytest.raises(InputError, match="attention must be a list of modules"):
        Degraded(nn.Linear(1, 1), [])
    with pytest.raises(InputError, match="rank must be a whole number"):
        Degraded([], [], rank="4")


def hub_workload(kind):
    def loss(model, batch):
        return model(**batch, use_cache=False).loss

    def workload(seed):
        tokens, mask = torch.randint(256, (40, 8)), torch.arange(8) < torch.randint(3, 9, (40, 1))
        rows = [
            {"input_ids": t, "attention_mask": m, "labels": t.where(m, -100)}
            for t, m in zip(tokens, mask, strict=True)
        ]
        model = hub_model(kind)
        if kind == "llama":
            model.gradient_checkpointing_enable()
        return Workload(model, DataLoader(rows, 2, shuffle=True), DataLoader(rows[:5], 2), loss)

    return workload


@pytest.mark.parametrize("kind", ["llama", "gpt2"])
def test_a_hugging_face_model_ends_as_in_one_process_whoever_is_killed(kind, tmp_path):
    """Replica 0 loses each of its ranks in turn. GPT-2 ties its head to its embedding."""
    job, function = JOB, hub_workload(kind)
    trace = [Event(2, 0), Event(4, 0, False), Event(5, 1)]
    run = Supervisor(job, function, tmp_path, policies.mecefo, trace, PATIENT, fork=True)
    found = run.run()

    with seeded(0):
        workload = function(0)
    model, parts = workload.model, parts_of(workload.model)
    savers = {step: Degraded(*zip(*parts, strict=True)) for step in (2, 5)}
    optimizer = torch.optim.AdamW(model.parameters(), job.lr, (0.9, 0.95), weight_decay=0)
    batches, losses = Batches(workload.train, 0, 4), []
    for step in range(job.steps):
        sums = {p: [] for p in model.parameters()}
        for number, batch in enumerate(batches.of_step(step)):
            model.zero_grad()
            degraded = number < 2 and step not in (0, 1, 4)
            with savers[2 if step < 5 else 5] if degraded else nullcontext():
                losses.append(workload.loss(model, batch))
            losses[-1].backward()
            for p, seen in sums.items():
                seen += [] if p.grad is None else [p.grad]
        for p, seen in sums.items():
            p.grad = sum(seen) / len(seen)
        nn.utils.clip_grad_norm_(model.parameters(), job.clip)
        optimizer.param_groups[0]["lr"] = job.lr * schedule(step, job.steps)
        optimizer.step()
    torch.testing.assert_close(found.state_dict(), model.state_dict(), atol=1e-4, rtol=0)
    wanted = torch.stack(losses).view(-1, 4).mean(1).tolist()
    assert run.history().training == pytest.approx(wanted, abs=1e-5)
    assert [e.event for e in run.ledger.entries].count("takeover") == 2


class Net(nn.Module):
    def __init__(self, between=None, way="plain"):
        super().__init__()
        self.first, self.last, self.way = nn.Linear(3, 8), nn.Linear(8, 1), way
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Linear(8, 8), between or nn.Tanh()) for _ in range(3)
        )

    def forward(self, x):
        seen = [self.first(x)]
        for block in self.blocks[:: -1 if self.way == "backwards" else 1]:
            saved = self.way == "checkpoints"
            seen.append(
                checkpoint(block, seen[-1], use_reentrant=False) if saved else block(seen[-1])
            )
        return self.last(seen[-1] + seen[1] if self.way == "shortcut" else seen[-1])


def regression(build):
    def loss(model, x):
        return (model(x) - x[:, :1].sin()).square().mean()

    def workload(seed):
        return Workload(build(), DataLoader(torch.randn(50, 3), 4, True), [torch.ones(2, 3)], loss)

    return workload


def sparse():
    model, batches = (
        nn.Sequential(nn.Embedding(2, 2, sparse=True), nn.Linear(2, 1)),
        [torch.tensor(1)],
    )
    return Workload(model, batches, batches, lambda m, x: m(x))


def widening():
    layers = [nn.Linear(3, 5), nn.ReLU(True), nn.Linear(5, 9), nn.Tanh(), nn.Linear(9, 1)]
    return nn.Sequential(*layers)


def test_a_list_of_blocks_trains_as_fit_does_when_a_stage_is_lost_everywhere(tmp_path):
    job, trace, function = JOB.replace(stages=3), [Event(5, 1), Event(6, 4)], regression(widening)
    trace += [Event(6, 0), Event(6, 3)]
    settings = PATIENT.replace(checkpoint_every=4)
    run = Supervisor(job, function, tmp_path, policies.exact, trace, settings, fork=True)
    found = run.run()
    with seeded(0):
        plain = function(0)
    optimizer = torch.optim.AdamW(plain.model.parameters(), job.lr, (0.9, 0.95), weight_decay=0)
    wanted, history = fit(plain, optimizer, job.steps, accumulation=4), run.history()
    torch.testing.assert_close(found.state_dict(), plain.model.state_dict())
    assert [e.steps_lost for e in run.ledger.entries if e.event == "resume"] == [2]
    assert history.steps == wanted.steps
    assert history.losses == pytest.approx(wanted.losses, rel=1e-4)


def test_dropout_does_not_depend_on_who_computes_a_block_or_on_checkpoints(tmp_path):
    def trained(way, stages, trace):
        function = regression(lambda: Net(nn.Dropout(), way))
        job, folder = JOB.replace(stages=stages), tmp_path / way
        return Supervisor(job, function, folder, policies.exact, trace, PATIENT, fork=True).run()

    struck, calm = trained("checkpoints", 2, [Event(3, 1)]), trained("plain", 1, [])
    torch.testing.assert_close(struck.state_dict(), calm.state_dict())


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (regression(lambda: Net(way="shortcut")), {}, "a shortcut uses the output of block 0"),
        (regression(lambda: Net(way="backwards")), {}, r"calls the blocks \[2, 1, 0\]"),
        (regression(lambda: Net(nn.BatchNorm1d(8))), {}, "running_mean changes in training"),
        (regression(lambda: Net(nn.PReLU())), {}, "only the two ends of a model can share"),
        (regression(lambda: Net().double()), {}, "keep the trained weights in float32"),
        (regression(lambda: nn.Linear(3, 1)), {}, "has no list of blocks"),
        (regression(Net), {"parts": Parts(stack="block")}, "did you mean 'blocks'"),
        (regression(Net), {"parts": Parts(attention="attn")}, "no block has a part 'attn'"),
        (regression(Net), {"parts": Parts(attention="0")}, "added to their input"),
        (regression(Net), {"parts": {}, "supervision": 3}, "must be a Supervision"),
        (regression(Net), {"supervision": Supervision(listen="127.0.0.1:0")}, "file.py:function"),
        (regression(Net), {"pretrained": "gpt2"}, "brings its own model"),
        (lambda seed: sparse(), {}, "0.weight has a sparse gradient"),
        (regression(Net)(0), {}, "give a function from a seed"),
        (lambda: None, {}, "must take one argument"),
        (lambda seed: Net(), {}, "must return a Workload, not a Net"),
        (lambda seed: replace(regression(Net)(0), loss=lambda m, x: m(x, 1)), {}, r"\.py line \d"),
    ],
)
def test_a_model_that_cannot_be_cut_is_refused_before_any_rank_starts(
    tmp_path, given, options, message
):
    with pytest.raises(InputError, match=message) as caught:
        Supervisor(JOB, given, tmp_path, **options)
    assert "\n" not in str(caught.value)


def test_stages_that_draw_different_batches_stop_the_job(tmp_path):
    def workload(seed):
        own = torch.Generator().manual_seed(os.getpid())
        return replace(regression(Net)(seed), train=[torch.randn(4, 3, generator=own)])

    settings = PATIENT.replace(rejoin_after=0)
    with pytest.raises(InputError, match="two stages drew different batches"):
        Supervisor(JOB, workload, tmp_path, supervision=settings, fork=True).run()


def test_ranks_are_not_forked_from_a_process_that_sees_a_gpu(monkeypatch):
    """A backward pass fails in a child that is forked after one, and finding a cut makes one."""
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: True)
    lock = threading.Lock()
    with pytest.raises(InputError, match="cannot be sent to the ranks"):
        Launcher(fork=True, function=lambda seed: lock)


class Tempted(nn.Module):
    """It keeps the rules on its first batch, or at its first weights."""

    def __init__(self, fault):
        super().__init__()
        self.fault, self.blocks = fault, nn.ModuleList(nn.Linear(3, 3) for _ in range(3))
        self.gate, self.shift = nn.Parameter(torch.zeros(())), nn.Parameter(torch.ones(3))

    def forward(self, x, later):
        first = self.blocks[0](x + self.shift)
        y = self.blocks[2](self.blocks[1](first))
        if self.fault == "raise" and later == 3:
            raise ValueError("a bad batch")
        if self.fault == "shortcut":
            y = y + self.gate * first * bool(later)
        return (y + self.shift if self.fault == "shared" and later else y).square().mean()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("shortcut", "a shortcut uses"),
        ("shared", "shift is used on a stage"),
        ("raise", "a bad batch"),
    ],
)
def test_what_the_first_batch_hides_stops_the_job(fault, message, tmp_path):
    def workload(seed):
        batches = [(torch.randn(2, 3), later) for later in range(4)]
        return Workload(Tempted(fault), batches, batches[:1], lambda model, batch: model(*batch))

    job = JOB.replace(replicas=1, stages=2, accumulation=1)
    with pytest.raises(InputError, match=message):
        Supervisor(job, workload, tmp_path, supervision=PATIENT, fork=True).run()
    with pytest.raises(InputError, match="a rank from 0 to 1"):
        Supervisor(job, workload, tmp_path, trace=[Event(2, 99)])
