"""Reading a case's sheet and space, for its jobs and for ``optatlas inspect``."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from optatlas.bayesopt.factors import describe
from optatlas.bayesopt.sheets import Sheet, read_sheet
from optatlas.bayesopt.targets import Targets
from optatlas.bayesopt.wcnf import read_wcnf
from optatlas.core.errors import MAX_LISTED, listing
from optatlas.formats.account import note
from optatlas.studies.shared.campaigns.keys import SPACE_KEYS, Experiments


def read_input(case: Experiments) -> tuple[Sheet, Callable[..., Any] | None]:
    """The space and any past runs; and the objective, if a file of clauses gives one."""
    if isinstance(case.input, Path) and not case.is_sheet:
        instance, target = read_wcnf(case.input), case.target or "unsatisfied_weight"
        note(case.input, "clauses", "objective", guessed=True)
        space = instance.space()
        sheet = Sheet(space, target, "min", [*space.names, target], {n: n for n in space.names})
        return sheet, lambda row: instance.cost(space.encode([row])[0])
    file = case.input if isinstance(case.input, Path) else None
    return read_sheet(file, **{key: getattr(case, key) for key in SPACE_KEYS}), None


def assumptions(case: Experiments, sheet: Sheet) -> list[str]:
    """What the keys leave open, whatever the sheet holds."""
    said = []
    if sheet.goal is None:
        way, other = ("maximised", "min") if case.is_sheet else ("minimised", "max")
        said.append(
            f"No goal was given, so {sheet.target} is {way}; set goal={other} if that is wrong."
        )
    if case.is_sheet and not case.space and not case.candidates:
        said.append(
            f"No space was given, so suggestions vary {listing(sheet.space.names)} within what the "
            "sheet shows. Set space, candidates or factors to change that."
        )
    return said


def inspect(case: Experiments) -> str:
    sheet, _ = read_input(case)
    factors = sheet.space.factors
    if not case.is_sheet:
        return f"Clauses on {len(factors):,} variables."
    targets = Targets(sheet.wishes())
    results = np.array([targets.values(own) for _, own in sheet.runs]).reshape(-1, len(targets))
    counts = []
    for name, own in zip(targets.names, results.T, strict=True):
        own = own[~np.isnan(own)]
        span = f" from {own.min():.10g} to {own.max():.10g}" if len(own) else ""
        counts.append(f"{len(own):,} results of {name}{span}")
    lines = [
        f"{', '.join(counts)}, {np.isnan(results).all(1).sum():,} "
        f"failed and {len(sheet.pending):,} pending runs. {len(factors):,} factors: "
        + "; ".join(f"{factor.name} ({describe(factor)})" for factor in factors[:MAX_LISTED])
        + ("; and more." if len(factors) > MAX_LISTED else ".")
    ]
    lines += [f"Suggestions keep {own}." for own in sheet.space.constraints]
    return " ".join([*lines, *assumptions(case, sheet)])
