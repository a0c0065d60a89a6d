"""Splitting one column's categories into clusters."""

from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray


def segments(values: NDArray, weights: NDArray, count: int) -> NDArray:
    """The best split of a sequence into at most `count` runs, by weighted squared distance from each run's mean."""
    size = len(values)
    mass, moment = (np.append(0, np.cumsum(terms)) for terms in (weights, weights * (values - values.mean())))

    def explained(begin: Any, end: Any) -> NDArray:
        return (moment[end] - moment[begin]) ** 2 / np.maximum(mass[end] - mass[begin], 1e-300)

    places = np.arange(size + 1)
    best, begins = explained(0, places), []
    for run in range(1, count):
        following, begin = np.zeros(size + 1), np.zeros(size + 1, int)
        for end in places if run < count - 1 else [size]:
            totals = best[: end + 1] + explained(places[: end + 1], end)
            begin[end] = end - totals[::-1].argmax()
            following[end] = totals[begin[end]]
        best = following
        begins.append(begin)
    cuts = [size]
    for begin in reversed(begins):
        cuts.append(begin[cuts[-1]])
    return np.searchsorted(np.unique(cuts), places[:-1], side="right") - (0 in cuts)


def kmeans(values: NDArray, weights: NDArray, count: int) -> NDArray:
    """Exact k-means in one dimension. Clusters are numbered from the lowest values."""
    distinct, inverse = np.unique(values, return_inverse=True)
    return segments(distinct, np.bincount(inverse, weights), count)[inverse]


def cheapest(costs: NDArray, chain: int) -> NDArray:
    """The cluster of least cost for each category, with the first `chain` categories in contiguous clusters."""
    labels = costs.argmin(1)
    if chain:
        count = costs.shape[1]
        # With many clusters, only the order in which they are cheapest along the chain is tried.
        orders = permutations(range(count)) if count <= 3 else [np.argsort(costs[:chain].argmin(0)), range(count)]
        labels[:chain] = min((_runs(costs[:chain], np.array(order)) for order in orders), key=lambda run: run[0])[1]
    return labels


def _runs(costs: NDArray, order: NDArray) -> tuple[float, NDArray]:
    """The least cost of visiting the clusters in this order, some perhaps not at all, and its labels."""
    totals = np.vstack([np.zeros(len(order)), np.cumsum(costs[:, order], axis=0)]).T
    best, entering = totals[0], []
    for total in totals[1:]:
        entering.append(best - total)
        best = total + np.minimum.accumulate(entering[-1])
    labels, end = np.full(len(costs), order[-1]), len(costs)
    for cluster, entry in zip(order[-2::-1], reversed(entering), strict=True):
        end = entry[: end + 1].argmin()
        labels[:end] = cluster
    return best[-1], labels
