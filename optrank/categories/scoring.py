"""Scoring with a fitted classifier, which needs neither scikit-learn nor a solver."""

import numpy as np
from numpy.typing import NDArray

from optrank.categories.binning import binned
from optrank.features import Category, Columns, Name, Table, places


class Scorer:
    """Scores tables that have the training table's columns, from these fitted attributes."""

    columns_: Columns
    clusters_: dict[Name, list[list[Category]]]
    cluster_weights_: dict[Name, list[float]]
    cut_points_: dict[Name, list[float]]
    coef_: NDArray
    intercept_: float

    def decision_function(self, table: Table) -> NDArray[np.float64]:
        table = self._binned(table)
        scores = self.columns_.numbers(table) @ self.coef_ + self.intercept_
        for name, codes in zip(self.columns_.categorical, self.columns_.codes(table).T, strict=True):
            scores += np.append(self.cluster_weights_[name], 0.0)[self._cluster_of(name)][codes]
        return scores

    def _binned(self, table: Table) -> Table:
        return binned(table, self.cut_points_, named=True) if self.cut_points_ else table

    def _cluster_of(self, name: Name) -> NDArray[np.intp]:
        """The cluster of each of a column's categories, and then -1 for an unseen one."""
        groups, categories = self.clusters_[name], self.columns_.categorical[name]
        cluster = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
        return np.append(cluster[places(categories, [category for group in groups for category in group])], -1)
