"""Fingerprints of code: what a script or method means, whatever its comments and layout.

A fingerprint covers the syntax tree of a module and of every project module that it imports,
the data files that they list in ``TRACKED_FILES``, and the versions of the libraries that they
import. Files are parsed, never run.
"""

import ast
import functools
import hashlib
import importlib.metadata
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from optatlas._moved import MOVED
from optatlas.core.errors import InputError
from optatlas.pipeline.hashes import HashCache, digest
from optatlas.pipeline.layout import PACKAGE, WORKFLOW

# Keys and specs list defaults and methods: in a fingerprint, one new method would re-run them all.
_UNTRACKED = re.compile(r"optatlas\.(_moved|studies\..*\.(keys|spec))\b")
_ROOTS = {"optatlas": PACKAGE.parent, "scripts": WORKFLOW}
_INSTALLED = PACKAGE / "__pycache__" / "syntax.json"
_DISTRIBUTIONS = {
    "PIL": "Pillow",
    "ot": "POT",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "yaml": "PyYAML",
}


@dataclass(frozen=True)
class Fingerprint:
    """A hash of some code, and the library versions that went into it."""

    hash: str
    libraries: dict[str, str]
    preload: tuple[str, ...] = ()
    """The libraries that load with the code. The others are imported inside functions."""


class Fingerprints:
    """Fingerprints of the code as it is when each file is first looked at."""

    def __init__(self, cache: HashCache) -> None:
        self._cache = cache
        self.of = functools.cache(self._of)
        self._offered = functools.cache(self._read_stub)
        self._module = functools.cache(self._read_module)

    def _of(self, source: str) -> Fingerprint:
        """Fingerprint a module given by its dotted name, or a user's file given by its path."""
        file = Path(source) if source.lower().endswith(".py") else None
        beside = file.resolve().parent if file else None
        libraries: dict[str, str] = {}
        trees, waiting, seen = {}, [] if file else [source], set()
        if file:
            trees[""], imports, inside = self._describe(file, "")
            waiting += imports + inside
        elif self._module(source, None) is None:
            raise InputError(f"the module {source} is missing from this installation")
        later: list[str] = []
        preload: tuple[str, ...] | None = None
        while waiting or later:
            if not waiting:
                preload = tuple(libraries) if preload is None else preload
                waiting, later = later, []
            if (name := waiting.pop()) in seen or _UNTRACKED.match(name):
                continue
            seen.add(name)
            waiting += [*MOVED.get(name, ()), *self._offered(name)]
            if parent := name.rpartition(".")[0]:
                waiting.append(parent)
            if found := self._module(name, beside):
                trees[name] = found[0]
                waiting += found[1]
                later += found[2]
            elif (
                not parent and name not in sys.stdlib_module_names and (release := version_of(name))
            ):
                libraries[_DISTRIBUTIONS.get(name, name)] = release
        preload = tuple(libraries) if preload is None else preload
        return Fingerprint(digest([trees, libraries]), libraries, preload)

    def _syntax(self, file: Path) -> Any:
        """The scan of a file. A new working folder finds ours beside the package's bytecode."""

        def scan(file: Path) -> Any:
            ours = file.is_relative_to(PACKAGE) or file.is_relative_to(WORKFLOW / "scripts")
            return self._installed.derived("syntax", file, _scan) if ours else _scan(file)

        return self._cache.derived("syntax", file, scan)

    @functools.cached_property
    def _installed(self) -> HashCache:
        return HashCache(_INSTALLED)

    def save(self) -> None:
        """Keep the scans of our own files for other working folders."""
        if "_installed" in vars(self):
            self._installed.save()

    def _read_stub(self, name: str) -> list[str]:
        """What a short import stands for, by the stub of the package that offers it."""
        package, _, last = name.rpartition(".")
        stub = PACKAGE.parent.joinpath(*package.split("."), "__init__.pyi")
        if not package.startswith("optatlas") or not stub.is_file():
            return []
        names = self._syntax(stub)[1]
        return [f"{package}.{n}" for _, n, _ in names if last in ("*", n.rpartition(".")[2])]

    def _read_module(
        self, name: str, beside: Path | None
    ) -> tuple[str, list[str], list[str]] | None:
        parts = name.split(".")
        if (root := _ROOTS.get(parts[0], beside)) is None:
            return None
        if (file := root.joinpath(*parts, "__init__.py")).is_file():
            return self._describe(file, name)
        if (file := root.joinpath(*parts[:-1], parts[-1] + ".py")).is_file():
            return self._describe(file, ".".join(parts[:-1]))
        return None

    def _describe(self, file: Path, package: str) -> tuple[str, list[str], list[str]]:
        """A file's hash, data files included, and the absolute names of what it imports: first
        when it loads, then inside its functions."""
        tree, imports, data = self._syntax(file)
        names: tuple[list[str], list[str]] = [], []
        for level, name, inside in imports:
            base = package.rsplit(".", level - 1)[0] if level else ""
            if absolute := ".".join(filter(None, [base, name])):
                names[inside].append(absolute)
        contents = [self._cache.content(file.parent / name) for name in data]
        return digest([tree, contents]), *names


