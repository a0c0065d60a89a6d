"""Finding the eligible pairs of centres within a distance."""

import numpy as np
from numpy.typing import NDArray

from optrank.ranking.lookup import Found, Scan, Tree, above, below, quicker
from optrank.ranking.merging import Centres, in_order, steps_of

UNFLAGGED = 0  # the other two kinds of centre are the flagged of either sign


class Neighbours:
    """Lookups over the centres, and a record of which centres cannot have a near partner.

    Attributes
    ----------
    reach : ndarray
        Of every eligible pair, the centre that moved last has a reach of at most their distance.
    place : ndarray
        Each centre's place in an order that keeps neighbours together, which makes queries several times faster.
    """

    def __init__(self, centres: Centres, threads: int) -> None:
        self.centres, self.threads = centres, threads
        tree = Tree(centres.points, threads)
        self._order, self._way = tree.tree.indices, quicker(tree, centres.points)
        self.place = self._order.argsort()
        self._moved = np.zeros(len(self.place), bool)
        self._members: dict[int, NDArray] = {}
        self._lookups: dict[int, Tree | Scan] = {}
        self._plant()
        self.reach = self._lookups[UNFLAGGED].second_nearest(centres.points[self._order])[self.place]

    def lookup(self, points: NDArray) -> Tree | Scan:
        return self._way(points, self.threads)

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

    def near(self, points: NDArray, signs: NDArray, flagged: NDArray, radius: float) -> Found:
        """The pairs within the radius, among the centres whose kind could make them partners of these."""
        found = []
        for kind, lookup in self._lookups.items():
            askers = np.arange(len(points)) if kind == UNFLAGGED else np.flatnonzero(~flagged & (signs != kind))
            asker, place, distance = lookup.within(points[askers], radius)
            found.append(Found(askers[asker], self._members[kind][place], distance))
        return Found.joined(found)

    def _plant(self) -> None:
        kinds = (self.centres.signs * self.centres.flagged)[self._order]
        for kind in (UNFLAGGED, -1, 1):
            members = self._order[kinds == kind]
            if kind == UNFLAGGED or len(members) > len(self._members.get(kind, ())):  # the flagged never move or go
                self._members[kind], self._lookups[kind] = members, self.lookup(self.centres.points.take(members, 0))
