"""The files that a case hands over. No torch is loaded."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from optatlas.diffusion.pictures import contact_sheet, is_image, picture
from optatlas.diffusion.samples import Samples
from optatlas.formats.tables import write_table
from optatlas.report.wording import number

MOST_ON_SHEET, MOST_IN_FIGURE, MOST_PNGS = 256, 16, 10_000


@dataclass(frozen=True)
class Screening:
    """The delivered method's view of the samples."""

    seeds: np.ndarray
    risk: np.ndarray
    threshold: float
    plain: np.ndarray
    """In the data's units, like ``corrected``."""
    corrected: np.ndarray

    @property
    def flagged(self) -> np.ndarray:
        return self.risk >= self.threshold

    @property
    def order(self) -> np.ndarray:
        return np.argsort(-self.risk, kind="stable")


def changes(plain: Samples, found: Samples) -> np.ndarray:
    return np.linalg.norm((found.x - plain.x).reshape(len(plain.x), -1), axis=1)


def write_risk(
    folder: Path, view: Screening, plain: Samples, found: Samples, more: dict[str, Any]
) -> None:
    blank = [None] * len(view.seeds)
    fired = np.zeros((len(blank), 0)) if found.fired is None else found.fired
    columns = {
        "seed": view.seeds,
        "risk": view.risk,
        "rank": np.argsort(view.order) + 1,
        "flagged": view.flagged.astype(int),
        "flagged_steps": [" ".join(map(str, np.flatnonzero(row))) for row in fired],
        "change": changes(plain, found),
        "forward_calls": blank if found.forward is None else found.forward,
        "backward_calls": blank if found.backward is None else found.backward,
    } | more
    write_table(folder / "risk.csv", list(columns), zip(*columns.values(), strict=True))


def write_samples(folder: Path, view: Screening, names: list[str], more: dict[str, Any]) -> None:
    arrays: dict[str, Any] = {"seeds": view.seeds, "plain": view.plain, "corrected": view.corrected}
    np.savez(folder / "samples.npz", **arrays, risk=view.risk, flagged=view.flagged, **more)
    if view.plain.ndim == 2:
        names = names or [f"x{i + 1}" for i in range(view.plain.shape[1])]
        write_table(folder / "corrected.csv", names, view.corrected)
    elif is_image(view.plain.shape[1:]):
        for name in ("plain", "corrected"):
            (folder / name).mkdir()
            for row in view.order[:MOST_PNGS]:
                picture(arrays[name][row]).save(folder / name / f"{view.seeds[row]:06d}.png")
        write_sheet(folder / "contact_sheet.png", view, MOST_ON_SHEET)


def write_sheet(path: Path, view: Screening, most: int) -> None:
    rows = view.order[:most]
    captions = [
        f"{rank}. seed {view.seeds[row]}, risk {number(view.risk[row])}"
        + ", flagged" * bool(view.flagged[row])
        for rank, row in enumerate(rows, 1)
    ]
    flags, columns = view.flagged[rows].tolist(), 4 if len(rows) > 6 else 2
    contact_sheet(view.plain[rows], view.corrected[rows], captions, flags, columns).save(path)
