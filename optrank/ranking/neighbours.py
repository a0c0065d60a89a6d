"""Finding the eligible pairs of centres within a distance, on k-d trees."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from optrank.ranking.merging import Centres, in_order, steps_of

UNFLAGGED = 0  # the other two kinds of centre are the flagged of either sign


def above(distance: float) -> float:
    """A little more, since a tree's distances can differ from ours by rounding."""
    return distance * (1 + 1e-9) + 1e-150


def below(distance: Any) -> Any:
    """A little less, likewise."""
    return distance * (1 - 1e-9)


class Neighbours:
    """Trees over the centres, and a record of which centres cannot have a near partner.

    Attributes
    ----------
    reach : ndarray
        Of every eligible pair, the centre that moved last has a reach of at most their distance.
    place : ndarray
        Each centre's place in an order that keeps neighbours together, which makes queries several times faster.
    """

    def __init__(self, centres: Centres, threads: int) -> None:
        self.centres, self.threads = centres, threads
        self._order = self.tree(centres.points).indices
        self.place = self._order.argsort()
        self._moved = np.zeros(len(self.place), bool)
        self._members: dict[int, NDArray] = {}
        self._trees: dict[int, KDTree] = {}
        self._plant()
        tree = self._trees[UNFLAGGED]
        self.reach = below(tree.query(tree.data, [2], workers=threads)[0][self.place, 0])

    @staticmethod
    def tree(points: NDArray) -> KDTree:
        """A tree that is quick to build."""
        return KDTree(points, leafsize=48, compact_nodes=False, balanced_tree=False)

    def update(self, moved: NDArray, reach: float) -> None:
        """Follow a phase, in which some centres moved and none was left with a partner within `reach`."""
        self.reach[moved], self._moved[moved] = reach, True
        self.reach[(self.centres.weights == 0) | (self.centres.flagged & ~self._moved)] = np.inf
        self._order = self._order[self.centres.weights[self._order] > 0]
        self._plant()

    def pairs(self, radius: float) -> NDArray:
        """Every eligible pair within the radius, as sorted steps. Some may be there twice."""
        centres, due = self.centres, self._order[self.reach[self._order] <= radius]
        horizon = above(radius) * 2 ** (1 / centres.points.shape[1])  # twice the volume, to ask again less often
        asker, j, distance = self.near(centres.points[due], centres.signs[due], centres.flagged[due], horizon)
        eligible = (due[asker] != j) & centres.eligible(due[asker], j)
        i, j, distance = due[asker[eligible]], j[eligible], below(distance[eligible])
        self.reach[due] = below(horizon)
        np.minimum.at(self.reach, i, distance)
        i, j = i[distance <= radius], j[distance <= radius]
        pairs = steps_of(centres.distances(i, j), i, j)
        pairs = pairs[pairs["distance"] <= radius]
        return pairs[in_order(pairs)]

    def near(self, points: NDArray, signs: NDArray, flagged: NDArray, radius: float) -> tuple[NDArray, ...]:
        """As `within`, over the centres whose kind could make them partners of these."""
        found = []
        for kind, tree in self._trees.items():
            askers = np.arange(len(points)) if kind == UNFLAGGED else np.flatnonzero(~flagged & (signs != kind))
            asker, place, distance = within(tree, points[askers], radius, self.threads)
            found.append((askers[asker], self._members[kind][place], distance))
        return tuple(map(np.concatenate, zip(*found, strict=True)))

    def _plant(self) -> None:
        kinds = (self.centres.signs * self.centres.flagged)[self._order]
        for kind in (UNFLAGGED, -1, 1):
            members = self._order[kinds == kind]
            if kind == UNFLAGGED or len(members) > len(self._members.get(kind, ())):  # the flagged never move or go
                self._members[kind], self._trees[kind] = members, self.tree(self.centres.points.take(members, 0))


def within(tree: KDTree, points: NDArray, radius: float, threads: int, most: int = 6) -> tuple[NDArray, ...]:
    """For each pair within the radius: its place among the points, its place in the tree, and its distance."""
    workers = threads if len(points) > 1000 else 1
    distance, place = tree.query(points, most, distance_upper_bound=radius, workers=workers)
    crowded = np.flatnonzero(distance[:, -1] < np.inf)
    distance[crowded] = np.inf
    asker, rank = np.nonzero(distance < np.inf)
    found = asker, place[asker, rank], distance[asker, rank]
    if not len(crowded):
        return found
    asker, place, distance = within(tree, points[crowded], radius, threads, 4 * most)
    return tuple(map(np.concatenate, zip(found, (crowded[asker], place, distance), strict=True)))
