"""The ranking LP as data: its objective at any `α`, and its bound from any `λ`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from optrank.errors import DataError
from optrank.formulations.ranking.kernels import Kernel, check_positive
from optrank.formulations.ranking.pairs import Pairs

FULL, REDUCED = "ranking", "reduced ranking"


def check_points(X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> tuple[NDArray, NDArray, NDArray]:
    """A matrix of finite numbers, and each row's sign and weight."""
    from optrank.features import as_table, check_rows  # deferred, since it loads pandas

    table = as_table(X)
    try:
        points = np.array(table, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise DataError(f"X must hold numbers only ({error}). LPRanker takes categories too.") from None
    if not np.isfinite(points).all():
        row, column = np.argwhere(~np.isfinite(points))[0]
        raise DataError(f"X has a value that is NaN or infinite in row {row}, column {column}.")
    if np.abs(points).max() > 1e100:
        raise DataError("X has values too large for their distances to be computed: scale it.")
    return points, *check_rows(len(points), y, sample_weight)[1:]


def default_C(signs: NDArray, weights: NDArray) -> float:
    """3 over the weight of the smaller class."""
    return 3 / min(weights[signs > 0].sum(), weights[signs < 0].sum())


@dataclass(frozen=True, eq=False)
class RankingProblem:
    """``min Σ α_l + C Σ w_i w_j max(0, 1 - f(x_i) + f(x_j))`` over ``α ≥ 0``, where ``f(x) = Σ y_l α_l k(x, x_l)``.

    Attributes
    ----------
    points : ndarray of shape (n, features)
    signs : ndarray of shape (n,)
        The labels `y`: +1 or -1.
    weights : ndarray of shape (n,)
        The weights `w`, all positive.
    C : float
    kernel : Kernel
    name : str
        "ranking", or "reduced ranking" when the points are the centres of a clustering.
    """

    points: NDArray
    signs: NDArray
    weights: NDArray
    C: float
    kernel: Kernel
    name: str = FULL

    def __post_init__(self) -> None:
        check_positive("C", self.C)
        if not self.weights.all():
            raise DataError(f"Row {self.weights.argmin()} has weight 0: leave it out, as LPRanker does.")

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def positive(self) -> NDArray:
        """The indices of the positive points."""
        return np.flatnonzero(self.signs > 0)

    @cached_property
    def negative(self) -> NDArray:
        """The indices of the negative points."""
        return np.flatnonzero(self.signs < 0)

    def columns(self, which: NDArray | slice = slice(None)) -> NDArray:
        """``y_l k(x_i, x_l)`` for every point `i` and the chosen `l`: the matrix that takes `α` to the scores."""
        return self.kernel(self.points, self.points[which]) * self.signs[which]

    def penalties(self) -> NDArray:
        """``C w_i w_j``, with a row for each positive and a column for each negative."""
        return self.C * np.outer(self.weights[self.positive], self.weights[self.negative])

    def flows(self, multipliers: NDArray) -> NDArray:
        """`u` from such a matrix `λ`: ``Σ_j λ_ij`` for a positive `i`, and ``-Σ_i λ_ij`` for a negative `j`."""
        u = np.empty(len(self))
        u[self.positive], u[self.negative] = multipliers.sum(1), -multipliers.sum(0)
        return u

    def scores(self, alpha: NDArray) -> NDArray:
        """`f` at every point."""
        used = np.flatnonzero(alpha)
        return self.kernel.times(self.points, self.points[used], (self.signs * alpha)[used])

    def pairs(self, scores: NDArray) -> Pairs:
        """The pairs at these scores."""
        return Pairs(scores, self.weights, self.positive, self.negative)

    def objective(self, alpha: NDArray) -> float:
        """The objective, which is an upper bound on the optimum for any ``α ≥ 0``."""
        return float(alpha.sum()) + self.C * self.pairs(self.scores(alpha)).loss

    def bound(self, u: NDArray, prices: NDArray | None = None) -> float:
        """A lower bound on the optimum from any ``0 ≤ λ_ij ≤ C w_i w_j``, scaled down until it is dual feasible.

        Parameters
        ----------
        u : ndarray of shape (n,)
            The `flows` of `λ`.
        prices : ndarray of shape (n,), optional
            ``y_l (Kᵀu)_l``, if already known.
        """
        prices = u @ self.columns() if prices is None else prices
        return float(u[self.positive].sum() / max(1, prices.max()))

    def pruned(self, alpha: NDArray, tolerance: float) -> NDArray:
        """`α` without as many of its smallest entries as can go for this relative rise in the objective."""
        smallest, ceiling = np.argsort(alpha), self.objective(alpha) * (1 + tolerance)
        low, high = int(np.count_nonzero(alpha == 0)), len(alpha) + 1
        middle = low + 1  # a vertex has nothing to lose, which one trial shows
        while high - low > 1:
            trial = alpha.copy()
            trial[smallest[:middle]] = 0
            alpha, low, high = (trial, middle, high) if self.objective(trial) <= ceiling else (alpha, low, middle)
            middle = (low + high) // 2
        return alpha
