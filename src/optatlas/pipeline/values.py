"""Types of settings that name the user's files. Jobs that receive them track their content."""

import ast
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import PlainValidator, ValidationInfo

from optatlas.core.errors import InputError, suggest
from optatlas.formats.functions import split_target
from optatlas.formats.workbooks import split_sheet, with_sheet


class FunctionName(str):
    """``file.py:function``, with an absolute path."""

    __slots__ = ()


@dataclass
class Places:
    """Validation context: where relative paths start."""

    starts: list[Path] = field(default_factory=lambda: [Path()])
    """Tried in order: the working folder, then the folders of the config files."""
    typed: set[str] = field(default_factory=set)
    """Text that was typed in a shell, and so starts at the current folder."""
    root: Path = Path()
    """Where the files of ``upstream`` start: the working folder, with a module's prefix."""
    upstream: dict[Path, str] = field(default_factory=dict)
    """Files that other rules make, with the names that those rules give them."""

    def made_later(self, path: Path | str) -> Path | None:
        """The absolute path of a file of ``upstream``; None for any other."""
        found = Path(os.path.abspath(self.root / path))
        return found if found in self.upstream else None


def _places(info: ValidationInfo) -> Places:
    return info.context if isinstance(info.context, Places) else Places()


def _locate(path: Path, text: str, info: ValidationInfo) -> Path:
    places = _places(info)
    if found := places.made_later(path):
        return found
    starts = [Path()] if text in places.typed else places.starts
    tried = [Path(os.path.abspath(start / os.path.expanduser(path))) for start in starts]
    if found := next(filter(os.path.exists, tried), None):
        return found
    folder = tried[0].parent
    beside = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    hint = f"; {suggest(path.name, beside)}" if beside else ""
    raise InputError(f"there is no file '{path.name}' in {folder}{hint}")


def user_file(text: str, info: ValidationInfo) -> Path:
    """Validate the path of a file or folder, and make it absolute."""
    if not text:
        raise InputError("the path is empty")
    file, sheet = split_sheet(Path(text))
    return with_sheet(_locate(file, text, info), sheet)


def user_function(text: str, info: ValidationInfo) -> FunctionName:
    """Validate ``file.py:function`` without running the file."""
    file, name = split_target(text)
    if file is None or not name.isidentifier():
        raise InputError(f"'{text}' should have the form file.py:function")
    file = _locate(file, text, info)
    if _places(info).made_later(file):
        return FunctionName(f"{file}:{name}")
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (SyntaxError, ValueError, OSError) as error:
        raise InputError(f"{file}: is not valid Python: {error}") from error
    functions = [node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    others = [node.asname or node.name for node in nodes if isinstance(node, ast.alias)]
    others += [node.id for node in nodes if isinstance(node, ast.Name)]
    if name not in (*functions, *others) and "*" not in others:
        raise InputError(f"{file}: has no function '{name}'; {suggest(name, functions)}")
    return FunctionName(f"{file}:{name}")


def _file_or_function(text: str, info: ValidationInfo) -> Path | FunctionName:
    return user_function(text, info) if split_target(text)[0] else user_file(text, info)


def _name_or_function(text: str, info: ValidationInfo) -> str:
    return user_function(text, info) if ":" in text or text.endswith(".py") else text


def _as_text(validate: Callable[[str, ValidationInfo], object]) -> PlainValidator:
    def run(value: object, info: ValidationInfo) -> object:
        if not isinstance(value, str | Path | int):
            raise InputError(f"should be text, not {value!r}")
        return validate(str(value), info)

    return PlainValidator(run)


UserFile = Annotated[Path, _as_text(user_file)]
"""A file or folder that exists."""
UserFunction = Annotated[str, _as_text(user_function)]
"""``file.py:function``."""
FileOrFunction = Annotated[Path | str, _as_text(_file_or_function)]
"""Either of the above; a function arrives as text."""
MethodName = Annotated[str, _as_text(_name_or_function)]
"""A name in the study's registry, or ``file.py:function``."""
