"""Imports run one way."""

import ast

import pytest

from optatlas.pipeline.layout import PACKAGE, WORKFLOW
from optatlas.pipeline.study import study_names

LAYERS = ["core", "formats", "numerics", "a method folder", "report", "pipeline", "studies"]
LAYERS += ["results", "comparing", "api", "cli", "__main__"]
METHODS = LAYERS.index("a method folder")


def layer(name):
    return LAYERS.index(name) if name in LAYERS else METHODS


def imports(path):
    """Each file at or under ``path``, with each name that it imports, split at its dots."""
    for file in [*path.rglob("*.py"), *path.parent.glob(f"{path.name}.py")]:
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{file} has a relative import"
                base = [node.module] if isinstance(node, ast.ImportFrom) else []
                for alias in node.names:
                    yield file, [*".".join([*base, alias.name]).split("."), ""]


@pytest.mark.parametrize("part", sorted(p.stem for p in PACKAGE.iterdir() if p.stem[0] != "_"))
def test_a_part_imports_only_from_below(part):
    for file, (top, other, *_) in imports(PACKAGE / part):
        assert top != "scripts", file
        if top == "optatlas":
            assert other == part or layer(other) < layer(part), f"{file} imports {other}"
        elif layer(part) <= METHODS:
            assert top not in ("snakemake", "matplotlib", "seaborn"), file


@pytest.mark.parametrize("root", [WORKFLOW / "scripts", PACKAGE / "studies"], ids=lambda p: p.name)
def test_no_study_imports_another(root):
    studies = set(study_names())
    for file, name in imports(root):
        own = file.relative_to(root).parts[0].removesuffix(".py")
        if name[0] == "scripts" or name[:2] == ["optatlas", "studies"]:
            other = name[1 if name[0] == "scripts" else 2]
            assert other == own or other not in studies, f"{file} imports from {other}"
