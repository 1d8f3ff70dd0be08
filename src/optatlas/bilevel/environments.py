"""Gymnasium environments with Box observations and Box or Discrete actions, stepped in lanes."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import gymnasium as gym
import numpy as np

from optatlas.core.errors import InputError, suggest
from optatlas.core.seeds import derive_seed
from optatlas.formats.functions import guarded, split_target

MAX_DIMENSIONS, MAX_CHOICES = 1000, 100
DEFAULT_LIMIT = 1000
Source = str | Callable[[], gym.Env]
"""A Gymnasium id, ``file.py:function``, or a function that makes an environment."""


class Outcome(NamedTuple):
    """One step of every lane."""

    reached: np.ndarray
    """The observations that the step led to, before any reset."""
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray


class Lanes(Protocol):
    """Copies of an environment. A lane whose episode ends starts the next by itself."""

    observations: np.ndarray

    def step(self, actions: np.ndarray) -> Outcome:
        """Take [lanes, actions] actions, which are within their bounds."""


@dataclass(frozen=True)
class Task:
    """An environment, with its spaces flattened."""

    name: str
    observations: int
    low: np.ndarray
    high: np.ndarray
    """The bounds of the actions, which may be infinite."""
    shapes: tuple[tuple[int, ...], ...] | None
    """Of one observation and one action in the environment, if they may not be flat."""
    limit: int
    """The most steps in an episode."""
    lanes: Callable[[int, int], Lanes]
    """``lanes(count, seed)``. Equal seeds give equal starts."""
    box: np.ndarray | None = None
    """The least and greatest observations, where the real system may go beyond them."""
    choices: int = 0
    """If above 0, an action is one of so many whole numbers, from ``low`` upwards."""


class _Factory(Protocol):
    def __call__(self) -> Any: ...


def check_id(name: str) -> None:
    """Refuse an id that Gymnasium does not know. ``module:id`` is checked when it is made."""
    known = {*gym.registry, *(key.rpartition("-v")[0] for key in gym.registry)}
    if ":" not in name and name not in known:
        raise InputError(
            f"there is no Gymnasium environment or file '{name}'; {suggest(name, gym.registry)}"
        )


def _by_id(name: str) -> gym.Env:
    check_id(name)
    try:
        return gym.make(name, disable_env_checker=True)
    except (gym.error.Error, ImportError) as error:
        reason = " ".join(str(error).split())
        raise InputError(f"{name}: Gymnasium cannot make it: {reason}") from error


def open_task(source: Source, time_limit: int | None = None) -> Task:
    """Check an environment's spaces, and describe it."""
    make: Callable[[], gym.Env]
    if not callable(source) and not isinstance(source, str):
        raise InputError(
            "the environment should be a Gymnasium id, or a function that makes one at each call, "
            f"not a {type(source).__name__}"
        )
    if callable(source):
        name, make = getattr(source, "__name__", "the environment"), source
    elif split_target(source)[0]:
        name, make = source, guarded(source, _Factory, finite=False)
    else:
        name, make = source, partial(_by_id, source)
    env = make()
    if not isinstance(env, gym.Env):
        raise InputError(f"{name}: must return a gymnasium.Env, not a {type(env).__name__}")
    actions, observations = (_box(name, env, kind) for kind in ("action", "observation"))
    choices = int(env.action_space.n) if isinstance(env.action_space, gym.spaces.Discrete) else 0
    own = _own_limit(env)
    limit = min(filter(None, (time_limit, own)), default=DEFAULT_LIMIT)
    if env is make():
        raise InputError(f"{name}: must make a new environment at each call")
    env.close()
    low, high = (np.asarray(bound, float).ravel() for bound in (actions.low, actions.high))
    lanes = partial(GymLanes, name, make, limit)
    shapes = observations.shape, actions.shape
    return Task(name, observations.low.size, low, high, shapes, limit, lanes, choices=choices)


