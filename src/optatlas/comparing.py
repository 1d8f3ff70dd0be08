"""Writing a comparison of finished results: its tables, figure, page and summary."""

import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from optatlas.core.errors import InputError, suggest
from optatlas.core.files import read_json, write_text
from optatlas.formats.frames import write_frame
from optatlas.pipeline.hashes import HashCache, digest
from optatlas.pipeline.layout import PAGE, SUMMARY
from optatlas.pipeline.publishing import checked_summary, damaged_files, seal
from optatlas.pipeline.study import load_study
from optatlas.pipeline.sweeps import as_typed
from optatlas.report import comparison, tables
from optatlas.report.comparison import Member
from optatlas.report.comparison_figure import draw
from optatlas.report.findings import Score
from optatlas.report.pages import render
from optatlas.report.standings import every_score
from optatlas.report.theme import Gallery
from optatlas.report.wording import number
from optatlas.results import Result, load

Folder = str | PathLike[str]


def compare(folders: Sequence[Folder], out: Folder, *, metric: str | None = None) -> Result:
    """Set results of one study against the first, as ``optatlas compare`` does.

    Args:
        folders: Two or more results' folders.
        out: The folder that gets ``table.csv``, ``table.tex``, a figure and ``report.html``.
        metric: What the table and figure show; by default, what the study ranks methods by.

    Returns:
        The comparison, whose ``table`` has the paired differences.

    Raises:
        InputError: The results cannot be compared, or a file in ``out`` would be written over.
    """
    members, out = load_members(folders), Path(out).expanduser().resolve()
    comparison.check_comparable(members)
    earlier = checked_summary(out) or {"kind": "comparison", "files": []}
    if earlier["kind"] != "comparison":
        raise InputError(f"{out}: holds a {earlier['kind']}; choose another folder with --out")
    ours = set(earlier["files"]) - set(damaged_files(out, earlier, HashCache()))
    about = {"kind": "comparison", "name": out.name}
    about["key"] = digest([[m.summary["key"] for m in members], metric])
    with tempfile.TemporaryDirectory() as scratch:
        files = write_comparison(members, Path(scratch), out, about, metric=metric)
        if taken := [name for name in files if name not in ours and (out / name).exists()]:
            raise InputError(
                f"{out / taken[0]}: would be written over; move it, or choose another --out"
            )
        for name in files:
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(Path(scratch, name), out / name)
    return load(out)


def load_members(folders: Sequence[Folder]) -> list[Member]:
    """These results, each named by the parts of its path that tell it from the others."""
    results = [load(folder) for folder in folders]
    paths = [result.folder.parts[::-1] for result in results]
    depths = range(min(map(len, paths), default=0))
    telling = [depth for depth in depths if len({path[depth] for path in paths}) > 1]
    while len({tuple(path[depth] for depth in telling[:-1]) for path in paths}) == len(paths) > 1:
        telling.pop()
    names = ["/".join(path[depth] for depth in telling[::-1]) or path[0] for path in paths]
    return [
        comparison.member(name, result.folder, result.summary, result.metrics)
        for name, result in zip(names, results, strict=True)
    ]


