"""Saving and restoring live training state as one safetensors file; nothing is pickled."""

import json
import os
import random
import re
import sys
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from optatlas.core.files import FORMAT, atomic


def capture(thing: Any) -> Any:
    """Return the state of a model, optimiser, generator, array, list or dict."""
    if hasattr(thing, "state_dict"):
        return thing.state_dict()
    if isinstance(thing, np.random.Generator):
        return thing.bit_generator.state
    if isinstance(thing, random.Random):
        return thing.getstate()
    if hasattr(thing, "get_state"):
        return thing.get_state()
    if isinstance(thing, list | dict | np.ndarray) or hasattr(thing, "copy_"):
        return thing
    raise TypeError(f"cannot restore a {type(thing).__name__} in place; keep it in a dict")


def restore(thing: Any, state: Any) -> None:
    """Put back, in place, what :func:`capture` returned."""
    if hasattr(thing, "load_state_dict"):
        thing.load_state_dict(state)
    elif isinstance(thing, np.random.Generator):
        thing.bit_generator.state = state
    elif isinstance(thing, random.Random):
        thing.setstate(state)
    elif hasattr(thing, "set_state"):
        if hasattr(thing, "manual_seed") and len(state) != len(thing.get_state()):
            thing.manual_seed(zlib.crc32(state.numpy()))  # saved on another kind of device
        else:
            thing.set_state(state)
    elif isinstance(thing, dict):
        thing.clear()
        thing.update(state)
    elif isinstance(thing, list | np.ndarray):
        thing[:] = state
    else:
        thing.detach().copy_(state)


def device_of(tree: Any) -> str:
    """Where the tensors of a captured state are: on a GPU if any of them is."""
    if isinstance(tree, Mapping | list | tuple):
        parts = map(device_of, tree.values() if isinstance(tree, Mapping) else tree)
        return next((device for device in parts if device != "cpu"), "cpu")
    return str(getattr(tree, "device", "cpu"))


def save_tree(path: Path, tree: Any) -> None:
    """Atomically store nested dicts, lists and tuples of numbers, text, arrays and tensors."""
    blobs: dict[str, np.ndarray] = {}
    about = {"format": str(FORMAT), "tree": json.dumps(_pack(tree, blobs))}
    with atomic(path) as partial:
        try:  # straight from the tensors: bytes in memory would hold the state twice more
            save_file(blobs, partial, metadata=about | {"device": device_of(tree)})
        except SafetensorError as error:
            if not (code := re.search(r"os error (\d+)", str(error))):
                raise
            raise OSError(int(code[1]), os.strerror(int(code[1])), str(path)) from None


def load_tree(path: Path, device: str | None = None) -> Any:
    """Read what :func:`save_tree` stored. Tensors of the device that computed go to ``device``."""
    with safe_open(path, framework="numpy") as stored:
        about = stored.metadata()
        moves = {about.get("device", "cpu"): device} if device else {}
        return _unpack(json.loads(about["tree"]), stored, moves)


def _pack(node: Any, blobs: dict[str, np.ndarray]) -> Any:
    # Arrays are stored as bytes, which covers every dtype, complex and bfloat16 included.
    torch, name = sys.modules.get("torch"), str(len(blobs))
    if torch and isinstance(node, torch.Tensor):
        flat = node.detach().cpu().resolve_conj().contiguous().reshape(-1)
        blobs[name] = flat.view(torch.uint8).numpy() if len(flat) else np.empty(0, np.uint8)
        dtype = str(node.dtype).removeprefix("torch.")
        return {"tensor": [name, dtype, list(node.shape), str(node.device)]}
    if isinstance(node, np.ndarray):
        blobs[name] = np.frombuffer(node.tobytes(), np.uint8)
        return {"array": [name, node.dtype.str, list(node.shape)]}
    if isinstance(node, Mapping):
        return {"dict": [[_pack(key, blobs), _pack(item, blobs)] for key, item in node.items()]}
    if isinstance(node, tuple):
        return {"tuple": [_pack(item, blobs) for item in node]}
    if isinstance(node, list):
        return [_pack(item, blobs) for item in node]
    return node.item() if isinstance(node, np.generic) else node


def _unpack(node: Any, stored: Any, moves: dict[str, str]) -> Any:
    if isinstance(node, list):
        return [_unpack(item, stored, moves) for item in node]
    if not isinstance(node, dict):
        return node
    ((kind, body),) = node.items()
    if kind == "dict":
        return {_unpack(key, stored, moves): _unpack(item, stored, moves) for key, item in body}
    if kind == "tuple":
        return tuple(_unpack(body, stored, moves))
    raw = stored.get_tensor(body[0])
    if kind == "array":
        return raw.view(body[1]).reshape(body[2])
    import torch

    dtype = getattr(torch, body[1])
    flat = torch.from_numpy(raw).view(dtype) if len(raw) else torch.empty(0, dtype=dtype)
    stays = dtype == torch.uint8 and body[3] == "cpu"  # a generator's state is read on the CPU
    return flat.reshape(body[2]).to("cpu" if stays else moves.get(body[3], body[3]))
