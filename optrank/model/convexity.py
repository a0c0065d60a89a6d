"""Which quadratic terms are convex where they stand, and those terms as sums of squares."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import scipy.sparse as sp

if TYPE_CHECKING:
    from .problem import Problem, Products

# Forms are scaled to a unit diagonal first, so these are relative.
_ROUNDING = 1e-10
_NEGLIGIBLE = 1e-13
_SMALL, _DENSE = 32, 2000


class Squares(NamedTuple):
    """Row `row[k]` holds the term `sign[k] * (factor[k] @ x) ** 2`."""

    row: np.ndarray
    sign: np.ndarray
    factor: sp.csr_array


def plainly_convex(terms: Products) -> bool:
    """A quick yes for the usual objectives: plain squares, or one dense matrix that is positive definite."""
    if np.array_equal(terms.first, terms.second):
        return bool(terms.value.min() >= 0)
    low = int(terms.first[0])
    n = int(terms.second.max()) + 1 - low
    if n * n > 4 * len(terms.value):
        return False
    upper = np.zeros((n, n))
    upper.ravel()[terms.first * np.int64(n) + terms.second - low * (n + 1)] = terms.value
    np.fill_diagonal(upper, 2 * upper.diagonal())
    return _has_cholesky(upper)


def _has_cholesky(upper: np.ndarray) -> bool:
    """Reads the upper triangle only, and overwrites it."""
    from scipy.linalg.lapack import dpotrf

    np.fill_diagonal(upper, (1 + _ROUNDING) * upper.diagonal())
    return dpotrf(upper.T, lower=True, clean=False, overwrite_a=True)[1] == 0


class Forms:
    """A problem's quadratic terms: those of its rows, then those of its objective as row `n_rows`.

    A row's terms fall into groups that share no variable. A group is convex if its matrix is positive
    semidefinite in a `<=` row or the objective, or negative semidefinite in a `>=` row.
    """

    def __init__(self, problem: Problem) -> None:
        rows, objective, n = problem.products, problem.quadratic, problem.n_columns
        self.n_columns = n
        self.row = np.concatenate([rows.row, objective.row + problem.n_rows])
        self.first, self.second, self.value = (
            np.concatenate(pair) for pair in zip(rows[1:], objective[1:], strict=True)
        )
        above, below = np.append(problem.row_upper < np.inf, True), np.append(problem.row_lower > -np.inf, False)
        self._sign, self._two_sided = above - below.astype(float), above & below
        # A node is a variable within a row.
        if rows:
            keys = np.concatenate([self.first, self.second]) + np.tile(self.row.astype(np.int64) * n, 2)
            nodes, ends = np.unique(keys, return_inverse=True)
            (self._node_row, self._node_column), (self._i, self._j) = np.divmod(nodes, n), np.split(ends, 2)
        else:
            self._node_row, self._node_column = np.full(n, problem.n_rows), np.arange(n)
            self._i, self._j = self.first, self.second
        self._signed = self.value * self._sign[self.row] if rows else self.value
        self._square = self._i == self._j
        self._diagonal = np.bincount(self._i[self._square], self._signed[self._square], len(self._node_row))
        self._scale = np.sqrt(np.where(self._diagonal > 0, self._diagonal, 1.0))

    @cached_property
    def _upper(self) -> sp.csr_array:
        """Over the nodes, the upper triangle U of the form x'Ux, scaled to a unit diagonal."""
        size = len(self._scale)
        scaled = self._signed / (self._scale[self._i] * self._scale[self._j])
        return sp.csr_array((scaled, self._j, np.searchsorted(self._i, np.arange(size + 1))), (size, size))

    @cached_property
    def _group(self) -> np.ndarray:
        if self._square.all():
            return np.arange(len(self._scale))
        from scipy.sparse.csgraph import connected_components

        return connected_components(self._upper, directed=False)[1]

    def _matrices(self, wanted: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray | sp.csc_array]]:
        """The nodes and symmetric matrices of some groups: small ones stacked by size, the others one by one."""
        sizes = np.bincount(self._group)
        order, starts = np.argsort(self._group, kind="stable"), np.cumsum(sizes) - sizes
        for size in np.unique(sizes[wanted & (sizes > 1)]):
            batch = order[starts[wanted & (sizes == size)][:, None] + np.arange(size)]
            for nodes in [batch] if size <= _SMALL else batch[:, None]:
                upper = self._upper if size == len(order) else self._upper[nodes.ravel()][:, nodes.ravel()]
                if size > _DENSE and upper.nnz < size * size / 20:
                    yield nodes, sp.csc_array((upper + upper.T) / 2)
                    continue
                places = upper.indices % size if len(nodes) > 1 else upper.indices
                dense = sp.csr_array((upper.data / 2, places, upper.indptr), (nodes.size, size)).toarray()
                dense = dense.reshape(len(nodes), size, size)
                yield nodes, dense + dense.transpose(0, 2, 1)

    @cached_property
    def convex(self) -> np.ndarray:
        """For each term, whether its group is convex."""
        sizes = np.bincount(self._group)
        alone, free = sizes[self._group] == 1, (self._sign == 0)[self._node_row]
        hopeless = self._two_sided[self._node_row] | (~free & np.where(alone, self._diagonal < 0, self._diagonal <= 0))
        good = np.bincount(self._group, hopeless) == 0
        for nodes, matrix in self._matrices(good & (np.bincount(self._group, free) == 0)):
            good[self._group[nodes[:, 0]]] = _semidefinite(matrix)
        return good[self._group][self._i]

    @cached_property
    def squares(self) -> Squares:
        """The terms as signed squares, if all are convex."""
        sizes = np.bincount(self._group)
        single = np.flatnonzero((sizes[self._group] == 1) & (self._diagonal > 0))
        blocks = [(single, sp.eye_array(len(single), format="coo"))]
        for nodes, matrix in self._matrices(np.bincount(self._group, self._diagonal) > 0):
            blocks.append((nodes.ravel(), _factor(matrix)))
        nodes = np.concatenate([nodes for nodes, _ in blocks])
        factor = sp.csr_array(sp.block_diag([factor for _, factor in blocks]))
        factor.eliminate_zeros()
        factor = factor[np.diff(factor.indptr) > 0]
        used = nodes[factor.indices]
        row = self._node_row[used[factor.indptr[:-1]]]
        entries = factor.data * self._scale[used], self._node_column[used], factor.indptr
        return Squares(row, self._sign[row], sp.csr_array(entries, (len(row), self.n_columns)))


