"""Hugging Face language models. Only safetensors are read, and a repository's code is never run."""

import contextlib
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from optatlas.core.errors import InputError, require
from optatlas.formats.hub import check_shards, fetch, read_config

_SAFELY = {"trust_remote_code": False, "local_files_only": True}
FETCHED = ["*.json", "model*.safetensors", "*.txt", "*.model", "*.jinja"]


def _known_config(folder: Path, where: str, transformers: Any) -> dict[str, Any]:
    config = read_config(folder / "config.json", where)
    if str(kind := config.get("model_type")) not in transformers.CONFIG_MAPPING:
        raise InputError(
            f"{where} is of a type that transformers does not know ({kind}), "
            "and a model's own code is never run; choose another model"
        )
    return config


def checked_config(folder: Path, where: str, transformers: Any) -> dict[str, Any]:
    """A folder's config, if its model is one of transformers' own with weights as safetensors."""
    config = _known_config(folder, where, transformers)
    weights = str(config.get("transformers_weights", "model.safetensors")).removesuffix(
        ".index.json"
    )
    if not any(folder.glob("model*.safetensors")) or Path(weights).suffix != ".safetensors":
        raise InputError(
            f"{where} has no weights as safetensors, and pickled ones are never read; convert them"
        )
    if (index := folder / f"{weights}.index.json").exists():
        check_shards(index, where)
    if (folder / "adapter_config.json").exists() or config.get("quantization_config"):
        raise InputError(f"{where} has an adapter or is quantised; save it as a plain model")
    return config


def load_pretrained(
    name: str | Path, key: str = "model", *, any_kind: bool = False, with_tokenizer: bool = True
) -> Any:
    """A causal model in float32, and its tokenizer. ``any_kind`` admits encoder-decoders too."""
    transformers, where = require("transformers", "hub"), f"{key}: '{name}'"
    folder = Path(name) if Path(name).exists() else fetch(str(name), where, FETCHED, "*/*")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    two_sided = checked_config(folder, where, transformers).get("is_encoder_decoder")
    if two_sided and not any_kind:
        raise InputError(f"{where} is an encoder-decoder; choose a causal language model")
    kind = transformers.AutoModelForSeq2SeqLM if two_sided else transformers.AutoModelForCausalLM
    try:
        tokenizer = read_tokenizer(folder, transformers) if with_tokenizer else None
        net, found = read_network(folder, kind)
    except Exception as error:  # each part of a damaged folder fails in its own way
        raise unloadable(where, error) from None
    if found["missing_keys"]:
        missing = min(found["missing_keys"])
        raise InputError(f"{where} has no weights for {missing}; choose a causal language model")
    if tokenizer is not None and not tokenizer("a test", add_special_tokens=False)["input_ids"]:
        raise InputError(f"{where} has no tokenizer; save one in its folder")
    with contextlib.suppress(ValueError):
        net.set_attn_implementation("sdpa")
    vars(net.config).pop("auto_map", None)
    return net.eval(), tokenizer


def read_tokenizer(folder: Path, transformers: Any) -> Any:
    """A folder's tokenizer, with none of its own code."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **_SAFELY)
    tokenizer.init_kwargs.pop("auto_map", None)
    return tokenizer


def read_network(folder: Path, kind: Any) -> tuple[Any, Any]:
    """Likewise its model in float32, from safetensors, and the report of missing weights."""
    return kind.from_pretrained(
        folder,
        dtype=torch.float32,
        use_safetensors=True,
        attn_implementation="eager",  # a config could otherwise name a kernel to download
        output_loading_info=True,
        **_SAFELY,
    )


def unloadable(where: str, error: Exception, what: str = "a language model") -> InputError:
    """One line for whatever went wrong in loading."""
    reason = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
    return InputError(f"{where} cannot be loaded as {what}: {reason}")


def build_afresh(name: str | Path, key: str = "model") -> Any:
    """A causal model of that architecture, with weights drawn from torch's global generator."""
    transformers, where = require("transformers", "hub"), f"{key}: '{name}'"
    folder = Path(name) if Path(name).exists() else fetch(str(name), where, ["config.json"])
    transformers.logging.set_verbosity_error()
    if _known_config(folder, where, transformers).get("is_encoder_decoder"):
        raise InputError(f"{where} is an encoder-decoder; choose a causal language model")
    try:
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        net = transformers.AutoModelForCausalLM.from_config(
            config, dtype=torch.float32, attn_implementation="eager", trust_remote_code=False
        )
    except Exception as error:
        raise unloadable(where, error) from None
    with contextlib.suppress(ValueError):
        net.set_attn_implementation("sdpa")
    vars(net.config).pop("auto_map", None)
    return net


class CausalModel(nn.Module):
    """A Hugging Face model, held as ``model``, as a map from tokens to logits."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, self.vocabulary = model, len(model.get_input_embeddings().weight)

    def get_output_embeddings(self) -> nn.Module | None:
        """The head, which optimisers treat apart."""
        return self.model.get_output_embeddings()

    def forward(self, tokens: Tensor) -> Tensor:
        """[batch, length, vocabulary] logits."""
        return self.model(tokens, use_cache=False).logits


def load_causal(
    name: str | Path, vocabulary: int, context: int, *, fresh: bool = False, key: str = "model"
) -> CausalModel:
    """A model in training mode, checked to suit so many kinds of token and windows so long."""
    net = build_afresh(name, key) if fresh else load_pretrained(name, key, with_tokenizer=False)[0]
    model = CausalModel(net)
    if vocabulary > model.vocabulary:
        raise InputError(
            f"{key}: '{name}' knows {model.vocabulary:,} kinds of token, but the corpus has "
            f"{vocabulary:,}; use the model's own tokenizer"
        )
    if context > (most := getattr(model.model.config, "max_position_embeddings", None) or context):
        raise InputError(f"{key}: '{name}' reads at most {most:,} tokens; lower context")
    with torch.no_grad():  # an encoder also loads, and would read the token that it must predict
        first, second = model.eval()(torch.tensor([[1, 2], [1, 3]]) % model.vocabulary)[:, 0]
    if not torch.allclose(first, second, rtol=1e-5, atol=1e-6):
        raise InputError(f"{key}: '{name}' sees later tokens; choose a causal language model")
    return model.train()
