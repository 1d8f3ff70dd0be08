"""Imports run one way."""

import ast

import pytest

from optatlas.pipeline.layout import PACKAGE

LAYERS = ["core", "formats", "numerics", "a method folder", "report", "pipeline", "cli", "__main__"]
METHODS = LAYERS.index("a method folder")


def layer(name):
    return LAYERS.index(name) if name in LAYERS else METHODS


@pytest.mark.parametrize("part", sorted(p.stem for p in PACKAGE.iterdir() if p.stem[0] != "_"))
def test_a_part_imports_only_from_below(part):
    for file in [*(PACKAGE / part).rglob("*.py"), *PACKAGE.glob(f"{part}.py")]:
        for node in ast.walk(ast.parse(file.read_text())):
            if not isinstance(node, ast.Import | ast.ImportFrom):
                continue
            base = [node.module or ""] if isinstance(node, ast.ImportFrom) else []
            for alias in node.names:
                top, other, *_ = [*".".join([*base, alias.name]).split("."), ""]
                if top == "optatlas":
                    assert other == part or layer(other) < layer(part), f"{file} imports {other}"
                elif layer(part) <= METHODS:
                    assert top not in ("snakemake", "matplotlib", "seaborn", "scripts"), file
