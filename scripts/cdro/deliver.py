"""Hand over the model that is best on the validation triples, with its predictions."""

import os
import shutil

import pandas as pd

from optatlas.core.files import read_json
from optatlas.formats.tables import write_table
from optatlas.pipeline.step import Finished, Step
from optatlas.report.findings import Findings, Headline, Listing, Score, compare
from optatlas.studies.cdro.comparison import UNTOUCHED, accuracy, by_group, ranked
from optatlas.studies.cdro.notes import NOTES, reading_note, warnings_about
from optatlas.studies.cdro.tables import changes, trials


def main(step: Step) -> None:
    metrics, start = step.metrics(), step.input("prepare")
    method, *others = ranked(metrics, start.problem)
    baseline = others[0] if others else UNTOUCHED
    jobs = {job.method: job for job in step.inputs("train")} | {UNTOUCHED: start}
    shutil.copytree(jobs[method] / "model", step.public / "model", copy_function=link)

    about = read_json(start / "scores/about.json")
    made = {name: answers(job) for name, job in jobs.items()}
    own, before = made[method], made[UNTOUCHED]
    said = [part[key].tolist() for part in (own, before) for key in ("answer", "probability")]
    rows = [[*row, *more] for row, *more in zip(about["rows"], *said, strict=True)]
    write_table(step.public / "predictions.csv", about["columns"], rows)

    groups = [f"{row[0]} {row[1]}" for row in rows]
    names = step.labels | {UNTOUCHED: "the untouched model"}
    for name, table in made.items():
        mean, (seed,) = table["right"].mean(), start.seeds
        step.measure("test_accuracy", mean, problem=start.problem, method=name, seed=seed)
    scores = {name: f"{table['right'].mean():.3f}" for name, table in made.items()}
    sentence = f"{names[method]} takes test accuracy from {scores[UNTOUCHED]} to {scores[method]}"
    if others:
        sentence += f"; the next best on validation ({names[baseline]}) reaches {scores[baseline]}"
    gap = by_group(own["right"].astype(float) - made[baseline]["right"], groups)
    Findings(
        Headline("Test accuracy", accuracy(own["right"], groups)),
        method,
        baseline,
        compare(gap, 0),
        sentence + ".",
        warnings=[*about["warnings"], *warnings_about(metrics, start.problem, method, own, about)],
        notes=[
            *NOTES,
            reading_note(about),
            "Rates and method were chosen on validation triples. Test sets hold only your own "
            "rows. Intervals are over their groups, for one seed.",
        ],
        tables=[
            trials(step),
            Listing("Variants", ["role", "source", "fate", "count"], about["counts"]),
            changes(rows),
        ],
        score=Score("test_accuracy", "Test accuracy", higher_is_better=True),
    ).save(step.public)


def link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)


def answers(job: Finished) -> pd.DataFrame:
    sets = read_json(job / "scores/answers.json")["sets"].values()
    return pd.concat(map(pd.DataFrame, sets), ignore_index=True)
