"""Write the best mask, with its print, hotspots, tiles and process window."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from optatlas.core.files import read_json, write_json
from optatlas.core.intervals import exact
from optatlas.formats.tables import write_table
from optatlas.lithography.defects import KINDS
from optatlas.lithography.mask_files import load_mask, write_blocks, write_mask
from optatlas.lithography.scoring import CORNERS, Hotspot, score_mask
from optatlas.lithography.settings import Correction
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Listing, Score
from optatlas.report.matchup import Matchup
from optatlas.studies.lithography import comparison
from optatlas.studies.lithography.assessment import by_severity
from optatlas.studies.lithography.comparison import described, details
from optatlas.studies.lithography.stored import Item, kernels_of, load_items, mask_name
from optatlas.studies.lithography.tables import write_tables

LISTED = 20


def main(step: Step) -> None:
    data = step.input("generate")
    (item,), table = load_items(data), comparison.scores(step, data.problem)
    ranked = ranking(table, step.setting("correction", Correction))
    method = next(name for name in ranked.index if name in step.setting("candidates", list[str]))
    pair = Matchup.pick(ranked.index, [method])
    write_json(step / "choice.json", {"method": method})
    for name, seed in table[["method", "seed"]].to_numpy():
        step.measure("cost", ranked[name], "nm²", problem=data.problem, method=name, seed=seed)

    found, layout = details(step, data.problem, method), item.layout
    spots = by_severity(found["hotspots"])
    if step.inputs("merge"):
        write_split(step, method, item)
    else:
        write_whole(step, method, item, spots)
    columns = ["kind", "corner", "x_nm", "y_nm", "size_nm"]
    write_table(step.public / "hotspots.csv", columns, spots)
    write_tables(step, found, details(step, data.problem, "uncorrected"))

    rows = table.set_index("method")
    l2 = rows["l2_shifted" if layout.halo else "l2"]
    share = f"{l2[method] / l2['uncorrected']:.0%} of uncorrected" if l2["uncorrected"] else ""
    count = int(rows["rule_violations"][method])
    broken = [f"The mask still breaks the rules in {count:,} places; hotspots.csv locates them."]
    broken *= count > 0
    statement = "The delivered mask is Manhattan, binary and within the mask rules."
    pair.findings(
        Headline(
            "Print error (L2)" + " on a shifted grid" * bool(layout.halo),
            exact(l2[method]),
            f"nm², {share}".strip(", "),
        ),
        pair.by_value(ranked),
        " ".join(
            described(step, table, name) for name in dict.fromkeys([*pair.names, "uncorrected"])
        ),
        claims=[comparison.manufacturable(table[table["method"] == method], statement)],
        warnings=[*read_json(data / "layouts.json")["warnings"], *broken, *failures(spots)],
        notes=[
            "Masks are ranked by L2 plus the weighted band and EPE violations.",
            *[comparison.RECONSTRUCTION] * bool(step.inputs("train")),
        ],
        tables=[Listing(f"The worst of {len(spots):,} hotspots", columns, spots[:LISTED])]
        * bool(spots),
        score=Score("cost", "Print error plus weighted band and edge violations"),
    ).save(step.public)


def write_whole(step: Step, method: str, item: Item, spots: list[Hotspot]) -> None:
    (masks,) = step.inputs("solve", method=method) + step.inputs("adopt", method=method)
    mask = load_mask(masks / mask_name(masks.seeds[0], 0))
    shapes, layout = mask.shapes, item.layout
    printed = score_mask(
        shapes, layout.covering(shapes), kernels_of(step), defects=False, contours=True
    ).printed
    write_mask(
        step.public / "mask.gds",
        mask,
        layout.target,
        printed=printed,
        markers=[(spot.x, spot.y) for spot in spots],
        cell=item.cell,
        unit=item.unit,
    )


def write_split(step: Step, method: str, item: Item) -> None:
    jobs = step.inputs("score", method=method)
    cells = {file.stem: file for job in jobs for file in job.folder.glob("blocks/*.gds")}
    placed = read_json(step.input("merge", method=method) / "placed.json")["placed"]
    blocks = [(cells[key], x, y) for key, x, y in placed]
    write_blocks(step.public / "mask.gds", blocks, item.cell, item.unit)


def ranking(table: pd.DataFrame, correction: Correction) -> pd.Series:
    """Each method's cost, on the shifted grid if any, with those that keep the rules first."""
    rows, grid = table.set_index("method"), "_shifted" * ("l2_shifted" in table)
    cost = (
        rows["l2" + grid]
        + correction.band_weight * rows["pvb" + grid]
        + correction.epe_weight * rows["epe" + grid]
    )
    unclean = rows["rule_violations"] > rows.loc["uncorrected", "rule_violations"]
    return cost[
        sorted(rows.index, key=lambda name: (name == "uncorrected", unclean[name], cost[name]))
    ]


def failures(spots: list[Hotspot]) -> Iterator[str]:
    names = ("At nominal dose", "At high dose", "At low dose, out of focus,")
    for corner, name in zip(CORNERS, names, strict=True):
        counts = Counter(
            spot.kind for spot in spots if spot.corner == corner and spot.kind in KINDS
        )
        if counts:
            found = ", ".join(f"{kind}: {count:,}" for kind, count in counts.items())
            yield f"{name} the print has defects ({found}); hotspots.csv locates them."
