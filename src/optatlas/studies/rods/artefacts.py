"""The files that a case hands over. No torch is loaded."""

from pathlib import Path
from typing import Any

import numpy as np

from optatlas.diffusion.pictures import contact_sheet, is_image, picture
from optatlas.formats.tables import write_table
from optatlas.report.wording import number
from optatlas.studies.rods.screening import Screening

MOST_ON_SHEET, MOST_IN_FIGURE, MOST_PNGS = 256, 16, 10_000


def write_risk(folder: Path, view: Screening) -> None:
    drawn, blank = view.drawn, [None] * len(view.risk)
    fired = np.zeros((len(blank), 0)) if drawn.fired is None else drawn.fired
    columns: dict[str, Any] = {
        "seed": view.screened["seeds"],
        "risk": view.risk,
        "rank": np.argsort(view.order) + 1,
        "flagged": view.flagged.astype(int),
        "flagged_steps": [" ".join(map(str, np.flatnonzero(row))) for row in fired],
        "change": view.changes,
        "forward_calls": blank if drawn.forward is None else drawn.forward,
        "backward_calls": blank if drawn.backward is None else drawn.backward,
        **view.scores,
    }
    if "classes" in view.screened:
        columns["class"] = view.screened["classes"]
    if "prompts" in view.screened:
        columns["prompt"] = view.screened["prompts"].tolist()
    if not np.isnan(view.labels).all():
        columns["hallucinated"] = [None if np.isnan(v) else int(v) for v in view.labels]
    if view.repairs:
        columns["hallucinated_after"] = view.repairs.after.astype(int)
    write_table(folder / "risk.csv", list(columns), zip(*columns.values(), strict=True))


def write_samples(folder: Path, view: Screening, others: list[Screening], names: list[str]) -> None:
    seeds, plain, corrected = view.screened["seeds"], view.screened["plain"], view.run["corrected"]
    arrays = {"seeds": seeds, "plain": plain, "corrected": corrected}
    arrays |= {f"corrected_{other.method}": other.run["corrected"] for other in others}
    np.savez(folder / "samples.npz", **arrays, risk=view.risk, flagged=view.flagged)
    if plain.ndim == 2:
        names = names or [f"x{i + 1}" for i in range(plain.shape[1])]
        write_table(folder / "corrected.csv", names, corrected)
    elif is_image(plain.shape[1:]):
        for name in ("plain", "corrected"):
            (folder / name).mkdir()
            for row in view.order[:MOST_PNGS]:
                picture(arrays[name][row]).save(folder / name / f"{seeds[row]:06d}.png")
        write_sheet(folder / "contact_sheet.png", view, MOST_ON_SHEET)


def write_sheet(path: Path, view: Screening, most: int) -> None:
    rows, seeds = view.order[:most], view.screened["seeds"]
    captions = [
        f"{rank}. seed {seeds[row]}, risk {number(view.risk[row])}"
        + ", flagged" * bool(view.flagged[row])
        for rank, row in enumerate(rows, 1)
    ]
    plain, corrected = view.screened["plain"][rows], view.run["corrected"][rows]
    flags, columns = view.flagged[rows].tolist(), 4 if len(rows) > 6 else 2
    contact_sheet(plain, corrected, captions, flags, columns).save(path)
