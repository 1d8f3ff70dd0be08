"""QAPLIB's .dat and .sln files, named matrices and edge lists."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

import numpy as np

from optatlas.core.errors import InputError, listing, suggest
from optatlas.core.files import write_text
from optatlas.firstorder.assignment.instance import MAX_ITEMS, Instance
from optatlas.formats.account import note, note_all, warn
from optatlas.formats.arrays import list_arrays
from optatlas.formats.matrices import dense, holds_text, is_matrix_market, read_matrix
from optatlas.formats.numbers import is_number
from optatlas.formats.roles import Role, resolve
from optatlas.formats.table_shapes import fold, is_total
from optatlas.formats.tables import INDEX, Table, read_table, write_table
from optatlas.formats.text import read_text, suffix

_EDGE_SUFFIXES = (".edges", ".edgelist")
_EDGE_HEADS = (("source", "target"), ("from", "to"), ("node1", "node2"), ("u", "v"))
_INFINITE = re.compile(r"[+\-−]?(inf|infinity|∞)", re.IGNORECASE)
_NODE = Role("end of an edge", "ends", many=True)
_WEIGHT = Role("weight", "its header to weight", ("weight",), numeric=True, rest=True)
_OTHERWISE = "for two matrices set distances, and for other data set problem"


def _numbers(path: Path) -> np.ndarray:
    """All numbers of a file, whatever its lines; as integers if they are all whole."""
    text = re.sub(r"#.*", "", read_text(path)).replace("\u2212", "-")
    words = re.findall(r"[^\s,;]+", text)
    for word in dict.fromkeys(words):
        if not re.fullmatch(
            r"[+-]?(\d{1,99}|(\d+\.\d*|\.\d+|\d+(?=[eE]))([eE][+-]?\d\d?)?|[iI]nf)", word, re.ASCII
        ):
            line = text.count("\n", 0, text.index(word)) + 1
            raise InputError(
                f"{path}: row {line}: {word[:30]!r} is not a QAPLIB number; {_OTHERWISE}"
            )
    if not words:
        raise InputError(f"{path}: is empty")
    return np.array(words, float if re.search(r"[.eEf]|\d{19}", text) else np.int64)


def read_qaplib(path: Path) -> tuple[Instance, float | None]:
    """An instance, and the optimum that some copies state after n.

    The file holds n, two n x n matrices and perhaps a third of linear costs.
    """
    size, numbers = (everything := _numbers(path))[0], everything[1:]
    if size != int(size) or not 1 <= size <= MAX_ITEMS:
        raise InputError(
            f"{path}: must start with n, from 1 to {MAX_ITEMS}, not {size:g}; {_OTHERWISE}"
        )
    n = int(size)
    count, stated = divmod(len(numbers), n * n)
    if count not in (2, 3) or stated > 1:
        raise InputError(
            f"{path}: n = {n} needs {2 * n * n:,} numbers after it, but has {len(numbers):,}; "
            f"copy the file again if it is cut off; {_OTHERWISE}"
        )
    a, b, *linear = numbers[stated:].reshape(count, n, n)
    return Instance(a, b, next(iter(linear), None)), numbers[0].item() if stated else None


def read_solution(path: Path, instance: Instance) -> np.ndarray:
    """The permutation of a .sln file, whether it counts from 0 or 1 or is given inverted."""
    numbers, n = _numbers(path), len(instance)
    order = numbers[2:] - numbers[2:].min(initial=1)
    if numbers[0] != n or sorted(order.tolist()) != list(range(n)):
        raise InputError(f"{path}: must hold n = {n}, a cost and a permutation of 1 to {n}")
    readings = [order.astype(int), order.argsort()]
    costs, stated = [instance.cost(reading) for reading in readings], numbers[1].item()
    choice = int(abs(costs[1] - stated) < abs(costs[0] - stated))
    if abs(costs[choice] - stated) > 1e-9 * abs(stated):
        warn(path, f"states {stated}, but its permutation costs {costs[choice]}")
    return readings[choice]


def write_solution(folder: Path, instance: Instance, order: np.ndarray) -> None:
    """Write ``solution.sln``, counted from 1, and ``assignment.csv`` with the names."""
    places = " ".join(str(place + 1) for place in order)
    write_text(folder / "solution.sln", f"{len(order)} {instance.cost(order)}\n{places}\n")
    names = [instance.places[k] if k < len(instance.places) else "" for k in order]
    write_table(
        folder / "assignment.csv", ["item", "place"], zip(instance.items, names, strict=False)
    )


def read_named(
    path: Path, *, directed: bool = False, complete: bool = False
) -> tuple[np.ndarray, list[str], list[str]]:
    """A matrix with the names of its rows and columns, if the file has any. ``complete`` warns of
    the pairs that an edge list lacks."""
    if not holds_text(path):
        if max((matrix := read_matrix(path, infinite=True)).shape) > MAX_ITEMS:
            raise InputError(f"{path}: has over {MAX_ITEMS} rows, the limit for an assignment")
        return dense(matrix), [], []
    edges = suffix(path) in _EDGE_SUFFIXES
    table = read_table(path, header=False)
    first, heads = table.rows[0], list(map(fold, table.rows[0]))
    ends = next((pair for pair in _EDGE_HEADS if set(pair) <= set(heads)), None)
    if ends and (ends != ("u", "v") or len(table) not in (len(first), len(first) + 1)):
        return _edges(read_table(path), directed, complete, [heads.index(end) for end in ends])
    worded = [
        not any(is_number(cell) or _INFINITE.fullmatch(cell) for cell in column)
        for column in zip(*table.rows[1:], strict=True)
    ]
    if len(first) in (2, 3) and (edges or worded[:2] == [True, True]):
        titled = len(first) == 3 and not is_number(first[2])
        return _edges(read_table(path, header=titled), directed, complete, [0, 1])
    if first[0] and (is_number(first[0]) or _INFINITE.fullmatch(first[0])):
        return _with_bans(table, table.columns), [], []
    body = replace(table, rows=table.rows[1:], lines=table.lines[1:])
    labelled = (
        not first[0] or first[0] == INDEX or worded[:1] == [True] or len(first) == len(body) + 1
    )
    rows = body.text("1") if labelled else []
    matrix, names = _with_bans(body, body.columns[labelled:]), first[labelled:]
    if len(names) > len(matrix) and is_total(
        [[n, *map(str, c)] for n, c in zip(names, matrix.T, strict=True)]
    ):
        warn(path, f"'{names[-1]}' is left out, as a total of the other columns")
        matrix, names = matrix[:, :-1], names[:-1]
    return matrix, rows, names


def _with_bans(table: Table, names: list[str]) -> np.ndarray:
    """Columns as numbers, of which some may be infinite."""
    spellings = {c for row in table.rows for c in row if c[-1:] in "fFyY∞"}
    if not (bans := set(filter(_INFINITE.fullmatch, spellings))):
        return table.matrix(names)
    rows = [["0" if cell in bans else cell for cell in row] for row in table.rows]
    matrix = replace(table, rows=rows).matrix(names)
    for j, name in enumerate(names):
        for i, cell in enumerate(table.text(name)):
            if cell in bans:
                matrix[i, j] = -np.inf if cell[0] in "-−" else np.inf
    return matrix


def _edges(
    table: Table, directed: bool, complete: bool, columns: list[int]
) -> tuple[np.ndarray, list[str], list[str]]:
    ends = [[normalize("NFKC", row[column]) for column in columns] for row in table.rows]
    spellings: dict[str, str] = {}
    for row, pair in enumerate(ends):
        for column, name in zip(columns, pair, strict=True):
            if not name:
                raise table.error(row, table.columns[column], "is empty; name both ends")
            if (other := spellings.setdefault(fold(name).rstrip("."), name)) != name:
                problem = f"'{name}' looks like '{other}'; spell them alike, or rename one"
                raise table.error(row, table.columns[column], problem)
    index = {name: i for i, name in enumerate(spellings.values())}
    if not 0 < len(index) <= MAX_ITEMS:
        raise InputError(f"{table.path}: has {len(index)} nodes, but needs 1 to {MAX_ITEMS}")
    ends_named = [table.columns[column] for column in columns]
    others = resolve(table, [_NODE, _WEIGHT], {_NODE.key: ends_named})[_WEIGHT.name]
    note_all(table.path, ends_named, dict.fromkeys(ends_named, _NODE.name))
    weights = _with_bans(table, others)[:, 0] if others else np.ones(len(table))
    matrix, given = np.zeros((len(index),) * 2), np.zeros((len(index),) * 2, bool)
    for (u, v), weight in zip(ends, weights, strict=True):
        matrix[index[u], index[v]] += weight
        given[index[u], index[v]] = True
    lacking = ~(given if directed else given | given.T) & ~np.eye(len(index), dtype=bool)
    if complete and lacking.any():
        one, other = (list(index)[i] for i in np.argwhere(lacking)[0])
        warn(
            table.path,
            f"pairs that are not listed, such as '{one}' and '{other}', count as 0 apart; "
            "list every distance, or set goal=max to match two graphs",
        )
    return matrix if directed else np.where(given, matrix, matrix.T), list(index), list(index)


def _square(path: Path, directed: bool, *, complete: bool = False) -> tuple[np.ndarray, list[str]]:
    matrix, rows, columns = read_named(path, directed=directed, complete=complete)
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"{path}: has shape {matrix.shape}, but must be square; "
            "head an edge list with source,target,weight"
        )
    return matrix[_positions(path, rows, columns, len(matrix))], columns


def _positions(path: Path, have: Sequence[str], want: Sequence[str], count: int) -> list[int]:
    """Where each wanted name is, so that rows and columns may come in any order."""
    if not have or not want:
        return list(range(count))
    index = {fold(name): i for i, name in enumerate(have)}
    if len(index) < len(have):
        raise InputError(f"{path}: two rows or columns have the same name; rename one")
    for name in want:
        if fold(name) not in index:
            raise InputError(f"{path}: has no row or column for '{name}'; {suggest(name, have)}")
    return [index[fold(name)] for name in want]


def read_instance(
    path: Path,
    distances: Path | None = None,
    linear: Path | None = None,
    fixed: Mapping[str, str] | None = None,
    *,
    maximise: bool = False,
    directed: bool = False,
) -> tuple[Instance, float | None]:
    """Read a quadratic assignment problem.

    Args:
        path: A QAPLIB file or an archive of two matrices; with ``distances``, the flows alone.
        distances: The matrix or edge list of the places.
        linear: The cost of each item in each place.
        fixed: Items with given places, both by name.
        maximise: Whether to seek the greatest cost.
        directed: Whether an edge that is listed one way holds only that way.

    Returns:
        The instance, and the optimum that a QAPLIB file states, or None.
    """
    stated = None
    if distances:
        a, items = _square(path, directed)
        b, places = _square(distances, directed, complete=not maximise)
        instance = Instance(a, b, items=items, places=places)
    elif is_matrix_market(path):
        raise InputError(f"{path}: holds one matrix; {_OTHERWISE}")
    elif not holds_text(path):
        shapes = list_arrays(path)
        keys = [key for key, shape in shapes.items() if sum(n > 1 for n in shape) == 2]
        if len(keys) != 2:
            raise InputError(f"{path}: does not hold exactly two matrices; {_OTHERWISE}")
        keys.sort(key=lambda key: not key.lower().startswith(("a", "f")))
        a, b = (dense(read_matrix(path, key, infinite=True)) for key in keys)
        instance = Instance(a, b)
        note_all(path, shapes, dict(zip(keys, ("flows", "distances"), strict=True)))
        if others := [key for key in shapes if key not in keys and math.prod(shapes[key]) > 1]:
            warn(path, f"{listing(others)} left out; give linear costs by the key linear")
    else:
        instance, stated = read_qaplib(path)
    for file, role in {
        path: "flows" if distances else "problem",
        distances: "distances",
        linear: "linear costs",
    }.items():
        if file and (holds_text(file) or distances):
            note(file, "the whole file", role, guessed=False)
    if linear:
        costs, rows, columns = read_named(linear)
        if costs.shape != (shape := (len(instance.items), len(instance.places))):
            raise InputError(f"{linear}: has shape {costs.shape}, but items by places is {shape}")
        costs = costs[_positions(linear, rows, instance.items, shape[0])]
        instance = replace(
            instance,
            linear=costs[:, _positions(linear, columns, instance.places, shape[1])],
            maximise=maximise,
        )

    def find(name: str, names: Sequence[str]) -> int:
        if name not in names:
            raise InputError(f"fixed: there is no '{name}'; {suggest(name, names)}")
        return names.index(name)

    pairs = {find(i, instance.items): find(k, instance.places) for i, k in (fixed or {}).items()}
    return replace(instance, fixed=pairs, maximise=maximise), stated
