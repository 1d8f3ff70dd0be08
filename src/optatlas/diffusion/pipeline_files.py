"""Loading a whole ``diffusers`` pipeline from JSON and safetensors, with none of its own code."""

import contextlib
from pathlib import Path
from typing import Any

import torch

from optatlas.core.errors import InputError, listing, require
from optatlas.diffusion.repositories import INDEX, UNET, VARIANTS
from optatlas.formats.hub import check_shards, fetch, read_config


def _kinds(name: str, root: Path, parts: dict[str, Any]) -> dict[str, Any]:
    """Each part's class, which must be one of an installed library."""
    homes = {key: require(key, "hub") for key in ("diffusers", "transformers")}
    kinds = {}
    for part, (library, *kind) in parts.items():
        home = homes.get(str(library)) or getattr(homes["diffusers"].pipelines, str(library), None)
        kinds[part] = getattr(home, str(kind[0]), None) if kind else None
        own = not part.isidentifier() or (root / part / f"{library}.py").exists()
        if own or not isinstance(kinds[part], type):
            raise InputError(
                f"{name}: its {part} needs the repository's own code ({library}), which is never "
                "run, or a later diffusers; if you trust it, load it yourself and pass the object"
            )
    return kinds


def _network(name: str, root: Path, part: str, kind: Any) -> Any:
    where = f"{name}: its {part}"
    for variant in VARIANTS:
        tag = f".{variant}" if variant else ""
        files = [f"*model{tag}.safetensors", f"*model{tag}-*.safetensors"]
        if not Path(name).is_dir():
            fetch(name, f"{name}:", [f"{part}/{file}" for file in files])
        if any(any((root / part).glob(file)) for file in files):
            break
    else:
        raise InputError(
            f"{where} has no weights as safetensors, and pickled weights such as .bin are not "
            "read; if you trust them, load the pipeline in diffusers and call save_pretrained"
        )
    for index in (root / part).glob("*.safetensors.index*.json"):
        check_shards(index, where)
    config = read_config(root / part / UNET, where)
    if config.get("quantization_config") or config.get("transformers_weights"):
        raise InputError(f"{where} is quantised or names other weights; save it as a plain model")
    # A config of transformers could otherwise name a kernel to download.
    eager = {"attn_implementation": "eager"} if hasattr(kind, "set_attn_implementation") else {}
    safely = {"use_safetensors": True, "local_files_only": True, "output_loading_info": True}
    network, report = kind.from_pretrained(root / part, variant=variant, **safely, **eager)
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"{where} has no weights for {listing(missing[:3])}")
    return network


def read_pipeline(name: str, root: Path, parts: dict[str, Any]) -> Any:
    """The pipeline of a folder or a hub name, whose index in ``root`` lists these parts."""
    diffusers, kinds = require("diffusers", "hub"), _kinds(name, root, parts)
    for library in (diffusers.utils, require("transformers", "hub")):
        library.logging.set_verbosity_error()
        library.logging.disable_progress_bar()
    index = read_config(root / INDEX, f"{name}:")
    stated, absent = index.get("_class_name"), [k for k, v in index.items() if v == [None, None]]
    kind: Any = None
    with contextlib.suppress(AttributeError, RuntimeError):
        kind = getattr(diffusers, str(stated))
    if not isinstance(kind, type) or not issubclass(kind, diffusers.DiffusionPipeline):
        raise InputError(
            f"{name}: diffusers has no pipeline {stated}, and its own code is never run"
        )
    if not Path(name).is_dir():
        root = fetch(
            name, f"{name}:", [f"{p}/*.{e}" for p in parts for e in ("json", "txt", "model")]
        )
    try:
        networks = {
            part: _network(name, root, part, own)
            for part, own in kinds.items()
            if issubclass(own, torch.nn.Module)
        }
        loader: Any = kind
        given = networks | dict.fromkeys(absent)
        return loader.from_pretrained(root, **given, local_files_only=True, use_safetensors=True)
    except InputError:
        raise
    except Exception as error:  # diffusers has no one type for a bad file
        reason = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"{name}: its files are damaged or do not fit: {reason}") from error
