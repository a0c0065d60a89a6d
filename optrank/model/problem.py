"""A compiled model: the arrays that bridges rewrite and backends load."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from .convexity import Forms, plainly_convex
from .names import Block, label

TOLERANCE = 1e-6


class Products(NamedTuple):
    """The terms `value * x[first] * x[second]` of some rows: sorted, each once, with `first <= second`."""

    row: np.ndarray
    first: np.ndarray
    second: np.ndarray
    value: np.ndarray

    @classmethod
    def collected(cls, row: np.ndarray | None, i: np.ndarray, j: np.ndarray, value: np.ndarray, n: int) -> Products:
        """From terms in any order, over `n` columns. Without `row`, all are in row 0."""
        first, second = np.minimum(i, j, dtype=np.int32), np.maximum(i, j, dtype=np.int32)
        if row is None and n * n <= 4 * len(value):
            return cls.of_triangle(np.bincount(first * np.int64(n) + second, value, n * n).reshape(n, n), np.arange(n))
        keys, major = (None, first) if row is None else np.unique(row.astype(np.int64) * n + first, return_inverse=True)
        # Built by column and then turned, it is sorted in linear time.
        height = n if keys is None else len(keys)
        terms = sp.coo_array((value, (major, second)), (height, n))
        terms.has_canonical_format = True
        terms = terms.tocsc().tocsr()
        terms.has_canonical_format = False
        terms.sum_duplicates()
        terms.eliminate_zeros()
        major = np.arange(height, dtype=np.int32).repeat(np.diff(terms.indptr))
        row, first = (np.zeros(len(major), np.int32), major) if keys is None else np.divmod(keys[major], n)
        return cls(row, first, terms.indices, terms.data)

    @classmethod
    def of_triangle(cls, matrix: np.ndarray, columns: np.ndarray) -> Products:
        """From the upper triangle of a matrix over rising columns, in row 0."""
        columns = columns.astype(np.int32, copy=False)
        used = (matrix != 0) & (columns[:, None] <= columns)
        first, second = (index[used] for index in np.broadcast_arrays(columns[:, None], columns))
        return cls(np.zeros(len(first), np.int32), first, second, matrix[used])

    def __bool__(self) -> bool:
        return len(self.value) > 0

    def where(self, kept: np.ndarray | slice) -> Products:
        return Products(*(field[kept] for field in self))

    def of_row(self, row: int) -> Products:
        return self.where(slice(*np.searchsorted(self.row, np.array([row, row + 1], self.row.dtype))))

    def at(self, point: np.ndarray) -> np.ndarray:
        return self.value * point[self.first] * point[self.second]

    def hessian(self, n: int) -> sp.csr_array:
        """The upper triangle of H, where the terms sum to ½ x'Hx."""
        doubled, starts = self.value.copy(), self.first.searchsorted(np.arange(n + 1, dtype=self.first.dtype))
        doubled[self.first == self.second] *= 2
        return sp.csr_array((doubled, self.second, starts.astype(np.int32)), (n, n))


class Indicators(NamedTuple):
    """Each `row` holds only while the binary `column` equals `active`."""

    row: np.ndarray
    column: np.ndarray
    active: np.ndarray

    def __bool__(self) -> bool:
        return len(self.row) > 0


class Epigraph(NamedTuple):
    """`size` columns t, each the maximum of its pieces, and the `pieces * size` rows `piece - t <= 0`."""

    column: int
    size: int
    row: int
    pieces: int

    @property
    def columns(self) -> slice:
        return slice(self.column, self.column + self.size)

    @property
    def rows(self) -> slice:
        return slice(self.row, self.row + self.pieces * self.size)


