"""How examples are read, put to a model and varied, and how the model is trained."""

from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator

from optatlas.core.settings import Settings

BUILTIN = "builtin"


class Columns(Settings):
    """Where the parts of an example are."""

    text: tuple[str, ...] | None = Field(default=None, min_length=1)
    """The column or columns of text; null looks for the usual names, such as text."""
    label: str | None = None
    """The column of labels or short answers; null looks for the usual names, such as label."""
    group: str | None = None
    """The column that an original shares with its variants; null looks for the usual names, such
    as pair_id, and '' uses none."""


class Prompting(Settings):
    """How an example is put to the model."""

    answers: Literal["auto", "labels", "free"] = "auto"
    """A closed set of labels, or free answers; auto takes over 20 different ones as free."""
    labels: dict[str, str] | None = None
    """The labels, as a list or as a mapping to the words that the model says; null is those of
    the input."""
    template: str | None = None
    """The prompt, with each text column in braces; null is the texts, then the label's name."""
    max_tokens: int = Field(default=128, ge=8)
    """The most tokens of text in a prompt. Longer texts lose their end."""

    @field_validator("labels", mode="before")
    @classmethod
    def _as_words(cls, given: Any) -> Any:
        if isinstance(given, list | tuple):
            return {str(label): str(label) for label in given}
        return {str(k): str(v) for k, v in given.items()} if isinstance(given, dict) else given


class Preparing(Columns, Prompting):
    """From a file to triples."""

    rules: bool = True
    """Whether word rules make the variants that are still missing."""
    editor_limit: PositiveInt = 64
    """The most examples that the editor is asked to vary."""
    limit: int = Field(default=10_000, ge=8)
    """The most originals to use, drawn at random."""
    test_limit: PositiveInt | None = None
    """The most originals to score in each test set, drawn at random; null is what half the budget
    allows, and at least 100."""


class Repair(Settings):
    """One training run."""

    steps: PositiveInt = 60
    """Batches to train on."""
    batch: PositiveInt = 12
    """Triples in a batch."""
    share: float = Field(default=0.25, gt=0, le=1)
    """The share of the matrices that is trained at a time."""
    every: PositiveInt = 10
    """Steps between choices of the matrices."""
    samples: int = Field(default=8, ge=2)
    """Answers drawn for each prompt."""
    updates: PositiveInt = 1
    """Clipped policy updates on each batch."""
    cross_entropy: NonNegativeFloat = 0.5
    """The weight of the cross-entropy beside the policy's loss."""
    rank: PositiveInt = 4
    """LoRA's rank."""


class Effort(Repair):
    """Training whose length and rates may be left to a budget."""

    steps: PositiveInt | None = None  # type: ignore[assignment]
    """Batches to train on; null is three passes, from 60 to 600, cut to fit the budget."""
    batch: PositiveInt | None = None  # type: ignore[assignment]
    """Triples in a batch; null is 12, or 4 where the budget is tight."""
    rates: tuple[PositiveFloat, ...] | None = Field(default=None, min_length=1)
    """The learning rates to try; null is up to three that suit the method and the model."""
    trials: int | None = Field(default=None, ge=1, le=3)
    """How many of those three to try; null is as many as the budget allows."""
    budget: PositiveFloat | None = None
    """Arithmetic for each method, in TFLOP; null is 12 on a CPU (about four minutes of a core) and
    2,000 on a GPU."""


class Problem(Settings):
    """A generated task, and a model that has learnt its shortcut."""

    task: Literal["sentiment", "negation", "destinations"] = "sentiment"
    """Sentiment with a telling topic, the same with negation, or free answers."""
    model: str = BUILTIN
    """builtin, or a Hugging Face name or absolute folder."""
    bias_steps: PositiveInt = 60
    """Steps of training on biased originals, before the repair."""
    triples: int = Field(default=128, ge=2)
    """Triples to repair with."""
    validation: PositiveInt = 64
    """Further triples, which choose the rate."""
    seeds: PositiveInt | None = None
    """Use only so many of the seeds; null is all."""
    training: Effort = Effort(steps=60, batch=12)
    only: tuple[str, ...] = ()
    """The methods to run on it; none listed is all."""


class Applying(Settings):
    """Running a saved model on new examples."""

    text: tuple[str, ...] | None = None
    """The columns of text, in the order of the case; null is the same names."""
    label: str | None = None
    """A column to score the answers against; null is that of the case, if it is there."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where to compute."""
