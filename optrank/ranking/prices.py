"""The price ``y_l (Kᵀu)_l`` of every point, without the kernel matrix. A point priced above 1 should enter."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dpstrf, dtrtri

from optrank.formulations.ranking import Kernel, RankingProblem
from optrank.formulations.ranking.cores import for_pieces, in_pieces
from optrank.formulations.ranking.problem import default_C

FEW_POINTS = 800  # up to here, the kernel matrix is about as small as a useful factor of it
MOST_RANK, MOST_ENTRIES = 500, 100_000_000
ENOUGH = 1e-2  # the share of the kernel's typical length that the factor may leave out, at the default C
PIVOTS, TILE, SPAN = 50, 256, 2048

Stopped: TypeAlias = Callable[[], bool]


class Prices:
    """Estimates from a low-rank factor, and proofs that evaluate the kernel only for the points in doubt.

    With ``K = FᵀF + E`` and `E` semidefinite, ``|(E v)_l| ≤ √E_ll Σ_i √E_ii |v_i|``. The answers hold for any `C` and
    weights, so one object serves a whole path.
    """

    def __init__(self, problem: RankingProblem, stopped: Stopped) -> None:
        self.points, self.signs, self.kernel = points, _, kernel = problem.points, problem.signs, problem.kernel
        self.C, self.whole = problem.C, kernel(points, points) if len(points) <= FEW_POINTS else None
        if self.whole is None:
            larger = max(1, problem.C / default_C(problem.signs, problem.weights))  # and so are u and the errors
            self.factor, self.residual = low_rank(points, kernel, ENOUGH / np.sqrt(larger), stopped)
            self.anchor, self.error_at_anchor = np.zeros((2, len(points)))  # u and E u, when all were last priced
            self.correction = np.zeros(len(points))  # each estimate's error when its point was last priced
            self.u = self.modelled = np.zeros(len(points))

    def rescale(self, C: float) -> None:
        """Move to another `C`. The multipliers grow about in proportion, and so do the errors learnt from them."""
        ratio, self.C = C / self.C, C
        if self.whole is None:
            self.anchor, self.error_at_anchor = ratio * self.anchor, ratio * self.error_at_anchor
            self.correction *= ratio

    def estimate(self, u: NDArray) -> NDArray:
        """Prices good enough to choose entering points by."""
        if self.whole is not None:
            return self.signs * (u @ self.whole)
        if u is not self.u:
            F, n = self.factor, len(u)
            image = sum(in_pieces(lambda span: F[:, span] @ u[span], n, 2 * SPAN))
            product = np.concatenate(list(in_pieces(lambda span: image @ F[:, span], n, 2 * SPAN)))
            self.u, self.modelled = u, product + self.residual * u
        return self.signs * (self.modelled + self.correction)

    def learn(self, points: NDArray, prices: NDArray) -> None:
        """Correct later estimates by some true prices at the `u` last estimated."""
        if self.whole is None:
            self.correction[points] = self.signs[points] * prices - self.modelled[points]

    def prove(self, u: NDArray, budget: float, stopped: Stopped) -> NDArray | None:
        """Prices that are exact wherever they may exceed 1. None if stopped, or past a budget of kernel evaluations."""
        prices, n, active = self.estimate(u), len(u), float(np.count_nonzero(u))
        if self.whole is not None:
            return prices
        factored, spread = self.modelled - self.residual * u, np.sqrt(self.residual)
        ceiling = self.signs * (factored + self.error_at_anchor) + spread * (spread @ np.abs(u - self.anchor))
        doubtful = ceiling > 1
        cost, cost_of_all = active * int(doubtful.sum()), active * (n - active / 2)
        if everything := cost > cost_of_all or not self.kernel.semidefinite:
            doubtful, cost = np.ones(n, bool), cost_of_all
        if cost > budget or (exact := self._product(u, doubtful, stopped)) is None:
            return None
        if everything:
            self.anchor, self.error_at_anchor = u, exact - factored
        prices = np.where(doubtful, self.signs * exact, np.minimum(prices, ceiling))
        self.learn(doubtful, prices[doubtful])
        return prices

    def _product(self, u: NDArray, wanted: NDArray, stopped: Stopped) -> NDArray | None:
        """`Kᵀu` where wanted, tile by tile. Among points that are both wanted and in `u`, a tile serves twice."""
        both, product = np.flatnonzero(wanted & (u != 0)), np.zeros(len(u))
        if not wanted.any() or not u.any():
            return product
        rows = np.concatenate([both, np.flatnonzero(~wanted & (u != 0))])
        columns = np.concatenate([both, np.flatnonzero(wanted & (u == 0))])
        mirrored = len(both) // TILE * TILE if self.kernel.semidefinite else 0
        block, v = self.kernel.blocks(self.points[rows], self.points[columns]), u[rows]

        def strip(these: slice) -> NDArray:
            i, sums = these.start, np.zeros(len(columns))
            for j in range(i if i < mirrored else 0, 0 if stopped() else len(columns), TILE):
                those = slice(j, j + TILE)
                tile = block(these, those)
                sums[those] += v[these] @ tile
                if i < j < mirrored:
                    sums[these] += tile @ v[those]
            return sums

        product[columns] = sum(in_pieces(strip, len(rows), TILE))
        return None if stopped() else product


def low_rank(points: NDArray, kernel: Kernel, enough: float, stopped: Stopped) -> tuple[NDArray, NDArray]:
    """A partial Cholesky factor of the kernel matrix, and the diagonal that it leaves.

    Pivots are drawn in blocks, in proportion to that diagonal, which finds outliers as well as crowds.
    """
    n, block, random = len(points), kernel.blocks(points, points), np.random.default_rng(0)
    diagonal = np.abs(kernel.diagonal(points))
    factor, residual, rank = np.empty((min(MOST_RANK, n // 10, MOST_ENTRIES // n), n)), diagonal.copy(), 0

    def extend(span: slice) -> None:
        rows = inverse @ (block(pivots, span) - known.T @ factor[:rank, span])
        factor[rank : rank + len(rows), span] = rows
        residual[span] = np.maximum(residual[span] - np.einsum("ij,ij->j", rows, rows), 0)

    while rank < len(factor) and np.sqrt(residual).sum() > enough * np.sqrt(diagonal).sum() and not stopped():
        drawn = np.argpartition(-residual / random.exponential(size=n), 2 * PIVOTS)[: 2 * PIVOTS]
        known = factor[:rank, drawn]
        R, order, found, _ = dpstrf(block(drawn, drawn) - known.T @ known, tol=1e-5 * residual.max())
        if not (found := min(found, PIVOTS, len(factor) - rank)):
            break
        chosen = order[:found] - 1
        pivots, known, inverse = drawn[chosen], known[:, chosen], dtrtri(np.triu(R[:found, :found]))[0].T
        for_pieces(extend, n, SPAN)
        rank += found
    return factor[:rank], residual + 1e-9 * diagonal  # which covers the factor's rounding errors
