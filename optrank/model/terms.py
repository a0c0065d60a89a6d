"""The storage behind expressions: for each entry of an array, a run of (index, coefficient) pairs."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from optrank.errors import TooLargeError

# What an index refers to: a column, a pair of columns, or (for any other source) an entry of a maximum.
LINEAR, QUADRATIC = "linear", "quadratic"
PAIR = 1 << 32
MOST_TERMS = 500_000_000

# Scalar expressions hold plain (index, coefficient) tuples, which cost a tenth of what small arrays do.
Term = tuple[int, float]


def pack(first: Any, second: Any) -> Any:
    """One index for the product of two columns. It is at least PAIR, so it cannot be taken for a column."""
    return (first + np.int64(1)) * PAIR + second


def unpack(pairs: Any) -> tuple[Any, Any]:
    return (pairs >> 32) - 1, pairs & (PAIR - 1)


def _check_size(terms: int) -> None:
    if terms > MOST_TERMS:
        raise TooLargeError(
            f"This expression would hold {terms:,} terms, and the limit is {MOST_TERMS:,}. "
            "Give the long sum in it a variable of its own, and use that variable."
        )


class Terms:
    """Compressed rows that are never changed in place.

    `layout` is the length of every row, or the rows' offsets where they differ.
    `value` is one number where all coefficients are equal. An index may repeat within a row.
    """

    __slots__ = ("index", "layout", "size", "source", "value")

    def __init__(self, source: Hashable, size: int, layout: Any, index: np.ndarray, value: Any) -> None:
        self.source, self.size, self.layout, self.index, self.value = source, size, layout, index, value

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[Term]]) -> Terms:
        """From linear scalars, with no array made for each."""
        index = np.array([column for row in rows for column, _ in row], np.int32)
        offsets = np.cumsum([0, *map(len, rows)])
        return cls(LINEAR, len(rows), offsets, index, np.array([value for row in rows for _, value in row], float))

    @property
    def width(self) -> int | None:
        return self.layout if type(self.layout) is int else None

    @property
    def offsets(self) -> np.ndarray:
        return self.layout if self.width is None else np.arange(self.size + 1) * self.layout

    @property
    def lengths(self) -> Any:
        return np.diff(self.layout) if self.width is None else self.layout

    @property
    def rows(self) -> np.ndarray:
        return np.arange(self.size).repeat(self.lengths)

    @property
    def values(self) -> np.ndarray:
        return np.full(len(self.index), self.value) if type(self.value) is float else self.value

    @property
    def unit(self) -> bool:
        """Whether all coefficients are known to be 1."""
        return type(self.value) is float and self.value == 1

    def scaled(self, factor: Any) -> Terms:
        """Times one number, or one number a row."""
        if type(factor) is not float and self.width != 1:
            factor = factor.repeat(self.lengths)
        return Terms(self.source, self.size, self.layout, self.index, factor if self.unit else self.value * factor)

    def take(self, rows: np.ndarray) -> Terms:
        if (width := self.width) is not None:
            _check_size(len(rows) * width)
            layout: Any = width
            chosen, shape = rows, (self.size, width)
        else:
            first = self.layout[rows]
            lengths = self.layout[rows + 1] - first
            layout = np.concatenate([[0], lengths.cumsum()])
            _check_size(layout[-1])
            chosen, shape = np.arange(layout[-1]) + (first - layout[:-1]).repeat(lengths), (len(self.index), 1)
        value = self.value if type(self.value) is float else self.value.reshape(shape).take(chosen, 0).ravel()
        return Terms(self.source, len(rows), layout, self.index.reshape(shape).take(chosen, 0).ravel(), value)

    def grouped(self, size: int, layout: Any) -> Terms:
        """Sums of consecutive rows: `layout` rows each, or between those offsets."""
        if self.width is not None:
            joined = layout * self.width
        else:
            joined = self.layout[np.arange(size + 1) * layout if type(layout) is int else layout]
        return Terms(self.source, size, joined, self.index, self.value)

    def premultiplied(self, matrix: Any) -> Terms:
        """`matrix @ self`, for a dense or CSR matrix that the result may keep."""
        size = matrix.shape[0]
        if self.width != 1:
            rows, columns = self._as_matrix()
            return self._from_matrix(sp.csr_array(matrix) @ rows, columns)
        if sp.issparse(matrix):
            return self.take(matrix.indices).scaled(matrix.data).grouped(size, matrix.indptr)
        return Dense(self.source, matrix if self.unit else matrix * self.value, self.index)

    def times(self, other: Terms) -> Terms:
        """The row-by-row product of linear terms."""
        if self.width == 1 and other.width != 1:
            return other.times(self)
        partners = other if self.width == 1 else other.take(self.rows)
        own = self.index if partners.width == 1 else self.index.repeat(partners.lengths)
        products = Terms(QUADRATIC, len(self.index), partners.layout, pack(own, partners.index), partners.value)
        return products.scaled(self.value).grouped(self.size, self.layout)

    def inner(self, other: Terms) -> Terms:
        """The sum of the row-by-row products, with like terms collected on the way."""
        for rows, single in (self, other), (other, self):
            if single.width == 1 and isinstance(rows, Dense):
                matrix = rows.matrix if single.unit else rows.matrix * single.values[:, None]
                return Dense(QUADRATIC, matrix, rows.across, single.index)
        if self.width == 1 or other.width == 1:
            return self.times(other).grouped(1, self.size)
        (left, first), (right, second) = self._as_matrix(), other._as_matrix()
        _check_size(min(len(first) * len(second), int(np.diff(left.indptr).astype(int) @ np.diff(right.indptr))))
        product = (left.T @ right).tocoo()
        return Terms(QUADRATIC, 1, int(product.nnz), pack(first[product.row], second[product.col]), product.data)

    def collected(self) -> Terms:
        """With each index once a row."""
        matrix, columns = self._as_matrix()
        matrix = matrix.copy()
        matrix.sum_duplicates()
        return self._from_matrix(matrix, columns)

    def _as_matrix(self) -> tuple[sp.csr_array, np.ndarray]:
        """As a matrix over the indices in use, and those indices."""
        if len(self.index) and (last := self.index.max()) < 2 * len(self.index):
            columns, position = np.arange(last + 1, dtype=self.index.dtype), self.index
        else:
            columns, position = np.unique(self.index, return_inverse=True)
        return sp.csr_array((self.values, position, self.offsets), (self.size, len(columns))), columns

    def _from_matrix(self, matrix: sp.csr_array, columns: np.ndarray) -> Terms:
        return Terms(self.source, matrix.shape[0], matrix.indptr, columns[matrix.indices], matrix.data)


class Dense(Terms):
    """The rows of `matrix @ x[across]` or, given `down`, the one row `x[down] @ matrix @ x[across]`.

    Its runs are spelt out only when asked for, which a quadratic form seldom is.
    """

    def __init__(
        self, source: Hashable, matrix: np.ndarray, across: np.ndarray, down: np.ndarray | None = None
    ) -> None:
        self.source, self.matrix, self.across, self.down = source, matrix, across, down
        self.size, self.layout = matrix.shape if down is None else (1, matrix.size)

    @cached_property
    def index(self) -> np.ndarray:  # type: ignore[override]
        return np.tile(self.across, self.size) if self.down is None else pack(self.down[:, None], self.across).ravel()

    @cached_property
    def value(self) -> np.ndarray:
        return self.matrix.ravel()

    def scaled(self, factor: Any) -> Terms:
        if type(factor) is not float:
            return super().scaled(factor)
        return Dense(self.source, self.matrix * factor, self.across, self.down)


def added(blocks: list[Terms]) -> Terms:
    """The sum of blocks of one source and size."""
    if len(blocks) == 1:
        return blocks[0]
    # In column order, the rows usually need no sorting later.
    blocks = sorted(blocks, key=lambda block: block.index[0] if len(block.index) else 0)
    source, size, total = blocks[0].source, blocks[0].size, sum(len(block.index) for block in blocks)
    index, value = np.empty(total, np.int64 if source == QUADRATIC else np.int32), np.empty(total)
    if all(block.width is not None for block in blocks):
        width, at, woven = sum(block.layout for block in blocks), 0, _interleave(blocks)
        for k, block in enumerate(blocks):
            place = np.s_[:, k :: len(blocks)] if woven else np.s_[:, at : at + block.layout]
            shape = size, block.layout
            index.reshape(size, width)[place] = block.index.reshape(shape)
            value.reshape(size, width)[place] = (
                block.value if type(block.value) is float else block.value.reshape(shape)
            )
            at += block.layout
        return Terms(source, size, width, index, value)
    offsets: Any = sum(block.offsets for block in blocks)
    free = offsets[:-1].copy()
    for block in blocks:
        spots = np.arange(len(block.index)) + (free - block.offsets[:-1]).repeat(block.lengths)
        index[spots], value[spots] = block.index, block.value
        free += block.lengths
    return Terms(source, size, offsets, index, value)


def _interleave(blocks: list[Terms]) -> bool:
    """Whether taking an entry of each in turn is the likelier column order, as for shifted copies of one sum."""
    first, last = blocks[0], blocks[-1]
    alike = first.layout > 1 and all(block.layout == first.layout for block in blocks)
    return alike and first.size > 0 and last.index[0] < first.index[1]


def by_source(parts: Iterable[Terms | Term]) -> dict[Hashable, Terms]:
    """The parts of an expression as one block for each source."""
    blocks: dict[Hashable, list[Terms]] = {}
    singles: dict[str, list[Term]] = {}
    for part in parts:
        if isinstance(part, Terms):
            blocks.setdefault(part.source, []).append(part)
        else:
            singles.setdefault(LINEAR if part[0] < PAIR else QUADRATIC, []).append(part)
    for source, terms in singles.items():
        index = np.array([term[0] for term in terms], np.int32 if source == LINEAR else np.int64)
        blocks.setdefault(source, []).append(Terms(source, 1, len(terms), index, np.array([t[1] for t in terms])))
    return {source: added(group) for source, group in blocks.items()}
