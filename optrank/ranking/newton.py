"""Projected Newton on the ranking LP's objective, with each pair's hinge rounded off over a width (Huber)."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dpotrf, dtrtrs
from scipy.optimize import nnls

from optrank.errors import DataError
from optrank.formulations.ranking import RankingProblem
from optrank.formulations.ranking.cores import PIECE, for_pieces


class Newton:
    """An iterate.

    Attributes
    ----------
    alpha : ndarray
    pairs, band
        The pairs at its scores, and those on the rounded part of the hinge.
    u : ndarray
        The flows of the smoothed multipliers, which are within their bounds unless a step is `predicting`.
    work : ndarray
        The points that the last step could change.
    """

    def __init__(self, problem: RankingProblem, alpha: NDArray, width: float) -> None:
        self.problem, self.alpha, self.width, self.damping = problem, alpha.copy(), width, 0.0
        self._kernel = problem.kernel.blocks(problem.points, problem.points)
        self._select(np.flatnonzero(alpha))
        self._move_to(self._scores(alpha[self.work]))

    @property
    def objective(self) -> float:
        """Of the LP itself."""
        return float(self.alpha.sum()) + self.problem.C * self.pairs.loss

    @property
    def used(self) -> int:
        """The number of points with a weight."""
        return int(np.count_nonzero(self.alpha))

    @property
    def smoothing(self) -> float:
        """The part of the gap that the width causes, and that steps cannot remove."""
        return self.problem.C * self.pairs.loss - self.u[self.problem.positive].sum() + self.u @ self.pairs.scores

    def prices(self) -> NDArray:
        """Of the points in `work`."""
        return self.problem.signs[self.work] * (self.u @ self._columns)

    def resize(self, width: float, predicting: bool = False) -> None:
        """Change the width. If `predicting`, the next step assumes that the same pairs will be in the band."""
        self.width, self.predicting = width, predicting
        if not predicting:
            self.band = self.pairs.band(width)
        self.u = self.problem.C * self.band.pull(width)

    def step(self, entering: NDArray) -> NDArray:
        """One step over the points in use and some others. Returns their prices before it."""
        self._select(np.concatenate([np.flatnonzero(self.alpha), entering]))
        prices, alpha = self.prices(), self.alpha[self.work]
        direction = least_quadratic(self._hessian(), 1 - prices, alpha) - alpha if len(alpha) else alpha
        predicted = self.predicting
        if predicted:
            self.resize(self.width)
        size = self._search(self._scores(alpha), self._scores(direction), direction.sum())
        self.alpha[self.work] = np.maximum(alpha + size * direction, 0)
        # A short step met pairs that the band did not show, as when an outlier's score is free to run.
        if size == 1:
            self.damping = self.damping / 10 if self.damping > 1e-2 else 0.0
        elif size < 0.4 and not predicted:
            self.damping = min(max(3 * self.damping, 0.03), 10)
        return prices

    def _select(self, work: NDArray) -> None:
        """Evaluate the kernel's columns. Each is shifted to about 0, which changes no pair and keeps more digits."""
        n = len(self.alpha)
        self.work, self._columns = work, np.empty((n, len(work)))
        shift = self._kernel(slice(0, n, n // 20 + 1), work).mean(0) if len(work) else 0

        def fill(rows: slice) -> None:
            np.subtract(self._kernel(rows, work), shift, out=self._columns[rows])

        for_pieces(fill, n if len(work) else 0, 2 * PIECE // (len(work) + 1) + 64)

    def _scores(self, alpha: NDArray) -> NDArray:
        return self._columns @ (self.problem.signs[self.work] * alpha)

    def _hessian(self) -> NDArray:
        (n, m), signs, C = self._columns.shape, self.problem.signs[self.work], self.problem.C
        crowded = len(self.band) > 8 * n and n > 20 * m and not self.predicting
        band = self.pairs.band(self.width, coarse=True) if crowded else self.band
        damping = 0.0 if self.predicting else self.damping * np.abs(self.u).mean() * self.width / C
        return band.curvature(self._columns, damping) * np.outer(signs, signs * (C / self.width))

    def _move_to(self, scores: NDArray) -> None:
        self.pairs = self.problem.pairs(scores)
        self.resize(self.width)

    def _search(self, scores: NDArray, move: NDArray, cost: float) -> float:
        """Go along a direction until the slope has mostly gone. Returns the share of the direction taken."""
        slope, spread = cost - self.u @ move, np.ptp(move)
        if slope >= 0:
            return 0.0
        # With an empty band the quadratic model is flat, and its minimum absurdly far.
        size = longest = min(1.0, 10 * (1 + np.ptp(scores)) / spread) if spread else 1.0
        low, high, at_low, at_high = 0.0, longest, slope, 0.0
        for trials_left in reversed(range(40)):
            self._move_to(scores + size * move)
            now = cost - self.u @ move
            if (size == longest and now <= 0) or abs(now) < -0.3 * slope or not trials_left:
                break
            low, at_low, high, at_high = (size, now, high, at_high) if now < 0 else (low, at_low, size, now)
            size = low + (high - low) * min(max(at_low / (at_low - at_high), 0.2), 0.8)
        return size


def least_quadratic(H: NDArray, gradient: NDArray, at: NDArray) -> NDArray:
    """An ``x ≥ 0`` that minimizes ``gradient·(x - at) + ½ (x - at)ᵀ H (x - at)``, for a semidefinite `H`.

    Entries in use mostly stay so. Eliminating them leaves a small non-negative least-squares problem over the
    doubtful ones. If any of the others then turns negative, those that fell most become doubtful too, and new entries
    that stayed at 0 are left out: a later step can bring them back.
    """
    diagonal = np.abs(H.diagonal())
    if not diagonal.max() < 1e200:
        raise DataError("The kernel's values, the weights or C are too large to compute with: scale them down.")
    ridge = 1e-13 * (diagonal + diagonal.mean()) + 1e-30
    doubtful, kept = (at == 0) | (len(at) <= 60), np.ones(len(at), bool)
    while True:
        order = np.concatenate([np.flatnonzero(~doubtful), np.flatnonzero(doubtful & kept)])
        ordered, free = H[order].take(order, axis=1), np.count_nonzero(~doubtful)
        ordered.flat[:: len(order) + 1] += ridge[order]
        R, failed = dpotrf(ordered.T, overwrite_a=True)
        if failed:
            ridge *= 100
            continue
        x, target = np.zeros(len(at)), R @ at[order] - dtrtrs(R, gradient[order], trans=1)[0]
        if free < len(order):
            x[order[free:]] = nnls(R[free:, free:], target[free:], maxiter=50 * len(at))[0]
        if free:
            x[order[:free]] = dtrtrs(R[:free, :free], target[:free] - R[:free, free:] @ x[order[free:]])[0]
        if not (x < 0).any():
            return x
        doubtful |= x < at / 2
        kept &= (at > 0) | (x > 0)


def entering(problem: RankingProblem, alpha: NDArray, prices: NDArray) -> NDArray:
    """Some points priced above 1. The dearest are all neighbours, so take the dearest near each point in use too."""
    used, dear = np.flatnonzero(alpha), np.flatnonzero((prices > 1 + 1e-9) & (alpha == 0))
    if len(dear) <= 20 + len(used) // 2:
        return dear
    dear = dear[np.argsort(-prices[dear])]
    sites = problem.points[used] if len(used) > 5 else problem.points[:: len(alpha) // 30 + 1]
    cells = 2 * nearest(problem.points[dear], sites) + (problem.signs[dear] > 0)
    return np.union1d(dear[np.unique(cells, return_index=True)[1]], dear[:8])


def nearest(points: NDArray, sites: NDArray) -> NDArray:
    """For each point, the index of the nearest site, up to rounding."""
    closeness = points @ sites.T
    closeness -= np.einsum("ij,ij->i", sites, sites) / 2
    return closeness.argmax(1)
