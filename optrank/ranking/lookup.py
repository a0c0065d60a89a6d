"""Two ways to find the points near some others: a k-d tree, and matrix products for tables too wide for one."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from optrank.formulations.ranking.cores import PIECE, in_pieces

TILE = 256  # points asked about at a time


def above(distance: float) -> float:
    """A little more, since a lookup's distances can differ from ours by rounding."""
    return distance * (1 + 1e-9) + 1e-150


def below(distance: Any) -> Any:
    """A little less, likewise."""
    return distance * (1 - 1e-9)


class Found(NamedTuple):
    """Pairs: their places among the points asked about and in the lookup, and their distances."""

    asker: NDArray
    place: NDArray
    distance: NDArray

    @staticmethod
    def joined(parts: list["Found"]) -> "Found":
        none = Found(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0))
        return Found(*map(np.concatenate, zip(none, *parts, strict=True)))


class Tree:
    """A k-d tree that is quick to build."""

    def __init__(self, points: NDArray, threads: int) -> None:
        self.tree, self.threads = KDTree(points, leafsize=48, compact_nodes=False, balanced_tree=False), threads

    def second_nearest(self, points: NDArray) -> NDArray:
        """For some of its own points, at most the distance to the nearest other."""
        return below(self._query(points, [2])[0][:, 0])

    def within(self, points: NDArray, radius: float, most: int = 6) -> Found:
        distance, place = self._query(points, most, radius)
        crowded = np.flatnonzero(distance[:, -1] < np.inf)
        distance[crowded] = np.inf
        asker, rank = np.nonzero(distance < np.inf)
        found = Found(asker, place[asker, rank], distance[asker, rank])
        if not len(crowded):
            return found
        more = self.within(points[crowded], radius, 4 * most)
        return Found.joined([found, more._replace(asker=crowded[more.asker])])

    def _query(self, points: NDArray, ranks: int | list[int], radius: float = np.inf) -> tuple[NDArray, NDArray]:
        return self.tree.query(
            points, ranks, distance_upper_bound=radius, workers=self.threads if len(points) > 1000 else 1
        )


class Scan:
    """The same by comparing all pairs. With two more columns a side, their squared distances are one product."""

    def __init__(self, points: NDArray, threads: int) -> None:
        self.points, self.origin = points, points.sum(0) / max(len(points), 1)
        centred, squares = self._centred(points)
        self.right = np.column_stack([-2 * centred, np.ones(len(points)), squares])

    def second_nearest(self, points: NDArray) -> NDArray:
        def strip(rows: slice) -> NDArray:
            least = np.full((len(points[rows]), 2), np.inf)
            for _, squares in self._tiles(points[rows]):
                near = np.flatnonzero(squares.min(1) < least[:, 1])
                least[near] = np.partition(np.hstack([least[near], squares[near]]), 1)[:, :2]
            return least[:, 1]

        squares = np.concatenate(list(in_pieces(strip, len(points), TILE)))
        distances = below(np.sqrt(np.maximum(squares, 0)))
        blurred = squares < 1e-10 * self._centred(points)[1]  # by rounding; a tree finds such twins at once
        if blurred.any():
            distances[blurred] = Tree(self.points, 1).second_nearest(points[blurred])
        return distances

    def within(self, points: NDArray, radius: float) -> Found:
        def strip(rows: slice) -> Found:
            parts = []
            for start, squares in self._tiles(points[rows]):
                asker, place = np.divmod(np.flatnonzero(squares <= radius * radius), squares.shape[1])
                asker, place = asker + rows.start, place + start
                distance = np.linalg.norm(points[asker] - self.points[place], axis=1)
                parts.append(Found(*(field[distance <= radius] for field in (asker, place, distance))))
            return Found.joined(parts)

        return Found.joined(list(in_pieces(strip, len(points), TILE)))

    def _tiles(self, points: NDArray) -> Iterator[tuple[int, NDArray]]:
        """Lower bounds on the squared distances to a run of its points, with that run's start."""
        left, step = np.column_stack([*self._centred(points), np.ones(len(points))]), 2 * PIECE // len(points)
        return ((start, left @ self.right[start : start + step].T) for start in range(0, len(self.right), step))

    def _centred(self, points: NDArray) -> tuple[NDArray, NDArray]:
        """Points about the origin, and their squared lengths less all that rounding could add to a product."""
        centred = points - self.origin
        return centred, np.einsum("ij,ij->i", centred, centred) * (1 - 1e-15 * (points.shape[1] + 4))


def quicker(tree: Tree, points: NDArray) -> type[Tree | Scan]:
    """The lookup to use on the tree's points. That hangs on how they lie, so it is timed; both find the same pairs."""
    if points.shape[1] < 6:
        return Tree

    def seconds(lookup: Tree | Scan) -> float:
        began = time.thread_time()
        lookup.second_nearest(points[:: len(points) // 100 + 1])
        return time.thread_time() - began

    scan = Scan(points, 1)
    return Scan if all(seconds(scan) < seconds(tree) for _ in range(2)) else Tree
