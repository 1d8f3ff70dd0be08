"""Reading a case's bids, for its first job and for ``optatlas inspect``."""

from pathlib import Path

from optatlas.auctions.bid_files import BidFile, read_bids
from optatlas.auctions.buyers import Buyers, XorBuyers
from optatlas.auctions.settings import Reading
from optatlas.core.errors import InputError, listing
from optatlas.studies.auctions.keys import AuctionsCase

MIN_BUYERS = 5


def check_buyers(buyers: Buyers, source: object) -> None:
    if not buyers.values.any():
        raise InputError(f"{source}: every value is 0, so nothing can be earned")
    if len(buyers) < MIN_BUYERS:
        raise InputError(
            f"{source}: has {len(buyers)} buyers; at least {MIN_BUYERS} are needed to hold some out"
        )


def read_buyers(file: Path, reading: Reading) -> BidFile:
    read = read_bids(file, **dict(reading))
    check_buyers(read.buyers, file)
    return read


def kind_of(buyers: Buyers) -> str:
    return "XOR" if isinstance(buyers, XorBuyers) else "additive"


def read_as(buyers: Buyers) -> str:
    return f"{len(buyers):,} {kind_of(buyers)} buyers of {len(buyers.items)} items"


def inspect(case: AuctionsCase) -> str:
    read = read_bids(case.input, **dict(case.part(Reading)))
    buyers, values = read.buyers, read.buyers.values
    what = "Values"
    if isinstance(buyers, XorBuyers):
        sizes = buyers.bundles.sum(axis=1)
        what = f"Their {len(values):,} bids, on {sizes.min()} to {sizes.max()} items each,"
    about = (
        f"{read_as(buyers)}: {listing(buyers.items)}. "
        f"{what} run from {values.min():,.10g} to {values.max():,.10g}."
    )
    # A small sample of a file is worth inspecting, though a run needs more.
    if len(buyers) < MIN_BUYERS or not values.any():
        about += f" A run needs at least {MIN_BUYERS} buyers, and a value above 0."
    return " ".join([about, *read.cautions])
