"""Assemble a result and its page, and rename it into ``results/``."""

import hashlib
import shutil
import struct
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from optatlas.core.files import read_json, write_json, write_text
from optatlas.formats.account import by_role
from optatlas.formats.frames import write_frame
from optatlas.formats.functions import split_target
from optatlas.pipeline.layout import PAGE, RESULTS, SUMMARY
from optatlas.pipeline.publishing import replacing, seal
from optatlas.pipeline.step import Step
from optatlas.report.claims import VERDICTS
from optatlas.report.findings import FINDINGS
from optatlas.report.metrics import metric_listings
from optatlas.report.pages import render
from optatlas.report.standings import (
    COLUMNS,
    Standings,
    every_score,
    own_claims,
    own_headline,
    ranking,
    stored_score,
)
from optatlas.report.tables import TABLE, for_readers, save_latex

WIDE_PIXELS = 1100
MARKS = shutil.ignore_patterns(".snakemake_timestamp")


def main(step: Step) -> None:
    about = step.spec.settings["about"]
    with replacing(step.root / RESULTS / step.spec.settings["folder"]) as folder:
        for job in step.finished:
            if job.public.is_dir():
                shutil.copytree(job.public, folder, ignore=MARKS, dirs_exist_ok=True)
        findings, figures = take(folder / FINDINGS), take(folder / "captions.json")["figures"]
        artefacts = sorted(path.name for path in folder.iterdir() if path.name != "figures")

        metrics, curves = step.metrics(), step.curves()
        write_frame(folder / "metrics.csv", metrics)
        if len(curves):
            write_frame(folder / "curves.csv", curves)
        findings |= rank(step, findings, metrics, folder)
        claims, tables = findings.pop("claims"), findings.pop("tables")
        del findings["leads"]
        if claims or about["kind"] == "benchmark":
            write_json(folder / "claims.json", {"claims": claims})
        counts = Counter(claim["verdict"] for claim in claims)
        summary = about | findings | provenance(step) | reading(step, findings["warnings"])
        for role in ("method", "baseline"):
            summary[f"{role}_label"] = label(step, findings[role])
        summary |= {"verdicts": {verdict: counts[verdict] for verdict in VERDICTS}}
        summary |= {"artefacts": artefacts, "figures": figures}

        others = {SUMMARY, *(path.name for path in folder.iterdir())} - {*artefacts, "figures"}
        page = render(
            "result.html",
            summary=summary,
            claims=claims,
            read=by_role(summary["read"]),
            tables=[for_people(step, table) for table in tables],
            metrics=metric_listings(metrics, step.labels),
            files=artefacts + sorted(others),
            wide=[n for n in figures if width(folder / "figures" / f"{n}.png") > WIDE_PIXELS],
        )
        write_text(folder / PAGE, page)
        seal(folder, summary)


def rank(step: Step, findings: dict[str, Any], metrics: pd.DataFrame, folder: Path) -> dict:
    """Write the main table, and return what the score adds to the findings."""
    score = stored_score(findings["score"])
    ranked = [Standings(metrics, one) for one in ([score] if score else every_score(metrics))]
    table = pd.concat([one.table() for one in ranked] or [pd.DataFrame(columns=COLUMNS, dtype=str)])
    write_frame(folder / TABLE, table)
    case = step.spec.settings["about"]["kind"] == "case"
    save_latex(folder, *for_readers(table.reset_index(drop=True), score, step.labels, case=case))
    if score is None:
        return {}
    (standings,) = ranked
    users = (job for job in step.finished if split_target(job.spec.target)[0] is not None)
    own = list(dict.fromkeys(job.method for job in users))
    claims = [*map(asdict, own_claims(standings, own, findings, step.labels)), *findings["claims"]]
    added = {"score": asdict(standings.score), "claims": claims}
    if not case:  # a case's headline is what it delivers
        added |= own_headline(standings, own, findings, step.labels)
    return added | ranking(standings, findings | added, step.labels, own)


def label(step: Step, method: Any) -> Any:
    """A method's label. One outside the registry goes by its name."""
    return step.labels.get(method, method.replace("_", " ")) if isinstance(method, str) else method


def for_people(step: Step, table: dict[str, Any]) -> dict[str, Any]:
    """A study's table, which may also be a CSV file, with labels and without empty columns."""
    names, rows = table["columns"], table["rows"]
    kept = [i for i in range(len(names)) if not rows or any(row[i] != "" for row in rows)]
    if names[:1] in (["method"], ["scheme"]):
        rows = [[step.labels.get(first, first), *rest] for first, *rest in rows]
        names = [name.replace("_", " ") for name in names]
    return table | {
        "columns": [names[i] for i in kept],
        "rows": [[row[i] for i in kept] for row in rows],
    }


def reading(step: Step, warnings: list[str]) -> dict[str, Any]:
    """What the jobs made of the user's files. Several may have read the same one."""
    parts = {(p["file"], p["name"]): p for job in step.finished for p in job.record["read"]}
    said = [warning for job in step.finished for warning in job.record["warnings"]]
    return {"read": list(parts.values()), "warnings": list(dict.fromkeys([*said, *warnings]))}


def provenance(step: Step) -> dict[str, Any]:
    specs = [*(job.spec for job in step.finished), step.spec]
    code = sorted({fingerprint for spec in specs for fingerprint in spec.code.values()})
    devices = {job.record["device"] for job in step.finished}
    return {
        "key": step.spec.key,
        "settings": step.spec.settings["settings"],
        "fingerprint": hashlib.sha256("".join(code).encode()).hexdigest()[:16],
        "inputs": {path: h for job in step.finished for path, h in job.record["files"].items()}
        | step.spec.files,
        "libraries": dict(sorted(item for spec in specs for item in spec.libraries.items())),
        "device": "cuda" if "cuda" in devices else "cpu",
    }


def take(path: Path) -> dict[str, Any]:
    content = read_json(path)
    path.unlink()
    return content


def width(png: Path) -> int:
    with png.open("rb") as stream:
        return int(struct.unpack(">16xI", stream.read(20))[0])
