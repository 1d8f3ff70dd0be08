"""Gradient compressors: their names, guarantees and payloads, and their action on arrays."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from optatlas.core.errors import InputError, suggest

Shape = tuple[int, ...]
VALUE_BYTES = INDEX_BYTES = 4
_FORMS = {"topk": "topk:1%", "randk": "randk:1%", "rank": "rank:2", "powersgd": "powersgd:2"}
_KINDS = (*_FORMS, "sign", "none")


def matrix_shape(shape: Shape) -> tuple[int, int]:
    """A tensor as its first axis by the rest. A vector is folded nearly square, with zeros last."""
    size = math.prod(shape)
    rows = shape[0] if len(shape) > 1 and 1 < shape[0] < size else math.isqrt(size - 1) + 1
    return rows, -(-size // rows)


@dataclass(frozen=True)
class Compressor:
    """A rule C that is applied to each tensor, with E |C(v) - v|^2 <= eps |v|^2."""

    kind: str
    """``topk``, ``randk``, ``sign``, ``rank``, ``powersgd`` or ``none``."""
    amount: float = 0
    """Entries kept, or the rank."""
    percent: bool = False
    """Whether ``amount`` is a percentage of the entries."""

    @classmethod
    def parse(cls, text: "str | Compressor") -> "Compressor":
        """Read a compressor from its short form.

        Args:
            text: As topk:12, topk:1%, randk:5%, sign, rank:2 (by SVD), powersgd:2 or none.

        Returns:
            The compressor. One that is passed in comes back as it is.
        """
        if isinstance(text, Compressor):
            return text
        name, _, amount = text.casefold().replace(" ", "").partition(":")
        if (kind := re.sub("[-_]", "", name)) not in _KINDS:
            raise InputError(f"there is no compressor '{name}'; {suggest(name, _KINDS)}")
        if kind not in _FORMS:
            if amount:
                raise InputError(f"the compressor {kind} takes no amount; write {kind}")
            return cls(kind)
        share = kind.endswith("k") and kind != "rank" and re.fullmatch(r"\d*\.?\d+%", amount)
        if share and 0 < float(amount[:-1]) <= 100:
            return cls(kind, float(amount[:-1]), True)
        if re.fullmatch(r"\d{1,12}", amount) and int(amount):
            return cls(kind, int(amount))
        wanted = "a count or a percentage" if kind in ("topk", "randk") else "a rank"
        raise InputError(f"'{text}' needs {wanted} above zero, as in {_FORMS[kind]}")

    def __str__(self) -> str:
        amount = f":{self.amount:.12g}{'%' * self.percent}"
        return self.kind + (amount if self.kind in _FORMS else "")

    @property
    def gathered(self) -> bool:
        """Whether workers' messages cannot be summed, so that each must get all the others'."""
        return self.kind in ("topk", "sign", "rank")

    def count(self, shape: Shape) -> int:
        """The k, rounded up, or the rank, that a tensor of this shape gets."""
        size = math.prod(shape)
        if self.kind in ("rank", "powersgd"):
            return min(int(self.amount), *matrix_shape(shape))
        wanted = round(self.amount * size / 100, 9) if self.percent else self.amount
        return min(size, max(1, math.ceil(wanted)))

    def eps(self, shape: Shape) -> float | None:
        """Bound the relative squared error.

        Args:
            shape: The tensor's shape.

        Returns:
            The worst case. One power step has no guarantee, and gives None.
        """
        size, count = math.prod(shape), self.count(shape)
        if self.kind in ("rank", "powersgd"):
            return 1 - count / min(matrix_shape(shape)) if self.kind == "rank" else None
        return {"sign": 1 - 1 / size, "none": 0.0}.get(self.kind, 1 - count / size)

    def payload(self, shape: Shape) -> int:
        """Count what one worker sends, with values and indices of 32 bits.

        Args:
            shape: The tensor's shape.

        Returns:
            The bytes in one message.
        """
        size, count = math.prod(shape), self.count(shape)
        return {
            "topk": count * (VALUE_BYTES + INDEX_BYTES),
            "randk": count * VALUE_BYTES,
            "sign": -(-size // 8) + VALUE_BYTES,
            "none": size * VALUE_BYTES,
        }.get(self.kind, count * sum(matrix_shape(shape)) * VALUE_BYTES)

    def shared_entries(self, shape: Shape, seed: int, round: int, tensor: int) -> np.ndarray:
        """What rand-k keeps. Every worker draws the same, so no index is sent."""
        rng = np.random.default_rng([seed, round, tensor])
        return rng.choice(math.prod(shape), self.count(shape), replace=False)

    def first_basis(self, shape: Shape, seed: int, tensor: int) -> np.ndarray:
        """Where the power iteration starts, as [columns, rank]."""
        size = matrix_shape(shape)[1], self.count(shape)
        return np.random.default_rng([seed, tensor]).standard_normal(size)


class Compression:
    """A compressor at work on [runs, workers, size] arrays that hold tensors end to end.

    Args:
        compressor: The rule.
        shapes: Of the tensors.
        seed: Of rand-k's draws, and of the power iteration's start.
        whole_below: Tensors with fewer entries are left as they are.
    """

    def __init__(
        self, compressor: Compressor, shapes: Sequence[Shape], seed: int = 0, whole_below: int = 0
    ) -> None:
        self.compressor, self.shapes, self.seed = compressor, list(shapes), seed
        self.calls, self._whole_below, self._bases = 0, whole_below, dict[int, np.ndarray]()

    def __call__(self, v: np.ndarray) -> np.ndarray:
        """Compress one round's messages.

        Args:
            v: [runs, workers, size].

        Returns:
            Each message as the array that it stands for, in the same shape.
        """
        parts, start = [], 0
        for tensor, shape in enumerate(self.shapes):
            part = v[..., start : (start := start + math.prod(shape))]
            small = part.shape[-1] < self._whole_below
            parts.append(part if small else self._apply(part, shape, tensor))
        self.calls += 1
        return np.concatenate(parts, -1)

    def keep(self, runs: np.ndarray) -> None:
        """From now on only these runs are passed."""
        self._bases = {tensor: basis[runs] for tensor, basis in self._bases.items()}

    def _apply(self, v: np.ndarray, shape: Shape, tensor: int) -> np.ndarray:
        rule = self.compressor
        if rule.kind == "none":
            return v
        if rule.kind == "sign":
            return np.where(v < 0, -1, 1) * np.abs(v).mean(-1, keepdims=True)
        if rule.kind in ("rank", "powersgd"):
            return self._low_rank(v, shape, tensor)
        rows, kept = v.reshape(-1, v.shape[-1]), np.zeros((v.size // v.shape[-1], v.shape[-1]))
        if rule.kind == "randk":
            entries = rule.shared_entries(shape, self.seed, self.calls, tensor)
        else:
            entries = np.argpartition(np.abs(rows), -(k := rule.count(shape)))[:, -k:]
        where = np.arange(len(rows))[:, None], entries
        kept[where] = rows[where]
        return kept.reshape(v.shape)

    def _low_rank(self, v: np.ndarray, shape: Shape, tensor: int) -> np.ndarray:
        (rows, columns), rule = matrix_shape(shape), self.compressor
        m = np.zeros((*v.shape[:-1], rows * columns))
        m[..., : v.shape[-1]] = np.nan_to_num(v, posinf=0, neginf=0)
        m = m.reshape(*v.shape[:-1], rows, columns)
        if rule.kind == "rank":
            left = np.linalg.svd(m, full_matrices=False)[0][..., : rule.count(shape)]
        else:  # all workers project on one subspace, so that their messages can be summed
            if (basis := self._bases.get(tensor)) is None:
                basis = rule.first_basis(shape, self.seed, tensor)
            left = np.linalg.qr(m.mean(-3, keepdims=True) @ basis)[0]
            right = m.mean(-3, keepdims=True).mT @ left
            self._bases[tensor] = np.where(right.any(-2, keepdims=True), right, basis)
        return (left @ (left.mT @ m)).reshape(*v.shape[:-1], -1)[..., : v.shape[-1]]


def relative_errors(v: np.ndarray, compressed: np.ndarray) -> np.ndarray:
    """|C(v) - v|^2 / |v|^2 along the last axis; NaN for a zero vector."""
    with np.errstate(invalid="ignore", over="ignore"):
        return np.square(compressed - v).sum(-1) / np.square(v).sum(-1)
