"""Hugging Face language models. Only safetensors are read, and a repository's code is never run."""

import contextlib
from pathlib import Path
from typing import Any

import torch

from optatlas.core.errors import InputError, require
from optatlas.formats.hub import check_shards, fetch, read_config

_FETCHED = ["*.json", "model*.safetensors", "*.txt", "*.model", "*.jinja"]


def _checked_config(folder: Path, where: str, transformers: Any) -> dict[str, Any]:
    config = read_config(folder / "config.json", where)
    if str(kind := config.get("model_type")) not in transformers.CONFIG_MAPPING:
        raise InputError(
            f"{where} is of a type that transformers does not know ({kind}), "
            "and a model's own code is never run; choose another model"
        )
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


def load_pretrained(name: str | Path, key: str = "model", *, any_kind: bool = False) -> Any:
    """A causal model in float32, and its tokenizer. ``any_kind`` admits encoder-decoders too."""
    transformers, where = require("transformers", "hub"), f"{key}: '{name}'"
    folder = Path(name) if Path(name).exists() else fetch(str(name), where, _FETCHED, "*/*")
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
