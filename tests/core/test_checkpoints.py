import logging
import random
import re
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.numpy import save_file

from optatlas.core import progress
from optatlas.core.checkpoints import Loop, checkpointing
from optatlas.core.snapshots import load_tree, save_tree


class KilledError(Exception):
    pass


def train(die_at=None, calls=None):
    """Two loops that use every kind of state, the second with a loop inside."""
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(3, 3), torch.nn.Dropout())
    optimiser = torch.optim.Adam(model.parameters())
    state = {"rng": np.random.default_rng(0), "noise": torch.Generator().manual_seed(1)}
    state |= {"coin": random.Random(2), "losses": [], "sums": np.zeros(2), "last": {}}
    for stage in range(2):
        for step in Loop(6, f"stage {stage}", model=model, optimiser=optimiser, **state):
            if (stage, step) == die_at:
                raise KilledError
            if calls is not None:
                calls.append((stage, step))
            for _ in Loop(2 * stage, "inner"):
                state["sums"] += state["rng"].random(2) + state["coin"].random()
            optimiser.zero_grad()
            loss = model(torch.randn(4, 3, generator=state["noise"])).square().sum()
            loss.backward()
            optimiser.step()
            state["losses"].append(loss.item())
            state["last"][stage] = step
    return state["losses"], state["sums"].tolist(), state["last"], model[0].weight.tolist()


@pytest.mark.parametrize("die_at", [(0, 3), (1, 0), (1, 4)])
def test_a_resumed_run_is_bit_identical_and_repeats_no_step(die_at, tmp_path):
    with pytest.raises(KilledError), checkpointing(tmp_path, every=0):
        train(die_at)
    calls = []
    with checkpointing(tmp_path, every=0):
        assert train(calls=calls) == train()
    assert calls[0] == die_at


def test_every_kind_of_value_is_stored_exactly(tmp_path):
    tensors = [
        torch.randn(2, 3).bfloat16().T,
        torch.randn(2, dtype=torch.cfloat),
        torch.tensor(3),
        torch.empty(0, 2),
    ]
    plain = {1: (None, float("inf"), "text", 2**100), "nested": [{"tuple": True}]}
    save_tree(tmp_path / "state", [tensors, np.arange(6).reshape(2, 3).T, plain])
    stored = load_tree(tmp_path / "state")
    torch.testing.assert_close(stored[0], tensors, rtol=0, atol=0)
    assert stored[1].tolist() == [[0, 3], [1, 4], [2, 5]]
    assert stored[2] == plain


def test_long_loops_report_progress(monkeypatch, caplog):
    clock = iter(range(0, 1000, 3))
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    with caplog.at_level(logging.INFO, "optatlas"):
        assert list(progress.track(range(5), "work")) == [0, 1, 2, 3, 4]
    assert caplog.messages == ["work 2/5, 9 s left", "work 4/5, 3 s left"]


def fit(device, folder, stop=None):
    """Descend from 1 with noise from a generator of the device, keeping the best point."""
    x = torch.ones(3, device=device, requires_grad=True)
    optimiser, rng = torch.optim.Adam([x], 0.1), torch.Generator(device).manual_seed(0)
    best, done = {}, []
    with checkpointing(folder, every=0):
        for step in Loop(30, "fit", x=x, optimiser=optimiser, rng=rng, best=best):
            if step == stop:
                break
            optimiser.zero_grad()
            (x + 0.01 * torch.randn(3, generator=rng, device=device)).square().sum().backward()
            optimiser.step()
            best["x"] = torch.minimum(best.get("x", x).detach().abs(), x.detach().abs())
            done.append(step)
    return best["x"], done


@pytest.mark.gpu
@pytest.mark.parametrize(("first", "second"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_checkpoint_resumes_on_the_other_device(first, second, tmp_path):
    fit(first, tmp_path, stop=5)
    best, done = fit(second, tmp_path)
    assert (done[0], best.device.type) == (5, second)
    assert best.max() < 0.1


def test_a_checkpoint_from_a_gpu_resumes_without_one(tmp_path):
    fit("cpu", tmp_path, stop=5)
    saved = load_tree(file := tmp_path / "0.safetensors")
    saved["state"]["rng"] = saved["state"]["rng"][:16].clone()  # as long as a CUDA generator's
    save_tree(file, saved)
    with safe_open(file, framework="numpy") as stored:
        about, blobs = (
            stored.metadata(),
            {name: stored.get_tensor(name) for name in stored.offset_keys()},
        )
    tree = re.sub(r'("float32", \[3\], )"cpu"', r'\1"cuda:1"', about["tree"])
    save_file(blobs, file, about | {"tree": tree, "device": "cuda:1"})
    best, done = fit("cpu", tmp_path)
    assert (done[0], tree != about["tree"]) == (5, True)
    assert best.max() < 0.1
