"""The names of docs/python.md: their docstrings and their short imports."""

import ast
import dataclasses
import importlib
import inspect
import itertools
import re
import textwrap

import pytest
from pydantic import BaseModel

from optatlas.pipeline.layout import WORKFLOW

REFERENCE = (WORKFLOW / "docs/python.md").read_text()
LISTED = [
    (f"optatlas.{module}", name)
    for module, names in re.findall(r"^\| `([\w.]+)` \| (.*?) \|", REFERENCE, re.M)
    for name in re.findall(r"`(\w+)`", names)
]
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
