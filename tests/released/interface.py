"""Lists what the optatlas on the path promises. At a release, store the list:

python tests/released/interface.py > tests/released/interfaces/COMMIT.yaml
"""

import argparse
import importlib
import inspect
import re
import sys
import typing
from pathlib import Path

import yaml
from pydantic import BaseModel

import optatlas
from optatlas.cli import _parser
from optatlas.pipeline.config import load_config
from optatlas.pipeline.layout import WORKFLOW
from optatlas.pipeline.study import load_study, study_names

CONFIG = {"size": "smoke", "benchmarks": [], "settings": {}, "cases": {}, "device": "cpu"}
CONFIG |= {"upstream": []}
"""Every top-level key, with a valid value. Add a new one here."""


def signature(thing):
    """As in ``(a, /, b=, *, c=, **more)``, where ``=`` marks a default; "" if it takes no call."""
    if not callable(thing) or getattr(thing, "_is_protocol", False):
        return ""
    if inspect.isclass(thing) and issubclass(thing, Exception):
        return ""
    if inspect.isclass(thing) and issubclass(thing, BaseModel):
        thing.model_rebuild()  # settings are built at first use, and show no fields before
    bare = [
        p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else ...)
        for p in inspect.signature(thing).parameters.values()
        if p.name != "self"
    ]
    return str(inspect.Signature(bare)).replace("Ellipsis", "")


def members(cls):
    """The public methods and properties that our own classes give it."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("optatlas.")]
    names = {name for base in ours for name in vars(base) if name[0] != "_" or name == "__call__"}
    # Properties, class methods and plain functions all have __get__; defaults of fields have not.
    return sorted(n for n in names if hasattr(inspect.getattr_static(cls, n), "__get__"))


def signatures():
    reference, found = (WORKFLOW / "docs/python.md").read_text(), {}
    for module, names in re.findall(r"^\| `([\w.]+)` \| (.*?) \|", reference, re.M):
        own = found.setdefault(f"optatlas.{module}", {})
        for name in re.findall(r"`(\w+)`", names):
            thing = getattr(importlib.import_module(f"optatlas.{module}"), name)
            own[name] = signature(thing)
            for member in members(thing) if inspect.isclass(thing) else ():
                own[f"{name}.{member}"] = signature(getattr(thing, member))
    return found


def keys(kind, prefix=""):
    """The dotted keys under a type. ``*`` stands for a name that the user chooses."""
    if typing.get_origin(kind) is None and inspect.isclass(kind) and issubclass(kind, BaseModel):
        for name, field in kind.model_fields.items():
            yield prefix + name
            yield from keys(field.annotation, f"{prefix}{name}.")
    named = typing.get_origin(kind) is dict
    for inner in typing.get_args(kind):
        yield from keys(inner, prefix + "*." * named)


def study_keys(name):
    study = load_study(name)
    models = {"benchmark": study.benchmark, "case": study.case}
    models |= {"apply": study.apply.settings} if study.apply else {}
    return {part: sorted(set(keys(model))) for part, model in models.items()}


def commands(parser=None, name="optatlas"):
    """Each command's flags, and its positional arguments in order."""
    own, found = {"flags": [], "arguments": []}, {}
    for action in (parser or _parser())._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command, inner in action.choices.items():
                found |= commands(inner, f"{name} {command}")
        elif action.option_strings:
            own["flags"] += action.option_strings
        else:
            own["arguments"].append(action.metavar or action.dest)
    return {name: own, **found}


def rules():
    files = [WORKFLOW / "Snakefile", *WORKFLOW.glob("workflow/rules/*.smk")]
    text = "\n".join(file.read_text() for file in files)
    return sorted(set(re.findall(r"^ *(?:rule (?=\w+:)|use rule \w+ as )(\w+)", text, re.M)))


def modules():
    """Each package, with the modules in it."""
    root, found = Path(optatlas.__file__).parent, {}
    for init in sorted(root.rglob("__init__.py")):
        package = ".".join(init.parent.relative_to(root.parent).parts)
        found[package] = sorted(p.stem for p in init.parent.glob("*.py") if p != init)
    return found


if __name__ == "__main__":
    load_config(CONFIG)
    lists = {
        "config": CONFIG,
        "keys": {name: study_keys(name) for name in study_names()},
        "commands": commands(),
        "rules": rules(),
        "modules": modules(),
    }
    yaml.safe_dump(lists, sys.stdout, default_flow_style=None, sort_keys=False, width=90)
    yaml.safe_dump({"signatures": signatures()}, sys.stdout, sort_keys=False, width=1000)
