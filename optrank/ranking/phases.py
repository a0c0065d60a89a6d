"""Local clustering of many points: the steps of `one_by_one`, found thousands at a time.

A phase takes every step up to some distance. Pairs that near fall into small groups, and each group takes its own
steps as if alone, all groups at once. That is exact unless a new centre lands that near to another group. Such groups
are joined and start the phase again.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from optrank.ranking.merging import Centres, in_order, steps_of

GROUP = 40  # centres in a phase's largest group, as an aim: more makes long phases, and fewer makes many
SLACK = 1 + 1e-9  # a tree's distances may differ from ours by rounding


def in_phases(centres: Centres, threads: int) -> NDArray:
    """Every step of local clustering, in about the time of a few nearest-neighbour queries of all points."""
    points, taken = centres.points, []
    tree = _tree(points)
    # Each eligible pair has a member, the newer one, whose reach is at most their distance.
    reach, merged = np.empty(len(points)), np.zeros(len(points), bool)
    reach[tree.indices] = tree.query(points[tree.indices], [2], workers=threads)[0][:, 0] / SLACK
    radius, count = 0.0, len(points) / 20
    while (unflagged := np.count_nonzero(centres.weights[~centres.flagged])) > 0:
        ahead = reach[(reach > radius) & (reach < np.inf)]
        count = min(count, max(20, unflagged / 2))
        radius = SLACK * np.partition(ahead, k := min(int(count), len(ahead) - 1))[k] if len(ahead) else radius
        search, due = Search(centres, threads), tree.indices[reach[tree.indices] <= radius]
        horizon = radius * 3 ** (1 / points.shape[1]) + 1e-150
        asker, other, distance = search.near(points[due], centres.signs[due], centres.flagged[due], horizon)
        eligible = (due[asker] != other) & centres.eligible(due[asker], other)
        i, j, distance = due[asker[eligible]], other[eligible], distance[eligible] / SLACK
        reach[due] = horizon / SLACK
        np.minimum.at(reach, i, distance)
        i, j = i[distance <= radius], j[distance <= radius]
        pairs = steps_of(centres.distances(i, j), i, j)
        pairs = pairs[pairs["distance"] <= radius]
        if not len(pairs):
            count *= 2
            continue
        pairs = pairs[in_order(pairs)]
        while (largest := np.bincount(_groups(pairs["i"], pairs["j"])[1]).max()) > 3 * GROUP:
            pairs, count = pairs[: len(pairs) * 2 // 3], count * 2 / 3
        steps, rounds = _phase(centres, pairs, search)
        count *= 1.5 if largest < GROUP and rounds < 5 else 0.8
        radius, grown = pairs["distance"][-1], steps["i"][centres.signs[steps["i"]] == centres.signs[steps["j"]]]
        reach[grown], merged[grown] = radius, True
        reach[(centres.weights == 0) | (centres.flagged & ~merged)] = np.inf
        taken.append(steps)
    return np.concatenate(taken)


class Search:
    """Finds the centres, as they are now, that may be eligible partners of given ones."""

    def __init__(self, centres: Centres, threads: int) -> None:
        self.threads = threads
        kinds = np.where(centres.weights > 0, centres.signs * centres.flagged, np.nan)  # 0 if unflagged, else the sign
        self.members = {kind: members for kind in (0, -1, 1) if len(members := np.flatnonzero(kinds == kind))}
        self.trees = {kind: _tree(centres.points[members]) for kind, members in self.members.items()}

    def near(self, points: NDArray, signs: NDArray, flagged: NDArray, radius: float) -> tuple[NDArray, ...]:
        """Each pair within the radius: its place among the points, its centre and its distance."""
        found = []
        for kind, tree in self.trees.items():
            askers = np.flatnonzero(~flagged & (signs != kind)) if kind else np.arange(len(points))
            asker, place, distance = _within(tree, points[askers], radius, self.threads)
            found.append((askers[asker], self.members[kind][place], distance))
        return tuple(map(np.concatenate, zip(*found, strict=True)))


class History(NamedTuple):
    """Steps, each with the farthest step of its group so far, and where it leaves its centre `i` with what weight."""

    steps: NDArray
    farthest: NDArray
    points: NDArray
    weights: NDArray

    def take(self, which: NDArray) -> "History":
        return History(*(field[which] for field in self))


def _phase(centres: Centres, pairs: NDArray, search: Search) -> tuple[NDArray, int]:
    """Take every step up to the last of these sorted pairs. Returns the steps, and how often groups were joined."""
    signs, radius = centres.signs, pairs["distance"][-1] * SLACK + 1e-150
    links = fresh = np.array([pairs["i"], pairs["j"]])
    group, parts, rounds = np.empty(len(signs), np.intp), [], 0
    while fresh.size:
        members, labels = _groups(*links)
        group[:], group[members] = -1, labels
        redo = np.zeros(len(members), bool)
        redo[group[fresh[0]]] = True
        members = members[redo[labels]]
        new = _simulate(centres, members, group[members], pairs[redo[group[pairs["i"]]]], pairs[-1])
        history = _joined([*(part.take(~redo[group[part.steps["i"]]]) for part in parts), new])
        born = history.take(signs[history.steps["i"]] == signs[history.steps["j"]])
        parent, newly = born.steps["i"], redo[group[born.steps["i"]]]
        places, askers = born.points[newly], parent[newly]
        a, old, _ = search.near(places, signs[askers], np.zeros(len(askers), bool), radius)
        b, young, _ = _within(_tree(born.points), places, radius, search.threads)
        fresh = np.hstack([[askers[a], old], [askers[b], parent[young]]])
        fresh = fresh[:, group[fresh[0]] != group[fresh[1]]]
        links, parts, rounds = np.hstack([links, fresh]), [history], rounds + 1
    steps, _, points, weights = history.take(in_order(history.farthest))
    merges = signs[steps["i"]] == signs[steps["j"]]
    centres.points[steps["i"]], centres.weights[steps["i"]] = points, weights
    centres.weights[steps["j"][merges]] = 0
    centres.flagged[steps["i"][~merges]] = centres.flagged[steps["j"][~merges]] = True
    return steps, rounds


def _simulate(centres: Centres, members: NDArray, group: NDArray, pairs: NDArray, last: np.void) -> History:
    """The steps up to `last` that each group takes on its own. In each round, every group takes its next one."""
    local, by_group, parts = centres[members], group.argsort(kind="stable"), []
    distance, i, j = pairs["distance"], members.searchsorted(pairs["i"]), members.searchsorted(pairs["j"])
    n, sizes = len(members), np.bincount(group)
    ends, farthest = sizes.cumsum(), np.full(len(sizes), -1.0 + 0j)
    # Complex numbers compare by one part and then the other, which is how steps compare.
    keys = distance + 1j * (i * n + j)
    limit = last["distance"] + 1j * (members.searchsorted(last["i"]) * n)
    if members[min(int(limit.imag) // n, n - 1)] == last["i"]:
        limit += 1j * members.searchsorted(last["j"], "right")
    while len(keys):
        order = np.lexsort((keys, group[i]))
        sorted_groups = group[i[order]]
        first = order[np.concatenate([[True], sorted_groups[1:] != sorted_groups[:-1]])]
        a, b, moving = i[first], j[first], group[i[first]]
        merges = local.signs[a] == local.signs[b]
        grown = a[merges]
        local.merge(grown, b[merges])
        local.flagged[a[~merges]] = local.flagged[b[~merges]] = True
        farthest[moving] = np.maximum(farthest[moving], keys[first])
        parts.append((keys[first], farthest[moving], local.points[a], local.weights[a]))
        moved = np.zeros(n, bool)
        moved[grown] = True
        kept = ~(moved[i] | moved[j]) & local.eligible(i, j)
        counts = sizes[group[grown]]
        a, b = (
            grown.repeat(counts),
            by_group[np.arange(counts.sum()) + (ends[group[grown]] - counts.cumsum()).repeat(counts)],
        )
        eligible = (a != b) & local.eligible(a, b)
        a, b = np.minimum(a, b)[eligible], np.maximum(a, b)[eligible]
        new = local.distances(a, b) + 1j * (a * n + b)
        near = new < limit
        keys, i, j = (np.concatenate([old[kept], added[near]]) for old, added in ((keys, new), (i, a), (j, b)))
    keys, farthest, points, weights = map(np.concatenate, zip(*parts, strict=True))

    def steps(keys):
        i, j = np.divmod(keys.imag.astype(np.intp), n)
        return steps_of(keys.real, members[i], members[j])

    return History(steps(keys), steps(farthest), points, weights)


def _joined(parts: list[History]) -> History:
    return History(*map(np.concatenate, zip(*parts, strict=True)))


def _groups(i: NDArray, j: NDArray) -> tuple[NDArray, NDArray]:
    """The centres in some pairs, rising, and the connected component of each."""
    members, places = np.unique([i, j], return_inverse=True)
    graph = coo_array((np.ones(len(i), bool), tuple(places.reshape(2, -1))), shape=(len(members), len(members)))
    return members, connected_components(graph, directed=False)[1]


def _tree(points: NDArray) -> KDTree:
    return KDTree(points, leafsize=24, compact_nodes=False, balanced_tree=False)


def _within(tree: KDTree, points: NDArray, radius: float, threads: int, most: int = 6) -> tuple[NDArray, ...]:
    """Each pair within the radius: its place among the points, its place in the tree and its distance."""
    distance, place = tree.query(points, most, distance_upper_bound=radius, workers=threads if len(points) > 500 else 1)
    crowded = np.flatnonzero(distance[:, -1] < np.inf)
    distance[crowded] = np.inf
    asker, rank = np.nonzero(distance < np.inf)
    found = asker, place[asker, rank], distance[asker, rank]
    if not len(crowded):
        return found
    asker, place, distance = _within(tree, points[crowded], radius, threads, most * 4)
    return tuple(map(np.concatenate, zip(found, (crowded[asker], place, distance), strict=True)))
