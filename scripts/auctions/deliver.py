"""Export the menu that earned most from the validation buyers."""

from optatlas.auctions.buyers import Buyers
from optatlas.auctions.menu_files import load_menu, save_menu, save_menu_table
from optatlas.pipeline.step import Step
from optatlas.report.findings import Findings, Headline, compare
from scripts.auctions.comparison import against, ranking, revenue_ratio, truthful

FEW_BUYERS = 100


def main(step: Step) -> None:
    data = step.input("generate")
    problem, test = data.problem, Buyers.load(data / "test.npz")
    ranked = ranking(step, problem)
    method = next(name for name in ranked if name in step.setting("candidates", list[str]))
    baseline = next((name for name in ranked if name != method), None)

    trained = step.input("train", method=method)
    menu = load_menu(trained / f"menu-{trained.seeds[0]}.json")
    save_menu(step.public / "menu.json", menu, method, test)
    save_menu_table(step.public / "menu.csv", menu, test)

    gain = revenue_ratio(step, problem, method, "grand_bundle")
    few = f"Only {len(test)} buyers were held out, so the revenue is uncertain; bring more bids."
    Findings(
        Headline("Revenue on held-out buyers", gain, "times the grand bundle's"),
        method,
        baseline,
        compare(revenue_ratio(step, problem, method, baseline), 1) if baseline else "not compared",
        against(step, problem, method, baseline) if baseline else "No other method was run.",
        claims=[truthful(step)],
        warnings=[few] if len(test) < FEW_BUYERS else [],
        notes=[
            f"The menu was chosen on validation buyers. Revenue and shares come from {len(test)} "
            "other buyers, who played no part in training or in that choice."
        ],
    ).save(step.public)
