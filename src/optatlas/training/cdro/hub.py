"""Hugging Face models. Only safetensors are read, and a repository's own code is never run."""

import contextlib
import inspect
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from optatlas.core.errors import InputError, require
from optatlas.training.cdro.backbone import Backbone, Tokens, padded
from optatlas.training.cdro.builtin import MARK, Builtin

_FETCHED = ["*.json", "model*.safetensors", "*.txt", "*.model", "*.jinja"]


def locate(name: str | Path, key: str = "model") -> Path:
    """The folder of a model, downloaded if ``name`` is not one. Code and pickles are left there."""
    if Path(name).exists():
        return Path(name)
    hub = require("transformers", "hub") and require("huggingface_hub", "hub")
    hub.utils.disable_progress_bars()
    try:
        return Path(
            hub.snapshot_download(str(name), allow_patterns=_FETCHED, ignore_patterns="*/*")
        )
    except Exception as error:  # the client raises its own errors, and its HTTP library's
        with contextlib.suppress(ValueError):  # offline, a copy that transformers cached will do
            if isinstance(cached := hub.try_to_load_from_cache(str(name), "config.json"), str):
                return Path(cached).parent
        raise InputError(
            f"{key}: '{name}' is no folder here, and cannot be fetched from Hugging Face "
            f"({type(error).__name__}); check the name and the connection"
        ) from None


def _checked_config(folder: Path, where: str, transformers: Any) -> dict[str, Any]:
    try:
        config = dict(json.loads((folder / "config.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        raise InputError(f"{where} has no readable config.json; name a model's folder") from None
    if config.get("model_type") not in transformers.CONFIG_MAPPING:
        raise InputError(
            f"{where} is of a type that transformers does not know ({config.get('model_type')}), "
            "and a model's own code is never run; choose another model"
        )
    files = [
        str(config.get("transformers_weights", "model.safetensors")).removesuffix(".index.json")
    ]
    with contextlib.suppress(OSError, ValueError, KeyError):
        index = json.loads((folder / f"{files[0]}.index.json").read_bytes())
        files += index["weight_map"].values()
    if not any(folder.glob("model*.safetensors")) or {Path(f).suffix for f in files} != {
        ".safetensors"
    }:
        raise InputError(
            f"{where} has no weights as safetensors, and pickled ones are never read; convert them"
        )
    if (folder / "adapter_config.json").exists() or config.get("quantization_config"):
        raise InputError(f"{where} has an adapter or is quantised; save it as a plain model")
    return config


def load_pretrained(name: str | Path, key: str = "model", *, any_kind: bool = False) -> Any:
    """A causal model in float32, and its tokenizer. ``any_kind`` admits encoder-decoders too."""
    folder, where = locate(name, key), f"{key}: '{name}'"
    transformers = require("transformers", "hub")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    two_sided = _checked_config(folder, where, transformers).get("is_encoder_decoder")
    if two_sided and not any_kind:
        raise InputError(f"{where} is an encoder-decoder; choose a causal language model")
    kind = transformers.AutoModelForSeq2SeqLM if two_sided else transformers.AutoModelForCausalLM
    safely = {"trust_remote_code": False, "local_files_only": True}
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **safely)
        net, found = kind.from_pretrained(
            folder,
            dtype=torch.float32,
            use_safetensors=True,
            attn_implementation="eager",  # a config could otherwise name a kernel to download
            output_loading_info=True,
            **safely,
        )
    except Exception as error:  # each part of a damaged folder fails in its own way
        reason = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
        raise InputError(f"{where} cannot be loaded as a language model: {reason}") from None
    if found["missing_keys"]:
        missing = min(found["missing_keys"])
        raise InputError(f"{where} has no weights for {missing}; choose a causal language model")
    if not tokenizer("a test", add_special_tokens=False)["input_ids"]:
        raise InputError(f"{where} has no tokenizer; save one in its folder")
    with contextlib.suppress(ValueError):
        net.set_attn_implementation("sdpa")
    vars(net.config).pop("auto_map", None)
    tokenizer.init_kwargs.pop("auto_map", None)
    return net.eval(), tokenizer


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
