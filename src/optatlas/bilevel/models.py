"""Policies and rewards as they are delivered. They run on numpy alone."""

import itertools
import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from safetensors import safe_open
from safetensors.numpy import save

from optatlas.core.errors import InputError, damage_reported, listing
from optatlas.core.files import FORMAT, atomic

FARTHEST = 10.0
SMALL = 12
"""With more inputs than this, a quadratic reward has no cross terms."""
_CHUNK = 50_000
_SCALES = ("mean", "spread", "low", "high", "box")
Shapes = tuple[tuple[int, ...], ...]


@dataclass
class Scales:
    """The units in which models see observations and actions."""

    mean: np.ndarray
    spread: np.ndarray
    low: np.ndarray
    high: np.ndarray
    """The bounds of the actions."""
    box: np.ndarray = field(default_factory=lambda: np.array([[-np.inf], [np.inf]]))
    """The least and greatest observations. One beyond them is seen as the nearest within."""
    choices: int = 0
    """If above 0, an action is one of so many even steps from ``low`` to ``high``."""

    def __post_init__(self) -> None:
        self._edges = (
            ((self.box - self.mean) / self.spread).clip(-FARTHEST, FARTHEST).astype(np.float32)
        )
        bounded = (np.abs(self.low) < 1e6) & (np.abs(self.high) < 1e6) & (self.low < self.high)
        low, high = np.where(bounded, self.low, -1.0), np.where(bounded, self.high, 1.0)
        self.centre = np.where(bounded, (low + high) / 2, np.clip(0.0, self.low, self.high))
        self.reach = (high - low) / 2
        self.outputs = self.choices or len(self.low)
        self._options = (
            np.linspace(self.low[0], self.high[0], self.choices) if self.choices else low
        )

    @classmethod
    def of(
        cls, observations: np.ndarray, low: np.ndarray, high: np.ndarray, choices: int = 0
    ) -> Self:
        """Scales under which these [N, d] observations fill about -1 to 1."""
        mean, spread = observations.mean(0), 1.4 * observations.std(0)
        spread = np.where(spread > 1e-8 * (1 + np.abs(mean)), spread, 1.0)
        return cls(mean, spread, low, high, choices=choices)

    def seen(self, observations: np.ndarray) -> np.ndarray:
        """Scaled observations."""
        scaled = ((np.asfortranarray(observations) - self.mean) / self.spread).astype(np.float32)
        return np.minimum(np.maximum(scaled, self._edges[0]), self._edges[1], order="C")

    def action(self, scaled: np.ndarray) -> np.ndarray:
        """A scaled action in the environment's units, within its bounds; or the best choice."""
        if self.choices:
            return self._options[scaled.argmax(-1, keepdims=True)]
        return np.minimum(np.maximum(self.centre + self.reach * scaled, self.low), self.high)

    def chosen(self, actions: np.ndarray) -> np.ndarray:
        """[N, choices]: which choice each of [N, 1] actions is."""
        taken = actions == self._options
        if len(wrong := actions[~taken.any(1)]):
            known = listing(f"{option:g}" for option in self._options)
            raise InputError(f"{wrong[0, 0]:g} is no action; they are {known}")
        return taken

    def inputs(self, rows: np.ndarray) -> np.ndarray:
        """Scaled rows of observation, action and the flag of termination."""
        cut = len(self.mean)
        if self.choices:
            actions = self.chosen(rows[:, cut:-1])
        else:
            actions = ((rows[:, cut:-1] - self.centre) / self.reach).clip(-FARTHEST, FARTHEST)
        return np.hstack([self.seen(rows[:, :cut]), actions, rows[:, -1:]], dtype=np.float32)


def forward(weights: list[Any], x: Any, activation: Any) -> Any:
    """A network of (matrix, bias) pairs whose last layer also sees the input; numpy or torch."""
    hidden = x
    for matrix, bias in zip(weights[:-3:2], weights[1:-3:2], strict=True):
        hidden = activation(hidden @ matrix + bias)
    return hidden @ weights[-3] + x @ weights[-2] + weights[-1]


def quadratic_features(inputs: np.ndarray, observations: int) -> np.ndarray:
    """The monomials up to degree 2, then those of the observation up to degree 1 at termination."""
    columns = np.ascontiguousarray(inputs.T)  # numpy is slow along a short last axis
    x, ended = columns[:-1], columns[-1:]
    size = len(x)
    left, right = np.triu_indices(size) if size <= SMALL else np.diag_indices(size)
    last = [ended, ended * x[:observations]]
    return np.ascontiguousarray(np.vstack([np.ones_like(ended), x, x[left] * x[right], *last]).T)


