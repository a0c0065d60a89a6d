"""The product of a binary `z` and a variable `l <= x <= u` as a new variable `w`, exactly:

    l z <= w <= u z        x - u (1 - z) <= w <= x - l (1 - z)

`z * z` is `z`. Only terms that are not convex as they stand are rewritten.
"""

import numpy as np

from optrank.model import Problem

from ..backend import Backend
from .bridge import Bridge, missing_bound, rows_of, with_terms, without_products


def _rewritable(problem: Problem) -> np.ndarray:
    forms, binary = problem.forms, problem.binary
    return (binary[forms.first] | binary[forms.second]) & ~forms.convex


class BinaryProducts(Bridge):
    name = "binary products as rows"

    @classmethod
    def needed(cls, problem: Problem, backend: type[Backend]) -> bool:
        wanted = "MINLP" not in backend.classes and "MILP" in backend.classes
        return wanted and problem.model_class == "MINLP" and bool(_rewritable(problem).any())

    def rewritten(self, source: Problem) -> Problem:
        forms, n, terms = source.forms, source.n_columns, _rewritable(source)
        first, second = forms.first[terms].astype(np.int64), forms.second[terms]
        distinct = first != second
        pairs, pair = np.unique((first * n + second)[distinct], return_inverse=True)
        i, j = np.divmod(pairs, n)
        self.z = z = np.where(source.binary[i], i, j)
        self.x = x = i + j - z
        l, u, w = source.lower[x], source.upper[x], n + np.arange(len(pairs))
        for side, bounds in (("lower", l), ("upper", u)):
            if np.isinf(bounds).any():
                k = np.argmax(abs(bounds))
                raise missing_bound(
                    source, x[k], side, f"the linear form of its product with {source.column_name(z[k])}"
                )

        columns = first.copy()
        columns[distinct] = w[pair]
        problem = without_products(source, terms).with_columns(np.minimum(l, 0), np.maximum(u, 0))
        problem = with_terms(problem, forms.row[terms], columns, forms.value[terms])
        width = problem.n_columns
        problem = problem.with_rows(rows_of(width, (w, 1), (z, -u)), -np.inf, 0)
        problem = problem.with_rows(rows_of(width, (w, 1), (z, -l)), 0, np.inf)
        problem = problem.with_rows(rows_of(width, (w, 1), (x, -1), (z, -l)), -np.inf, -l)
        return problem.with_rows(rows_of(width, (w, 1), (x, -1), (z, -u)), -u, np.inf)

    def forward(self, point: np.ndarray) -> np.ndarray:
        return np.concatenate([point, point[self.z] * point[self.x]])
