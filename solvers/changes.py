"""The difference between a loaded problem and the next, where a solver can make it as an edit."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from optrank.model import Problem


class Changes(NamedTuple):
    """Columns and rows appended to the `old` problem, and which of its own columns and rows have changed."""

    old: Problem
    new_columns: sp.csc_array  # their entries in the old rows
    new_rows: sp.csr_array  # over all columns
    costs: np.ndarray
    bounds: np.ndarray
    kinds: np.ndarray
    sides: np.ndarray

    @classmethod
    def between(cls, old: Problem, new: Problem) -> Changes | None:
        """None if the new problem differs in any other way."""
        m, n = old.n_rows, old.n_columns
        if new.n_rows < m or new.n_columns < n:
            return None
        top = new.matrix if new.n_rows == m else new.matrix[:m]
        kept = top if new.n_columns == n else top[:, :n]
        before, after = _uneditable(old, old.matrix), _uneditable(new, kept)
        if not all(a is b or np.array_equal(a, b) for a, b in zip(before, after, strict=True)):
            return None
        return cls(
            old,
            top[:, n:].tocsc() if new.n_columns > n else sp.csc_array((m, 0)),
            new.matrix[m:],
            np.flatnonzero(old.cost != new.cost[:n]),
            np.flatnonzero((old.lower != new.lower[:n]) | (old.upper != new.upper[:n])),
            np.flatnonzero(old.integer != new.integer[:n]),
            np.flatnonzero((old.row_lower != new.row_lower[:m]) | (old.row_upper != new.row_upper[:m])),
        )


def _uneditable(problem: Problem, matrix: sp.csr_array) -> tuple[np.ndarray, ...]:
    return matrix.indptr, matrix.indices, matrix.data, *problem.quadratic, *problem.products, *problem.indicators
