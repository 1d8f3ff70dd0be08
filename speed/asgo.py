"""A whole training step beside AdamW's, and the memory that a large corpus takes."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

from optatlas.formats.corpus import prepare_corpus
from optatlas.formats.documents import builtin_documents
from optatlas.report.speed import Row
from optatlas.training.costs import step_costs
from optatlas.training.model import LanguageModel
from optatlas.training.optim.asgo import ASGO, DASGO
from optatlas.training.optim.methods import adamw, asgo
from optatlas.training.optim.rivals import SOAP, Muon, Shampoo
from optatlas.training.settings import ModelSize, Training

READ = """
import sys, numpy as np
from optatlas.formats.corpus import prepare_corpus
train = prepare_corpus(sys.argv[1], sys.argv[2]).train
train[np.random.default_rng(0).integers(len(train), size=4000)].sum()
print([line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line][0])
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


def large_corpus(folder: Path) -> Row:
    text, file = "".join(builtin_documents()).encode(), folder / "large.txt"
    with file.open("wb") as stream:
        stream.writelines([text] * (10**9 // len(text) + 1))
    peak = int(subprocess.check_output([sys.executable, "-c", READ, file, folder / "large"]))
    work = "tokenise 1 GB of text and draw 4,000 windows"
    return Row(
        work, peak * 1024 / 1e6, "the file's size", file.stat().st_size / 1e6, "MB", budget=2000
    )
