"""The keys of the error_feedback study."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt

from optatlas.core.settings import Settings
from optatlas.pipeline.study import Benchmark
from optatlas.pipeline.values import FileOrFunction, UserFile
from optatlas.studies.shared.corpora.keys import Model, ModelCase
from optatlas.training.settings import Tuning


def _compressor(text: str) -> str:
    from optatlas.numerics.compressors import Compressor

    return str(Compressor.parse(text))


CompressorName = Annotated[str, AfterValidator(_compressor)]
Kappa = Annotated[float, Field(gt=1)]


class Theory(Settings):
    """The checks of the rates by semidefinite programming."""

    kappas: tuple[Kappa, ...] = Field(default=(2, 10, 100), min_length=1)
    """The grid's condition numbers L / mu."""
    epsilons: tuple[Annotated[float, Field(gt=0, lt=1)], ...] = Field(
        default=(0.01, 0.25, 0.81, 0.99), min_length=1
    )
    """Its compression errors."""
    searches: PositiveInt = 12
    """Points of the grid, evenly spread, where the free search runs at and around the best step."""
    cells: NonNegativeInt = 9
    """Random cells of each scheme's map at which the search checks the formula for any step."""
    side: int = Field(default=30, ge=2)
    """Cells along each side of a map."""


class Hooks(Settings):
    """The comparison of DistributedDataParallel hooks, on two real processes."""

    steps: int = Field(default=300, ge=3)
    """Steps in a run."""
    rates: tuple[PositiveFloat, ...] = Field(default=(0.03, 0.1, 0.3), min_length=1)
    """The rates that each hook is tuned over. A best one on the edge extends them once."""


class Effort(Settings):
    """How long steps are swept for."""

    accuracy: float = Field(default=1e-6, gt=0, lt=1)
    """The relative gap (f - f*) / (f_0 - f*) to reach."""
    rounds: PositiveInt = 4000
    """The most rounds in a run."""


class FeedbackBenchmark(Effort, Benchmark):
    """The rates and their tightness, tuned practice, and the hook."""

    files: tuple[UserFile, ...] = Field(default=(), max_length=1)
    """A LIBSVM file or a table with two classes, in place of the made-up census."""
    rows: PositiveInt = 1600
    """Of the made-up census."""
    compressors: tuple[CompressorName, ...] = Field(default=("topk:12",), min_length=1)
    """Those to sweep. Claims are judged on the first."""
    certified_rounds: PositiveInt = 30000
    """The most rounds at the certified step."""
    theory: Theory = Theory()
    hooks: Hooks | None = Hooks()
    """The runs on real processes; null leaves them out."""


class Source(Settings):
    """What is minimised."""

    input: FileOrFunction
    """LIBSVM text, a table, YAML or JSON with mu, L and size, a corpus (with model), or
    file.py:function: of a point (with start), or else from a seed to a Workload."""
    workers: PositiveInt | None = None
    """How many share the rows; null is 1, a function's number of losses, or 2 DDP ranks."""
    split: Literal["given", "shuffled", "unlike"] = "given"
    """Rows are dealt in the file's order, shuffled, or sorted so that the workers differ."""
    loss: Literal["auto", "logistic", "squared", "squared_hinge", "huber"] = "auto"
    """auto is logistic for two distinct labels, and otherwise squared."""
    l2: float = Field(default=0.01, ge=0)
    """A linear model's penalty is l2 |w|² / 2, beside the mean loss."""
    target: str | None = None
    """A table's column of labels, by name or from 1; null is one named like label, or the last."""
    ignore: tuple[str, ...] = ()
    """A table's columns to leave out."""
    features: tuple[str, ...] | None = None
    """A table's columns to use; null is all but ids. A column of text is one-hot coded."""
    start: UserFile | None = None
    """A function's first point, as an array file."""
    mu: PositiveFloat | None = None
    """A lower bound on every worker's curvature, in place of the computed one."""
    L: PositiveFloat | None = None
    """Likewise, an upper bound."""


class Ranks(Settings):
    """How hooks are compared on a model."""

    compressors: tuple[CompressorName, ...] = Field(default=("powersgd:2", "topk:1%"), min_length=1)
    """For a model, those to try. topk:1% trained a small Llama clearly worse than powersgd:2."""
    link_mbps: PositiveFloat = 1000
    """The speed of each rank's link, in megabits a second."""
    target_loss: float | None = None
    """The validation loss to reach; null is that of uncompressed training at half its steps."""
    optimizer: Literal["adamw", "sgd"] = "adamw"
    """What trains the model; sgd has a momentum of 0.9."""
    tuning: Tuning = Tuning(trials=5)


class FeedbackCase(Effort, Source, Ranks, ModelCase):  # type: ignore[misc]
    """Advice on a scheme and a step for the user's problem."""

    model: Model | None = None  # type: ignore[assignment]
    """Makes the input a corpus: tiny, small, base, or a Hugging Face name or folder."""
    compressor: CompressorName = "topk:1%"
    """topk:K or topk:P%, randk likewise, sign, rank:R (by SVD), or powersgd:R. For a network,
    try powersgd:2 first: topk:1% trained a small Llama clearly worse."""
    gradients: UserFile | None = None
    """Recorded gradients, a file or a folder, on which to measure the compressor's error."""
    step: PositiveFloat | None = None
    """The step to find Lyapunov functions for; null is each scheme's best."""
