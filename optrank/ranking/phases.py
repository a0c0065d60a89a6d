"""The steps of local clustering, found thousands at a time.

A phase takes every step up to some distance. The pairs that near fall into small groups, and each group takes its own
steps as if it were alone, all groups at once. That is exact unless a new centre lands as near to another group. Such
groups are joined, and start the phase again.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from optrank.formulations.ranking.pairs import ranges
from optrank.ranking.lookup import above, below
from optrank.ranking.merging import STEP, Centres, in_order, steps_of
from optrank.ranking.neighbours import Neighbours

GROUP = 40  # centres in a phase's largest group, as an aim: more makes long phases, and fewer makes many


def in_phases(centres: Centres, threads: int) -> NDArray:
    """Every step of local clustering, in the time of several nearest-neighbour queries of all points."""
    neighbours, taken = Neighbours(centres, threads), [np.empty(0, STEP)]
    n, features = centres.points.shape
    radius, count = 0.0, n / 20  # a phase reaches out to about `count` more centres
    while len(reaches := neighbours.reach[~centres.flagged & (centres.weights > 0)]):
        # A leap could list every pair of a dense crowd, so the radius grows gently unless few centres are inside it.
        gentle = max(radius * max(1.2, 3 ** (1 / features)), _smallest(reaches, 100))
        count, ahead = min(count, len(reaches) / 2 + 20), reaches[reaches > radius]
        radius = above(above(min(gentle, _smallest(ahead, count))))
        pairs = neighbours.pairs(radius)
        if not len(pairs):
            radius, count = radius * 1.1, count * 2
            continue
        while (largest := np.bincount(_groups(pairs["i"], pairs["j"])[1]).max()) > 3 * GROUP:
            pairs, count = pairs[: len(pairs) * 2 // 3], count * 2 / 3
        steps, attempts = _phase(centres, pairs, neighbours)
        radius, count = pairs["distance"][-1], count * (1.5 if largest < GROUP and attempts < 5 else 0.8)
        neighbours.update(steps["i"][centres.alike(steps)], below(radius))
        taken.append(steps)
    return np.concatenate(taken)


class History(NamedTuple):
    """Steps, each with its group's farthest step so far, and with where it leaves its centre `i` at what weight."""

    steps: NDArray
    farthest: NDArray
    points: NDArray
    weights: NDArray

    def take(self, which: NDArray) -> "History":
        return History(*(field[which] for field in self))

    @staticmethod
    def joined(parts: list["History"]) -> "History":
        return History(*map(np.concatenate, zip(*parts, strict=True)))


def _phase(centres: Centres, pairs: NDArray, neighbours: Neighbours) -> tuple[NDArray, int]:
    """Take every step up to the last of these sorted pairs. Returns the steps, and the attempts that it took."""
    radius, group = above(pairs["distance"][-1]), np.empty(len(centres.signs), np.intp)
    links = clashes = np.array([pairs["i"], pairs["j"]])
    history, attempts = History(pairs[:0], pairs[:0], centres.points[:0], centres.weights[:0]), 0
    while clashes.size:
        members, labels = _groups(*links)
        group[:], group[members] = -1, labels
        again = np.zeros(len(members), bool)
        again[group[clashes[0]]] = True
        members = members[again[labels]]
        new = _simulate(centres, members, group[members], pairs[again[group[pairs["i"]]]], pairs[-1])
        history = History.joined([history.take(~again[group[history.steps["i"]]]), new])

        born, newborn = (part.take(centres.alike(part.steps)) for part in (history, new))
        newborn = newborn.take(neighbours.place[newborn.steps["i"]].argsort())
        askers = newborn.steps["i"]
        a, old, _ = neighbours.near(newborn.points, centres.signs[askers], np.zeros(len(askers), bool), radius)
        b, young, _ = neighbours.lookup(born.points).within(newborn.points, radius)
        clashes = np.hstack([[askers[a], old], [askers[b], born.steps["i"][young]]])
        clashes = clashes[:, group[clashes[0]] != group[clashes[1]]]
        links, attempts = np.hstack([links, clashes]), attempts + 1
    # A step nearer than its group's last one follows it at once, so the farthest so far gives the order.
    steps, _, points, weights = history.take(in_order(history.farthest))
    merges = centres.alike(steps)
    centres.points[steps["i"]], centres.weights[steps["i"]] = points, weights
    centres.weights[steps["j"][merges]] = 0
    centres.flag(steps["i"][~merges], steps["j"][~merges])
    return steps, attempts


def _simulate(centres: Centres, members: NDArray, group: NDArray, pairs: NDArray, last: np.void) -> History:
    """The steps up to `last` that each group takes on its own. In each round, every group takes its next one."""
    local, n = centres[members], len(members)
    by_group, sizes = group.argsort(kind="stable"), np.bincount(group)
    ends, farthest, rounds = sizes.cumsum(), np.full(len(sizes), -1 + 0j), []

    # Complex numbers compare by one part and then by the other, which is how steps compare.
    def keys_of(distance: NDArray, i: NDArray, j: NDArray) -> NDArray:
        return distance + 1j * (i * len(centres.signs) + j)

    def steps_from(keys: NDArray) -> NDArray:
        return steps_of(keys.real, *np.divmod(keys.imag.astype(np.intp), len(centres.signs)))

    keys, limit = keys_of(pairs["distance"], pairs["i"], pairs["j"]), keys_of(*last.item())
    i, j = members.searchsorted(pairs["i"]), members.searchsorted(pairs["j"])
    while len(keys):
        least = np.full(len(sizes), np.inf + 0j)
        np.minimum.at(least, group[i], keys)
        moving = np.flatnonzero(least.real < np.inf)
        a, b = members.searchsorted(np.divmod(least[moving].imag.astype(np.intp), len(centres.signs)))
        merges = local.signs[a] == local.signs[b]
        local.merge(grown := a[merges], b[merges])
        local.flag(a[~merges], b[~merges])
        farthest[moving] = np.maximum(farthest[moving], least[moving])
        rounds.append((least[moving], farthest[moving], local.points[a], local.weights[a]))

        moved = np.zeros(n, bool)
        moved[grown] = True
        kept = ~(moved[i] | moved[j]) & local.eligible(i, j)
        a, b = grown.repeat(sizes[group[grown]]), by_group[ranges(ends[group[grown]], sizes[group[grown]])]
        eligible = (a != b) & local.eligible(a, b)
        a, b = np.minimum(a, b)[eligible], np.maximum(a, b)[eligible]
        new = keys_of(local.distances(a, b), members[a], members[b])
        near = new <= limit
        keys, i, j = (np.concatenate([old[kept], added[near]]) for old, added in ((keys, new), (i, a), (j, b)))
    keys, farthest, points, weights = map(np.concatenate, zip(*rounds, strict=True))
    return History(steps_from(keys), steps_from(farthest), points, weights)


def _groups(i: NDArray, j: NDArray) -> tuple[NDArray, NDArray]:
    """The centres in some pairs, rising, and the connected component of each."""
    members, places = np.unique([i, j], return_inverse=True)
    graph = coo_array((np.ones(len(i), bool), tuple(places.reshape(2, -1))), shape=(len(members), len(members)))
    return members, connected_components(graph, directed=False)[1]


def _smallest(values: NDArray, rank: float) -> float:
    """The value of that rank, or the greatest if there are fewer, or infinity if there are none."""
    return np.partition(values, k := min(int(rank), len(values) - 1))[k] if len(values) else np.inf
