"""A saved emulator: ``model.safetensors`` and its card, ``model.json``."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from optatlas.core.errors import InputError
from optatlas.core.files import read_json, write_json
from optatlas.core.settings import explain
from optatlas.emulators.equations.terms import Equation
from optatlas.emulators.invariants import Invariants
from optatlas.emulators.model import Emulator
from optatlas.emulators.networks.layers import NetworkBuilder
from optatlas.emulators.settings import Domain, Reading, Size
from optatlas.formats.functions import load_function
from optatlas.formats.networks import CARD, WEIGHTS, load_network, save_network

ARCHITECTURES = (
    *("convnet", "resnet", "dilated_resnet", "unet", "fno", "transformer"),
    *("stencil", "multiplier", "equation", "hybrid"),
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
    equation: Equation | None = None
    invariants: Invariants = field(default_factory=Invariants)


def save_emulator(
    folder: Path | str,
    model: Emulator,
    architecture: str,
    reading: Reading | None = None,
    repeated_ends: tuple[bool, ...] | None = None,
) -> None:
    """Write ``model.safetensors`` and ``model.json``.

    Args:
        folder: Where they go.
        model: The trained model.
        architecture: The name of the network's builder, such as ``fno``.
        reading: How the training file was read, so that ``optatlas apply`` reads others alike.
        repeated_ends: Whether each axis of that file ended with a copy of its first point.
    """
    save_network(Path(folder, WEIGHTS), model)
    weights = model.state_dict()
    card = {
        "architecture": architecture,
        "size": model.size.model_dump(),
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
        "domain": model.domain.model_dump(),
        "increment": model.increment,
        "normalisation": {key: weights[key].flatten() for key in ("mean", "scale", "output_scale")},
        "reading": (reading or Reading()).model_dump(),
        "repeated_ends": repeated_ends,
        "equation": model.equation and model.equation.model_dump(),
        "invariants": model.invariants.model_dump(),
    }
    write_json(Path(folder, CARD), card)


def read_card(folder: Path | str) -> Card:
    """Read ``model.json``."""
    card = read_json(path := Path(folder, CARD))
    try:
        found = Card(
            card["architecture"],
            Size.model_validate(card["size"]),
            Domain.model_validate(card["domain"]),
            card["increment"],
            Reading.model_validate(card["reading"]),
            TypeAdapter(tuple[bool, ...] | None).validate_python(card["repeated_ends"]),
            TypeAdapter(Equation | None).validate_python(card.get("equation")),
            Invariants.model_validate(card.get("invariants", {})),
        )
    except KeyError as error:
        raise InputError(f"{path}: has no {error}, so it is not an emulator's card") from error
    except ValidationError as error:
        raise explain(error, str(path)) from error
    if found.repeated_ends is not None and len(found.repeated_ends) != len(found.domain.grid):
        raise InputError(f"{path}: repeated_ends needs an entry for each axis; restore the file")
    if not all(part.fits(found.domain) for part in (found.equation, found.invariants) if part):
        raise InputError(
            f"{path}: names a field or an axis that its domain lacks; restore the file"
        )
    return found


def load_emulator(
    folder: Path | str, build: NetworkBuilder | None = None, device: str = "cpu"
) -> Emulator:
    """Reload a saved model.

    Args:
        folder: What :func:`save_emulator` wrote to, or a case's folder.
        build: The builder of your own architecture. It must be given, since no saved file runs
            code.
        device: Where to compute, such as ``cpu`` or ``cuda``.

    Returns:
        The model in eval mode.
    """
    card = read_card(folder)
    if build is None:
        if (name := card.architecture) not in ARCHITECTURES:
            raise InputError(
                f"{Path(folder, CARD)}: '{name}' is not a built-in architecture; pass its function "
                f"as build, or use --set network=FILE.py:{name}"
            )
        build = load_function(f"optatlas.emulators.networks.{name}:{name}")
    make = partial(Emulator, build, card.domain, card.size, increment=card.increment)
    model = load_network(Path(folder, WEIGHTS), make)
    if card.equation is None and getattr(model.network, "corrects_equation", False):
        raise InputError(f"{Path(folder, CARD)}: has lost its equation; run the case again")
    model.follow(card.equation, card.invariants)
    return model.to(device).eval()
