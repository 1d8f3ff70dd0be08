"""A result's main table, as ``table.csv`` and ``table.tex``."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from optatlas.report.findings import Score
from optatlas.report.latex import figure, write_latex

TABLE = "table.csv"
FIGURES = {
    "value": ("value", "low", "high"),
    "difference": ("difference", "difference_low", "difference_high"),
    "ratio": ("ratio", "ratio_low", "ratio_high"),
}
"""The columns of each figure that a table may have."""
_AVERAGES = {"mean": "", "geometric": "geometric mean", "median": "median"}


def for_readers(
    table: pd.DataFrame, score: Score | None, labels: Mapping[str, str], *, case: bool = False
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """What a main table says of each row, and its figures by their headings. With a score, what
    all rows share is left to the heading. The one problem of a ``case`` needs no name."""
    texts = table[["method"]].map(lambda method: labels.get(method, method.replace("_", " ")))
    texts["method"] += table["reference"].map({True: " (for reference)", False: ""})
    heading = "value"
    if score and table["metric"].nunique() == 1:
        notes = [table["unit"].iloc[0], _AVERAGES[score.average]]
        heading = score.label
        if table["problem"].nunique() == 1 and not case:
            problems = table["problem"].iloc[0].split(" + ")
            heading += f" on {problems[0] if len(problems) == 1 else f'{len(problems)} problems'}"
        heading += f" ({', '.join(filter(None, notes))})" * any(notes)
    else:
        names = table["metric"].str.replace("_", " ")
        texts["metric"] = names.where(table["unit"] == "", names + " (" + table["unit"] + ")")
    if table["problem"].nunique() > 1:
        texts.insert(0, "problem", table["problem"])
    figures = {
        heading if name == "value" else f"{name} to the first": table[list(columns)]
        for name, columns in FIGURES.items()
        if name in table and (name == "value" or table[name].notna().any())
    }
    return texts, figures


def save_latex(folder: Path, texts: pd.DataFrame, figures: Mapping[str, pd.DataFrame]) -> None:
    """Write ``table.tex`` from the parts that :func:`for_readers` gives."""
    cells = {
        heading: [figure(*row) for row in columns.itertuples(index=False)]
        for heading, columns in figures.items()
    }
    write_latex(folder / "table.tex", texts, cells, "Brackets hold 95% intervals over seeds.")
