"""Today's code keeps what each release promised, as `interface.py` listed it there."""

import importlib
import importlib.util
import pkgutil
from pathlib import Path

import pytest
import yaml

from optatlas.pipeline.config import load_config
from tests.released import interface

STORED = sorted(Path(__file__).with_name("interfaces").glob("*.yaml"))


@pytest.fixture(scope="module", params=STORED, ids=lambda path: path.stem)
def released(request):
    return yaml.safe_load(request.param.read_text())


def parse(signature):
    """The names that go by position, those that go by keyword, the required, and the stars."""
    positional, keywords, required, stars = [], set(), set(), set()
    by_position = True
    for word in filter(None, signature.strip("()").split(", ")):
        if word == "/":
            keywords.clear()
        elif word.startswith("*"):
            by_position = False
            stars |= {"*" * word.count("*")} if word != "*" else set()
        else:
            keywords.add(name := word.removesuffix("="))
            positional += [name] * by_position
            required |= {name} if name == word else set()
    return positional, keywords, required, stars


def takes_every_call(new, old):
    (order, keywords, required, stars), (was, named, needed, starred) = parse(new), parse(old)
    in_order = order == was if "*" in starred else order[: len(was)] == was
    return in_order and keywords >= named and required <= needed and stars >= starred


@pytest.mark.parametrize(
    ("new", "kept"),
    [
        ("(a, b=, *, c=, **more)", True),
        ("(a=, b=, c=, d=, **others)", True),
        ("(b, a=, *, c=, **more)", False),
        ("(a, d=, b=, *, c=, **more)", False),
        ("(a, b, *, c=, **more)", False),
        ("(a, *, b=, c=, **more)", False),
        ("(a, /, b=, *, c=, **more)", False),
        ("(a, b=, *, c=, d, **more)", False),
        ("(a, b=, **more)", False),
        ("(a, b=, *, c=)", False),
    ],
)
def test_a_breaking_change_is_told_from_a_safe_one(new, kept):
    assert takes_every_call(new, "(a, b=, *, c=, **more)") == kept


def test_public_names_take_the_calls_that_they_took(released):
    broken = []
    for module, names in released["signatures"].items():
        for name, old in names.items():
            new = interface.signature(pkgutil.resolve_name(f"{module}:{name}"))
            if bool(new) != bool(old) or not takes_every_call(new, old):
                broken.append(f"{module}.{name}{old} is now {new}")
    assert broken == []


def test_no_top_level_key_is_gone(released):
    config = load_config(released["config"])
    assert (config.size, config.device) == (released["config"]["size"], "cpu")


def test_no_key_of_a_study_is_gone(released):
    gone = []
    for study, parts in released["keys"].items():
        now = interface.study_keys(study)
        for part, keys in parts.items():
            gone += [f"{study} {part}: {key}" for key in keys if key not in now.get(part, ())]
    assert gone == []


def test_no_command_or_flag_is_gone(released):
    now = interface.commands()
    for command, old in released["commands"].items():
        assert set(old["flags"]) <= set(now[command]["flags"]), command
        assert now[command]["arguments"][: len(old["arguments"])] == old["arguments"], command


def test_no_rule_is_gone(released):
    assert set(released["rules"]) - set(interface.rules()) == set()


def test_every_module_path_imports(released):
    for package, names in released["modules"].items():
        for path in [package, *(f"{package}.{name}" for name in names)]:
            if path.endswith("__main__"):  # importing it would run the command
                assert importlib.util.find_spec(path)
            else:
                assert importlib.import_module(path).__name__ == path
