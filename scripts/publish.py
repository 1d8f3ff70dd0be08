"""Assemble a result and its page, and rename it into ``results/``."""

import hashlib
import shutil
import struct
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from optatlas.core.files import read_json, write_json, write_text
from optatlas.formats.account import by_role
from optatlas.formats.tables import write_table
from optatlas.pipeline.hashes import HashCache
from optatlas.pipeline.layout import RESULTS, SUMMARY
from optatlas.pipeline.publishing import replacing
from optatlas.pipeline.step import Step
from optatlas.report.claims import VERDICTS
from optatlas.report.findings import FINDINGS
from optatlas.report.metrics import metric_listings
from optatlas.report.pages import render

PAGE = "report.html"
WIDE_PIXELS = 1100
MARKS = shutil.ignore_patterns(".snakemake_timestamp")


def main(step: Step) -> None:
    about = step.spec.settings["about"]
    with replacing(step.root / RESULTS / step.spec.settings["folder"]) as folder:
        for job in step.finished:
            if job.public.is_dir():
                shutil.copytree(job.public, folder, ignore=MARKS, dirs_exist_ok=True)
        findings, figures = take(folder / FINDINGS), take(folder / "captions.json")["figures"]
        claims, tables = findings.pop("claims"), findings.pop("tables")
        artefacts = sorted(path.name for path in folder.iterdir() if path.name != "figures")

        metrics, curves = step.metrics(), step.curves()
        save(metrics, folder / "metrics.csv")
        if len(curves):
            save(curves, folder / "curves.csv")
        if claims or about["kind"] == "benchmark":
            write_json(folder / "claims.json", {"claims": claims})
        files = [
            path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
        ]
        counts = Counter(claim["verdict"] for claim in claims)
        summary = about | findings | provenance(step) | reading(step, findings["warnings"])
        for role in ("method", "baseline"):
            summary[f"{role}_label"] = label(step, findings[role])
        summary |= {"verdicts": {verdict: counts[verdict] for verdict in VERDICTS}}
        summary |= {
            "artefacts": artefacts,
            "figures": figures,
            "files": sorted([*files, SUMMARY, PAGE]),
        }

        others = sorted(
            {SUMMARY, *(path.name for path in folder.iterdir())} - {*artefacts, "figures"}
        )
        page = render(
            "result.html",
            summary=summary,
            claims=claims,
            read=by_role(summary["read"]),
            tables=[for_people(step, table) for table in tables],
            metrics=metric_listings(metrics, step.labels),
            files=artefacts + others,
            wide=[
                name for name in figures if width(folder / "figures" / f"{name}.png") > WIDE_PIXELS
            ],
        )
        write_text(folder / PAGE, page)
        hashes = {name: HashCache().content(folder / name) for name in sorted([*files, PAGE])}
        write_json(folder / SUMMARY, summary | {"hashes": hashes})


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


def save(table: pd.DataFrame, path: Path) -> None:
    table = table.astype(object).where(table.notna(), None)
    write_table(path, list(table.columns), table.itertuples(index=False))


def width(png: Path) -> int:
    with png.open("rb") as stream:
        return int(struct.unpack(">16xI", stream.read(20))[0])
