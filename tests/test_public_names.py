"""The names of docs/python.md: their docstrings and their short imports."""

import ast
import dataclasses
import importlib.metadata
import inspect
import itertools
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from pydantic import BaseModel

import optatlas
from optatlas.pipeline.layout import WORKFLOW

REFERENCE = (WORKFLOW / "docs/python.md").read_text()
LISTED = [
    (f"optatlas.{module}", name)
    for module, names in re.findall(r"^\| `([\w.]+)` \| (.*?) \|", REFERENCE, re.M)
    for name in re.findall(r"`(\w+)`", names)
]
PACKAGE = Path(optatlas.__file__).parent
STUBS = {
    ".".join(stub.parent.relative_to(PACKAGE.parent).parts): stub
    for stub in sorted(PACKAGE.rglob("__init__.pyi"))
}
each_name = pytest.mark.parametrize(("module", "name"), LISTED)


def section(doc, title):
    found = re.search(rf"^{title}:\n((?: +.*\n?)+)", inspect.cleandoc(doc or ""), re.M)
    return found[1] if found else ""


def entries(doc, title):
    return re.findall(r"^    (\w+): \S", section(doc, title), re.M)


def arguments(function):
    return [name for name in inspect.signature(function).parameters if name not in ("self", "cls")]


def function_faults(function):
    """What its docstring lacks."""
    doc, faults = function.__doc__, []
    if entries(doc, "Args") != arguments(function):
        faults.append(f"{function.__qualname__}: Args should list {arguments(function)}")
    gives = inspect.signature(function).return_annotation not in (None, "None")
    if gives and not section(doc, "(?:Returns|Yields)"):
        faults.append(f"{function.__qualname__}: has no Returns")
    return faults


def described_fields(cls):
    """The fields with a string under them, inherited ones too."""
    for base in cls.__mro__:
        if base.__module__.startswith("optatlas."):
            body = ast.parse(textwrap.dedent(inspect.getsource(base))).body[0].body
            for field, after in itertools.pairwise(body):
                if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr):
                    yield field.target.id


def class_faults(cls):
    faults = []
    if issubclass(cls, BaseModel) or dataclasses.is_dataclass(cls):
        described = set(described_fields(cls))
        fields = cls.model_fields if issubclass(cls, BaseModel) else cls.__dataclass_fields__
        faults += [f"{f}: has no string" for f in fields if f not in described and f[0] != "_"]
    elif getattr(cls.__init__, "__module__", "").startswith("optatlas."):
        wanted = arguments(cls.__init__)
        if entries(cls.__doc__, "Args") != wanted:
            faults.append(f"Args should list {wanted}")
    for name in vars(cls):
        method = getattr(cls, name, None)
        # Where a method lists its arguments, the list must be whole. A call must have one.
        if inspect.isroutine(method) and (name == "__call__" or section(method.__doc__, "Args")):
            faults += function_faults(method)
    return faults


@each_name
def test_a_docstring_gives_the_arguments_and_the_result(module, name):
    thing = getattr(importlib.import_module(module), name)
    assert thing.__doc__
    if callable(thing):
        assert (class_faults if inspect.isclass(thing) else function_faults)(thing) == []


def test_a_docstring_that_lacks_them_is_found():
    def scale(x, factor) -> float:
        """Multiply x by factor.

        Args:
            x: A number.
        """

    assert len(function_faults(scale)) == 2


def stub_lines(package):
    """Each line as (module, name), where the module of a submodule is the package itself."""
    for line in STUBS[package].read_text().splitlines():
        found = re.fullmatch(r"from \.([\w.]*) import (\w+) as \2", line)
        assert found, f"{package}: fingerprints cannot read {line!r}"
        yield f"{package}.{found[1]}".rstrip("."), found[2]


def package_of(module):
    return module.rpartition(".")[0]


def is_submodule(package, name):
    folder = STUBS[package].parent
    return name in [path.name.removesuffix(".py") for path in folder.iterdir()]


def fresh(code):
    """What a new process prints."""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@each_name
def test_a_package_gives_what_the_module_has(module, name):
    package = importlib.import_module(package_of(module))
    assert name in dir(package)
    if is_submodule(package.__name__, name):
        assert getattr(package, name) is importlib.import_module(f"{package.__name__}.{name}")
        assert f"`{module.removeprefix('optatlas.')}.{name}`" in REFERENCE
    else:
        assert getattr(package, name) is getattr(importlib.import_module(module), name)


@pytest.mark.parametrize("package", STUBS)
def test_a_stub_offers_only_what_the_reference_lists(package):
    lines = list(stub_lines(package))
    assert len({name for _, name in lines}) == len(lines)
    for module, name in lines:
        assert (module == package) == is_submodule(package, name)
        assert module == package or (module, name) in LISTED or name == "__version__"


def test_the_top_has_the_error_the_version_and_every_torch_optimiser():
    from torch.optim import Optimizer

    things = {getattr(importlib.import_module(module), name) for module, name in LISTED}
    wanted = [thing for thing in things if inspect.isclass(thing) and issubclass(thing, Optimizer)]
    assert optatlas.ASGO in wanted
    assert [getattr(optatlas, thing.__name__) for thing in wanted] == wanted
    assert optatlas.InputError is optatlas.core.InputError
    assert optatlas.__version__ == importlib.metadata.version("optatlas")


def test_packages_are_attributes_and_load_nothing():
    code = f"import sys, optatlas; {'; '.join(STUBS)}; print(*sys.modules)"
    loaded = set(fresh(code).split())
    assert {name for name in loaded if "optatlas." in name} - set(STUBS) == {"optatlas._moved"}
    assert loaded & {"torch", "numpy", "pydantic", "importlib.metadata"} == set()


def test_a_name_shared_with_a_module_is_the_module_before_it_is_imported():
    code = "from optatlas.transport import newton; print(newton.__name__)"
    assert fresh(code) == "optatlas.transport.newton"


def test_a_star_import_needs_no_optuna():
    code = "import sys; sys.modules['optuna'] = None; from optatlas.bayesopt import *; print(Space)"
    assert "Space" in fresh(code)


def test_mypy_follows_short_imports(tmp_path):
    (tmp_path / "user.py").write_text(
        "import optatlas\n"
        "from optatlas.core import proportion_interval\n"
        "release: str = optatlas.__version__\n"
        "share: float = optatlas.core.proportion_interval(1, 2).value\n"
        "proportion_interval('one', 2)\n"
        "optatlas.core.proportion_intervals(1, 2)\n"
    )
    # Reading the rest of the package, and torch with it, would take a minute.
    (tmp_path / "mypy.ini").write_text(
        "[mypy]\nfollow_imports = skip\nfollow_imports_for_stubs = True\n"
        "[mypy-optatlas,optatlas._version,optatlas.core,optatlas.core.intervals,"
        "builtins,typing.*,_typeshed.*,dataclasses,abc,collections.*,types,typing_extensions]\n"
        "follow_imports = silent\n"
    )
    command = [sys.executable, "-m", "mypy", "--strict", "user.py"]
    env = os.environ | {"MYPYPATH": str(PACKAGE.parent)}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    errors = re.findall(r"^user.py:(\d+): error: .*\[(.*)\]$", done.stdout, re.M)
    assert errors == [("5", "arg-type"), ("6", "attr-defined")], done.stdout + done.stderr
