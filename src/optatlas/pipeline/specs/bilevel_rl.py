"""The bilevel reinforcement learning study: its settings, methods and jobs."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PlainValidator, PositiveInt, ValidationInfo, model_validator

from optatlas.bilevel.settings import ApplySettings, Theory, Training
from optatlas.core.errors import InputError, listing
from optatlas.formats.functions import split_target
from optatlas.pipeline.problems import chosen
from optatlas.pipeline.runs import Run
from optatlas.pipeline.study import LIGHT, Apply, Benchmark, Case, Cost, Method, Study
from optatlas.pipeline.values import FileOrFunction, UserFile, user_file, user_function

_IN = "optatlas.bilevel.preferences:"
METHODS = {
    "penalty": Method(_IN + "penalty", "Two-policy penalty"),
    "alternating": Method(_IN + "alternating", "Alternating"),
    "true_reward": Method(_IN + "true_reward", "RL on the true reward"),
    "fit_once": Method(_IN + "fit_once", "One fit, then RL"),
    "penalty_restart": Method(_IN + "penalty_restart", "Penalty, second policy restarted"),
}
SUFFIXES = (".csv", ".tsv", ".txt")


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


class Contest(Training):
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

    problems: dict[str, Contest | None]
    """The environments, by name; null drops one. The first gives the headline."""
    theory: Theory = Theory()


class BilevelCase(Training, Case):
    """A reward and a policy from the user's teacher or table."""

    input: Annotated[Path | str, PlainValidator(_input)]  # type: ignore[assignment]
    """A Gymnasium id; file.py:function that makes an environment; or a table of preferences."""
    teacher: FileOrFunction | None = None
    """file.py:function of two segments, or a table; null goes by the environment's own reward."""
    trajectories: UserFile | None = None
    """A table's episodes; null takes the file called trajectories or episodes beside it."""
    env: Annotated[str, PlainValidator(_known_environment)] | None = None
    """A table's environment, to train the policy in; null fits one to the trajectories."""
    episodes: Annotated[int, Field(ge=2)] | None = None
    """Episodes for choosing a method, and as many for testing it; null is 20 to 50."""
    pairs: PositiveInt = 20
    """How many pairs to propose for labelling next."""

    @property
    def table(self) -> Path | None:
        """The table of preferences, if there is one."""
        return next((key for key in (self.input, self.teacher) if isinstance(key, Path)), None)

    @model_validator(mode="after")
    def _keys_apply(self) -> Self:
        simulated = ["teacher_noise", "mistakes"]
        if self.table:
            spare = "teacher" if isinstance(self.input, Path) else "env"
            idle, kind = [spare, "labels", "queries", "penalty", "clip", *simulated], "a table"
            if self.method not in (None, *METHODS):
                raise InputError("a table's reward is fitted once, so method cannot be your own")
        else:
            idle = ["trajectories", "env", *(simulated if self.teacher else [])]
            kind = "your own teacher" if self.teacher else "an environment without a table"
        fields = type(self).model_fields
        if given := [key for key in idle if getattr(self, key) != fields[key].default]:
            raise InputError(f"{listing(given)} does not apply to {kind}")
        if "true_reward" in (self.method, *self.extra_methods):
            raise InputError("true_reward learns no reward, so it is for benchmarks only")
        return self


def plan_benchmark(run: Run, settings: BilevelBenchmark) -> None:
    """Every method in every environment, the theory's experiments, then claims and figures."""
    contests = {name: contest for name, contest in settings.problems.items() if contest}
    for name, contest in contests.items():
        given: dict[str, Any] = {"env": contest.env, "episodes": contest.episodes}
        for method in chosen(run, contest.only):
            for block in run.seed_blocks:
                if seeds := [seed for seed in block if seed in settings.seeds[: contest.runs]]:
                    labels: dict[str, Any] = {"problem": name, "method": method, "seeds": seeds}
                    run.add("race", **labels, **given, training=contest.part(Training))
    if not run.jobs:
        raise InputError("settings.bilevel_rl: no chosen method runs on any of the problems")
    run.add("theory", theory=settings.theory)
    run.gather("claims")
    run.gather("plot")


def _beside(table: Path) -> Path:
    pattern = re.compile(r"(trajectories|episodes)\.(csv|tsv|npz)(\.gz)?", re.IGNORECASE)
    found = sorted(path for path in table.parent.iterdir() if pattern.fullmatch(path.name))
    if len(found) != 1:
        raise InputError(
            f"{table}: name the file of its episodes (episode, t, obs_*, act_*) with trajectories"
        )
    return found[0]


def plan_case(run: Run, case: BilevelCase) -> None:
    """One fit for a table; otherwise the candidates, and the better on validation episodes."""
    labels: dict[str, Any] = {"problem": run.name, "seeds": [case.seed]}
    given: dict[str, Any] = {"training": case.part(Training), "pairs": case.pairs}
    if table := case.table:
        given["env"] = case.env if isinstance(case.input, Path) else case.input
        given |= {"table": table, "trajectories": case.trajectories or _beside(table)}
        run.add("fit", **labels, method="fit_once", **given, episodes=case.episodes)
    else:
        given |= {"env": case.input, "teacher": case.teacher}
        for method in run.methods:
            run.add("train", **labels, method=method, **given)
        del given["pairs"]
        run.gather("deliver", **labels, **given, episodes=case.episodes)
    run.gather("plot")


_LEARN = Cost(mem_mb=(1000, 3000, 4000), minutes=(5, 60, 240), gpu=True)
STUDY = Study(
    name="bilevel_rl",
    title="Rewards from preferences (bilevel RL)",
    purpose="Learns a reward and a policy from preferences, with no second derivatives.",
    paper="Gaur, Singh, Bedi, Pasupathy and Aggarwal, On the Sample Complexity Bounds of Bilevel "
    "Reinforcement Learning, NeurIPS 2025, arXiv 2503.17644.",
    brings="a Gymnasium environment and a teacher, or a table of preferences",
    gets="policy.safetensors, reward.safetensors, next_pairs.csv",
    suffixes=SUFFIXES,
    methods=METHODS,
    case_methods=("penalty", "alternating"),
    benchmark=BilevelBenchmark,
    case=BilevelCase,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    costs={
        "race": _LEARN,
        "theory": Cost(minutes=(5, 15, 240)),
        "train": _LEARN,
        "fit": _LEARN,
        "deliver": Cost(),
        "claims": LIGHT,
        "plot": LIGHT,
    },
    apply=Apply("optatlas.bilevel.apply:apply_case", ApplySettings),
)
