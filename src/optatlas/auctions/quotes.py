"""Quoting a saved menu to new bids. It needs no network, only ``menu.json``."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from optatlas.auctions.bid_files import read_bids
from optatlas.auctions.buyers import Buyers, XorBuyers
from optatlas.auctions.menu_files import load_menu
from optatlas.auctions.menus import OWN_BUNDLE
from optatlas.auctions.settings import Reading
from optatlas.core.errors import InputError, suggest
from optatlas.formats.tables import write_table


def on_items(buyers: Buyers, items: tuple[str, ...]) -> Buyers:
    """The same buyers over a menu's items, which must include all that they value."""
    named = buyers.bundles if isinstance(buyers, XorBuyers) else buyers.values
    position = {name: i for i, name in enumerate(items)}
    placed = np.zeros((len(named), len(items)), named.dtype)
    for name, column in zip(buyers.items, named.T, strict=True):
        if name in position:
            placed[:, position[name]] = column
        elif column.any():
            raise InputError(f"the menu has no item '{name}'; {suggest(name, items)}")
    if isinstance(buyers, XorBuyers):
        return replace(buyers, items=items, bundles=placed)
    return replace(buyers, items=items, values=placed)


def quote_file(case: Path, bids: Path, out: Path, settings: Reading) -> str:
    """Write a CSV of what each buyer in ``bids`` takes from the menu in the folder ``case``."""
    menu = load_menu(case / "menu.json")
    read = read_bids(bids, **dict(settings))
    try:
        buyers = on_items(read.buyers, menu.items)
    except InputError as error:
        raise InputError(f"{bids}: {error}") from error
    sales, items, rows = menu.sell(buyers), np.array(menu.items), []
    for i, utility in enumerate(sales.utilities(buyers)):
        outcomes = zip(sales.probabilities[i], sales.bundles[i], strict=True)
        lottery = [(chance, ";".join(items[bundle])) for chance, bundle in outcomes if chance]
        sure = len(lottery) == 1
        offer = "price rule" if sales.offers[i] == OWN_BUNDLE else sales.offers[i] + 1
        chances = "" if sure else " | ".join(f"{chance:.6g}: {names}" for chance, names in lottery)
        given = lottery[0][1] if sure else ""
        rows.append([read.names[i], offer, sales.payments[i], given, chances, utility])
    write_table(out, ["bidder", "offer", "price", "items", "lottery", "utility"], rows)
    takers = int((sales.payments > 0).sum())
    return (
        f"{takers} of {len(buyers)} buyers buy, for {sales.payments.sum():,.6g} in all; wrote {out}"
    )