_NONE = np.empty(0, np.int32)
NO_PRODUCTS = Products(_NONE, _NONE, _NONE, np.empty(0))
NO_INDICATORS = Indicators(_NONE, _NONE, np.empty(0, bool))


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimize `cost @ x + quadratic(x) + offset` over `lower <= x <= upper`, with `x[integer]` whole and
    `row_lower <= matrix @ x + products(x) <= row_upper`.

    A model that maximizes has its objective negated, and `sign` is -1. `matrix` is CSR. No array may be changed.
    """

    cost: np.ndarray
    offset: float
    lower: np.ndarray
    upper: np.ndarray
    integer: np.ndarray
    matrix: sp.csr_array
    row_lower: np.ndarray
    row_upper: np.ndarray
    quadratic: Products = NO_PRODUCTS
    products: Products = NO_PRODUCTS
    indicators: Indicators = NO_INDICATORS
    epigraphs: tuple[Epigraph, ...] = ()
    sign: float = 1.0
    columns: Sequence[Block] = ()
    rows: Sequence[Block] = ()

    @property
    def n_columns(self) -> int:
        return len(self.cost)

    @property
    def n_rows(self) -> int:
        return len(self.row_lower)

    @cached_property
    def has_integers(self) -> bool:
        return bool(self.integer.any())

    @property
    def binary(self) -> np.ndarray:
        return self.integer & (self.lower >= 0) & (self.upper <= 1)

    @cached_property
    def forms(self) -> Forms:
        """The quadratic parts of the rows and, as one more row, of the objective."""
        return Forms(self)

    @cached_property
    def model_class(self) -> str:
        """LP, QP or QCP where convex, and otherwise NLP; with MI in front where there are integers."""
        if not (self.quadratic or self.products):
            name = "LP"
        elif not self.products and plainly_convex(self.quadratic):
            name = "QP"
        else:
            name = "NLP" if not self.forms.convex.all() else "QCP" if self.products else "QP"
        return "MI" + name if self.has_integers else name

    def column_name(self, column: int) -> str:
        return label(self.columns, column)

    def row_name(self, row: int) -> str:
        return label(self.rows, row)

    def but(self, **changes: Any) -> Problem:
        """A copy with some fields replaced."""
        twin = replace(self, **changes)
        if "forms" in vars(self) and changes.keys() <= {"lower", "upper", "integer", "cost", "offset"}:
            vars(twin)["forms"] = self.forms
        return twin

    def with_columns(self, lower: np.ndarray, upper: np.ndarray, cost: Any = 0.0) -> Problem:
        """With more continuous columns, in no row as yet."""
        added, old = len(lower), self.matrix
        return self.but(
            cost=np.concatenate([self.cost, np.broadcast_to(cost, added)]),
            lower=np.concatenate([self.lower, lower]),
            upper=np.concatenate([self.upper, upper]),
            integer=np.concatenate([self.integer, np.zeros(added, bool)]),
            matrix=sp.csr_array((old.data, old.indices, old.indptr), (self.n_rows, self.n_columns + added)),
        )

    def with_rows(self, matrix: Any, lower: Any, upper: Any) -> Problem:
        """With more linear rows."""
        matrix = sp.csr_array(matrix)
        matrix.eliminate_zeros()
        return self.but(
            matrix=sp.vstack([self.matrix, matrix], "csr"),
            row_lower=np.concatenate([self.row_lower, np.broadcast_to(lower, matrix.shape[0])]),
            row_upper=np.concatenate([self.row_upper, np.broadcast_to(upper, matrix.shape[0])]),
        )

    def fixed(self, columns: np.ndarray, point: np.ndarray) -> Problem:
        """With some columns, given as a mask, held at their values in a point."""
        return self.but(lower=np.where(columns, point, self.lower), upper=np.where(columns, point, self.upper))

    def without_objective(self) -> Problem:
        return self.but(cost=np.zeros(self.n_columns), offset=0.0, quadratic=NO_PRODUCTS)

    def objective(self, point: np.ndarray) -> float:
        if self.quadratic:  # an expanded square's terms cancel, so more digits help
            point = point.astype(np.longdouble)
        return float(self.cost @ point + (self.quadratic.at(point).sum() if self.quadratic else 0.0) + self.offset)

    def bound_from_bounds(self) -> float:
        """The least that the objective's linear part can be, whatever the rows say."""
        used = self.cost != 0
        return float(self.cost[used] @ np.where(self.cost > 0, self.lower, self.upper)[used]) + self.offset

    def activity(self, point: np.ndarray) -> np.ndarray:
        linear = self.matrix @ point
        if not self.products:
            return linear
        return linear + np.bincount(self.products.row, self.products.at(point), self.n_rows)

    def snapped(self, point: np.ndarray, leeway: Any = 0.0) -> np.ndarray:
        """A point with its integers rounded, within `leeway` of its bounds, and with each maximum at its true value."""
        point = np.where(self.integer, np.round(point), point) if self.has_integers else point
        point = np.minimum(np.maximum(point, self.lower - leeway), self.upper + leeway) + 0.0
        for epigraph in self.epigraphs:
            point[epigraph.columns] = 0
            values = self.activity(point)[epigraph.rows] - self.row_upper[epigraph.rows]
            point[epigraph.columns] = values.reshape(epigraph.pieces, epigraph.size).max(0)
        return point

    def broken_rows(self, point: np.ndarray) -> np.ndarray:
        """The rows violated by more than `TOLERANCE * max(1, |side|, largest term)`, worst first."""
        activity = self.activity(point)
        excess = np.maximum(self.row_lower - activity, activity - self.row_upper)
        if self.indicators:
            excess[self.indicators.row[point[self.indicators.column] != self.indicators.active]] = 0
        rows = np.flatnonzero(excess > TOLERANCE)
        if not len(rows):
            return rows
        scale = np.maximum(1, abs(np.clip(activity, self.row_lower, self.row_upper)))
        terms = self.matrix[rows].tocoo()
        np.maximum.at(scale, rows[terms.row], abs(terms.data * point[terms.col]))
        np.maximum.at(scale, self.products.row, abs(self.products.at(point)))
        relative = excess[rows] / scale[rows]
        return rows[np.argsort(-relative)[: np.count_nonzero(relative > TOLERANCE)]]

    def statistics(self) -> dict[str, Any]:
        def spread(*arrays: np.ndarray) -> tuple[float, float] | None:
            sizes = abs(np.concatenate(arrays))
            sizes = sizes[(sizes > 0) & np.isfinite(sizes)]
            return (float(sizes.min()), float(sizes.max())) if len(sizes) else None

        return {
            "class": self.model_class,
            "variables": self.n_columns,
            "integers": int(self.integer.sum()),
            "binaries": int(self.binary.sum()),
            "constraints": self.n_rows,
            "indicators": len(self.indicators.row),
            "nonzeros": int(self.matrix.nnz),
            "quadratic_terms": len(self.quadratic.value) + len(self.products.value),
            "matrix_range": spread(self.matrix.data, self.products.value),
            "objective_range": spread(self.cost, self.quadratic.value),
            "bound_range": spread(self.lower, self.upper),
            "side_range": spread(self.row_lower, self.row_upper),
        }

    def fingerprint(self) -> str:
        names = [block[:3] for block in (*self.columns, *self.rows)]
        digest = hashlib.sha256(repr((names, self.sign, self.offset, self.epigraphs)).encode())
        sides = self.lower, self.upper, self.integer, self.row_lower, self.row_upper
        matrix = self.matrix.indptr, self.matrix.indices, self.matrix.data
        for array in (self.cost, *sides, *matrix, *self.quadratic, *self.products, *self.indicators):
            digest.update(len(array).to_bytes(8) + np.ascontiguousarray(array, float).tobytes())
        return digest.hexdigest()
