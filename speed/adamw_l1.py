"""What the probe costs, beside training and beside clipping."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial

import torch

from optatlas.formats.corpus import prepare_corpus
from optatlas.report.speed import Row, best_seconds
from optatlas.training.l1.probe import GradientProbe
from optatlas.training.model import LanguageModel
from optatlas.training.optim.methods import adamw
from optatlas.training.settings import ModelSize, Training
from optatlas.training.trainer import backward, draw_windows

STEPS = 50


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        tokens = prepare_corpus(None, folder).train
        for size in (ModelSize(), ModelSize(preset="small")):
            model = LanguageModel(size)
            optimizer, probe, probing = adamw(model, 0.003), GradientProbe(model), 0.0
            start = time.thread_time()
            for step in range(STEPS):
                backward(model, draw_windows(tokens, Training(), 0, step), 1.0)
                before = time.thread_time()
                probe.observe()
                probing += time.thread_time() - before
                optimizer.step()
            training = time.thread_time() - start - probing
            work = f"probe {STEPS} steps of {size.preset} at the default interval"
            yield Row(work, probing, "the training itself", training, at_most=0.02)
            clip = partial(torch.nn.utils.clip_grad_norm_, list(model.parameters()), 1.0)
            ours, theirs = (
                best_seconds(f, 50) for f in (GradientProbe(model, every=1).observe, clip)
            )
            yield Row(f"one record of {size.preset}", ours, "clip_grad_norm_", theirs, at_most=2)
