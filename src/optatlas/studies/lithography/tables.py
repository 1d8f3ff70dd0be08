"""The tables of a benchmark and a case."""

import pandas as pd

from optatlas.formats.tables import write_table
from optatlas.pipeline.step import Step
from optatlas.report.findings import Listing


def by_layout(label: str, own: pd.DataFrame) -> Listing:
    columns = ["l2", "pvb", "epe", "shots", "defects_nominal", "defects_max", "defects_min"]
    means = own.groupby("layout", sort=False)[columns].mean().round(1).reset_index()
    headings = ["layout", "L2", "band", "EPE", "shots", "defects", "at high dose", "at low dose"]
    return Listing(f"{label}, by layout", headings, means.to_numpy().tolist())


def write_tables(step: Step, after: dict, before: dict) -> None:
    drawn = {tuple(tile[:2]): tile[2:] for tile in before["tiles"]}
    tiles = [[*tile, *drawn.get(tuple(tile[:2]), (0, 0, 0))] for tile in after["tiles"]]
    columns = ["x_nm", "y_nm", "l2", "pvb", "epe", "l2_before", "pvb_before", "epe_before"]
    write_table(step.public / "tiles.csv", columns, tiles)
    window = after["window"]
    rows = [
        (plane, dose, share)
        for plane, shares in zip(window["planes"], window["shares"], strict=True)
        for dose, share in zip(window["doses"], shares, strict=True)
    ]
    write_table(step.public / "process_window.csv", ["focus", "dose", "sites_in_tolerance"], rows)
