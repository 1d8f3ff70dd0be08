"""A whole training step beside AdamW's, a step on distilgpt2 beside Muon's, and memory."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

from optatlas.formats.corpus import prepare_corpus
from optatlas.formats.documents import builtin_documents
from optatlas.report.speed import Row, in_turn
from optatlas.training.costs import step_costs
from optatlas.training.model import LanguageModel
from optatlas.training.optim.asgo import ASGO, DASGO
from optatlas.training.optim.base import split_parameters
from optatlas.training.optim.methods import adamw, asgo
from optatlas.training.optim.rivals import SOAP, Muon, Shampoo
from optatlas.training.pretrained import load_pretrained
from optatlas.training.settings import ModelSize, Training

READ = """
import sys, numpy as np
from optatlas.formats.corpus import prepare_corpus
train = prepare_corpus(sys.argv[1], sys.argv[2]).train
train[np.random.default_rng(0).integers(len(train), size=4000)].sum()
print([line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line][0])
"""
TRAIN = """
import pathlib, sys, tempfile, torch, torch._dynamo
from optatlas.core.checkpoints import checkpointing
from optatlas.training import Workload, fit
from optatlas.training.optim import methods
def held(key):
    return [int(line.split()[1]) / 1024 for line in open("/proc/self/status") if key in line][0]
before, sides = held("VmRSS"), [512, 2048] * 16 + [512]
model = torch.nn.Sequential(*map(torch.nn.Linear, sides, sides[1:]))
batches, loss = list(torch.randn(4, 256, 512)), lambda model, x: (model(x) - x).square().mean()
optimizer = getattr(methods, sys.argv[1], methods.adamw)(model, 1e-4)
if sys.argv[1] == "plain":
    for batch in batches:
        optimizer.zero_grad()
        loss(model, batch).backward()
        optimizer.step()
else:
    with tempfile.TemporaryDirectory() as folder, checkpointing(pathlib.Path(folder), 1):
        fit(Workload(model, batches, batches[:1], loss), optimizer, 4, progress=False)
state = [v for s in optimizer.state.values() for v in s.values() if torch.is_tensor(v)]
print(held("VmHWM") - before, sum(v.nbytes for v in state) / 2**20)
"""


def rows() -> Iterator[Row]:
    methods: dict[str, Callable[..., Any]] = {"AdamW": adamw, "ASGO": asgo, "Muon": Muon}
    with tempfile.TemporaryDirectory() as folder:
        corpus = prepare_corpus(None, folder)
        more: dict[str, Callable[..., Any]] = {
            "ASGO as released": ASGO,
            "DASGO": DASGO,
            "Shampoo": Shampoo,
            "SOAP": SOAP,
        }
        plans = [("tiny", "cpu", methods | more, Training(), 12)]
        if torch.cuda.is_available():
            base = Training(model=ModelSize(preset="base"), batch=32, context=256)
            plans.append(("base", "cuda", methods, base, 20))
        for preset, device, chosen, training, turns in plans:
            models = {name: LanguageModel(training.model).to(device) for name in chosen}
            runs = {name: (model, chosen[name](model, 0.003)) for name, model in models.items()}
            costs = step_costs(runs, corpus, training, turns)
            peer = costs.pop("AdamW")
            for name, cost in costs.items():
                work, target = (
                    f"a step of {preset} with {name} ({device})",
                    1.25 if name == "ASGO" else None,
                )
                yield Row(work, cost.whole.mean(), "fused AdamW", peer.whole.mean(), at_most=target)
                if cost.peak_bytes and peer.peak_bytes:
                    ours, theirs = ((c.peak_bytes or 0) + c.state_bytes for c in (cost, peer))
                    yield Row(f"memory of {work}", ours / 1e6, "fused AdamW", theirs / 1e6, "MB")
        if sys.platform == "linux":
            yield large_corpus(Path(folder))
            yield from memory()
    yield from on_distilgpt2()


def on_distilgpt2() -> Iterator[Row]:
    """Optimiser steps alone, in turns that each hold one whole interval between roots."""
    model = load_pretrained("distilbert/distilgpt2")[0]
    tokens = torch.randint(50257, (8, 128), generator=torch.Generator().manual_seed(0))
    model(tokens, labels=tokens).loss.backward()
    hidden, rest = split_parameters(model)
    # Torch's Muon works in bfloat16. Where a CPU only emulates that, float32 is the fair peer.
    muons = {
        "torch's Muon": torch.optim.Muon(hidden, 1e-5, adjust_lr_fn="match_rms_adamw"),
        "Muon in float32": Muon([{"params": hidden, "adam": False}], 1e-5),
    }
    _, name = min(zip(in_turn(1, *(muon.step for muon in muons.values())), muons, strict=True))
    muon = muons[name]
    adam, ours = torch.optim.AdamW(rest, 1e-5, fused=True), asgo(model, 1e-5)
    released = ASGO(model, 1e-5)
    mine, theirs, first = in_turn(
        3,  # the first turn allocates, and takes a root at every step
        lambda: [ours.step() for _ in range(5)],
        lambda: [(muon.step(), adam.step()) for _ in range(5)],
        released.step,
    )
    work, peer = "an optimiser step on distilgpt2 with", f"{name} and fused AdamW"
    yield Row(f"{work} ASGO", mine / 5, peer, theirs / 5, at_most=1)
    yield Row(f"{work} ASGO as released", first, peer, theirs / 5)


def memory() -> Iterator[Row]:
    """Peak memory of a process that trains, less what it held before it built the model."""
    plain, fitted, ours = (
        [float(x) for x in subprocess.check_output([sys.executable, "-c", TRAIN, how]).split()]
        for how in ("plain", "adamw", "asgo")
    )
    work = "memory of a Workload of 34 million weights, checkpointed, with"
    yield Row(f"{work} AdamW", fitted[0], "a plain loop", plain[0], "MB", at_most=1.05)
    allowed = plain[0] - plain[1] + ours[1]
    yield Row(f"{work} ASGO", ours[0], "a plain loop with ASGO's state", allowed, "MB", 1.1)


def large_corpus(folder: Path) -> Row:
    text, file = "".join(builtin_documents()).encode(), folder / "large.txt"
    with file.open("wb") as stream:
        stream.writelines([text] * (10**9 // len(text) + 1))
    peak = int(subprocess.check_output([sys.executable, "-c", READ, file, folder / "large"]))
    work = "tokenise 1 GB of text and draw 4,000 windows"
    return Row(
        work, peak * 1024 / 1e6, "the file's size", file.stat().st_size / 1e6, "MB", budget=2000
    )
