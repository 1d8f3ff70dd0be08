"""A Hugging Face model as a backbone."""

import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from optatlas.core.errors import InputError, require
from optatlas.formats.hub import fetch, read_config
from optatlas.training.cdro.backbone import Backbone, Tokens, padded
from optatlas.training.cdro.builtin import MARK, Builtin
from optatlas.training.cdro.encoder import Classifier, Encoder, is_encoder, read_encoder
from optatlas.training.cdro.policy import Policy
from optatlas.training.cdro.task import Task
from optatlas.training.pretrained import FETCHED, load_pretrained


def _cache_of(output: Any) -> Any:
    return output.get("past_key_values", output.get("cache"))


class Pretrained(Backbone):
    """A causal model of transformers."""

    net: Any

    def __init__(self, net: Any, tokenizer: Any) -> None:
        self.tokenizer, end = tokenizer, tokenizer.eos_token_id
        end = (self.encode("\n", special=False) or (0,))[-1] if end is None else end
        context = getattr(net.config.get_text_config(), "max_position_embeddings", None) or 2048
        super().__init__(net, net.get_output_embeddings(), context, end)
        tokens = torch.tensor([[3, 4, 5], [3, 4, 6]], device=self.device)
        with torch.no_grad():
            output = net(input_ids=tokens, use_cache=True)
            whole, states = output.logits, self.hidden(tokens)
            # Some models cap or scale their logits, and so cannot use the head alone.
            self._plain = states.shape[-1] == self.width and torch.allclose(
                self.head(states), whole, rtol=1e-4, atol=1e-6
            )
        self._caches = hasattr(_cache_of(output), "reorder_cache")
        renamed = "cache" in inspect.signature(net.forward).parameters  # in later versions
        self._cache_key = "cache" if renamed else "past_key_values"
        if not torch.allclose(whole[0, :2], whole[1, :2], atol=1e-4) or not self.matrices:
            raise InputError(f"model: '{net.name_or_path}' is not a causal language model")

    def encode(self, text: str, *, special: bool = True) -> Tokens:
        """As the tokenizer does."""
        return tuple(self.tokenizer(text, add_special_tokens=special, verbose=False)["input_ids"])

    def decode(self, tokens: Sequence[int]) -> str:
        """Likewise."""
        return self.tokenizer.decode(list(tokens), skip_special_tokens=True)

    def hidden(self, tokens: Tensor) -> Tensor:
        """The base model's output."""
        return self.net.base_model(input_ids=tokens, use_cache=False)[0]

    def logits(self, tokens: Tensor, at: Tensor, among: Tensor | None = None) -> Tensor:
        """By the head alone, where that gives the model's own logits."""
        if self._plain:
            return super().logits(tokens, at, among)
        whole = self.net(input_ids=tokens, use_cache=False).logits.flatten(0, 1)[at]
        return whole if among is None else whole[:, among]

    def advance(
        self, sequences: Sequence[Tokens], parents: Sequence[int], state: Any
    ) -> tuple[Tensor, Any]:
        """With a cache of keys and values, and so padded on the left."""
        if not self._caches:
            return super().advance(sequences, parents, state)
        tokens = padded([sequence[::-1] for sequence in sequences], self.device).flip(1)
        mask = padded([(1,) * len(sequence) for sequence in sequences], self.device).flip(1)
        cache = None
        if state is not None:
            cache, mask = state
            kept = torch.tensor(parents, device=self.device)
            cache.reorder_cache(kept)
            tokens, mask = tokens[:, -1:], torch.cat([mask[kept], mask[kept, -1:]], 1)
        output = self.net(
            input_ids=tokens,
            attention_mask=mask,
            position_ids=(mask.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :],
            use_cache=True,
            logits_to_keep=1,
            **{self._cache_key: cache},
        )
        return output.logits[:, -1], (_cache_of(output), mask)

    def save(self, folder: Path) -> None:
        """The model and its tokenizer."""
        try:
            self.net.generation_config.validate(strict=True)
        except ValueError:  # some published ones load, yet may not be saved
            self.net.generation_config = type(self.net.generation_config)(eos_token_id=self.end)
        self.net.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)


def load_backbone(name: str | Path, device: str = "cpu") -> Backbone:
    """A model by its Hugging Face name or its folder. A built-in one needs no extra."""
    own = Path(name, f"{MARK}.json").exists()
    backbone = Builtin.load(Path(name)) if own else Pretrained(*load_pretrained(name))
    backbone.net.to(device)
    return backbone


def open_policy(
    model: Any, task: Task, device: str = "cpu", seed: int = 0, tokenizer: Any = None
) -> Policy:
    """A causal model or an encoder, by name or folder or already loaded, put to a task.

    A loaded model is put in float32 on ``device``. ``seed`` draws a new classification head.
    """
    if isinstance(model, str | Path):
        if tokenizer is not None:
            raise InputError("tokenizer: is only for a loaded model; a saved one has its own")
        if Path(model, f"{MARK}.json").exists():
            return Policy(load_backbone(model, device), task)
        where = f"model: '{model}'"
        folder = Path(model) if Path(model).exists() else fetch(str(model), where, FETCHED, "*/*")
        if not is_encoder(read_config(folder / "config.json", where)):
            return Policy(load_backbone(model, device), task)
        model, tokenizer = read_encoder(folder, where)
    net, tokenizer = _loaded(model, tokenizer)
    net.to(device, torch.float32).eval()
    if is_encoder(net.config.to_dict()):
        return Classifier(Encoder(net, tokenizer, task, seed), task)
    if net.config.is_encoder_decoder or net.get_output_embeddings() is None:
        raise InputError(f"model: a {type(net).__name__} is no causal language model or encoder")
    return Policy(Pretrained(net, tokenizer), task)


def _loaded(model: Any, tokenizer: Any) -> tuple[Any, Any]:
    transformers = require("transformers", "hub")
    if hasattr(model, "model") and hasattr(model, "tokenizer"):  # a pipeline
        model, tokenizer = model.model, model.tokenizer if tokenizer is None else tokenizer
    if not isinstance(model, transformers.PreTrainedModel):
        raise InputError(
            "model: should be a name, a folder, or a model or pipeline of transformers, not a "
            f"{type(model).__name__}"
        )
    if getattr(model.config, "quantization_config", None) or hasattr(model, "peft_config"):
        raise InputError("model: has an adapter or is quantised; give a plain model")
    if not isinstance(tokenizer, transformers.PreTrainedTokenizerBase):
        raise InputError("tokenizer: a loaded model needs its tokenizer, as AutoTokenizer loads it")
    return model, tokenizer
