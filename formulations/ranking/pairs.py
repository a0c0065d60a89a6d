"""Sums over all pairs of a positive and a negative point, from one sort and prefix sums."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from optrank.formulations.ranking.cores import PIECE, in_pieces


def prefix(values: NDArray) -> NDArray:
    """Running totals along the first axis, starting from 0."""
    totals = np.zeros((len(values) + 1, *values.shape[1:]))
    np.add.accumulate(values, out=totals[1:])
    return totals


def ranges(ends: NDArray, sizes: NDArray) -> NDArray:
    """Each ``range(end - size, end)``, one after another."""
    return np.arange(sizes.sum()) + (ends - sizes.cumsum()).repeat(sizes)


def segment_sums(G: NDArray, order: NDArray, weights: NDArray, cuts: NDArray) -> NDArray:
    """The weighted sums of the rows `G[order]` from each cut to the next."""
    span = slice(cuts[0], cuts[-1])
    return csr_array((weights[span], order[span], cuts - cuts[0]), shape=(len(cuts) - 1, len(G))) @ G


def gram(G: NDArray, weights: NDArray) -> NDArray:
    """``Gᵀ diag(weights) G``."""
    if len(kept := np.flatnonzero(weights > 1e-12 * weights.max(initial=0))) < len(G) / 2:
        G, weights = G[kept], weights[kept]

    def part(rows: slice) -> NDArray:
        scaled = G[rows] * np.sqrt(weights[rows, None])
        return scaled.T @ scaled

    width = G.shape[1]
    return sum(in_pieces(part, len(G), max(2 * PIECE // width, width)), np.zeros((width, width)))


class Pairs:
    """The pairs at given scores, none of them listed. A pair's shortfall is ``t = 1 - s_i + s_j``.

    Attributes
    ----------
    p, n : ndarray
        The positive and the negative points, each by rising score.
    a, b : ndarray
        Their scores, shifted so that ``t = b - a``.
    """

    def __init__(self, scores: NDArray, weights: NDArray, positive: NDArray, negative: NDArray) -> None:
        self.scores, self.weights = scores, weights
        self.p, self.n = positive[scores[positive].argsort()], negative[scores[negative].argsort()]
        a, b = scores[self.p] - 1, scores[self.n]
        origin = (a[0] + b[-1]) / 2  # amid the scores that overlap, where the sums then keep most digits
        self.a, self.b = a - origin, b - origin
        self.wa, self.wb = weights[self.p], weights[self.n]
        # Summed from the top, so that the many negatives in no violated pair add no rounding error.
        self.weight_from = prefix(self.wb[::-1])[::-1]
        self.score_from = prefix((self.wb * self.b)[::-1])[::-1]

    @cached_property
    def loss(self) -> float:
        """``Σ w_i w_j max(0, t_ij)``."""
        violated = self.b.searchsorted(self.a, "right")
        return float(self.wa @ (self.score_from[violated] - self.a * self.weight_from[violated]))

    def band(self, width: float, coarse: bool = False) -> "Band":
        """The pairs with ``-width/2 < t ≤ width/2``. If coarse, positives of close scores are treated alike."""
        a = np.round(self.a * (4 / width)) * (width / 4) if coarse else self.a
        return Band(self, self.b.searchsorted(a - width / 2, "right"), self.b.searchsorted(a + width / 2, "right"))

    def by_point(self, positive: NDArray, negative: NDArray) -> NDArray:
        """Values for the sorted positives and negatives, in the order of the points."""
        values = np.empty(len(self.scores))
        values[self.p], values[self.n] = positive, negative
        return values


class Band:
    """Each positive's pairs in three runs of the sorted negatives: below `first`, the band, and above from `last`."""

    def __init__(self, pairs: Pairs, first: NDArray, last: NDArray) -> None:
        self.pairs, self.first, self.last = pairs, first, last

    def __len__(self) -> int:
        return int((self.last - self.first).sum())

    def listed(self) -> tuple[NDArray, NDArray]:
        """The positive and the negative point of each pair in the band."""
        sizes = self.last - self.first
        return self.pairs.p.repeat(sizes), self.pairs.n[ranges(self.last, sizes)]

    def above(self) -> NDArray:
        """For each point, ``Σ w_i w_j`` over its pairs above the band, negated for a negative."""
        pairs = self.pairs
        return pairs.by_point(pairs.wa * pairs.weight_from[self.last], -pairs.wb * self._reached(self.last, pairs.wa))

    def pull(self, width: float) -> NDArray:
        """As `above`, adding a share ``½ + t / width`` of each pair in the band: minus the smoothed loss's gradient."""
        pairs = self.pairs
        a, (of_positive, of_negative) = pairs.a - width / 2, self._partners
        positive = (pairs.score_from[self.first] - pairs.score_from[self.last] - a * of_positive) / width
        negative = (pairs.b * of_negative - self._spread(pairs.wa * a)) / width
        return self.above() + pairs.by_point(pairs.wa * positive, -pairs.wb * negative)

    def curvature(self, G: NDArray, damping: float = 0.0) -> NDArray:
        """``Σ w_i w_j (G_i - G_j)ᵀ (G_i - G_j) + damping GᵀG`` over the band, where `G` has a row for each point."""
        pairs = self.pairs
        partners = np.abs(pairs.by_point(*self._partners))
        if len(self) <= 2 * np.count_nonzero(partners > 1e-9 * partners.max()) and not damping:  # few pairs a point
            i, j = self.listed()
            return gram(G[i] - G[j], pairs.weights[i] * pairs.weights[j])
        # Positives with the same run share their sum over it, and runs are made of few segments.
        starts = np.flatnonzero(np.diff(self.first + self.last, prepend=-1))
        cuts, places = np.unique([self.first[starts], self.last[starts]], return_inverse=True)
        first, last = places.reshape(2, -1)
        totals = prefix(segment_sums(G, pairs.n, pairs.wb, cuts))
        cross = segment_sums(G, pairs.p, pairs.wa, np.append(starts, len(pairs.p))).T @ (totals[last] - totals[first])
        return gram(G, pairs.weights * partners + damping) - cross - cross.T

    @cached_property
    def _partners(self) -> tuple[NDArray, NDArray]:
        """For each sorted positive and negative, the weight of its partners in the band."""
        return self.pairs.weight_from[self.first] - self.pairs.weight_from[self.last], self._spread(self.pairs.wa)

    def _spread(self, values: NDArray) -> NDArray:
        """For each sorted negative, the sum of the values of its partners in the band."""
        size = len(self.pairs.b) + 1
        return (np.bincount(self.first, values, size) - np.bincount(self.last, values, size))[:-1].cumsum()

    def _reached(self, places: NDArray, values: NDArray) -> NDArray:
        """For each sorted negative, the sum of the values of the positives whose place is at or before it."""
        return np.bincount(places, values, len(self.pairs.b) + 1)[:-1].cumsum()