def _box(name: str, env: gym.Env, kind: str) -> gym.spaces.Box:
    """A supported space's bounds."""
    space = getattr(env, f"{kind}_space", None)
    if kind == "action" and isinstance(space, gym.spaces.Discrete):
        if not 2 <= space.n <= MAX_CHOICES:
            raise InputError(f"{name}: has {space.n:,} actions; there must be 2 to {MAX_CHOICES}")
        return gym.spaces.Box(int(space.start), int(space.start + space.n - 1), (), np.int64)
    if not isinstance(space, gym.spaces.Box) or (kind, space.dtype.kind) == ("action", "i"):
        fix = {
            "action": "Discrete or a Box of real numbers; wrap it with TransformAction",
            "observation": "a Box; wrap it with FlattenObservation",
        }
        shown = " ".join(str(space).split())[:60]
        raise InputError(f"{name}: its {kind} space is {shown}, but must be {fix[kind]}")
    if space.low.size > MAX_DIMENSIONS:
        raise InputError(
            f"{name}: an {kind} has {space.low.size:,} numbers, over the limit of "
            f"{MAX_DIMENSIONS:,}; wrap it to give a state in place of an image"
        )
    return space


def _own_limit(env: gym.Env) -> int | None:
    while isinstance(env, gym.Wrapper):
        if isinstance(env, gym.wrappers.TimeLimit):
            return env._max_episode_steps  # spec is None unless gym.make built it
        env = env.env
    return None


class GymLanes:
    """Environments of Gymnasium, stepped in turn.

    Its own vector environments copy and merge every step's info, and reseed no lane on reset.
    """

    def __init__(
        self, name: str, make: Callable[[], gym.Env], limit: int, count: int, seed: int
    ) -> None:
        self.name, self.limit, self.seed = name, limit, seed
        self.envs = [make() for _ in range(count)]
        self.ages, self.episodes = np.zeros(count, int), [0] * count
        self.observations = np.array([self._reset(lane) for lane in range(count)], float)
        self._taken: deque[np.ndarray] = deque(maxlen=limit)

    def state_dict(self) -> dict[str, Any]:
        """An environment cannot be saved, but its episode's seed and actions can."""
        taken = np.array(self._taken)[len(self._taken) - self.ages.max() :]
        return {"episodes": self.episodes, "ages": self.ages, "taken": taken}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Play each lane's episode again. One that then ends sooner starts the next."""
        taken, self.episodes = state["taken"], [count - 1 for count in state["episodes"]]
        self._taken = deque(taken, self.limit)
        for lane, (env, age) in enumerate(zip(self.envs, state["ages"], strict=True)):
            seen = self._reset(lane)
            self.ages[lane] = age
            for actions in taken[len(taken) - age :]:
                seen, _, terminated, truncated, _ = env.step(actions[lane])
                if terminated or truncated:
                    seen = self._reset(lane)
                    break
            self.observations[lane] = np.ravel(seen)

    def _reset(self, lane: int) -> np.ndarray:
        env = self.envs[lane]
        self.ages[lane], self.episodes[lane] = 0, self.episodes[lane] + 1
        try:
            observation, _ = env.reset(seed=derive_seed(self.seed, lane, self.episodes[lane]))
            return np.asarray(observation, float).reshape(np.prod(env.observation_space.shape or 1))
        except Exception as error:
            raise self._fault("reset(seed=...)", "observation, info", error) from error

    def _fault(self, call: str, returns: str, error: Exception) -> InputError:
        return InputError(
            f"{self.name}: {call} failed with {type(error).__name__}: {error}; "
            f"it must return ({returns}) and keep to its spaces"
        )

    def step(self, actions: np.ndarray) -> Outcome:
        """Step every lane."""
        space, count = self.envs[0].action_space, len(self.envs)
        shaped = actions.astype(space.dtype).reshape(count, *space.shape or ())
        self._taken.append(shaped.copy())
        try:
            steps = [env.step(action) for env, action in zip(self.envs, shaped, strict=True)]
            seen, paid, dead, cut, _ = zip(*steps, strict=True)
            reached = np.array(seen, float).reshape(self.observations.shape)
            rewards = np.array(paid, float).reshape(count)
            terminated, truncated = (np.array(flags, bool).reshape(count) for flags in (dead, cut))
        except Exception as error:
            returns = "observation, reward, terminated, truncated, info"
            raise self._fault("step(action)", returns, error) from error
        if not np.isfinite(reached.sum() + rewards.sum()):
            raise InputError(f"{self.name}: step(action) gave NaN or infinity; bound its state")
        self.ages += 1
        truncated = (truncated | (self.ages >= self.limit)) & ~terminated
        self.observations = reached.copy()
        for lane in np.flatnonzero(terminated | truncated):
            self.observations[lane] = self._reset(int(lane))
        return Outcome(reached, rewards, terminated, truncated)
