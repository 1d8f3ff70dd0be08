"""No module imports itself by way of others, even inside a function or only for its types."""

import ast
import graphlib
import importlib.util
from pathlib import Path

import pytest

import optatlas


def import_graph(root):
    """For each module under the package folder ``root``, those of them that it imports."""
    files = {
        ".".join(file.relative_to(root.parent).with_suffix("").parts): file
        for file in sorted(root.rglob("*.py"))
    }
    graph = {name.removesuffix(".__init__"): set() for name in files}
    for name, file in files.items():
        imported = graph[name.removesuffix(".__init__")]
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names} & graph.keys()
            elif isinstance(node, ast.ImportFrom):
                relative = "." * node.level + (node.module or "")
                base = importlib.util.resolve_name(relative, name.rpartition(".")[0])
                names = {f"{base}.{alias.name}" for alias in node.names}
                imported |= {each if each in graph else base for each in names} & graph.keys()
    return graph


def circles(graph):
    """Each circle found once the earlier ones are cut."""
    found = []
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return found
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            graph[circle[0]].remove(circle[1])
            found.append(" -> ".join(circle))


def test_the_package_has_no_circle():
    assert circles(import_graph(Path(optatlas.__file__).parent)) == []


@pytest.mark.parametrize(
    "back",
    [
        "import toy.a",
        "from . import a",
        "def f():\n    from toy.a import x",
        "if TYPE_CHECKING:\n    from toy import a",
    ],
)
def test_a_circle_is_found(back, tmp_path):
    (root := tmp_path / "toy").mkdir()
    for name, code in {"__init__": "", "a": "from toy.b import y", "b": back}.items():
        (root / f"{name}.py").write_text(code)
    (circle,) = circles(import_graph(root))
    assert set(circle.split(" -> ")) == {"toy.a", "toy.b"}
