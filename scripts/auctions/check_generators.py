"""Hold the generators against statistics of the real CATS."""

from optatlas.auctions.cats_figures import CATS, STATISTICS, generator_statistics, misfit
from optatlas.core.files import write_json
from optatlas.core.progress import track
from optatlas.pipeline.step import Step


def main(step: Step) -> None:
    rows = [
        {"market": f"{row[0]}, {row[1]}, {row[2]}", "statistic": name, "misfit": value}
        for row in track(CATS, "markets")
        for name, value in zip(STATISTICS, misfit(row, generator_statistics(row)), strict=True)
    ]
    write_json(step / "misfits.json", {"rows": rows})
