"""Hand over the model that is best on the validation triples, with its predictions."""

import os
import shutil
from typing import Any

import numpy as np
import pandas as pd

from optatlas.core.files import read_json
from optatlas.core.intervals import Estimate, proportion_interval, ratio_interval
from optatlas.formats.tables import write_table
from optatlas.pipeline.step import Finished, Step
from optatlas.report.findings import Findings, Headline, Listing, compare
from optatlas.report.metrics import by_seed
from optatlas.studies.cdro.results import NOTES, UNTOUCHED, ranked

SHOWN, SHOWN_LENGTH = 8, 300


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
    ).save(step.public)


def link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)


def answers(job: Finished) -> pd.DataFrame:
    sets = read_json(job / "scores/answers.json")["sets"].values()
    return pd.concat(map(pd.DataFrame, sets), ignore_index=True)


def by_group(values: pd.Series, groups: list[str]) -> Estimate:
    """The mean over rows. The members of a group are not independent, so groups are the samples."""
    grouped = values.astype(float).groupby(np.array(groups))
    return ratio_interval(grouped.sum(), grouped.size())


def accuracy(right: pd.Series, groups: list[str]) -> Estimate:
    """Wilson's interval on the number of groups, which stays open when all are right."""
    mean, count = float(right.mean()), len(set(groups))
    around = proportion_interval(round(mean * count), count)
    return Estimate(mean, min(around.low, mean), max(around.high, mean), count)


def warnings_about(
    metrics: pd.DataFrame, problem: str, method: str, own: pd.DataFrame, about: dict[str, Any]
) -> list[str]:
    found, scores = [], by_seed(metrics, problem, "validation_accuracy").mean()
    if scores[method] < scores[UNTOUCHED]:
        found.append(
            f"The untouched model is better on validation ({scores[UNTOUCHED]:.3f} against "
            f"{scores[method]:.3f}). Keep it, or try more steps and other rates."
        )
    label, share = next(
        iter(pd.Series([row[-1] for row in about["rows"]]).value_counts(True).items())
    )
    if own["right"].mean() <= share + 0.05 < 1:
        found.append(
            f"Always answering '{label}' scores {share:.3f} on the test rows, so the model has "
            "learnt little. Raise budget or steps, or choose a larger model."
        )
    return found


def reading_note(about: dict[str, Any]) -> str:
    task, (train, validation) = about["task"], about["sizes"]
    kind = f"{len(task['words'])} labels" if task["words"] else "free answers, by exact match"
    grouped = f", grouped by {task['group']}" if task["group"] else ""
    return (
        f"Columns read: {', '.join(task['fields'])} as text, and {task['label']} ({kind})"
        f"{grouped}. {train:,} originals train and {validation:,} validate. "
        f"The prompt is {task['template']!r}."
    )


def trials(step: Step) -> Listing:
    rows = []
    for job in step.inputs("train"):
        stored = read_json(job / "scores/trials.json")
        rows += [
            [
                step.labels[job.method],
                t["lr"],
                stored["steps"],
                stored["batch"],
                t["accuracy"],
                float(t["loss"]),
            ]
            for t in stored["trials"]
        ]
    columns = ["method", "lr", "steps", "batch", "validation_accuracy", "validation_loss"]
    return Listing("Trials", columns, rows)


def changes(rows: list[list[Any]]) -> Listing:
    """Some test rows whose answer changed, for better or worse, spread over the test sets."""
    changed = [row[-6:] for row in rows if row[-4] != row[-2]]
    shown = [
        [
            prompt[:SHOWN_LENGTH] + "…" * (len(prompt) > SHOWN_LENGTH),
            label,
            f"{old} ({q or 0:.2f})",
            f"{new} ({p or 0:.2f})",
        ]
        for prompt, label, new, p, old, q in changed[:: max(1, len(changed) // SHOWN)][:SHOWN]
    ]
    return Listing("Answers that changed", ["prompt", "label", "before", "after"], shown)
