"""Projected Newton on the ranking LP's objective, with each pair's hinge rounded off over a width (Huber)."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dpotrf, dtrtrs
from scipy.optimize import nnls

from optrank.errors import DataError
from optrank.formulations.ranking import RankingProblem
from optrank.formulations.ranking.cores import PIECE, for_pieces

MOST_TURNS, REDUCTION = 8, 0.01  # a step ends once this share of its violation is left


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
        self._room: NDArray = np.empty(0)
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

    @property
    def turns(self) -> int:
        """The most that a step takes. They pay off where there are many points for each one in `work`."""
        return min(max(len(self.alpha) // (10 * len(self.work) + 300), 1), MOST_TURNS)

    def prices(self) -> NDArray:
        """Of the points in `work`."""
        return self.problem.signs[self.work] * (self.u @ self._columns)

    def resize(self, width: float, predicting: bool = False) -> None:
        """Change the width. If `predicting`, the next step assumes that the same pairs will be in the band."""
        self.width, self.predicting = width, predicting
        if not predicting:
            self.band = self.pairs.band(width)
        self.u = self.problem.C * self.band.pull(width)

    def step(self, entering: NDArray, tolerance: float) -> NDArray:
        """Nearly minimize over the points in use and some others. Returns their prices before the step.

        Kernel columns and a Hessian cost far more than a gradient, so each serves several turns, updated by BFGS.
        A turn that is cut short shows that the Hessian no longer fits, and is the last.
        """
        self._select(np.concatenate([np.flatnonzero(self.alpha), entering]))
        before = prices = self.prices()
        if not len(prices):
            self.resize(self.width)
            return before
        H, enough = self._hessian(), max(REDUCTION * self._violation(prices), tolerance)
        for turn in range(turns := self.turns):
            alpha, predicted = self.alpha[self.work], self.predicting
            direction = least_quadratic(H, 1 - prices, alpha) - alpha
            if predicted:
                self.resize(self.width)
                prices = self.prices()
            size = self._search(self._scores(alpha), self._scores(direction), direction.sum())
            self.alpha[self.work] = np.maximum(alpha + size * direction, 0)
            if turn == 0:
                self._damp(size, predicted)
            if size < 0.1 or turn == turns - 1:
                break
            earlier, prices = prices, self.prices()
            if self._violation(prices) <= enough:
                break
            bfgs(H, size * direction, earlier - prices)
        return before

    def _violation(self, prices: NDArray) -> float:
        """How far the points in `work` are from their optimum: none priced above 1, and none in use below it."""
        return np.where(self.alpha[self.work] > 0, np.abs(prices - 1), prices - 1).max()

    def _damp(self, size: float, predicted: bool) -> None:
        """A short step met pairs that the band did not show, as when an outlier's score is free to run."""
        if size == 1:
            self.damping = self.damping / 10 if self.damping > 1e-2 else 0.0
        elif size < 0.4 and not predicted:
            self.damping = min(max(3 * self.damping, 0.03), 10)

    def _select(self, work: NDArray) -> None:
        """Evaluate the kernel's columns. Each is shifted to about 0, which changes no pair and keeps more digits."""
        n = len(self.alpha)
        if len(self._room) < n * len(work):  # fresh pages cost as much as the kernel does, so reuse them
            self._room = np.empty(n * (len(work) + len(work) // 2))
        self.work, self._columns = work, self._room[: n * len(work)].reshape(n, len(work))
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


def bfgs(H: NDArray, move: NDArray, change: NDArray) -> None:
    """Make `H` agree with the gradient's change over a move, unless that would leave it nearly flat there."""
    expected = H @ move
    if move @ change > 0.1 * (move @ expected) > 0:
        H += np.outer(change, change / (move @ change)) - np.outer(expected, expected / (move @ expected))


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