def write_comparison(
    members: Sequence[Member],
    folder: Path,
    home: Path,
    about: Mapping[str, Any],
    *,
    points: Sequence[Mapping[str, str]] = (),
    metric: str | None = None,
    indexed: bool = False,
) -> list[str]:
    """Write a comparison into ``folder``, which will move to ``home``, and return its files.
    ``points`` makes it a sweep: the swept keys' values in each result. ``indexed`` says that
    ``home`` is under ``results/``."""
    known = list(dict.fromkeys(name for m in members for name in m.metrics["metric"]))
    if metric is not None and metric not in known:
        raise InputError(f"there is no metric '{metric}'; {suggest(metric, known)}")
    names = pd.DataFrame({"result": [m.name for m in members]})
    differ = comparison.differing(members)
    differ = differ.assign(**{str(key): as_typed(list(values)) for key, values in differ.items()})
    keys = pd.DataFrame(points) if points else names.join(differ)
    score = comparison.common_score(members, metric)
    table = comparison.contrasts(members, comparison.chosen_scores(members, score, metric))
    labels = {name: label for m in members for name, label in m.labels.items()}

    write_frame(folder / tables.TABLE, comparison.with_keys(table, keys))
    everything = comparison.contrasts(members, [every_score(m.metrics) for m in members])
    write_frame(folder / "differences.csv", comparison.with_keys(everything, keys))
    rows = pd.concat(m.metrics.set_axis([i] * len(m.metrics)) for i, m in enumerate(members))
    write_frame(folder / "metrics.csv", comparison.with_keys(rows, keys))

    # One setting that tells the results apart says more than their names.
    tells = differ.shape[1] == 1 and differ.iloc[:, 0].is_unique
    shown = keys if points else differ if tells else names
    first = members[0].summary
    texts, figures = tables.for_readers(table, score, labels, case=first["kind"] == "case")
    texts = comparison.with_keys(texts, shown, "measured ")
    tables.save_latex(folder, texts, figures)
    methods = {
        name: labels.get(name, name.replace("_", " ")) for name in sorted(set(rows["method"]))
    }
    draw(Gallery(folder, methods), table, shown, next(iter(figures)) if score else None)
    captions = read_json(folder / "captions.json")["figures"]
    (folder / "captions.json").unlink()

    summary = {key: first[key] for key in ("study", "title", "purpose")} | dict(about)
    summary |= _findings(members, table, shown, labels, score)
    timed = set(rows.loc[rows["timed"], "metric"])
    summary["warnings"] += comparison.overlooked(table, everything, timed)
    summary |= {"figures": captions, "settings": {}, "inputs": {}, "verdicts": {}}
    summary["members"] = [Path(os.path.relpath(m.folder, home)).as_posix() for m in members]
    page = render(
        "comparison.html",
        summary=summary,
        indexed=indexed,
        members=list(zip(members, summary["members"], strict=True)),
        differ=(keys if points else differ).to_dict("list"),
        texts=texts.to_dict("split"),
        figures={heading: columns.to_numpy().tolist() for heading, columns in figures.items()},
    )
    write_text(folder / PAGE, page)
    return sorted(seal(folder, summary), key=lambda name: name == SUMMARY)


def _findings(
    members: Sequence[Member],
    table: pd.DataFrame,
    keys: pd.DataFrame,
    labels: Mapping[str, str],
    score: Score | None,
) -> dict[str, Any]:
    """The headline, sentence and warnings."""
    warnings = comparison.cautions(members, load_study(members[0].summary["study"]).problem_keys)
    if why := next(filter(None, (comparison.obstacle(members[0], m) for m in members[1:])), None):
        warnings.append(f"Some points have no differences to the first: {why}.")
    if warned := [m.name for m in members if m.summary["warnings"]]:
        warnings.append(f"These results have warnings of their own: {', '.join(warned)}.")
    headline = {"label": "Results", "value": len(members), "interval": None, "unit": ""}
    leaders = []
    for place, member in enumerate(members if score else ()):
        rows = table[(table.index == place) & ~table["reference"] & table["value"].notna()]
        if member.summary["kind"] == "case":
            rows = rows[rows["method"] == member.summary.get("method")]
        where = ", ".join(f"{key} = {value}" for key, value in keys.loc[place].items())
        for row in rows.iloc[:1].itertuples():
            figure = f"{number(row.value)} {row.unit}".strip()
            leaders.append((row.value, figure, f"{labels.get(row.method, row.method)}, {where}"))
    # No winner is named: a setting may have changed what is measured, and not how well it is done.
    sentence = "The table has their figures."
    if len(leaders) > 1 and score:
        case = members[0].summary["kind"] == "case"
        problems = {problem for m in members if m.score for problem in m.score.problems}
        on = f" on {problems.pop()}" if len(problems) == 1 and not case else ""
        (_, low, at_low), (_, high, at_high) = min(leaders), max(leaders)
        span = f"runs from {low} ({at_low}) to {high} ({at_high})"
        sentence = (
            f"{score.label}{on}: the {'delivered' if case else 'leading'} method's figure "
            f"{f'is {low} in each result' if low == high else span}."
        )
    found = {"headline": headline, "sentence": sentence, "warnings": warnings}
    return found | {"outcome": "not compared"}
