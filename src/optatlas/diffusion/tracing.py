"""Running a ``diffusers`` pipeline with its network and its scheduler watched or stood in for.

So the pipeline itself encodes prompts, picks its time steps and decodes, whatever its family.
"""

import copy
import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor

from optatlas.core.errors import InputError, is_out_of_memory


class Taken(NamedTuple):
    """One step of a pipeline."""

    arguments: dict[str, Any]
    """Of its network, by name; the first is the noisy input."""
    returned: Any
    sample: Tensor
    output: Tensor
    """What the scheduler got, after guidance."""


@dataclass
class Trace:
    """The first steps of a run."""

    steps: list[Taken] = field(default_factory=list)
    scheduler: Any = None
    """As it stood before the first."""


class _EnoughError(Exception):
    pass


def network_of(pipeline: Any) -> Any:
    """The part that predicts the noise or the flow."""
    for name in ("unet", "transformer"):
        if (network := getattr(pipeline, name, None)) is not None:
            return network
    raise InputError(f"a {type(pipeline).__name__} has no unet or transformer")


@contextmanager
def _replaced(owner: Any, name: str, stand_in: Callable[..., Any]) -> Iterator[None]:
    """``stand_in`` gets the method and its arguments by name. Pipelines read the signature."""
    method, own = getattr(owner, name), vars(owner).get(name)
    signature = inspect.signature(method)

    @functools.wraps(method)
    def call(*args: Any, **kwargs: Any) -> Any:
        named = signature.bind(*args, **kwargs).arguments
        return stand_in(functools.partial(method, *args, **kwargs), named)

    setattr(owner, name, call)
    try:
        yield
    finally:
        setattr(owner, name, own) if own else delattr(owner, name)


def _run(
    pipeline: Any, options: dict[str, Any], forward: Callable[..., Any], step: Callable[..., Any]
) -> Any:
    with (
        _replaced(network_of(pipeline), "forward", forward),
        _replaced(pipeline.scheduler, "step", step),
        suppress(_EnoughError),
    ):
        try:
            return pipeline(**options)
        except (_EnoughError, InputError):
            raise
        except Exception as error:  # each pipeline checks its arguments in its own way
            if is_out_of_memory(error):
                raise
            reason = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
            raise InputError(f"its {type(pipeline).__name__} cannot run: {reason}") from error


def trace(pipeline: Any, options: dict[str, Any], steps: int = 1, canned: Any = None) -> Trace:
    """Take so many steps. With ``canned`` the network returns that, and costs nothing."""
    found, calls = Trace(), []

    def forward(real: Callable[[], Any], named: dict[str, Any]) -> Any:
        calls.append((named, real() if canned is None else canned))
        return calls[-1][1]

    def step(real: Callable[[], Any], named: dict[str, Any]) -> Any:
        if len(calls) != len(found.steps) + 1:
            raise InputError("pipelines that call their network twice a step are not supported")
        if found.scheduler is None:
            found.scheduler = copy.deepcopy(pipeline.scheduler)
            del found.scheduler.step
        found.steps.append(Taken(*calls[-1], named["sample"], named["model_output"]))
        if len(found.steps) == steps:
            raise _EnoughError
        return real()

    _run(pipeline, options, forward, step)
    if not found.steps:
        raise InputError(f"its {type(pipeline).__name__} takes no steps of a scheduler")
    return found


def decode(pipeline: Any, options: dict[str, Any], canned: Any, finished: Tensor) -> Any:
    """The image [height, width, channels] in [0, 1], had the scheduler ended on ``finished``."""

    def step(real: Callable[[], Any], named: dict[str, Any]) -> Any:
        result = real()
        if isinstance(result, tuple):
            return (finished,) * len(result)
        return type(result)(**dict.fromkeys(result, finished))

    with torch.random.fork_rng([]):
        return _run(pipeline, options | {"output_type": "np"}, lambda *_: canned, step).images[0]