def _sparse_factor(matrix: sp.csc_array, shift: float) -> sp.csr_array | None:
    """F with F'F = matrix + shift * I, from an LU factorization that does not pivot; None if there is none."""
    from scipy.sparse.linalg import splu

    shifted = sp.csc_array(matrix + shift * sp.eye_array(matrix.shape[0]))
    try:
        lu = splu(shifted, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    except RuntimeError:
        return None
    pivots = lu.U.diagonal()
    if pivots.min() <= 0 or not np.array_equal(lu.perm_r, lu.perm_c):
        return None
    return sp.csr_array(sp.diags_array(pivots**-0.5) @ lu.U[:, lu.perm_c])


def _semidefinite(matrix: np.ndarray | sp.csc_array) -> np.ndarray | bool:
    if not isinstance(matrix, np.ndarray):
        return _sparse_factor(matrix, _ROUNDING) is not None
    if matrix.shape[1] <= _SMALL:
        return np.linalg.eigvalsh(matrix)[:, 0] >= -_ROUNDING
    return _has_cholesky(matrix[0])


def _factor(matrix: np.ndarray | sp.csc_array) -> sp.sparray:
    """F with F'F equal to the matrix, or to the stacked matrices along a diagonal."""
    if not isinstance(matrix, np.ndarray):
        factor = _sparse_factor(matrix, _NEGLIGIBLE)
        return _sparse_factor(matrix, _ROUNDING) if factor is None else factor
    count, size, _ = matrix.shape
    values, vectors = np.linalg.eigh(matrix)
    roots = np.sqrt(np.where(values > _NEGLIGIBLE * size, values, 0))
    blocks = roots[:, :, None] * np.where(abs(vectors) > _NEGLIGIBLE, vectors, 0).transpose(0, 2, 1)
    return sp.bsr_array((blocks, np.arange(count), np.arange(count + 1)), (count * size, count * size))
