"""Rows and columns in a random order: the same problem, on which a solver may take another path."""

import numpy as np

from optrank.model import Problem, Products
from optrank.model.problem import Indicators
from optrank.model.result import Basis

from .bridge import Bridge


class Permutation(Bridge):
    name = "permuted"

    def __init__(self, source: Problem, seed: int) -> None:
        random = np.random.default_rng(seed)
        self.columns, self.rows = random.permutation(source.n_columns), random.permutation(source.n_rows)
        self.new_column, self.new_row = np.argsort(self.columns), np.argsort(self.rows)
        super().__init__(source)

    def rewritten(self, source: Problem) -> Problem:
        def moved(terms: Products, rows: np.ndarray | None) -> Products:
            factors = self.new_column[terms.first], self.new_column[terms.second]
            return Products.collected(rows, *factors, terms.value, source.n_columns) if terms else terms

        rows, switches, active = source.indicators
        order = np.argsort(self.new_row[rows])
        return source.but(
            **{name: getattr(source, name)[self.columns] for name in ("cost", "lower", "upper", "integer")},
            matrix=source.matrix[self.rows][:, self.columns].sorted_indices(),
            row_lower=source.row_lower[self.rows],
            row_upper=source.row_upper[self.rows],
            quadratic=moved(source.quadratic, None),
            products=moved(source.products, self.new_row[source.products.row]),
            indicators=Indicators(self.new_row[rows][order], self.new_column[switches][order], active[order]),
        )

    def forward(self, point: np.ndarray) -> np.ndarray:
        return point[self.columns]

    def back(self, columns: np.ndarray) -> np.ndarray:
        return columns[self.new_column]

    def rows_back(self, rows: np.ndarray) -> np.ndarray:
        return rows[self.new_row]

    def basis_forward(self, basis: Basis) -> Basis:
        return Basis(basis.columns[self.columns], basis.rows[self.rows])
