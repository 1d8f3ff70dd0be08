"""Settings of the auction generators and methods."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from optatlas.core.settings import Settings


class Market(Settings):
    """A distribution of buyers. The defaults are those of CATS."""

    distribution: Literal["regions", "arbitrary", "additive"] = "regions"
    """Items complement each other as neighbours on a grid, or at random; or their values are
    additive and uniform on [0, 1], and only items and buyers apply."""
    private: Literal["uniform", "normal", "either"] = "uniform"
    """The law of private values (upv, npv); either tosses a coin for each market."""
    items: int = Field(default=50, ge=1, le=2000)
    """The number of items."""
    buyers: PositiveInt = 8000
    """The number of buyers."""
    buyers_per_market: PositiveInt | None = 45
    """Buyers who share common values and links; null puts all in one market."""
    min_bids: Literal[1, 2] = 2
    """Keep only buyers with this many bids or more."""
    max_common: float = Field(default=100, gt=1)
    """Common values are uniform from 1 to this."""
    spread: PositiveFloat = 50
    """Uniform private values lie within this of zero."""
    deviation: PositiveFloat = 30
    """The standard deviation of normal private values."""
    additivity: float = 0.2
    """A bundle of k items gains k ** (1 + additivity)."""
    keep_edge: float = Field(default=0.9, gt=0, le=1)
    """The chance of each horizontal and vertical link of the grid."""
    diagonal: float = Field(default=0.2, ge=0, le=1)
    """The chance that a cell of the grid has a diagonal."""
    jump: float = Field(default=0.05, ge=0, le=1)
    """The chance, in regions, that a bundle grows by an item that is no neighbour."""
    grow: float = Field(default=0.9, ge=0, lt=1)
    """The chance that the main bundle tries to grow once more."""
    substitutes: int = Field(default=5, ge=0)
    """The most bids beside the main one."""
    budget: PositiveFloat = 1.5
    """A substitute is worth at most this many times the main bundle."""
    resale: float = Field(default=0.5, ge=0)
    """Its common value is at least this share of the main bundle's."""


class FlowTraining(Settings):
    """BundleFlow's first stage."""

    steps: PositiveInt = 300
    """Updates of the flow."""
    batch: PositiveInt = 128
    """Samples in each."""
    corners: bool = True
    """Whether it learns on points like those of the offers, or near the cube's centre only."""
    slope_penalty: float = Field(default=1, ge=0)
    """The weight of a penalty wherever adding an item hardly raises the density."""


class Training(Settings):
    """The effort that a method may spend on a menu."""

    menu_size: PositiveInt = 256
    """The most offers in a listed menu, the free empty one aside."""
    steps: PositiveInt = 800
    """Gradient steps."""
    batch: PositiveInt = 256
    """Buyers in each step."""
    support: PositiveInt | None = None
    """Bundles in each offer's lottery; null is the method's own choice."""
    move_bundles: bool = True
    """Whether warm BundleFlow moves its bundles, or learns only prices and chances."""
    lotteries: bool = True
    """Whether an offer may be a lottery over bundles."""
    exact_sample: int = Field(default=60, ge=1, le=500)
    """The training buyers that the exact methods solve for."""

    def outcomes(self, usual: int) -> int:
        """The bundles in each offer, for a method that would choose ``usual``."""
        return (self.support or usual) if self.lotteries else 1


class Reading(Settings):
    """How to read bids."""

    one_buyer_per_file: bool = False
    """Take all bids of a CATS file as one buyer's, as SATS exports a single bidder."""
    bidder: str | None = None
    """A table's column that names the bidder; with none each bid is a buyer, and null finds it."""
    value: str | None = None
    """Its column of the bids' amounts; null finds it."""
    items: tuple[str, ...] | None = None
    """Its column that lists a bid's items, or its columns of one item each; null finds them."""
    auction: str | None = None
    """Its column of auctions, in each of which a bidder is a new buyer, or none; null finds it."""
    bid: str | None = None
    """Its column that numbers the bids, or none; null finds it. Rows with the same number and
    amount are one package."""
    item_separator: str | None = Field(default=None, min_length=1)
    """What stands between the items of a list: a mark, space or none. With null, a semicolon or a
    bar always separates, and a comma, plus or space does if the parts occur in other lists too."""
    additive: bool | None = None
    """Whether a table's values are for single items, and add up; null tells by its form."""
    key: str | None = None
    """Which array, in a file of several."""
