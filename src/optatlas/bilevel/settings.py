"""The settings of learning in an environment."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, ValidationError

from optatlas.core.settings import Settings, explain


class Training(Settings):
    """What is spent, and on which models. A null is chosen from a first batch of random actions."""

    labels: Annotated[int, Field(ge=10, le=100_000)] = 500
    """The most pairs that a method shows the teacher. One in ten is held out."""
    steps: PositiveInt | None = None
    """Environment steps, over both policies; null is 320,000, or 640,000 for a neural policy."""
    policy: Literal["auto", "linear", "neural"] = "auto"
    """Linear in random features, by natural gradients; or a network, by PPO. auto goes by size."""
    reward: Literal["auto", "quadratic", "neural"] = "auto"
    """auto starts quadratic, and turns to three networks if they predict unseen labels better."""
    segment: PositiveInt | None = None
    """The steps in a segment; null is an eighth of the time limit, from 25 to 100."""
    discount: Annotated[float, Field(gt=0, lt=1)] | None = None
    """The learner's discount; null is 0.97 up to a time limit of 200 steps, and 0.99 beyond."""
    smoothing: Annotated[float, Field(ge=0, lt=1)] | None = None
    """The correlation of successive noise; null is 0.9 if that reaches further, or 0."""
    queries: Literal["disagreement", "random"] = "disagreement"
    """Which pairs are shown: those that the reward model is least sure of, or any."""
    penalty: PositiveFloat = 0.1
    """s, the weight of the upper loss in the second policy's objective."""
    clip: PositiveFloat = 0.01
    """The largest norm of the two policies' term in the reward's gradient. On Pendulum a larger
    one spoils the reward."""
    teacher_noise: NonNegativeFloat = 0.0
    """The simulated teacher's Bradley-Terry temperature, in reward per step; 0 never errs."""
    mistakes: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    """The share of its labels that are then flipped."""
    lanes: PositiveInt = 32
    """Copies of the environment that run side by side."""
    batch: PositiveInt = 6400
    """Steps in one update of a policy, over all lanes."""
    time_limit: PositiveInt | None = None
    """Cut episodes here; null is the environment's own limit, or 1,000 where it has none."""
    fast: bool = True
    """Train Pendulum-v1 in a copy that steps all lanes as one array. Scoring is in Gymnasium."""


def checked(settings: dict[str, Any]) -> Training:
    """Keyword arguments as settings, or one line on what is wrong with them."""
    try:
        return Training.model_validate(settings)
    except ValidationError as error:
        raise explain(error) from None


class ApplySettings(Settings):
    """What ``optatlas apply`` writes for a table of ``obs_*`` columns."""

    model: Literal["both", "policy", "reward"] = "both"
    """The policy's actions, the reward of each row, or both."""


class Theory(Settings):
    """Experiments on problems whose hypergradient is known. An accuracy k stands for eps = 2^-k."""

    runs: PositiveInt = 32
    """Runs of the PL problem at each accuracy."""
    accuracies: tuple[Annotated[int, Field(ge=1, le=14)], ...] = Field(
        default=(3, 4, 5, 6, 7, 8), min_length=3
    )
    """For the PL problem."""
    lqr_runs: PositiveInt = 5
    """Runs of each method on each regulator."""
    lqr_states: tuple[Annotated[int, Field(ge=1, le=8)], ...] = Field(default=(1,), min_length=1)
    """The sizes of the regulators."""
    lqr_steps: Annotated[int, Field(ge=2)] = 100
    """Outer steps of reward design."""
    lqr_accuracies: tuple[Annotated[int, Field(ge=1, le=8)], ...] = ()
    """For the rate from rollouts, which needs three or more."""
    solvers: bool = False
    """Whether to race the torch solvers on the regulator's exact costs."""
