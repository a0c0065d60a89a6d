"""What bridges have in common."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

import numpy as np
import scipy.sparse as sp

from optrank.errors import UnsupportedError
from optrank.model import Problem
from optrank.model.result import Basis

from ..backend import Answer, Backend, Task

Solve = Callable[[Problem, Task], Answer]


class Bridge:
    """Rewrites a `source` problem as `problem`. Unless it says otherwise, it only appends columns and rows."""

    name: ClassVar[str]

    def __init__(self, source: Problem) -> None:
        self.source = source
        self.problem = self.rewritten(source)

    @classmethod
    def needed(cls, problem: Problem, backend: type[Backend]) -> bool:
        raise NotImplementedError

    def rewritten(self, source: Problem) -> Problem:
        raise NotImplementedError

    def forward(self, point: np.ndarray) -> np.ndarray:
        """A point of the source as one of the rewritten problem."""
        return point

    def back(self, columns: np.ndarray) -> np.ndarray:
        return columns[: self.source.n_columns]

    def rows_back(self, rows: np.ndarray) -> np.ndarray:
        return rows[: self.source.n_rows]

    def basis_forward(self, basis: Basis) -> Basis | None:
        return basis if self.problem.matrix.shape == self.source.matrix.shape else None

    def solve(self, inner: Solve, source: Problem, task: Task) -> Answer:
        def report(point: np.ndarray | None, bound: float) -> None:
            task.report(None if point is None else self.back(point), bound)

        start = None if task.start is None else self.forward(task.start)
        answer = inner(
            self.problem, task.but(start=start, basis=task.basis and self.basis_forward(task.basis), report=report)
        )
        return replace(
            answer,
            point=None if answer.point is None else self.back(answer.point),
            duals=None if answer.duals is None else self.rows_back(answer.duals),
            basis=answer.basis and Basis(self.back(answer.basis.columns), self.rows_back(answer.basis.rows)),
        )


def rows_of(width: int, *terms: tuple[np.ndarray, np.ndarray | float]) -> sp.csr_array:
    """Rows with one entry for each (columns, coefficients) given."""
    count = len(terms[0][0])
    columns = np.concatenate([columns for columns, _ in terms])
    values = np.concatenate([np.broadcast_to(values, count) for _, values in terms]).astype(float)
    return sp.csr_array((values, (np.tile(np.arange(count), len(terms)), columns)), (count, width))


def with_terms(problem: Problem, rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> Problem:
    """With linear terms added to rows, where row `n_rows` is the objective."""
    inside = rows < problem.n_rows
    matrix = problem.matrix + sp.csr_array((values[inside], (rows[inside], columns[inside])), problem.matrix.shape)
    return problem.but(
        matrix=matrix, cost=problem.cost + np.bincount(columns[~inside], values[~inside], problem.n_columns)
    )


def without_products(problem: Problem, dropped: np.ndarray) -> Problem:
    """Without some quadratic terms, given as a mask over `problem.forms`."""
    in_rows, in_objective = np.split(~dropped, [len(problem.products.value)])
    return problem.but(products=problem.products.where(in_rows), quadratic=problem.quadratic.where(in_objective))


def missing_bound(problem: Problem, column: int, side: str, purpose: str) -> UnsupportedError:
    return UnsupportedError(f"{problem.column_name(column)} has no finite {side} bound, which is needed for {purpose}.")
