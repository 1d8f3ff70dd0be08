"""A saved language model: ``model.safetensors`` and its card, ``model.json``."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from optatlas.core.errors import InputError
from optatlas.core.files import atomic, read_json, write_json
from optatlas.formats.corpus import Corpus, TokenReader
from optatlas.training.model import LanguageModel
from optatlas.training.settings import ModelSize, Scoring
from optatlas.training.trainer import window_losses

WEIGHTS, CARD = "model.safetensors", "model.json"


def save_model(
    folder: Path | str, model: LanguageModel, corpus: Corpus, context: int, **about: Any
) -> None:
    """Write the weights and the card, with whatever ``about`` adds to it."""
    weights = {name: value.cpu().clone() for name, value in model.state_dict().items()}
    with atomic(Path(folder, WEIGHTS)) as partial:
        partial.write_bytes(save(weights))
    size = dict(zip(("width", "blocks", "heads"), model.size.figures, strict=False))
    card = {"size": size, "vocabulary": model.vocabulary, "context": context}
    card |= {"tokenizer": corpus.tokenizer, "corpus_sha256": corpus.sha256}
    write_json(Path(folder, CARD), card | about)


def load_model(folder: Path | str) -> LanguageModel:
    """Read what :func:`save_model` wrote."""
    card = read_json(Path(folder, CARD))
    try:
        model = LanguageModel(ModelSize(**card["size"]), card["vocabulary"])
        model.load_state_dict(load_file(Path(folder, WEIGHTS)))
    except (KeyError, ValueError, RuntimeError, OSError, SafetensorError) as error:
        raise InputError(
            f"{folder}: {WEIGHTS} and {CARD} are damaged or differ; run again"
        ) from error
    return model


def score_text(case: Path, source: Path, out: Path, settings: Scoring) -> str:
    """Write, as JSON, a saved model's loss on the start of another corpus."""
    card, model = read_json(case / CARD), load_model(case)
    name, length = card["tokenizer"], card["context"] + 1
    reader = TokenReader(settings.field, settings.include, None if name == "bytes" else name)
    pieces = [np.empty(0, np.int64)]
    for piece in reader.read(source):
        pieces.append(piece)
        if reader.tokens >= settings.tokens:
            break
    tokens = np.concatenate(pieces)[: settings.tokens]
    if len(tokens) < length:
        raise InputError(f"{source}: gives {len(tokens)} tokens; one window needs {length}")
    if tokens.max() >= model.vocabulary or (name is None and not reader.pretokenised):
        raise InputError(f"{source}: is not in the tokens that the model was trained on")
    windows = np.lib.stride_tricks.sliding_window_view(tokens, length)[:: length - 1]
    nats = float(window_losses(model, torch.tensor(windows)).mean())
    bits = nats / math.log(2) * reader.tokens / reader.bytes if reader.bytes else None
    count = len(windows) * (length - 1)
    write_json(out, {"tokens": count, "nats_per_token": nats, "bits_per_byte": bits})
    return f"{nats:.3f} nats a token on {count:,} tokens; written to {out}"