@functools.cache
def version_of(module: str) -> str | None:
    """The installed release of the library that holds a module."""
    try:
        return importlib.metadata.version(_DISTRIBUTIONS.get(module, module))
    except importlib.metadata.PackageNotFoundError:
        return None


def _scan(file: Path) -> tuple[str, list[tuple[int, str, bool]], list[str]]:
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        # The jobs that import it will fail and say why; other jobs should go on.
        return hashlib.sha256(file.read_bytes()).hexdigest(), [], []
    data: list[str] = []
    for node in tree.body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "TRACKED_FILES":
            data += ast.literal_eval(node.value)
    lazy = () if file.is_relative_to(PACKAGE) else _attributes(tree)  # ours import from modules
    return digest(repr(_meaning(tree))), sorted({*_imports(tree), *lazy}), data


def _meaning(node: Any) -> Any:
    """The tree as nested tuples, without docstrings. Unlike ``ast.dump`` it is the same in
    every Python version, since empty fields are left out."""
    if isinstance(node, list):
        return tuple(_meaning(item) for item in node if not _is_docstring(item))
    if not isinstance(node, ast.AST):
        return node
    fields = ((name, _meaning(value)) for name, value in ast.iter_fields(node))
    return type(node).__name__, *(field for field in fields if field[1] not in (None, ()))


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _attributes(tree: ast.Module) -> Iterator[tuple[int, str, bool]]:
    """Names that are loaded on first use, as in ``optatlas.emulators.train_emulator``."""
    bound: dict[str, str] = {}
    nodes = list(ast.walk(tree))
    for node in nodes:
        if isinstance(node, ast.Import):
            bound |= {a.asname: a.name for a in node.names if a.asname} | {"optatlas": "optatlas"}
        elif isinstance(node, ast.ImportFrom):
            bound |= {a.asname or a.name: f"{node.module}.{a.name}" for a in node.names}
    for node in (node for node in nodes if isinstance(node, ast.Attribute)):
        names = []
        while isinstance(node, ast.Attribute):
            names.append(node.attr)
            node = node.value
        if (start := bound.get(getattr(node, "id", ""), "")).partition(".")[0] == "optatlas":
            yield 0, ".".join([start, *reversed(names)]), False


def _imports(node: ast.AST, inside: bool = False) -> Iterator[tuple[int, str, bool]]:
    """Each import's level and name, and whether it is inside a function."""
    if isinstance(node, ast.Import):
        yield from ((0, alias.name, inside) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        for alias in node.names:  # each may be a submodule; its parents are followed anyway
            yield node.level, ".".join(filter(None, [node.module, alias.name])), inside
    elif isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
        for child in node.orelse:
            yield from _imports(child, inside)
    else:
        for inner in ast.iter_child_nodes(node):
            if not isinstance(inner, ast.expr):
                yield from _imports(inner, inside or isinstance(node, ast.FunctionDef))
