"""A linear system, its blocks of rows, and the schedule that suits it."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from optatlas.core.errors import InputError
from optatlas.firstorder.inverse.radon import Geometry
from optatlas.firstorder.inverse.schedule import Schedule
from optatlas.firstorder.inverse.settings import Tuning
from optatlas.numerics.lanczos import extreme_eigenpair

BLOCKS = 16


class System:
    """Minimise |A x - b|² / 2, and among its minimisers |x|.

    Args:
        matrix: A, dense or sparse. It is kept in CSR form, with each block's rows together. For a
            scan it may be a ``Projector``.
        data: b.
        blocks: How many blocks the rows are dealt into, or each row's block.
        geometry: For a scan, whose rows are its rays in order. Its blocks are its angles.

    Attributes:
        stored: Whether the matrix is in CSR form. A projector has only ``@``, ``.T`` and rows.
        rows: Where each of its rows was in what was given.
        bounds: Block j is rows bounds[j] to bounds[j + 1].
    """

    def __init__(
        self,
        matrix: Any,
        data: np.ndarray,
        blocks: int | np.ndarray | None = None,
        geometry: Geometry | None = None,
    ) -> None:
        self.stored, data = not isinstance(matrix, LinearOperator), np.asarray(data)
        matrix = np.asarray(matrix) if self.stored and not sparse.issparse(matrix) else matrix
        if matrix.ndim != 2 or data.size != matrix.shape[0] or not min(matrix.shape):
            raise InputError(
                f"a matrix of shape {matrix.shape} and data of shape {data.shape} do not match; "
                "give one value a row"
            )
        matrix = sparse.csr_array(matrix) if self.stored else matrix
        entries = matrix.data if self.stored else np.ones(1)
        for name, values in (("matrix", entries), ("data", data)):
            if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
                raise InputError(f"the {name} must hold real, finite numbers")
        if not entries.any():
            raise InputError("the matrix holds only zeros")
        rows, self.geometry = np.arange(data.size), geometry
        if blocks is None and geometry:
            blocks = rows // geometry.size
        if not isinstance(blocks, np.ndarray):
            blocks = rows % (blocks or BLOCKS)
        self.rows = blocks.argsort(kind="stable")
        in_order = np.array_equal(self.rows, rows)
        matrix = matrix if in_order else matrix[self.rows]
        self.matrix = matrix.astype(float, copy=False) if self.stored else matrix
        self.data, self._blocks = data.ravel().astype(float)[self.rows], blocks[self.rows]
        self.bounds = np.append(np.unique(self._blocks, return_index=True)[1], len(rows))

    def part(self, kept: np.ndarray) -> Self:
        """The rows that a mask keeps."""
        part = type(self)(self.matrix[kept], self.data[kept], self._blocks[kept], self.geometry)
        part.rows = self.rows[kept]
        return part

    def blocks(self) -> list[slice]:
        """The rows of each block."""
        return [slice(*ends) for ends in zip(self.bounds[:-1], self.bounds[1:], strict=True)]

    @property
    def entries(self) -> int:
        """How many numbers the matrix has, or would have if it were stored."""
        return int(
            self.matrix.nnz if self.stored else 2 * len(self.data) * self.matrix.shape[1] ** 0.5
        )

    @cached_property
    def smoothness(self) -> float:
        """L: the squared norm of A."""
        return _squared_norm(self.matrix, 1e-4)

    @cached_property
    def block_smoothness(self) -> float:
        """L_b: the number of blocks times the largest squared norm of one."""
        blocks = self.blocks()
        if not self.stored:  # with no negative entry, a bound costs one product each way
            parts = (self.matrix[rows] for rows in blocks)
            return len(blocks) * max((a @ (a.T @ np.ones(a.shape[0]))).max() for a in parts)
        return len(blocks) * max(_squared_norm(self.matrix[rows], 1e-2) for rows in blocks)

    def schedule(self, tuning: Tuning | None = None) -> Schedule:
        """Make a schedule for this matrix.

        Args:
            tuning: The constants to fix. The others follow the matrix, so that its units do not
                matter.

        Returns:
            The steps and penalties.
        """
        t = tuning or Tuning()
        return Schedule(
            t.step or 1 / self.block_smoothness,
            0.01 * self.smoothness if t.strength is None else t.strength,
            t.p,
            t.q,
            100 * self.block_smoothness / self.smoothness if t.offset is None else t.offset,
            t.floor,
        )


def _squared_norm(matrix: sparse.csr_array, tolerance: float) -> float:
    wide, tall = (matrix, matrix.T) if matrix.shape[0] < matrix.shape[1] else (matrix.T, matrix)
    size = min(matrix.shape)
    pair = extreme_eigenpair(lambda v: wide @ (tall @ v), size, largest=True, tolerance=tolerance)
    return pair.value + pair.residual
