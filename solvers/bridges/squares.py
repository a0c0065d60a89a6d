"""Convex quadratic terms as squares of single variables.

Each `(f'x + s)²` gets a column `u = f'x + s`. A solver that works with tangents is much quicker on that form, and
no longer has to discover that the terms are convex. The shifts `s` undo the expansion of `‖Ax - b‖²`, whose large
terms cancel and cost such a solver all its precision.
"""

import numpy as np
import scipy.sparse as sp

from optrank.model import Problem, Products

from ..backend import Backend
from .bridge import Bridge, with_terms

_FAR = 100.0  # a lone square centred nearer to zero than this is left as it is


class Squares(Bridge):
    name = "sums of squares"

    @classmethod
    def helps(cls, problem: Problem) -> bool:
        if not problem.model_class.endswith(("QP", "QCP")):
            return False
        return bool((problem.forms.first != problem.forms.second).any() or (abs(_shifts(problem)) > _FAR).any())

    @classmethod
    def needed(cls, problem: Problem, backend: type[Backend]) -> bool:
        return backend.uses_tangents and cls.helps(problem)

    def rewritten(self, source: Problem) -> Problem:
        (row, sign, factor), shift, m = source.forms.squares, _shifts(source), source.n_rows
        own, first = (np.diff(factor.indptr) > 1) | (abs(shift) > _FAR), factor.indptr[:-1]
        self.forms, self.shift, count = factor[own], shift[own], int(own.sum())
        column, weight = factor.indices[first], sign * np.where(own, 1, factor.data[first] ** 2)
        column[own] = source.n_columns + np.arange(count)

        problem = self._completed(row[own], sign[own]) if self.shift.any() else source
        problem = problem.with_columns(np.full(count, -np.inf), np.full(count, np.inf))
        terms = Products.collected(row, column, column, weight, problem.n_columns)
        objective = terms.of_row(m)
        problem = problem.but(products=terms.where(terms.row < m), quadratic=objective._replace(row=0 * objective.row))
        definitions = sp.hstack([self.forms, -sp.eye_array(count, format="csr")], "csr")
        return problem.with_rows(definitions, -self.shift, -self.shift)

    def _completed(self, row: np.ndarray, sign: np.ndarray) -> Problem:
        """The source with the last two terms of `(f'x)² = u² - 2 s f'x - s²`."""
        source, entries, signed = self.source, self.forms.tocoo(), sign * self.shift
        problem = with_terms(source, row[entries.row], entries.col, -2 * signed[entries.row] * entries.data)
        constant = np.bincount(row, signed * self.shift, source.n_rows + 1)
        rounding = (problem.cost != source.cost) & (abs(problem.cost) < 1e-12 * abs(source.cost).max())
        return problem.but(
            cost=np.where(rounding, 0, problem.cost),
            offset=source.offset - constant[-1],
            row_lower=source.row_lower + constant[:-1],
            row_upper=source.row_upper + constant[:-1],
        )

    def forward(self, point: np.ndarray) -> np.ndarray:
        return np.concatenate([point, self.forms @ point + self.shift])


def _shifts(problem: Problem) -> np.ndarray:
    """The `s` that completes each square, in the rows whose constant is of the size that this would take from it."""
    row, sign, factor = problem.forms.squares
    constant = np.append(np.minimum(abs(problem.row_lower), abs(problem.row_upper)), abs(problem.offset))
    falls = np.isinf(np.where(problem.cost > 0, problem.lower, problem.upper)) & (problem.cost != 0)
    if (falls & problem.integer).any():  # unless such a square is completed, SCIP can stop far short and claim a proof
        constant[-1] = np.inf
    if not constant[row].any():
        return np.zeros(len(row))
    entries, linear = factor.tocoo(), sp.vstack([problem.matrix, problem.cost[None]], "csr")
    place = row[entries.row], entries.col
    # Scaled by the form's diagonal, the factors are orthogonal, so each takes its own part of the linear terms.
    scaled = entries.data / sp.csr_array((entries.data**2, place), linear.shape)[place]
    slope, length = (np.bincount(entries.row, scaled * values) for values in (linear[place], entries.data))
    shift = sign * slope / (2 * length)
    return shift * (np.bincount(row, shift**2, len(constant)) <= 2 * constant)[row]
