"""Export the menu that earned most from the validation buyers."""

from functools import partial

from optatlas.auctions.buyers import Buyers
from optatlas.auctions.menu_files import describe_offers, load_menu, save_menu, save_menu_table
from optatlas.auctions.menus import Menu
from optatlas.core.errors import InputError
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Listing, Score
from optatlas.report.matchup import Matchup
from optatlas.report.wording import number
from optatlas.studies.auctions.comparison import (
    about,
    against,
    leads,
    ranking,
    revenue,
    revenue_ratio,
    truthful,
)

FEW_BUYERS = 100


def main(step: Step) -> None:
    data = step.input("generate")
    problem, test = data.problem, Buyers.load(data / "test.npz")
    ranked = ranking(step, problem)
    jobs = {job.method: job for job in step.inputs("train")}
    menus = {name: load_menu(job / f"menus/{job.seeds[0]}.json") for name, job in jobs.items()}
    allowed = [name for name in ranked if is_allowed(step, menus[name])]
    method = next((name for name in allowed if name in step.setting("candidates", list[str])), None)
    if method is None:
        raise InputError(f"{ranked[0]}: its menu breaks menu_size or lotteries; relax those keys")
    pair = Matchup.pick(allowed, [method])
    menu = menus[method]
    save_menu(step.public / "menu.json", menu, method, test)
    save_menu_table(step.public / "menu.csv", menu, test)

    read = about(step, problem)
    barred = [
        f"{step.labels[name]} would earn {number(revenue(step, problem, name).value)} a buyer, "
        "but breaks menu_size or lotteries."
        for name in ranked[: ranked.index(method)]
        if name not in allowed
    ]
    gain = revenue_ratio(step, problem, method, "grand_bundle")
    few = f"Only {len(test)} buyers were held out, so the revenue is uncertain; bring more bids."
    pair.findings(
        Headline("Revenue on held-out buyers", gain, "times the grand bundle's"),
        pair.by(partial(revenue_ratio, step, problem), 1),
        f"The menu is that of {step.labels[method]}. {against(step, problem, pair.names)}",
        claims=[truthful(step)],
        warnings=[few] if len(test) < FEW_BUYERS else [],
        tables=[popular_offers(menu, test)] if len(menu.prices) else [],
        notes=[
            f"The input was read as {read['read_as']}.",
            *read["cautions"],
            *barred,
            f"The menu was chosen on validation buyers. Revenue and shares come from {len(test)} "
            "other buyers, who played no part in training or in that choice.",
        ],
        score=Score(
            "revenue",
            "Revenue from a held-out buyer",
            higher_is_better=True,
            references=[name for name in ranked if name not in allowed],
        ),
        leads=leads(step, problem),
    ).save(step.public)


def is_allowed(step: Step, menu: Menu) -> bool:
    cap = step.optional("menu_size", int)
    fits = cap is None or (menu.rule is None and len(menu.prices) <= cap)
    return fits and (step.setting("lotteries", bool) or not menu.has_lotteries)


def popular_offers(menu: Menu, buyers: Buyers) -> Listing:
    offers = sorted(enumerate(describe_offers(menu, buyers)), key=lambda o: -o[1]["revenue"])[:10]
    rows = [
        [k, offer["price"], offer["share"], len(offer["lottery"]), ", ".join(likeliest["items"])]
        for k, offer in offers
        for likeliest in [max(offer["lottery"], key=lambda outcome: outcome["probability"])]
    ]
    columns = ["offer", "price", "share of buyers", "outcomes", "likeliest bundle"]
    return Listing("The offers that earn most", columns, rows)
