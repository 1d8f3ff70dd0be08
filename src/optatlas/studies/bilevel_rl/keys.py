"""The keys of the bilevel_rl study."""

import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, PlainValidator, PositiveInt, ValidationInfo, model_validator

from optatlas.bilevel.settings import Theory, Training
from optatlas.core.errors import InputError, listing
from optatlas.formats.functions import split_target
from optatlas.pipeline.study import Benchmark, Method, TableCase
from optatlas.pipeline.values import FileOrFunction, UserFile, user_file, user_function
from optatlas.studies.shared.keys import Watched

_IN = "optatlas.bilevel.preferences:"
METHODS = {
    "penalty": Method(_IN + "penalty", "Two-policy penalty"),
    "alternating": Method(_IN + "alternating", "Alternating"),
    "true_reward": Method(_IN + "true_reward", "RL on the true reward"),
    "fit_once": Method(_IN + "fit_once", "One fit, then RL"),
    "penalty_restart": Method(_IN + "penalty_restart", "Penalty, second policy restarted"),
}


def _environment(value: object, info: ValidationInfo) -> str:
    """An id is checked by the job that makes it."""
    text = str(value)
    return user_function(text, info) if split_target(text)[0] or text.endswith(".py") else text


def _known_environment(value: object, info: ValidationInfo) -> str:
    from optatlas.bilevel.environments import check_id

    check_id(source := _environment(value, info))
    return source


def _input(value: object, info: ValidationInfo) -> Path | str:
    text = str(value)
    if split_target(text)[0] or text.endswith(".py"):
        return user_function(text, info)
    try:
        return user_file(text, info)
    except InputError:
        if not text or re.search(r"\.[A-Za-z]\w{1,4}$", text):
            raise
    return _known_environment(text, info)


class Problem(Training):
    """An environment in which the methods race, taught by its own reward."""

    env: Annotated[str, PlainValidator(_environment)] = "Pendulum-v1"
    """A Gymnasium id, or file.py:function that makes an environment."""
    episodes: PositiveInt = 50
    """Test episodes in Gymnasium, from starts that are the same for every method."""
    runs: PositiveInt | None = None
    """Use only so many of the seeds; null is all."""
    only: tuple[str, ...] = ()
    """The built-in methods to run on it; empty is all."""


class BilevelBenchmark(Benchmark):
    """Sample complexity, reward design, and learning from preferences."""

    problems: dict[str, Problem | None]
    """The environments, by name; null drops one. The first gives the headline."""
    theory: Theory = Theory()
    shaping_steps: Annotated[int, Field(ge=20_000)] | None = None
    """Environment steps in which Pendulum's reward is shaped for a short-sighted learner; null
    leaves that problem out."""


class BilevelCase(Watched, Training, TableCase):
    """A reward and a policy from the user's teacher or table."""

    input: Annotated[Path | str, PlainValidator(_input)]  # type: ignore[assignment]
    """A Gymnasium id; file.py:function that makes an environment; or a table of preferences."""
    teacher: FileOrFunction | None = None
    """file.py:function of two segments, or a table; null goes by the environment's own reward."""
    trajectories: UserFile | None = None
    """A table's episodes; null takes the file called trajectories or episodes beside it."""
    env: Annotated[str, PlainValidator(_known_environment)] | None = None
    """A table's environment, to train the policy in; null fits one to the trajectories."""
    discrete: bool | None = None
    """Without env, whether a table's actions are choices; null is true for whole numbers."""
    episodes: Annotated[int, Field(ge=2)] | None = None
    """Episodes for choosing a method, and as many for testing it; null is 20 to 50."""
    pairs: PositiveInt = 20
    """How many pairs to propose for labelling next."""

    @property
    def table(self) -> Path | None:
        """The table of preferences, if there is one."""
        return next((key for key in (self.input, self.teacher) if isinstance(key, Path)), None)

    def episodes_file(self, table: Path) -> Path:
        """``trajectories``, or else the one file of that name beside the table."""
        if self.trajectories:
            return self.trajectories
        pattern = re.compile(
            r"(trajectories|episodes)\.(csv|tsv|npz|xlsx?|ods)(\.gz)?", re.IGNORECASE
        )
        found = sorted(path for path in table.parent.glob("*") if pattern.fullmatch(path.name))
        if len(found) != 1:
            raise InputError(
                f"{table}: name the file of its episodes (episode, t, obs_*, act_*) "
                "with trajectories"
            )
        return found[0]

    @model_validator(mode="after")
    def _keys_apply(self) -> Self:
        simulated = ["teacher_noise", "mistakes"]
        if self.table:
            spare = "teacher" if isinstance(self.input, Path) else "env"
            idle, kind = [spare, "labels", "queries", "penalty", "clip", *simulated], "a table"
            idle += ["discrete"] if self.env or spare == "env" else []
            if self.method not in (None, *METHODS):
                raise InputError("a table's reward is fitted once, so method cannot be your own")
        else:
            idle = ["trajectories", "env", "discrete", *(simulated if self.teacher else [])]
            kind = "your own teacher" if self.teacher else "an environment without a table"
        fields = type(self).model_fields
        if given := [key for key in idle if getattr(self, key) != fields[key].default]:
            raise InputError(f"{listing(given)} does not apply to {kind}")
        if "true_reward" in (self.method, *self.extra_methods):
            raise InputError("true_reward learns no reward, so it is for benchmarks only")
        return self
