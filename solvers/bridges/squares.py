"""Convex quadratic terms as squares of single variables.

Each `(f'x)²` gets a column `u = f'x`. A solver that works with tangents is much quicker on that form, and no
longer has to discover that the terms are convex.
"""

import numpy as np
import scipy.sparse as sp

from optrank.model import Problem, Products

from ..backend import Backend
from .bridge import Bridge


class Squares(Bridge):
    name = "sums of squares"

    @classmethod
    def helps(cls, problem: Problem) -> bool:
        crossed = any((terms.first != terms.second).any() for terms in (problem.quadratic, problem.products))
        return crossed and problem.model_class.endswith(("QP", "QCP"))

    @classmethod
    def needed(cls, problem: Problem, backend: type[Backend]) -> bool:
        return backend.uses_tangents and cls.helps(problem)

    def rewritten(self, source: Problem) -> Problem:
        row, sign, factor = source.forms.squares
        long, first = np.diff(factor.indptr) > 1, factor.indptr[:-1]
        self.forms, count = factor[long], int(long.sum())
        column, weight = factor.indices[first], sign * np.where(long, 1, factor.data[first] ** 2)
        column[long] = source.n_columns + np.arange(count)
        problem = source.with_columns(np.full(count, -np.inf), np.full(count, np.inf))
        terms = Products.collected(row, column, column, weight, problem.n_columns)
        objective = terms.of_row(source.n_rows)
        problem = problem.but(
            products=terms.where(terms.row < source.n_rows), quadratic=objective._replace(row=0 * objective.row)
        )
        return problem.with_rows(sp.hstack([self.forms, -sp.eye_array(count)]), 0.0, 0.0)

    def forward(self, point: np.ndarray) -> np.ndarray:
        return np.concatenate([point, self.forms @ point])
