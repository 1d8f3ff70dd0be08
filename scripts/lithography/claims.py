"""Judge the benchmark's claims."""

from functools import partial

import pandas as pd

from optatlas.core.intervals import size_interval
from optatlas.formats.tables import write_table
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Score
from optatlas.report.matchup import Matchup
from optatlas.studies.lithography import comparison
from optatlas.studies.lithography.comparison import described, ratio, scores
from optatlas.studies.lithography.stored import load_items
from optatlas.studies.lithography.tables import by_layout
from optatlas.studies.lithography.verdicts import (
    PAPERS,
    ablation_claims,
    clean,
    ratio_claims,
    seams,
)


def main(step: Step) -> None:
    tables = {job.problem: scores(step, job.problem) for job in step.inputs("generate")}
    tables = {problem: table for problem, table in tables.items() if len(table)}
    table, everything = tables["generated"], pd.concat(tables, names=["problem"]).reset_index(0)
    order = table.groupby("method")["l2"].mean().sort_values(kind="stable").index
    method, _ = pair = Matchup.pick(order, PAPERS)

    names = {
        job.problem: [item.name for item in load_items(job)] for job in step.inputs("generate")
    }
    everything["layout"] = [names[p][n] for p, n in everything[["problem", "layout"]].to_numpy()]
    write_table(step.public / "layouts.csv", list(everything), everything.itertuples(index=False))
    own = everything[everything["method"] == method]
    l2 = table[table["method"] == method].groupby("layout")["l2"].mean()
    pair.findings(
        Headline("Print error (L2) on generated clips", size_interval(l2), "nm²"),
        pair.by(partial(ratio, table, "l2"), 1, higher_is_better=False),
        f"{step.labels[order[0]]} prints closest to the layout. "
        + " ".join(described(step, table, name) for name in pair.names),
        claims=[
            clean(everything),
            *ratio_claims(table),
            *ablation_claims(comparison.attempts(step)),
            seams(tables),
        ],
        notes=[
            comparison.RECONSTRUCTION,
            "Figures from computed kernels cannot be compared with published ones.",
        ],
        tables=[by_layout(step.labels[method], own)],
        score=Score("l2", "Print error (L2)", ["generated"]),
    ).save(step.public)
