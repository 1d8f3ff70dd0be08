"""A saved emulator: ``model.safetensors`` and its card, ``model.json``."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from optatlas.core.errors import InputError
from optatlas.core.files import atomic, read_json, write_json
from optatlas.core.settings import explain
from optatlas.emulators.model import Emulator
from optatlas.emulators.networks.layers import NetworkBuilder
from optatlas.emulators.settings import Domain, Reading, Size
from optatlas.formats.functions import load_function

WEIGHTS, CARD = "model.safetensors", "model.json"
ARCHITECTURES = (
    *("convnet", "resnet", "dilated_resnet", "unet", "fno", "transformer"),
    *("stencil", "multiplier"),
)


@dataclass(frozen=True)
class Card:
    """All that rebuilds a model, and reads files as its training data was read."""

    architecture: str
    size: Size
    domain: Domain
    increment: bool
    reading: Reading
    repeated_ends: tuple[bool, ...] | None


def save_emulator(
    folder: Path | str,
    model: Emulator,
    architecture: str,
    reading: Reading | None = None,
    repeated_ends: tuple[bool, ...] | None = None,
) -> None:
    """Write the weights and the card. ``architecture`` is the name of the network's builder."""
    weights = {name: value.cpu().clone().contiguous() for name, value in model.state_dict().items()}
    with atomic(Path(folder, WEIGHTS)) as partial:
        partial.write_bytes(save(weights))
    card = {
        "architecture": architecture,
        "size": model.size.model_dump(),
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
        "domain": model.domain.model_dump(),
        "increment": model.increment,
        "normalisation": {key: weights[key].flatten() for key in ("mean", "scale", "output_scale")},
        "reading": (reading or Reading()).model_dump(),
        "repeated_ends": repeated_ends,
    }
    write_json(Path(folder, CARD), card)


def read_card(folder: Path | str) -> Card:
    """Read ``model.json``."""
    card = read_json(path := Path(folder, CARD))
    try:
        return Card(
            card["architecture"],
            Size.model_validate(card["size"]),
            Domain.model_validate(card["domain"]),
            card["increment"],
            Reading.model_validate(card["reading"]),
            card["repeated_ends"] and tuple(card["repeated_ends"]),
        )
    except KeyError as error:
        raise InputError(f"{path}: has no {error}, so it is not an emulator's card") from error
    except ValidationError as error:
        raise explain(error, str(path)) from error


def load_emulator(
    folder: Path | str, build: NetworkBuilder | None = None, device: str = "cpu"
) -> Emulator:
    """Reload a saved model. One of your own architecture needs ``build``: no card runs code."""
    card = read_card(folder)
    if build is None:
        if (name := card.architecture) not in ARCHITECTURES:
            raise InputError(
                f"{Path(folder, CARD)}: '{name}' is not a built-in architecture; pass its function "
                f"as build, or use --set network=FILE.py:{name}"
            )
        build = load_function(f"optatlas.emulators.networks.{name}:{name}")
    model = Emulator(build, card.domain, card.size, increment=card.increment)
    try:
        model.load_state_dict(load_file(Path(folder, WEIGHTS)))
    except (OSError, RuntimeError, SafetensorError) as error:
        raise InputError(
            f"{Path(folder, WEIGHTS)}: is missing, damaged or not of this {card.architecture}; "
            "restore it or run the case again"
        ) from error
    return model.to(device).eval()
