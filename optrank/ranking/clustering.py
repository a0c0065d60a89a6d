"""The paper's local clustering, as a result that can be inspected and cut at any size."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral, Real
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from optrank.errors import OptionError
from optrank.formulations.ranking.cores import cores
from optrank.formulations.ranking.problem import check_points
from optrank.ranking.merging import Centres, further, steps_of
from optrank.ranking.phases import in_phases

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True, eq=False, repr=False)
class LocalClustering:
    """Weighted centres that stand in for the rows of a table. `local_clustering` makes one.

    Attributes
    ----------
    centres : ndarray of shape (k, features)
        In the order of their lowest rows.
    signs, weights : ndarray of shape (k,)
        Each centre's class (+1 or -1), and the total weight of its rows.
    members : list of ndarray
        Each centre's rows.
    assignment : ndarray of shape (n,)
        Each row's centre, or -1 for a row of weight 0.
    forest : networkx.DiGraph
        Rows are the nodes below `n`. Each merge adds a node, with an edge to each of the two that it joins.
    steps : record array with fields `distance`, `i` and `j`
        Every step in order, a centre being named by its lowest row. Two of one class merged; others were flagged.
    points, row_signs, row_weights : ndarray
        The rows.
    """

    points: NDArray
    row_signs: NDArray
    row_weights: NDArray
    steps: NDArray

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        positive = np.count_nonzero(self.signs > 0)
        return f"<LocalClustering of {len(self.points):,} rows: {len(self):,} centres, {positive:,} positive>"

    @cached_property
    def merges(self) -> NDArray:
        """The steps that merged."""
        return self.steps[self.row_signs[self.steps["i"]] == self.row_signs[self.steps["j"]]]

    @cached_property
    def _roots(self) -> NDArray:
        roots = np.arange(len(self.points))
        roots[self.merges["j"]] = self.merges["i"]
        while (roots != (higher := roots[roots])).any():
            roots = higher
        return roots

    @cached_property
    def rows(self) -> NDArray:
        """Each centre's lowest row."""
        return np.flatnonzero((self._roots == np.arange(len(self.points))) & (self.row_weights > 0))

    @cached_property
    def assignment(self) -> NDArray:
        return np.where(self.row_weights > 0, self.rows.searchsorted(self._roots), -1)

    @cached_property
    def members(self) -> list[NDArray]:
        order = self.assignment.argsort(kind="stable")
        return np.split(order, self.assignment[order].searchsorted(np.arange(len(self))))[1:]

    @property
    def signs(self) -> NDArray:
        return self.row_signs[self.rows]

    @cached_property
    def weights(self) -> NDArray:
        return np.bincount(self._roots, self.row_weights)[self.rows]

    @cached_property
    def centres(self) -> NDArray:
        offsets = (self.points - self.points[self._roots]) * self.row_weights[:, None]  # so equal rows stay exact
        totals = np.column_stack([np.bincount(self._roots, column)[self.rows] for column in offsets.T])
        return self.points[self.rows] + totals / self.weights[:, None]

    @cached_property
    def forest(self) -> nx.DiGraph:
        """Every node has a `sign` and a `weight`, a merge its `distance`, and a root the index of its `centre`."""
        import networkx as nx

        forest, top = nx.DiGraph(), list(range(len(self.points)))
        for row in np.flatnonzero(self.row_weights).tolist():
            forest.add_node(row, sign=int(self.row_signs[row]), weight=float(self.row_weights[row]))
        for node, (distance, i, j) in enumerate(self.merges.tolist(), len(self.points)):
            left, right = forest.nodes[top[i]], forest.nodes[top[j]]
            forest.add_node(node, sign=left["sign"], weight=left["weight"] + right["weight"], distance=distance)
            forest.add_edges_from([(node, top[i]), (node, top[j])])
            top[i] = node
        for centre, row in enumerate(self.rows.tolist()):
            forest.nodes[top[row]]["centre"] = centre
        return forest

    def after(self, steps: int) -> LocalClustering:
        """The clustering as it stood after so many steps."""
        return replace(self, steps=self.steps[:steps])

    def cut(self, size: int | float) -> LocalClustering:
        """The clustering with this many centres: the merge forest cut earlier, or merged further.

        Further merges ignore the flags. They join near centres of one class, least added variance first.

        Parameters
        ----------
        size : int or float
            A number of centres, at least 2, or a share of the rows. Equal rows of one class always stay merged.
        """
        rows = np.count_nonzero(self.row_weights)
        if isinstance(size, Real) and not isinstance(size, Integral) and 0 < size <= 1:
            size = max(2, round(size * rows))
        if not isinstance(size, Integral) or size < 2:
            raise OptionError(f"size must be a number of centres from 2 up, or a share of the rows, not {size!r}.")
        if size < len(self):
            more = further(Centres.of(self.centres, self.signs, self.weights), int(size))
            more["i"], more["j"] = self.rows[more["i"]], self.rows[more["j"]]
            return replace(self, steps=np.concatenate([self.steps, more]))
        merged = (self.row_signs[self.steps["i"]] == self.row_signs[self.steps["j"]]).cumsum()
        equal = np.count_nonzero(self.merges["distance"] == 0)
        return self.after(int(merged.searchsorted(max(rows - size, equal), "right")))


def local_clustering(
    X: ArrayLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    size: int | float | None = None,
    threads: int = 1,
) -> LocalClustering:
    """Merge the rows of each class, except where the classes meet.

    Every distinct row starts as a centre. The nearest eligible pair is taken again and again: two of one class merge
    to their weighted mean, and two of different classes are both flagged. A pair is eligible if it has one class and
    neither is flagged, or both classes and one is unflagged. Ties go to the lowest rows.

    Parameters
    ----------
    X : array of shape (n, features)
        Numbers, taken as they are: scale them first.
    y : array of shape (n,)
        Two labels. The greater is the positive class.
    sample_weight : array of shape (n,), optional
        Rows of weight 0 are left out.
    size : int or float, optional
        The number of centres wanted, or a share of the rows. See `LocalClustering.cut`.
    threads : int
        For the neighbour queries.

    Returns
    -------
    LocalClustering

    Examples
    --------
    >>> local_clustering([[0], [1], [5], [7], [20]], [0, 0, 0, 1, 1]).centres.ravel().tolist()
    [0.5, 5.0, 7.0, 20.0]
    """
    points, signs, weights = check_points(X, y, sample_weight)
    kept = np.flatnonzero(weights)
    firsts = kept[_first_equal(np.column_stack([points[kept], signs[kept]]))]
    rows, repeated = kept[firsts == kept], firsts != kept
    with cores(threads):
        steps = in_phases(Centres.of(points[rows], signs[rows], np.bincount(firsts, weights[kept])[rows]), threads)
    steps["i"], steps["j"] = rows[steps["i"]], rows[steps["j"]]
    equal = steps_of(np.zeros(repeated.sum()), firsts[repeated], kept[repeated])
    clustering = LocalClustering(points, signs, weights, np.concatenate([equal, steps]))
    return clustering if size is None else clustering.cut(size)


def _first_equal(table: NDArray) -> NDArray:
    """For each row, the first that equals it."""
    records = np.ascontiguousarray(table + 0.0).view(f"V{8 * table.shape[1]}").ravel()  # adding 0 turns -0.0 into 0.0
    _, first, group = np.unique(records, return_index=True, return_inverse=True)
    return first[group]
