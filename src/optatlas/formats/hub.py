"""Fetching and checking the files of a Hugging Face model, before any library opens them."""

import contextlib
import json
from pathlib import Path
from typing import Any

from optatlas.core.errors import InputError, require

MAX_CONFIG_BYTES = 2**22


def fetch(name: str, place: str, wanted: list[str], unwanted: str | None = None) -> Path:
    """A folder with those files of a model that match ``wanted``. ``place`` begins a message."""
    hub = require("huggingface_hub", "hub")
    require("huggingface_hub.utils", "hub").disable_progress_bars()
    try:
        return Path(hub.snapshot_download(name, allow_patterns=wanted, ignore_patterns=unwanted))
    except Exception as error:  # the client raises its own errors, and its HTTP library's
        with contextlib.suppress(ValueError):  # offline, a copy that a library cached will do
            if isinstance(cached := hub.try_to_load_from_cache(name, "config.json"), str):
                return Path(cached).parent
        raise InputError(
            f"{place} is no folder here, and no model of that name could be fetched from Hugging "
            f"Face ({type(error).__name__}); check the name, your access to it and the network"
        ) from None


def read_config(path: Path, place: str) -> dict[str, Any]:
    """One of a model's JSON objects."""
    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise ValueError(f"over the limit of {MAX_CONFIG_BYTES:,} bytes")
        if not isinstance(content := json.loads(path.read_bytes()), dict):
            raise ValueError("not a JSON object")
    except (OSError, ValueError, RecursionError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(
            f"{place} has no readable {path.name} ({reason}); name a whole model's folder"
        ) from None
    return content


def check_shards(index: Path, place: str) -> None:
    """Refuse an index of weights that would have a library unpickle a file."""
    shards = read_config(index, place).get("weight_map")
    if not isinstance(shards, dict) or not all(
        str(shard).endswith(".safetensors") and Path(shard).name == shard
        for shard in shards.values()
    ):
        raise InputError(
            f"{place} has a wrong {index.name}: it must list safetensors files beside it"
        )