@dataclass
class _Model:
    """What a policy and a reward share: their arrays and their file."""

    kind: str
    """``linear`` or ``neural`` for a policy; ``quadratic`` or ``neural`` for a reward."""
    scales: Scales
    """How observations and actions are scaled."""
    weights: list[np.ndarray]
    """The arrays of its layers, in order."""
    columns: list[str] = field(default_factory=list)
    """The names of the observations and then the actions, where a table gave them."""
    shapes: Shapes | None = None
    """Of one observation and one action; by default both are flat."""

    def save(self, path: Path | str) -> None:
        """Write one safetensors file.

        Args:
            path: The file to write.
        """
        arrays = {key: getattr(self.scales, key) for key in _SCALES}
        arrays |= {f"weights.{i}": array for i, array in enumerate(self.weights)}
        about = {"format": FORMAT, "model": type(self).__name__, "kind": self.kind}
        about |= {"columns": self.columns, "shapes": self.shapes, "choices": self.scales.choices}
        dense = {key: np.ascontiguousarray(array) for key, array in arrays.items()}
        with atomic(Path(path)) as partial:
            partial.write_bytes(save(dense, {"optatlas": json.dumps(about)}))

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """Read a file written by :meth:`save`.

        Args:
            path: The file, such as a case's ``policy.safetensors`` or ``reward.safetensors``.

        Returns:
            The model.
        """
        wrong = f"is not a {cls.__name__.lower()} that optatlas saved"
        with damage_reported(path, wrong, "run its case again"), safe_open(path, "np") as file:
            about = json.loads((file.metadata() or {})["optatlas"])
            if about["format"] != FORMAT:
                raise InputError(f"{path}: has format {about['format']}; upgrade optatlas")
            if about["model"] != cls.__name__:
                raise InputError(f"{path}: {wrong}")
            scales = Scales(
                **{key: file.get_tensor(key) for key in _SCALES}, choices=about.get("choices", 0)
            )
            keys = (f"weights.{i}" for i in itertools.count())
            weights = map(file.get_tensor, itertools.takewhile(file.keys().__contains__, keys))
            shapes = about["shapes"] and tuple(map(tuple, about["shapes"]))
            return cls(about["kind"], scales, list(weights), about["columns"], shapes)

    def _shape(self, kind: str) -> tuple[int, ...]:
        flat = (len(self.scales.mean),), (len(self.scales.low),)
        return (
            ()
            if kind == "action" and self.scales.choices
            else (self.shapes or flat)[kind == "action"]
        )

    def _flat(self, values: ArrayLike, kind: str) -> tuple[np.ndarray, tuple[int, ...]]:
        """Observations or actions as rows, and the leading shape that held them."""
        try:
            array, own = np.asarray(values, float), self._shape(kind)
        except (TypeError, ValueError):
            raise InputError(f"an {kind} must be numbers, not {values!r:.40}") from None
        for shape in (own, (math.prod(own),)):
            if (cut := array.ndim - len(shape)) >= 0 and array.shape[cut:] == shape:
                return array.reshape(-1, math.prod(own)), array.shape[:cut]
        raise InputError(f"an {kind} has shape {own}, which {array.shape} does not end in")


class Policy(_Model):
    """``policy(observation)`` is the action to take, for one observation or a batch."""

    def mean(self, observations: np.ndarray) -> np.ndarray:
        """The scaled mean action at flat observations, before it is clipped; or the log-odds."""
        activation = np.sin if self.kind == "linear" else np.tanh
        return forward(self.weights, self.scales.seen(observations), activation)

    def __call__(self, observation: ArrayLike) -> np.ndarray:
        """Choose the mean action, within the bounds; or the likeliest of discrete ones.

        Args:
            observation: One observation in the environment's shape, or a batch with leading axes.

        Returns:
            The action in float32, with the same leading axes. A discrete one is an integer.
        """
        flat, leading = self._flat(observation, "observation")
        kind = np.int64 if self.scales.choices else np.float32
        actions = self.scales.action(self.mean(flat)).astype(kind)
        return actions.reshape((*leading, *self._shape("action")))[()]


class Reward(_Model):
    """``reward(observation, action)`` is the learned reward, for one step or a batch.

    Its mean over a segment is that segment's log-odds of being preferred.
    """

    def members(self, rows: np.ndarray) -> np.ndarray:
        """[members, N] rewards of rows of observation, action and the flag of termination."""
        if len(rows) > _CHUNK:
            return np.hstack([self.members(part) for part in np.array_split(rows, 2)])
        inputs = self.scales.inputs(rows)
        if self.kind == "quadratic":
            return (quadratic_features(inputs, len(self.scales.mean)) @ self.weights[0])[None]
        return neural_rewards(self.weights, inputs, np.tanh)

    def of_rows(self, rows: np.ndarray) -> np.ndarray:
        """The mean over the members."""
        return self.members(rows).mean(0, dtype=float)

    def __call__(
        self, observation: ArrayLike, action: ArrayLike, terminated: ArrayLike = False
    ) -> np.ndarray:
        """Score a step.

        Args:
            observation: One observation in the environment's shape, or a batch with leading axes.
            action: The action taken, with the same leading axes.
            terminated: Whether the step ended the episode.

        Returns:
            One reward for each step, in the shape of the leading axes.
        """
        seen, leading = self._flat(observation, "observation")
        done, _ = self._flat(action, "action")
        if len(done) != len(seen):
            raise InputError(f"there are {len(seen)} observations, but {len(done)} actions")
        ended = np.broadcast_to(np.asarray(terminated, float), leading).reshape(-1, 1)
        return self.of_rows(np.hstack([seen, done, ended])).reshape(leading)


def neural_rewards(weights: list[Any], inputs: Any, activation: Any) -> Any:
    """A network's first output, and its second too at termination; numpy or torch."""
    outputs = forward(weights, inputs[..., :-1], activation)
    return outputs[..., 0] + inputs[..., -1] * outputs[..., 1]
