"""Indicator constraints as big-M rows, with each M the least that the variables' bounds allow.

    a'x <= b when z        becomes        a'x <= b + M (1 - z),    M = max a'x - b

and likewise for `>=` and for `1 - z`. With `z` relaxed, these rows are what the constraint means.
"""

import numpy as np
import scipy.sparse as sp

from optrank.model import Problem
from optrank.model.problem import NO_INDICATORS

from ..backend import Backend
from .bridge import Bridge, missing_bound, rows_of


class BigM(Bridge):
    name = "indicators as big-M rows"

    @classmethod
    def needed(cls, problem: Problem, backend: type[Backend]) -> bool:
        return bool(problem.indicators) and not (
            backend.indicators and problem.integer[problem.indicators.column].all()
        )

    def rewritten(self, source: Problem) -> Problem:
        rows, switches, active = source.indicators
        lower, upper = source.row_lower.copy(), source.row_upper.copy()
        lower[rows], upper[rows] = -np.inf, np.inf
        problem = source.but(row_lower=lower, row_upper=upper, indicators=NO_INDICATORS)
        for sign, sides in ((1.0, source.row_upper[rows]), (-1.0, -source.row_lower[rows])):
            has = sides < np.inf
            body = sp.csr_array(sign * source.matrix[rows[has]])
            entries = body.tocoo()
            greatest = entries.data * np.where(entries.data > 0, source.upper[entries.col], source.lower[entries.col])
            if np.isinf(greatest).any():
                k = np.argmax(greatest)
                purpose = f"the big-M form of constraint {source.row_name(rows[has][entries.row[k]])}"
                raise missing_bound(source, entries.col[k], "upper" if entries.data[k] > 0 else "lower", purpose)
            M = np.maximum(np.bincount(entries.row, greatest, has.sum()) - sides[has], 0)
            switch = rows_of(source.n_columns, (switches[has], np.where(active[has], M, -M)))
            problem = problem.with_rows(body + switch, -np.inf, sides[has] + M * active[has])
        return problem
