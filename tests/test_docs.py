"""The `sh` and `python` blocks of each page run, in order, in a folder made by `optatlas init`.

The folder has an awkward name, which every path then holds.

Commands that take long or need other machines go in `console` blocks.
"""

import pkgutil
import re
import subprocess
import sys

import pytest

import optatlas as package
from optatlas.pipeline.layout import WORKFLOW

PAGES = sorted(
    [*WORKFLOW.glob("docs/**/*.md"), WORKFLOW / "README.md", WORKFLOW / "config/README.md"]
)
AWKWARD = "=my <b> {a} $x$ 'q' \"é\""
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.stem
)
def test_examples_run(page, optatlas, tmp_path):
    (folder := tmp_path / AWKWARD).mkdir()
    optatlas(folder, "init", ".")
    for language, code in BLOCK.findall(page.read_text()):
        command = ["bash", "-euc", code] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.stem)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_reference_lists_real_names_and_all_that_the_examples_import():
    rows = re.findall(
        r"^\| `([\w.]+)` \| (.*?) \|", (WORKFLOW / "docs/python.md").read_text(), re.M
    )
    listed = {(module, name) for module, names in rows for name in re.findall(r"`(\w+)`", names)}
    for module, name in listed:
        assert pkgutil.resolve_name(f"optatlas.{module}:{name}").__doc__, name
    # A name imports from its module and from that module's package, and a module from its package.
    allowed = {f"optatlas.{module}" for module, _ in rows}
    for module, name in listed:
        allowed |= {f"optatlas.{module}.{name}", f"optatlas.{module.rpartition('.')[0]}.{name}"}
    allowed |= {f"optatlas.{name}" for name in dir(package)}
    pages = "\n".join(page.read_text() for page in PAGES)
    imports = re.findall(r"^from (optatlas\S*) import (.*)", pages, re.M)
    used = {f"{module}.{name}" for module, names in imports for name in names.split(", ")}
    assert used - allowed == set()
