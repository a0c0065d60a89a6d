"""The dual of the ranking LP over a thin band of pairs."""

import numpy as np
from numpy.typing import NDArray

from optrank.formulations.ranking.pairs import Band
from optrank.formulations.ranking.problem import RankingProblem
from optrank.model import Model, Result


class BandLP:
    """The dual with `λ` at its upper bound above the band and at 0 below it, and the price rows of some points only.

    Its variable is `lambda`, with an entry for each pair in the band.
    """

    def __init__(self, data: RankingProblem, band: Band) -> None:
        self.data, (self.i, self.j) = data, band.listed()
        self.fixed = data.C * band.above()
        self.upper = data.C * data.weights[self.i] * data.weights[self.j]
        self.rows: dict[str, NDArray] = {}
        self.model = Model("ranking (band)")
        self.model.needs_duals = True
        lam = self.model.variable("lambda", len(self.upper), lower=0, upper=self.upper)
        self.model.maximize(lam.sum() + self.fixed[data.positive].sum())

    def limit_prices(self, points: NDArray) -> None:
        """Add the rows ``y_l (Kᵀu)_l ≤ 1`` of these points."""
        G, name = self.data.columns(points), f"prices {len(self.rows)}"
        self.model.constrain(name, (G[self.i] - G[self.j]).T @ self.model["lambda"] <= 1 - self.fixed @ G)
        self.rows[name] = points

    def alpha(self, result: Result) -> NDArray:
        """`α`, from the duals of the price rows."""
        alpha = np.zeros(len(self.data))
        for name, points in self.rows.items():
            alpha[points] = np.maximum(result.dual(name), 0)
        return alpha

    def flows(self, result: Result) -> NDArray:
        """`u`, over all pairs."""
        lam, n = np.clip(result["lambda"], 0, self.upper), len(self.data)
        return self.fixed + np.bincount(self.i, lam, n) - np.bincount(self.j, lam, n)
