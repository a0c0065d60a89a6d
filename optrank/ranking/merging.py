"""The rules of local clustering, and merging past them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

STEP = np.dtype([("distance", float), ("i", np.intp), ("j", np.intp)])  # i < j; steps compare in this order of fields


@dataclass
class Centres:
    """Centres, each in the place of its lowest point. One that was merged into another has weight 0."""

    points: NDArray
    signs: NDArray
    weights: NDArray
    flagged: NDArray

    @classmethod
    def of(cls, points: NDArray, signs: NDArray, weights: NDArray) -> Self:
        return cls(points.copy(), signs, weights.copy(), np.zeros(len(points), bool))

    def __getitem__(self, which: NDArray) -> "Centres":
        return Centres(self.points[which], self.signs[which], self.weights[which], self.flagged[which])

    def eligible(self, i: NDArray, j: NDArray) -> NDArray:
        """Of one class with neither flagged, or of both classes with at least one unflagged."""
        a, b = self.flagged[i], self.flagged[j]
        barred = np.where(self.signs[i] == self.signs[j], a | b, a & b)
        return ~barred & (self.weights[i] > 0) & (self.weights[j] > 0)

    def distances(self, i: NDArray, j: NDArray) -> NDArray:
        return np.sqrt(((self.points[i] - self.points[j]) ** 2).sum(1))

    def alike(self, steps: NDArray) -> NDArray:
        """Which steps are within one class, and so merge."""
        return self.signs[steps["i"]] == self.signs[steps["j"]]

    def flag(self, i: NDArray, j: NDArray) -> None:
        self.flagged[i] = self.flagged[j] = True

    def merge(self, i: NDArray, j: NDArray) -> None:
        """Move each `i` to its weighted mean with `j`, which is gone."""
        wi, wj = self.weights[i, None], self.weights[j, None]
        self.points[i] = (wi * self.points[i] + wj * self.points[j]) / (wi + wj)
        self.weights[i] += self.weights[j]
        self.weights[j] = 0


def steps_of(distance: NDArray, i: NDArray, j: NDArray) -> NDArray:
    """Pairs as an array of `STEP`."""
    steps = np.empty(len(i), STEP)
    steps["distance"], steps["i"], steps["j"] = distance, np.minimum(i, j), np.maximum(i, j)
    return steps


def in_order(steps: NDArray) -> NDArray:
    """The permutation that sorts steps, many times faster than sorting their records."""
    return np.lexsort((steps["j"], steps["i"], steps["distance"]))


def further(centres: Centres, size: int) -> NDArray:
    """Merges past the flags, until `size` centres are left.

    Each round joins the neighbours of one class that are each other's cheapest partner by Ward's criterion, the
    cheaper half of them first. The rounds do not depend on `size`, so smaller clusterings nest in larger ones.
    """
    rounds = []
    while (excess := np.count_nonzero(centres.weights) - size) > 0:
        i, j = np.hstack([_neighbours(centres, sign) for sign in (-1, 1)])
        pairs = steps_of(centres.distances(i, j), i, j)
        cost = pairs["distance"] ** 2 / (1 / centres.weights[i] + 1 / centres.weights[j])
        pairs = pairs[np.lexsort((pairs["j"], pairs["i"], cost))]
        firsts = np.unique(np.column_stack([pairs["i"], pairs["j"]]), return_index=True)[1] // 2
        chosen, votes = np.unique(firsts, return_counts=True)
        merges = pairs[chosen[(votes == 2) & (chosen <= np.median(firsts))][:excess]]
        centres.merge(merges["i"], merges["j"])
        rounds.append(merges)
    return np.concatenate(rounds)


def _neighbours(centres: Centres, sign: int) -> NDArray:
    """Pairs of each centre of a class with its nearest few, as two rows."""
    members = np.flatnonzero((centres.signs == sign) & (centres.weights > 0))
    points, count = centres.points[members], min(9, len(members))
    pairs = np.array([members.repeat(count), members[KDTree(points).query(points, count)[1].ravel()]])
    return pairs[:, pairs[0] != pairs[1]]
