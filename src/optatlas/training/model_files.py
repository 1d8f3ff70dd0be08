"""A saved language model: ``model.safetensors`` and its card, ``model.json``."""

import math
import operator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from optatlas.core.errors import InputError, damage_reported
from optatlas.core.files import read_json, write_json
from optatlas.formats.corpus import Corpus, TokenReader
from optatlas.formats.networks import CARD, WEIGHTS, load_network, save_network
from optatlas.training.model import LanguageModel
from optatlas.training.pretrained import CausalModel, load_pretrained
from optatlas.training.settings import ModelSize, Scoring
from optatlas.training.trainer import window_losses

HUB_FOLDER = "model"


def save_model(
    folder: Path | str,
    model: LanguageModel | CausalModel,
    corpus: Corpus,
    context: int,
    **about: Any,
) -> None:
    """Write ``model.safetensors`` and ``model.json``.

    Args:
        folder: Where they go.
        model: The model. One from Hugging Face goes into the folder ``model/``, in its own format.
        corpus: What it was trained on. Its tokenizer and hash are recorded.
        context: The tokens in a training window.
        about: Further keys for ``model.json``.
    """
    card: dict[str, Any] = {"vocabulary": model.vocabulary, "context": context}
    card |= {"tokenizer": corpus.tokenizer, "corpus_sha256": corpus.sha256}
    if isinstance(model, CausalModel):
        model.model.save_pretrained(Path(folder, HUB_FOLDER))
        if corpus.tokenizer not in (None, "bytes"):
            reader = TokenReader(None, "", corpus.tokenizer)
            reader.tokenizer.save_pretrained(Path(folder, HUB_FOLDER))  # type: ignore[union-attr]
            card["tokenizer"] = HUB_FOLDER
        write_json(Path(folder, CARD), card | {"folder": HUB_FOLDER} | about)
    else:
        size = dict(zip(("width", "blocks", "heads"), model.size.figures, strict=False))
        save_weights(folder, model, size=size, **card | about)


def save_weights(folder: Path | str, model: torch.nn.Module, /, **card: Any) -> None:
    """Write any module's ``state_dict`` and a card."""
    save_network(Path(folder, WEIGHTS), model)
    write_json(Path(folder, CARD), card)


def load_model(folder: Path | str) -> LanguageModel:
    """Read what :func:`save_model` wrote.

    Args:
        folder: The folder that it wrote to, or a case's folder.

    Returns:
        The model, on the CPU.
    """
    card = read_json(Path(folder, CARD))
    if "workload" in card:
        raise InputError(
            f"{folder} holds the weights of {card['workload']}; build that model, and give it "
            f"load_state_dict(safetensors.torch.load_file('{WEIGHTS}'))"
        )
    if "folder" in card:
        raise InputError(f"{Path(folder, HUB_FOLDER)} is a Hugging Face model; load it as one")
    return load_network(
        Path(folder, WEIGHTS), lambda: LanguageModel(ModelSize(**card["size"]), card["vocabulary"])
    )


def score_text(case: Path, source: Path, out: Path, settings: Scoring) -> str:
    """Write, as JSON, a saved model's loss on the start of another corpus."""
    card = read_json(case / CARD)
    model = (
        CausalModel(load_pretrained(case / HUB_FOLDER, with_tokenizer=False)[0])
        if "folder" in card
        else load_model(case)
    )
    with damage_reported(case / CARD, "is damaged", "run the case again"):
        name, length = card["tokenizer"], operator.index(card["context"]) + 1
        if length < 2 or not isinstance(name, str | None):
            raise ValueError("its context or tokenizer is not valid")
    name = str(case / name) if "folder" in card and name == HUB_FOLDER else name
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
