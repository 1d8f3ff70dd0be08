"""Write the pages of keys, and a page for each benchmark's result that is named."""

import argparse
from pathlib import Path

from manual import keys, results
from optatlas.pipeline.layout import WORKFLOW
from optatlas.pipeline.study import load_study, study_names
from optatlas.results import load

DOCS = WORKFLOW / "docs"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folders", nargs="*", type=Path, help="as results/benchmarks/standard/*")
found = [load(folder) for folder in parser.parse_args().folders]
if others := [r.folder for r in found if r.folder.parts[-2:] != ("standard", r.summary["study"])]:
    parser.error(f"{others[0]} is not a study's benchmark at standard size")

pages = {f"keys/{name}.md": keys.page(load_study(name)) for name in study_names()}
pages |= {f"results/{result.summary['study']}.md": results.page(result) for result in found}
for name, text in pages.items():
    (DOCS / name).write_text(text, encoding="utf-8")
board = results.scoreboard(sorted(DOCS.glob("results/*.md")))
(DOCS / "scoreboard.md").write_text(board, encoding="utf-8")
