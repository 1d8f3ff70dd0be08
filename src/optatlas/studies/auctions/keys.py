"""The keys of the auctions study."""

from typing import Literal, Self

from pydantic import Field, model_validator

from optatlas.auctions.settings import FlowTraining, Market, Reading, Training
from optatlas.core.errors import InputError
from optatlas.core.settings import Settings
from optatlas.pipeline.study import Benchmark, TableCase
from optatlas.pipeline.values import UserFile


class Holdout(Settings):
    """Buyers that no menu is trained on."""

    validation: float = Field(default=0.15, gt=0, le=0.4)
    """The share of buyers that chooses among checkpoints and methods."""
    test: float = Field(default=0.25, gt=0, le=0.4)
    """The share of buyers that the reported revenue comes from."""


class Problem(Market):
    """A market, and what differs for it."""

    only: tuple[str, ...] = ()
    """The built-in methods to run on it; empty is all that are chosen."""
    methods: tuple[str, ...] | None = None
    """Another name for only, which it replaces where it is set."""
    training: Training = Training()
    """The keys of training that differ for it."""
    once: bool = False
    """Whether to run it with the first seed only."""

    @property
    def suited(self) -> tuple[str, ...] | None:
        """``only``, by either name."""
        return self.methods if "methods" in self.model_fields_set else self.only


class Ablation(Training):
    """A BundleFlow with some keys changed."""

    method: Literal["bundleflow", "bundleflow_warm"] = "bundleflow_warm"
    """The variant to change."""
    flow: FlowTraining = FlowTraining()
    """The keys of the first stage that differ."""
    once: bool = False
    """Whether to run it with the first seed only."""


class AuctionsBenchmark(Benchmark):
    """Menus on generated buyers."""

    problems: dict[str, Problem | None]
    """The markets, by name; null drops one. The first gives the headline."""
    files: tuple[UserFile, ...] = ()
    """Files of real bids to add as problems."""
    holdout: Holdout = Holdout()
    training: Training = Training()
    overrides: dict[str, Training] = {}  # noqa: RUF012
    """By method: the keys of training that differ for it."""
    ablations: dict[str, Ablation | None] = {}  # noqa: RUF012
    """By name: a BundleFlow with some keys changed, to run on the first problem."""
    flow: FlowTraining = FlowTraining()
    check_generators: bool = False
    """Compare the generators with statistics of the real CATS."""


class AuctionsCase(TableCase, Reading):
    """The best menu for the user's bids."""

    menu_size: int | None = Field(default=None, ge=1)
    """Deliver a list of at most this many offers; null also allows a table of prices by size."""
    lotteries: bool = True
    """Whether an offer may be a lottery over bundles."""
    steps: int = Field(default=800, ge=1)
    """Gradient steps for each method."""
    holdout: Holdout = Holdout()
    flow: FlowTraining = FlowTraining()

    @model_validator(mode="after")
    def _listed(self) -> Self:
        if self.menu_size and self.method == "size_pricing":
            raise InputError("size_pricing lists no offers, so menu_size cannot apply; drop one")
        return self
