"""``menu.json`` and ``menu.csv``."""

from pathlib import Path
from typing import Any

import numpy as np

from optatlas.auctions.buyers import Buyers
from optatlas.auctions.menus import NOTHING, Menu, PriceRule
from optatlas.core.errors import InputError
from optatlas.core.files import read_json, write_json
from optatlas.formats.tables import write_table


def describe_offers(menu: Menu, buyers: Buyers) -> list[dict[str, Any]]:
    """The free empty offer, then the others, with the share of ``buyers`` who take each."""
    taken, items = menu.sell(buyers).offers, np.array(menu.items)
    offers = []
    for offer in (NOTHING, *range(len(menu.prices))):
        chances: dict[tuple[str, ...], float] = {}
        if offer != NOTHING:
            for chance, bundle in zip(menu.probabilities[offer], menu.bundles[offer], strict=True):
                names = tuple(items[bundle].tolist())
                chances[names] = chances.get(names, 0.0) + float(chance)
        lottery = [
            {"probability": p, "items": names} for names, p in (chances or {(): 1.0}).items() if p
        ]
        price = 0.0 if offer == NOTHING else float(menu.prices[offer])
        share = float(np.mean(taken == offer))
        offers.append(
            {"price": price, "lottery": lottery, "share": share, "revenue": share * price}
        )
    return offers


def save_menu(path: Path, menu: Menu, method: str, buyers: Buyers) -> None:
    """Write ``menu.json``.

    Args:
        path: The file to write.
        menu: The menu.
        method: The name of the method that made it, for the record.
        buyers: Those whose choices give each offer's share.
    """
    rule = menu.rule and {
        "by_size": menu.rule.by_size,
        "per_item": dict(zip(menu.items, menu.rule.per_item, strict=True)),
    }
    offers = describe_offers(menu, buyers)
    write_json(path, {"items": menu.items, "method": method, "offers": offers, "price_rule": rule})


def load_menu(path: Path) -> Menu:
    """Read ``menu.json``.

    Args:
        path: The file.

    Returns:
        The menu, without the free and empty offer, which every menu implies.

    Raises:
        InputError: The file is not a valid menu.
    """
    content = read_json(path)
    try:
        items = tuple(content["items"])
        position = {name: i for i, name in enumerate(items)}
        offers = [
            o for o in content["offers"] if o["price"] or any(x["items"] for x in o["lottery"])
        ]
        lotteries = [
            [
                (
                    x["probability"],
                    np.isin(range(len(items)), [position[name] for name in x["items"]]),
                )
                for x in offer["lottery"]
            ]
            for offer in offers
        ]
        if rule := content["price_rule"]:
            per_item = [rule["per_item"][name] for name in items]
            rule = PriceRule(np.array(rule["by_size"], float), np.array(per_item, float))
        prices = np.array([offer["price"] for offer in offers], float)
        return Menu.of_lotteries(items, lotteries, prices, rule or None)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        problem = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: is not a valid menu: {problem}") from error


def save_menu_table(path: Path, menu: Menu, buyers: Buyers) -> None:
    """Write ``menu.csv``: a row for each outcome of each offer, then the price rule's rows."""
    rows: list[list[object]] = [
        [
            "offer",
            k,
            o["price"],
            x["probability"],
            len(x["items"]),
            ";".join(x["items"]),
            o["share"],
            o["revenue"],
        ]
        for k, o in enumerate(describe_offers(menu, buyers))
        for x in o["lottery"]
    ]
    if menu.rule:
        sales = menu.sell(buyers)
        sizes = np.where(sales.offers >= 0, 0, sales.bundles[:, 0].sum(1))
        for size, price in enumerate(menu.rule.by_size[1:], 1):
            taken = sizes == size
            rows.append(
                ["by_size", "", price, "", size, "", taken.mean(), (sales.payments * taken).mean()]
            )
        surcharges = zip(menu.items, menu.rule.per_item, strict=True)
        rows += [
            ["per_item", "", price, "", "", name, "", ""] for name, price in surcharges if price
        ]
    columns = ["kind", "offer", "price", "probability", "size", "items", "share", "revenue"]
    write_table(path, columns, rows)
