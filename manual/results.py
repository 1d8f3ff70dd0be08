"""A benchmark's standings and verdicts, from its result."""

from collections.abc import Iterable
from pathlib import Path

from manual.markdown import table
from optatlas.report.claims import VERDICTS
from optatlas.report.pages import span
from optatlas.report.race import best
from optatlas.report.wording import number
from optatlas.results import Result

SOURCES = {"paper": "The paper's claims", "ours": "Our own claims"}
SCOREBOARD = """# Scoreboard

This is every benchmark at `standard` size, on a CPU. The paper's claims are judged against the
paper's own rivals. The best tool is chosen among all the methods that ran, and it is clearly ahead
when the 95% interval of its paired lead excludes zero. A verdict speaks of this implementation at
this size, and never refutes a paper.

"""


def page(result: Result) -> str:
    summary, study = result.summary, result.summary["study"]
    score, standings = summary["score"], summary["standings"]
    heading = score["label"] + (f" ({standings['unit']})" if standings["unit"] else "")
    rows = [[r["label"], number(r["value"]), span(r["interval"])] for r in standings["rows"]]
    parts = [
        f"# Results of `{study}`\n",
        f"These figures are from `optatlas run {study} --size {summary['name']}`"
        f"{', with real data under `files`' if summary['settings'].get('files') else ''}. "
        f"[The study's page](../studies/{study}.md) explains the methods and the problems.\n",
        "## The best tool for the job\n",
        f"{_best(result)}\n",
        f"{summary['sentence']}\n",
        f"The table is on {', '.join(score['problems'])}. "
        f"{'Higher' if score['higher_is_better'] else 'Lower'} is better.\n",
        table(["Method", heading, "95% interval"], rows),
    ]
    for source, title in SOURCES.items():
        claims = result.claims.loc[result.claims["source"] == source]
        if len(claims):
            rows = claims[["statement", "verdict", "reason"]].to_numpy().tolist()
            parts += [f"## {title}\n", table(["Claim", "Verdict", "Evidence"], rows)]
    return "\n".join(parts)


def _best(result: Result) -> str:
    if not (found := best(result.summary)):
        return "No two tools were compared."
    lead = "clearly" if found["clear"] else "not clearly"
    return f"**{found['label']}** is first, and is {lead} ahead of *{found['next']}*."


def scoreboard(pages: Iterable[Path]) -> str:
    """A row for each page that :func:`page` wrote, so that one study can be run again alone."""
    rows = []
    for path in pages:
        text = path.read_text(encoding="utf-8")
        papers = text.partition(f"## {SOURCES['paper']}")[2].partition("\n## ")[0]
        counts = " | ".join(str(papers.count(f" | {verdict} | ")) for verdict in VERDICTS)
        first = text.partition("for the job\n\n")[2].partition("\n")[0]
        rows.append(f"| [`{path.stem}`](results/{path.name}) | {counts} | {first} |\n")
    columns = ["Study", "Claims that hold", "Do not hold", "Inconclusive", "The best tool"]
    return SCOREBOARD + table(columns, []) + "".join(rows)
