"""Functions named as ``package.module:function`` or, by users, as ``file.py:function``."""

import dataclasses
import errno
import functools
import importlib
import inspect
import math
import re
import sys
import textwrap
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from optatlas.core.errors import InputError, is_out_of_memory, suggest

_LONGEST_REASON = 500


def split_target(target: str) -> tuple[Path | None, str]:
    """The user's file (None for a module of a package) and the function's name."""
    source, _, name = target.rpartition(":")
    return (Path(source) if source.lower().endswith(".py") else None), name


def load_function(target: str) -> Callable[..., Any]:
    """Import the function that ``target`` names. A user's file may import files beside it."""
    file, name = split_target(target)
    module = _run_file(file.resolve()) if file else importlib.import_module(target.split(":")[0])
    function = getattr(module, name, None)
    if not callable(function):
        defined = [key for key, value in vars(module).items() if inspect.isfunction(value)]
        raise InputError(f"{target}: there is no function '{name}'; {suggest(name, defined)}")
    return function


@functools.cache
def _run_file(file: Path) -> ModuleType:
    module = ModuleType(f"optatlas_user_{file.stem}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module  # dataclasses look their module up
    sys.path.insert(0, str(file.parent))
    # Cached bytecode misses an edit of the same length made within the same second.
    writes_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        exec(compile(file.read_bytes(), str(file), "exec"), vars(module))
    except Exception as error:
        raise _blame(str(file), file, error) from error
    finally:
        sys.dont_write_bytecode = writes_bytecode
    return module


def _blame(target: str, file: Path, error: Exception) -> InputError:
    """Name the last line of the user's own code that the error passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    places = [(frame.filename, frame.lineno) for frame in frames]
    lines = str(error).strip().splitlines() or [""]
    # A worker process, such as a DataLoader's, sends its traceback as text.
    if sent := re.findall(r'File "(.+)", line (\d+)', str(error)):
        places, lines = places + sent, lines[-1:]
    own = [
        (Path(name), line) for name, line in places if Path(name).parent == file.resolve().parent
    ]
    where = f" at {own[-1][0].name} line {own[-1][1]}" if own else ""
    reason = textwrap.shorten(" ".join(lines), _LONGEST_REASON, placeholder=" ...")
    return InputError(f"{target}: raised {type(error).__name__}{where}: {reason}")


@contextmanager
def blaming(target: str) -> Iterator[None]:
    """For work on objects that a user's function made: its faults name their file and line."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(target) or error.__cause__:  # it names its place already
            raise
        raise InputError(f"{target}: {error}") from None
    except Exception as error:
        if is_out_of_memory(error) or getattr(error, "errno", None) == errno.ENOSPC:
            raise
        raise _blame(target, split_target(target)[0] or Path(), error) from error


def guarded(target: str, protocol: type, *, finite: bool = True) -> Callable[..., Any]:
    """Load a user's function so that its faults become errors that name it.

    It must take the arguments of ``protocol.__call__`` and return its kind of result, with only
    finite numbers in it unless ``finite`` is false.
    """
    function, (file, name) = load_function(target), split_target(target)
    wanted = inspect.signature(protocol.__call__)
    parameters = list(wanted.parameters.values())[1:]
    named = {p.name: None for p in parameters if p.kind is p.KEYWORD_ONLY}
    try:
        inspect.signature(function).bind(*[None] * (len(parameters) - len(named)), **named)
    except TypeError as error:
        form = f"{name}({', '.join(p.name for p in parameters)})"
        raise InputError(f"{target}: must be callable as {form}, but: {error}") from error
    returns = wanted.return_annotation

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            result = function(*args, **kwargs)
        except Exception as error:
            raise _blame(target, file or Path(), error) from error
        checkable = inspect.isclass(returns) and not getattr(returns, "_is_protocol", False)
        if checkable and returns not in (wanted.empty, Any) and not isinstance(result, returns):
            got = type(result).__name__
            raise InputError(f"{target}: must return a {returns.__name__}, not a {got}")
        if finite and (place := _non_finite(result, "result")) is not None:
            raise InputError(f"{target}: returned NaN or infinity in {place}")
        return result

    return call


def _non_finite(value: Any, place: str) -> str | None:
    """Where the first NaN or infinity inside ``value`` is, if it has one."""
    if isinstance(value, float):
        return None if math.isfinite(value) else place
    if isinstance(value, np.ndarray | np.floating):
        return place if value.dtype.kind in "fc" and not np.isfinite(value).all() else None
    if hasattr(value, "isfinite"):
        return None if value.isfinite().all() else place
    if hasattr(value, "state_dict"):
        value = value.state_dict()
    elif dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif isinstance(value, list | tuple):
        value = dict(enumerate(value))
    parts = value.items() if isinstance(value, Mapping) else ()
    return next(filter(None, (_non_finite(part, f"{place}.{key}") for key, part in parts)), None)
